//! What surrounds the bytes that the program asked for.
//!
//! ```text
//! | padding, if aligned to more than 16 | header | payload | canary, if checked |
//! ```

use core::alloc::Layout;
use core::ptr::NonNull;

use crate::ledger::SiteId;
use crate::raw::GRANULE;

/// None of its bytes is likely in text, a small number or a fill.
const CANARY: [u8; 8] = [0xD9, 0x8E, 0xB5, 0xE3, 0x97, 0xC1, 0xAD, 0xF6];

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub size: usize,
    pub site: SiteId,
    align_log2: u16,
    /// A hash of the address and the other fields, and the block's state.
    seal: u32,
}

const _: () = assert!(size_of::<Header>() == GRANULE);

#[derive(Clone, Copy)]
pub enum State {
    Gone = 0,
    Live = 0x4C1F_E5A7,
    Quarantined = 0x7D3B_92C4,
}

/// A payload, and a copy of its header. The memory from header to canary is mapped.
#[derive(Clone, Copy)]
pub struct Block {
    pub payload: NonNull<u8>,
    pub header: Header,
}

/// What to ask of the heap for a payload. `align` is a power of two, and at least a granule.
#[inline]
pub fn layout_for(size: usize, align: usize, checked: bool) -> Option<Layout> {
    let body = size.checked_add(if checked { CANARY.len() } else { 0 })?;
    Layout::from_size_align(body.max(1).checked_add(align)?, align).ok()
}

impl Block {
    /// # Safety
    ///
    /// `start` must be allocated with the [`layout_for`] the same size, alignment and checks.
    #[inline(always)]
    pub unsafe fn new(
        start: NonNull<u8>,
        size: usize,
        align: usize,
        site: SiteId,
        checked: bool,
    ) -> Self {
        let header = Header {
            size,
            site,
            align_log2: align.trailing_zeros() as u16,
            seal: 0,
        };
        // SAFETY: the layout has `align` bytes before the payload.
        let payload = unsafe { start.add(align) };
        let block = Self { payload, header };
        block.mark(State::Live);
        if checked {
            // SAFETY: a checked layout has room for the canary after the payload.
            unsafe { payload.add(size).cast().write(CANARY) };
        }
        block
    }

    /// The block at `payload`, if it has a sound header with `state` and ends by `limit`.
    ///
    /// # Safety
    ///
    /// `payload` must be aligned to a granule, with the memory mapped from the granule before it to
    /// a granule past `limit`.
    #[inline(always)]
    pub unsafe fn find(payload: NonNull<u8>, state: State, limit: usize) -> Option<Self> {
        // SAFETY: the granule before is mapped and aligned, and any bits are a header.
        let header = unsafe { payload.cast::<Header>().sub(1).read() };
        let block = Self { payload, header };
        let fits = header.size <= limit - payload.addr().get();
        (header.seal == block.seal(state) && fits).then_some(block)
    }

    #[inline(always)]
    pub fn mark(mut self, state: State) {
        self.header.seal = self.seal(state);
        // SAFETY: by the type's invariant the header is mapped, and it is not the program's.
        unsafe { self.payload.cast::<Header>().sub(1).write(self.header) };
    }

    /// Only meaningful if the block was made with checks.
    #[inline]
    pub fn is_overrun(self) -> bool {
        // SAFETY: by the type's invariant the canary is mapped.
        unsafe { self.payload.add(self.header.size).cast::<[u8; 8]>().read() != CANARY }
    }

    #[inline]
    pub fn align(self) -> usize {
        1 << self.header.align_log2
    }

    /// The address and size that the heap knows it by.
    #[inline]
    pub fn allocation(self, checked: bool) -> (NonNull<u8>, usize) {
        let body = self.header.size + if checked { CANARY.len() } else { 0 };
        // SAFETY: `new` put the payload this far into the allocation.
        let start = unsafe { self.payload.sub(self.align()) };
        (start, body.max(1) + self.align())
    }

    #[inline(always)]
    fn seal(self, state: State) -> u32 {
        let Header {
            size,
            site,
            align_log2,
            ..
        } = self.header;
        let fields = size << 22 ^ usize::from(site) << 6 ^ usize::from(align_log2);
        let mixed = (fields ^ self.payload.addr().get().rotate_left(28))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (mixed >> 32) as u32 ^ state as u32
    }
}
