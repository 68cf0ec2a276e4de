//! A block that knows its size and its owner, since `free` is told neither.
//!
//! ```text
//! short:                                  | header | payload | canary, if any |
//! long:   | padding, if aligned | size    | header | payload | canary, if any |
//! ```
//!
//! The header is 8 bytes. In a skewed heap that is all that a short block costs. Elsewhere a payload
//! must start a granule in, to be aligned.

use core::alloc::Layout;
use core::ptr::NonNull;

use crate::caches::Caches;
use crate::heap::{GRANULE, SKEW};

/// What a header keeps for the front door.
type OwnerWord = u32;

/// What follows a [guarded](Format::Guarded) payload.
pub const CANARY_BYTES: usize = 8;
/// None of its bytes is likely in text, a small number or a fill.
const CANARY: [u8; CANARY_BYTES] = [0xD9, 0x8E, 0xB5, 0xE3, 0x97, 0xC1, 0xAD, 0xF6];

/// The owner's upper half lies next to the payload. Were it zero, an underrun of zeroes would not show.
const OWNER_MASK: OwnerWord = 0xB5E3_0000;

/// A header's size field holds a shorter size, or this plus the logarithm of a long block's alignment.
const LONG: usize = 0xFFC0;
/// A long block's size word has the size in this many bits, and a second seal in the rest.
const SIZE_BITS: u32 = 48;

/// Where blocks come from.
///
/// # Safety
///
/// A block has its layout's size, and overlaps no other. It has its alignment, or at least a
/// granule's, [`SKEW`] bytes in if the format is skewed, and otherwise at its start.
pub unsafe trait Backing {
    /// Why a request failed.
    type Error;

    /// How this backing's blocks are laid out.
    fn format(&self) -> Format;

    /// The error for a size that no block can have.
    fn oversized(&self) -> Self::Error;

    /// A new block. The size is not zero.
    fn allocate(&self, layout: Layout) -> Result<NonNull<u8>, Self::Error>;

    /// On an error the block is untouched.
    ///
    /// # Safety
    ///
    /// `start` must be a live block of `old`. The two layouts have one alignment.
    unsafe fn resize(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<u8>, Self::Error>;

    /// # Safety
    ///
    /// `start` must be a live block of `size` bytes.
    unsafe fn free(&self, start: NonNull<u8>, size: usize);
}

/// How blocks are laid out.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// In a region whose blocks are aligned.
    Plain,
    /// In a skewed heap.
    Skewed,
    /// Like `Plain`, with a canary. Every block is long, so that its two seals can find it in a search.
    Guarded,
}

/// What a header's seal says of its block.
#[derive(Clone, Copy)]
pub enum State {
    /// The program has it.
    Live = 0x4C1F,
    /// The program has freed it, and its bytes are held back from reuse.
    Freed = 0x7D3B,
    /// The backing has it back.
    Gone = 0xB2E6,
}

/// A payload, and what its header said.
#[derive(Clone, Copy)]
pub struct Block {
    /// What the program has a pointer to.
    pub payload: NonNull<u8>,
    /// The bytes that it asked for.
    pub size: usize,
    /// What the front door keeps for it.
    pub owner: OwnerWord,
    /// The header's size field.
    code: usize,
}

impl Format {
    /// The bytes in front of a short block's payload.
    #[inline(always)]
    pub const fn short_lead(self) -> usize {
        match self {
            Self::Skewed => SKEW,
            _ => GRANULE,
        }
    }

    /// Whether an over-aligned block of `bytes` in all, in a skewed heap, keeps its alignment when it
    /// moves. A short header has no room to say what that was.
    pub const fn skewed_keeps_alignment(bytes: usize) -> bool {
        bytes > LONG + GRANULE
    }

    #[inline(always)]
    fn code_for(self, size: usize, align: usize) -> usize {
        let is_short = match self {
            Self::Plain => align <= GRANULE,
            Self::Skewed => true,
            Self::Guarded => false,
        };
        match is_short && size < LONG {
            true => size,
            false => LONG + align.trailing_zeros() as usize,
        }
    }

    /// The bytes in front of the payload of a block with this code.
    #[inline(always)]
    fn lead(self, code: usize) -> usize {
        match code.checked_sub(LONG) {
            None => self.short_lead(),
            Some(align_log2) => {
                (1usize.wrapping_shl(align_log2 as u32)) + GRANULE - self.short_lead()
            }
        }
    }

    /// All that a block takes beyond its size.
    #[inline(always)]
    fn overhead(self, code: usize) -> usize {
        self.lead(code)
            + if self == Self::Guarded {
                CANARY.len()
            } else {
                0
            }
    }

    #[inline(always)]
    fn layout(self, code: usize, size: usize, align: usize) -> Option<Layout> {
        ((size as u64) < 1 << SIZE_BITS).then_some(())?;
        Layout::from_size_align(size.checked_add(self.overhead(code))?, align).ok()
    }
}

impl Block {
    /// A new block. `align` is a power of two.
    #[inline(always)]
    pub fn allocate<B: Backing>(
        backing: &B,
        size: usize,
        align: usize,
        owner: OwnerWord,
    ) -> Result<Self, B::Error> {
        let (format, align) = (backing.format(), align.max(GRANULE));
        let code = format.code_for(size, align);
        let layout = format
            .layout(code, size, align)
            .ok_or_else(|| backing.oversized())?;
        let start = backing.allocate(layout)?;
        // SAFETY: the bytes are new, and have the layout for this block.
        Ok(unsafe { Self::write(format, start, code, size, owner) })
    }

    /// Like [`allocate`](Self::allocate), if this thread has such a block to hand.
    #[inline(always)]
    pub fn allocate_cached(
        caches: &Caches,
        format: Format,
        size: usize,
        owner: OwnerWord,
    ) -> Option<Self> {
        (size < LONG && format != Format::Guarded).then_some(())?;
        let start = caches.try_alloc(format.layout(size, size, GRANULE)?)?;
        // SAFETY: the bytes are new, and have the layout for this block.
        Some(unsafe { Self::write(format, start, size, size, owner) })
    }

    /// Like [`free`](Self::free), if this thread's cache can simply take it. Returns whether it did.
    ///
    /// # Safety
    ///
    /// As for `free`, and the block must be live, in `format`, in the heap of `caches`.
    #[inline(always)]
    pub unsafe fn free_cached(self, caches: &Caches, format: Format) -> bool {
        if self.is_long() {
            return false;
        }
        // SAFETY: the caller's promise, and this is the block's extent.
        unsafe {
            let (start, layout) = self.extent(format);
            // In a skewed heap the cache's link takes the header's place.
            let unmark = || _ = (format != Format::Skewed).then(|| self.mark(State::Gone));
            caches.try_free(start, layout.size(), unmark)
        }
    }

    /// The block at `payload`, if it has a sound header with `state`.
    ///
    /// # Safety
    ///
    /// `payload` must be aligned to a granule, with the granule before it mapped. Before the block is
    /// used, its payload must be known to lie in its region.
    #[inline(always)]
    pub unsafe fn find(payload: NonNull<u8>, state: State) -> Option<Self> {
        // SAFETY: the caller's promise, and any bits are a header.
        let word = |back: usize| unsafe { payload.cast::<u64>().sub(back).read() };
        Self::decode(payload, word, state)
    }

    /// Like [`find`](Self::find), for a payload that may be another process's. `word` gives the first
    /// or the second word before it.
    #[inline(always)]
    pub fn decode(payload: NonNull<u8>, word: impl Fn(usize) -> u64, state: State) -> Option<Self> {
        let header = word(1);
        let code = usize::from(header as u16);
        let mut block = Self {
            payload,
            size: code,
            owner: (header >> 32) as OwnerWord ^ OWNER_MASK,
            code,
        };
        ((header >> 16) as u16 == block.seal(state)).then_some(())?;
        if code >= LONG {
            let word = word(2);
            block.size = (word & ((1 << SIZE_BITS) - 1)) as usize;
            (word == block.size_word()).then_some(())?;
        }
        Some(block)
    }

    /// Only the block returned may be used afterwards. On failure this one is untouched.
    ///
    /// # Safety
    ///
    /// The block must be live in `backing`.
    #[inline(always)]
    pub unsafe fn resize<B: Backing>(
        self,
        backing: &B,
        size: usize,
        owner: OwnerWord,
    ) -> Result<Self, B::Error> {
        let (format, align) = (backing.format(), self.align());
        let code = if self.is_long() {
            self.code
        } else {
            format.code_for(size, align)
        };
        let new = format
            .layout(code, size, align)
            .ok_or_else(|| backing.oversized())?;
        // SAFETY: the caller's promise. The resized block has the layout for the new one, and in
        // it is all of the old, whose payload moves up if it now needs a size word.
        unsafe {
            let (start, old) = self.extent(format);
            // If it moves, the header that stays behind must not pass for a live one.
            self.mark(State::Gone);
            let start =
                (backing.resize(start, old, new)).inspect_err(|_| self.mark(State::Live))?;
            let (from, to) = (format.lead(self.code), format.lead(code));
            if from != to {
                start.add(to).copy_from(start.add(from), self.size);
            }
            Ok(Self::write(format, start, code, size, owner))
        }
    }

    /// # Safety
    ///
    /// The block must be of `backing`, which must not have it back yet. It must not be used again.
    #[inline(always)]
    pub unsafe fn free(self, backing: &impl Backing) {
        // SAFETY: the caller's promise, and this is the block's extent.
        unsafe {
            let (start, layout) = self.extent(backing.format());
            self.mark(State::Gone);
            backing.free(start, layout.size());
        }
    }

    /// Writes its header again, with `state` and with any change of `owner`.
    ///
    /// # Safety
    ///
    /// The block must still be in its backing, as it was made or found.
    #[inline(always)]
    pub unsafe fn mark(self, state: State) {
        // SAFETY: by the caller's promise the header is mapped, and it is not the program's.
        unsafe { self.payload.cast::<u64>().sub(1).write(self.header(state)) };
    }

    /// What the backing handed out.
    ///
    /// # Safety
    ///
    /// The block must be as it was made or found, in a backing that has `format`.
    #[inline(always)]
    pub unsafe fn extent(self, format: Format) -> (NonNull<u8>, Layout) {
        // SAFETY: `write` put the payload this far into a block of this layout.
        unsafe {
            let size = self.size + format.overhead(self.code);
            let layout = Layout::from_size_align_unchecked(size, self.align());
            (self.payload.sub(format.lead(self.code)), layout)
        }
    }

    /// Whether the canary of a [guarded](Format::Guarded) block has been written over.
    ///
    /// # Safety
    ///
    /// The block must still be in its backing and guarded, as it was made or found.
    #[inline]
    pub unsafe fn is_overrun(self) -> bool {
        // SAFETY: by the caller's promise the canary is mapped.
        unsafe { self.payload.add(self.size).cast::<[u8; 8]>().read() != CANARY }
    }

    /// The same block with a header that has `owner`.
    ///
    /// # Safety
    ///
    /// As for [`mark`](Self::mark), and the block must be live.
    #[inline(always)]
    pub unsafe fn given_to(self, owner: OwnerWord) -> Self {
        let block = Self { owner, ..self };
        // SAFETY: the caller's promise.
        unsafe { block.mark(State::Live) };
        block
    }

    /// Whether it has a size word.
    #[inline(always)]
    pub fn is_long(self) -> bool {
        self.code >= LONG
    }

    #[inline(always)]
    fn align(self) -> usize {
        match self.code.checked_sub(LONG) {
            Some(align_log2) => 1usize.wrapping_shl(align_log2 as u32),
            None => GRANULE,
        }
    }

    /// # Safety
    ///
    /// `start` must be a block with the layout for `code` and `size`.
    #[inline(always)]
    unsafe fn write(
        format: Format,
        start: NonNull<u8>,
        code: usize,
        size: usize,
        owner: OwnerWord,
    ) -> Self {
        // SAFETY: the layout has room for the lead, which ends in the words, and for any canary.
        unsafe {
            let payload = start.add(format.lead(code));
            let block = Self {
                payload,
                size,
                owner,
                code,
            };
            block.mark(State::Live);
            if block.is_long() {
                payload.cast::<u64>().sub(2).write(block.size_word());
            }
            if format == Format::Guarded {
                payload.add(size).cast().write(CANARY);
                // An old header in the padding must not pass for this block's, in a search by lead.
                for lead in (GRANULE.ilog2()..block.align().ilog2()).map(|log| 1 << log) {
                    start.add(lead).cast::<u64>().sub(1).write(0);
                }
            }
            block
        }
    }

    #[inline(always)]
    fn header(self, state: State) -> u64 {
        let owner = u64::from(self.owner ^ OWNER_MASK);
        owner << 32 | u64::from(self.seal(state)) << 16 | self.code as u64
    }

    /// A plain sum, since every call works one out. Stray bytes pass for it once in 65,536 times.
    #[inline(always)]
    fn seal(self, state: State) -> u16 {
        let place = self.payload.addr().get() / GRANULE;
        let owner = (self.owner ^ OWNER_MASK) as usize;
        let fields = [place, self.code, owner, owner >> 16];
        fields.into_iter().fold(state as usize, usize::wrapping_add) as u16
    }

    /// The size, under a hash of it and of the address.
    #[inline(always)]
    fn size_word(self) -> u64 {
        let size = self.size as u64;
        let hash = (size ^ self.payload.addr().get() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        hash >> SIZE_BITS << SIZE_BITS | size
    }
}
