//! A block that knows its size, since `free` is not told.
//!
//! ```text
//! | padding, if aligned to more than 16 | Header | payload ... |
//! ```

use core::alloc::Layout;
use core::ptr::NonNull;

use memplan::Damage;
use memplan::foreign::{self, General};

use crate::blocks::refuse;
use crate::origin::Origin;
use crate::status::Outcome;

/// The size of a header, and the least alignment of a payload.
pub(super) const HEADER: usize = size_of::<Header>();

const LIVE: u8 = 0xA5;
const FREED: u8 = 0x5A;

/// Any bits are valid, so that a damaged one can be read.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Header {
    size: usize,
    /// On a stack, how many headers' lengths lower the previous block's is. 0 if there is none.
    below: u32,
    /// Ties the size to this address.
    seal: u16,
    align_log2: u8,
    state: u8,
}

/// A block that its region still counts as allocated, by its header.
#[derive(Clone, Copy)]
pub(crate) struct Block(NonNull<Header>);

impl Block {
    /// A new block of `size` bytes. `align` is a power of two.
    #[inline(always)]
    pub(super) fn allocate(
        region: &impl General,
        size: usize,
        align: usize,
        origin: Origin,
    ) -> Outcome<Self> {
        let layout = layout_for(size, align.max(HEADER))
            .ok_or_else(|| refuse(region, size, None, origin))?;
        match foreign::allocate(region, layout, origin.for_record()) {
            // SAFETY: the bytes are new, and have this layout.
            Ok(start) => Ok(unsafe { Self::write(start, layout) }),
            Err(unmet) => Err(refuse(region, size, Some(unmet), origin)),
        }
    }

    /// The live block whose payload is `payload`. Anything else is reported as corruption, if the
    /// header gives it away.
    ///
    /// # Safety
    ///
    /// `payload` must be a live block's, or lie where `region` is known not to own it.
    #[inline(always)]
    pub(super) unsafe fn of(region: &impl General, payload: NonNull<u8>, origin: Origin) -> Self {
        if !may_own(region, payload.as_ptr()) || !payload.cast::<Header>().is_aligned() {
            // SAFETY: it is no block of the region.
            unsafe { foreign::reject(region, payload, Damage::ForeignPointer, origin.site()) }
        }
        // SAFETY: the caller's promise.
        let block = Self(unsafe { payload.cast::<Header>().sub(1) });
        let Header {
            size, seal, state, ..
        } = block.header();
        if seal != block.seal(size) || state != LIVE {
            block.reject(region, origin);
        }
        block
    }

    /// Only the block returned may be used afterwards. On failure this one is untouched.
    ///
    /// # Safety
    ///
    /// The block must be of `region`.
    #[inline(always)]
    pub(super) unsafe fn resize(
        self,
        region: &impl General,
        size: usize,
        origin: Origin,
    ) -> Outcome<Self> {
        let (start, old) = self.extent();
        let new =
            layout_for(size, old.align()).ok_or_else(|| refuse(region, size, None, origin))?;
        // If it moves, the header that stays behind must not pass for a live one.
        self.edit(|header| header.state = FREED);
        // SAFETY: the caller's promise, and this is the block's extent.
        match unsafe { foreign::resize(region, start, old, new, origin.for_record()) } {
            // SAFETY: the bytes are the block's, and have this layout.
            Ok(start) => Ok(unsafe { Self::write(start, new) }),
            Err(unmet) => {
                self.edit(|header| header.state = LIVE);
                Err(refuse(region, size, Some(unmet), origin))
            }
        }
    }

    /// # Safety
    ///
    /// The block must be of `region`, and must not be used again.
    #[inline(always)]
    pub(super) unsafe fn free(self, region: &impl General, origin: Origin) {
        let (start, layout) = self.extent();
        self.set_freed();
        // SAFETY: the caller's promise, and this is the block's extent.
        unsafe { foreign::free(region, start, layout.size(), origin.for_record()) }
    }

    #[inline(always)]
    pub(super) fn payload(self) -> NonNull<u8> {
        // SAFETY: the payload follows the header.
        unsafe { self.0.add(1) }.cast()
    }

    #[inline(always)]
    pub(super) fn size(self) -> usize {
        self.header().size
    }

    /// What the region handed out.
    #[inline(always)]
    pub(super) fn extent(self) -> (NonNull<u8>, Layout) {
        let Header {
            size, align_log2, ..
        } = self.header();
        let align = 1 << align_log2;
        // SAFETY: `write` took both numbers from a valid layout, and put the payload `align` bytes in.
        unsafe {
            (
                self.payload().sub(align),
                Layout::from_size_align_unchecked(size + align, align),
            )
        }
    }

    #[inline(always)]
    pub(super) fn set_freed(self) {
        self.edit(|header| header.state = FREED);
    }

    /// Whether the program has freed it, and its header is intact.
    pub(super) fn is_freed(self) -> bool {
        let Header {
            size, seal, state, ..
        } = self.header();
        state == FREED && seal == self.seal(size)
    }

    /// The block that was linked below it.
    pub(super) fn below(self) -> Option<Self> {
        let distance = self.header().below as usize;
        // SAFETY: `link_to` found a header there, which a stack frees only after this one.
        (distance > 0).then(|| Self(unsafe { self.0.sub(distance) }))
    }

    /// `below` is a lower block of the same stack.
    pub(super) fn link_to(self, below: Option<Self>) {
        let bytes = below.map_or(0, |below| {
            self.0.addr().get().saturating_sub(below.0.addr().get())
        });
        self.edit(|header| header.below = (bytes / HEADER).try_into().unwrap_or(0));
    }

    /// # Safety
    ///
    /// `start` must be an allocation of `layout`, which came from `layout_for`.
    #[inline(always)]
    unsafe fn write(start: NonNull<u8>, layout: Layout) -> Self {
        let size = layout.size() - layout.align();
        // SAFETY: the first `align` bytes hold a header at their end, where it is aligned.
        unsafe {
            let block = Self(start.add(layout.align() - HEADER).cast());
            block.0.write(Header {
                size,
                below: 0,
                seal: block.seal(size),
                align_log2: layout.align().trailing_zeros() as u8,
                state: LIVE,
            });
            block
        }
    }

    #[cold]
    #[inline(never)]
    fn reject(self, region: &impl General, origin: Origin) -> ! {
        let (start, damage) = match self.is_freed() {
            true => (self.extent().0, Damage::DoubleFree),
            false => (self.0.cast(), Damage::SmashedHeader),
        };
        // SAFETY: the program is about to abort.
        unsafe { foreign::reject(region, start, damage, origin.site()) }
    }

    #[inline(always)]
    fn header(self) -> Header {
        // SAFETY: this type's invariant, and any bits are valid.
        unsafe { self.0.read() }
    }

    #[inline(always)]
    fn edit(self, change: impl FnOnce(&mut Header)) {
        // SAFETY: this type's invariant, and only the thread that has the block touches its header.
        change(unsafe { &mut *self.0.as_ptr() });
    }

    #[inline(always)]
    fn seal(self, size: usize) -> u16 {
        (((self.0.addr().get() ^ size) as u32).wrapping_mul(0x9E37_79B1) >> 16) as u16
    }
}

/// It asks about the byte before, since an empty payload may lie just past the region.
#[inline(always)]
pub(super) fn may_own(region: &impl General, payload: *mut u8) -> bool {
    region.may_own(payload.wrapping_sub(1))
}

#[inline(always)]
fn layout_for(size: usize, align: usize) -> Option<Layout> {
    Layout::from_size_align(size.checked_add(align)?, align).ok()
}
