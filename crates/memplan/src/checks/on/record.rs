//! The bytes round one block.
//!
//! ```text
//! | links, size, owner, state | check | canary | payload ... | canary | owner again | seal |
//! '------------------ Header ------------------'             '----------- Footer ----------'
//! ```
//!
//! No pointer or size in a header is believed until its check value has been.

use core::mem::offset_of;
use core::ops::Range;
use core::ptr::{self, NonNull};

use memplan_engine::poison::{self, peek};

use super::census::{self, Owner};
use super::fill::{FREED, FRESH, Fill};
use crate::base::hooks::{self, TagName};
use crate::base::site::{Call, Site};

pub(super) const HEADER: usize = size_of::<Header>();
pub(super) const FOOTER: usize = size_of::<Footer>();
pub(super) const OVERHEAD: usize = HEADER + FOOTER;
pub(super) const ALIGN: usize = align_of::<Header>();

/// No byte is one that a stray write is likely to hold: zero, text, all ones or a fill.
pub(super) const CANARY: [u8; 8] = [0xFD, 0xB7, 0x9B, 0xE5, 0x93, 0xF1, 0xA7, 0xEB];

pub(super) const LIVE: u8 = 1;
/// Live, and larger than the size that it is charged and freed with. See [`Call::Chunk`].
pub(super) const CHUNK: u8 = 2;
pub(super) const VACANT: u8 = 3;

/// Every bit pattern is valid, and there is no padding, so a damaged one can be read.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Header {
    pub(super) next: Option<Record>,
    pub(super) previous: Option<Record>,
    pub(super) size: usize,
    /// In the region, as reports show it.
    pub(super) offset: usize,
    /// Orders the records of a chain, so that a listing can go on after a change.
    pub(super) position: usize,
    site: *mut (),
    tag: *const &'static str,
    pub(super) frame: u32,
    details: Details,
    check: usize,
    canary: [u8; 8],
}

/// The small fields, in one word so that they are one term of the check. From the lowest byte up
/// they are the state with the lead, the logarithm of the alignment, and the number of the owner.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Details(u32);

impl Details {
    const STATE: u32 = 0b11;
    /// A lead is 0, or a power of two with or without 8 more. This bit is the 8, and those between
    /// it and the state are the logarithm.
    const LEAD_HAS_8_MORE: u32 = 1 << 7;

    /// `lead` is the bytes of `malloc`'s header at the start of the payload.
    #[inline(always)]
    fn with_lead(self, lead: usize) -> Self {
        let Some(log2 @ ..32) = lead.checked_ilog2() else {
            return self;
        };
        let more = if lead.is_power_of_two() {
            0
        } else {
            Self::LEAD_HAS_8_MORE
        };
        Self(self.0 | log2 << 2 | more)
    }

    fn lead(self) -> usize {
        match self.0 >> 2 & 31 {
            0 => 0,
            log2 if self.0 & Self::LEAD_HAS_8_MORE != 0 => (1 << log2) + 8,
            log2 => 1 << log2,
        }
    }

    #[inline(always)]
    fn new(state: u8, owner: Owner) -> Self {
        Self(u32::from(state) | u32::from(owner) << 16)
    }

    #[inline(always)]
    fn owner(self) -> Owner {
        (self.0 >> 16) as Owner
    }

    #[inline(always)]
    fn vacated(self) -> Self {
        Self(self.0 & !Self::STATE | u32::from(VACANT))
    }
}

/// The copy of the owner is for naming a block whose header is lost.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
struct Footer {
    canary: [u8; 8],
    site: *mut (),
    seal: usize,
}

impl Header {
    /// The header of a slot that has never had an owner.
    pub(super) fn vacant(size: usize, offset: usize) -> Self {
        Self {
            next: None,
            previous: None,
            size,
            offset,
            position: 0,
            site: ptr::null_mut(),
            tag: ptr::null(),
            frame: 0,
            details: Details::new(VACANT, census::UNCOUNTED),
            check: 0,
            canary: CANARY,
        }
    }

    /// The header of a block that `call` asks for now.
    #[inline(always)]
    pub(super) fn live(
        region: &'static str,
        size: usize,
        offset: usize,
        position: usize,
        call: Call,
    ) -> Self {
        let tag = hooks::current_tag();
        let site = call.site().or(tag.map(|(_, site)| site));
        let state = match call {
            Call::Chunk { .. } => CHUNK,
            _ => LIVE,
        };
        let lead = match call {
            Call::Malloc { asked, .. } => size - asked,
            _ => 0,
        };
        Self {
            position,
            site: Site::to_word(site),
            tag: tag.map_or(ptr::null(), |(tag, _)| tag),
            frame: crate::base::frame::frame_number(),
            details: Details::new(state, census::enter(region, site, size)).with_lead(lead),
            ..Self::vacant(size, offset)
        }
    }

    /// A new header that also remembers the alignment of its block.
    #[inline(always)]
    pub(super) fn aligned_to(mut self, align: usize) -> Self {
        self.details.0 |= align.trailing_zeros() << 8;
        self
    }

    #[inline(always)]
    pub(super) fn align_log2(&self) -> u8 {
        (self.details.0 >> 8) as u8
    }

    #[inline(always)]
    pub(super) fn state(&self) -> u8 {
        (self.details.0 & Details::STATE) as u8
    }

    /// The bytes at the start of the payload that are `malloc`'s header, and not the program's.
    pub(super) fn lead(&self) -> usize {
        self.details.lead()
    }

    /// The header of this live block once it has `size` bytes, and belongs to the call `owner`.
    #[inline(always)]
    pub(super) fn resized(&self, region: &'static str, size: usize, owner: Option<Call>) -> Self {
        let Some(call) = owner else {
            census::adjust(self.details.owner(), self.size, size);
            return Self { size, ..*self };
        };
        self.count_as_freed();
        let header = Self::live(region, size, self.offset, self.position, call);
        Self {
            next: self.next,
            previous: self.previous,
            ..header.aligned_to(1 << self.align_log2())
        }
    }

    #[inline(always)]
    pub(super) fn count_as_freed(&self) {
        census::leave(self.details.owner(), self.size);
    }

    /// The header must have come from [`Record::header`].
    pub(super) fn owner(&self) -> (Option<Site>, Option<TagName>) {
        // SAFETY: the check value vouches that these are still null or the references stored.
        unsafe { (Site::from_word(self.site), self.tag.as_ref()) }
    }

    /// One term for each field, so that changing a field updates the check without blessing any
    /// damage. Each term scatters differently, so that related fields do not cancel. The
    /// field that changes most often has the cheapest.
    #[inline(always)]
    fn digest(&self) -> usize {
        let address = |link: Option<Record>| link.map_or(0, Record::address);
        scatter(address(self.next), 1)
            .wrapping_add(scatter(address(self.previous), 0x7FEB_352D))
            .wrapping_add(scatter(self.size, 0x46CA_68B5))
            .wrapping_add(scatter(self.offset, 0x5BD1_E995))
            .wrapping_add(scatter(self.position, 0x27D4_EB2F))
            .wrapping_add(scatter(self.site.addr(), 0x1656_67B1))
            .wrapping_add(scatter(self.tag.addr(), 0x3C6E_F373))
            .wrapping_add(scatter(self.frame as usize, 0x6A09_E667))
            .wrapping_add(scatter(self.details.0 as usize, 0x510E_527F))
    }
}

/// One to one, as `odd` is odd.
#[inline(always)]
fn scatter(field: usize, odd: usize) -> usize {
    field.wrapping_mul(odd)
}

/// Makes a record good only at its own address and in its own region, so that neither a copy nor
/// one left in the buffer by an earlier region is believed.
#[derive(Clone, Copy)]
pub(super) struct Key(pub(super) usize);

/// The place of a header, in bytes that the region owns and has not handed out. It is aligned, and
/// its pointer comes from the region's base.
///
/// A `header` argument is the one that [`header`](Self::header) gave or [`write`](Self::write) was
/// given. It vouches that a payload of its size and a footer follow.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Record(NonNull<Header>);

impl Record {
    /// # Safety
    ///
    /// The `HEADER` bytes before `payload` must be as this type describes.
    #[inline(always)]
    pub(super) unsafe fn before(payload: NonNull<u8>) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { payload.sub(HEADER) }.cast())
    }

    #[inline(always)]
    pub(super) fn address(self) -> usize {
        self.0.addr().get()
    }

    #[inline(always)]
    pub(super) fn payload(self) -> NonNull<u8> {
        self.at(0)
    }

    /// The address past its footer.
    #[inline(always)]
    pub(super) fn end(self, header: &Header) -> usize {
        self.address() + OVERHEAD + header.size
    }

    /// The header, unless it is damaged or there is none here.
    #[inline(always)]
    pub(super) fn header(self, key: Key) -> Option<Header> {
        // SAFETY: by this type's invariant a header's bytes are here, and any bits are valid.
        let header = peek(self.0.cast(), HEADER, || unsafe { self.0.read() });
        (header.check == header.digest().wrapping_add(self.salt(key))).then_some(header)
    }

    /// Writes the header and the footer.
    ///
    /// # Safety
    ///
    /// The region must have set aside `OVERHEAD + header.size` bytes here for this record.
    #[inline(always)]
    pub(super) unsafe fn write(self, key: Key, mut header: Header) {
        header.check = header.digest().wrapping_add(self.salt(key));
        let (at, footer) = (self.at(header.size), self.footer(key, header.site));
        // SAFETY: the caller's promise.
        unsafe {
            peek(self.0.cast(), HEADER, || self.0.write(header));
            peek(at, FOOTER, || at.cast().write_unaligned(footer));
        }
    }

    /// Changes the links or the state. A damaged header stays damaged.
    #[inline(always)]
    pub(super) fn edit(self, change: impl FnOnce(&mut Header)) {
        peek(self.0.cast(), HEADER, || {
            // SAFETY: by this type's invariant a header is here, and nothing else refers to it.
            let header = unsafe { &mut *self.0.as_ptr() };
            let before = header.digest();
            change(header);
            header.check = (header.check).wrapping_add(header.digest().wrapping_sub(before));
        });
    }

    /// Fills the payload from `from` on, and lets the program use all of it.
    #[inline(always)]
    pub(super) fn fill_fresh(self, header: &Header, from: usize, fill: Fill) {
        let (start, len) = (self.at(from), header.size - from);
        poison::allow(start, len);
        // SAFETY: these bytes of the payload have not been handed out yet.
        unsafe { fill.write(start, len, FRESH) };
        poison::allow_as_uninitialised(start, len);
    }

    /// Marks a block that has been given back, and fills it.
    #[inline(always)]
    pub(super) fn retire(self, header: &Header, fill: Fill) {
        header.count_as_freed();
        self.edit(|header| header.details = header.details.vacated());
        peek(
            self.payload(),
            header.size,
            #[inline(always)]
            // SAFETY: the payload is the region's again.
            || unsafe { fill.write(self.payload(), header.size, FREED) },
        );
    }

    /// Spoils the footer of a record that is going. Left in the unfilled middle of a later block at
    /// this address, it would mislead [`recover`](Self::recover).
    #[inline(always)]
    pub(super) fn erase_footer(self, header: &Header) {
        let at = self.at(header.size);
        // SAFETY: the header vouches for the footer's place.
        peek(at, FOOTER, || unsafe { at.write(FREED) });
        self.close_if_vacant(header);
    }

    /// Whether neither [`underrun`](Self::underrun) nor [`overrun`](Self::overrun) finds damage.
    #[inline(always)]
    pub(super) fn has_canaries(self, key: Key, header: &Header) -> bool {
        let (found, expected) = (self.read_footer(header), self.footer(key, header.site));
        header.canary == CANARY && found == expected
    }

    /// How far before the payload the nearest damaged byte of the front canary is.
    #[inline(always)]
    pub(super) fn underrun(header: &Header) -> Option<usize> {
        const { assert!(offset_of!(Header, canary) + CANARY.len() == HEADER) };
        if header.canary == CANARY {
            return None;
        }
        (1..=CANARY.len())
            .find(|back| header.canary[CANARY.len() - back] != CANARY[CANARY.len() - back])
    }

    /// How far past the start of the payload the first damaged byte of the footer is.
    #[inline(always)]
    pub(super) fn overrun(self, key: Key, header: &Header) -> Option<usize> {
        let (found, expected) = (self.read_footer(header), self.footer(key, header.site));
        if found == expected {
            return None;
        }
        // SAFETY: a footer has no padding, and reading a pointer as bytes only drops its provenance.
        let bytes =
            |footer: &Footer| unsafe { ptr::from_ref(footer).cast::<[u8; FOOTER]>().read() };
        let (found, expected) = (bytes(&found), bytes(&expected));
        (0..FOOTER)
            .find(|&index| found[index] != expected[index])
            .map(|index| header.size + index)
    }

    /// The first byte in `range`, a part of a vacant payload, that has been written to. With
    /// [`Fill::Ends`], the range must be empty or all of the payload.
    #[inline(always)]
    pub(super) fn stray_write(
        self,
        header: &Header,
        range: Range<usize>,
        fill: Fill,
    ) -> Option<usize> {
        let (start, len) = (
            self.at(range.start),
            range.end.min(header.size) - range.start,
        );
        let found = peek(
            start,
            len,
            #[inline(always)]
            // SAFETY: a vacant payload is the region's own, and was filled.
            || unsafe {
                match fill.is_untouched(start, len) {
                    true => None,
                    false => fill.first_touched(start, len),
                }
            },
        );
        found.map(|index| range.start + index)
    }

    /// Finds the size and owner of a block whose header is lost, by searching for its footer.
    ///
    /// This is the one reader of live payloads. It runs only after a stray write, when the program
    /// is past being sound and the culprit's line is what is left to get.
    ///
    /// # Safety
    ///
    /// The region must own the bytes from here to the address `limit`.
    #[cold]
    pub(super) unsafe fn recover(self, key: Key, limit: usize) -> Option<(usize, Option<Site>)> {
        if poison::IS_ON {
            return None;
        }
        let longest = limit.checked_sub(self.address() + OVERHEAD)?;
        (0..=longest).find_map(|size| {
            // SAFETY: the caller's promise covers a footer here, and any bits are valid.
            let footer = unsafe { self.at(size).cast::<Footer>().read_unaligned() };
            let is_ours =
                footer.canary == CANARY && footer.seal == self.footer(key, footer.site).seal;
            // SAFETY: the seal vouches that the pointer is still null or the reference stored.
            is_ours.then(|| (size, unsafe { Site::from_word(footer.site) }))
        })
    }

    #[inline(always)]
    fn read_footer(self, header: &Header) -> Footer {
        let at = self.at(header.size);
        // SAFETY: the header vouches for the footer's place, and any bits are valid.
        let footer = peek(at, FOOTER, || unsafe { at.cast().read_unaligned() });
        self.close_if_vacant(header);
        footer
    }

    /// A sanitizer tracks whole words, so a peek at the footer may open the payload's last bytes.
    #[inline(always)]
    fn close_if_vacant(self, header: &Header) {
        if header.state() == VACANT {
            poison::forbid(self.payload(), header.size + FOOTER);
        }
    }

    #[inline(always)]
    fn footer(self, key: Key, site: *mut ()) -> Footer {
        Footer {
            canary: CANARY,
            site,
            seal: self.salt(key) ^ scatter(site.addr(), 0x5BE0_CD19),
        }
    }

    #[inline(always)]
    fn salt(self, key: Key) -> usize {
        key.0 ^ scatter(self.address(), 0x1F83_D9AB)
    }

    #[inline(always)]
    fn at(self, offset: usize) -> NonNull<u8> {
        // SAFETY: callers stay within the record, which is in the region.
        unsafe { self.0.cast::<u8>().add(HEADER + offset) }
    }
}
