//! Plays a program's calls on a bare heap, which is all that a release build's heap is.

use core::alloc::Layout;
use core::ptr::NonNull;
use std::vec;
use std::vec::Vec;

use crate::heap::{RawHeap, SKEW};

/// A call on the block with a number. A number may be used again once its block is freed.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "they are a heap's own verbs")]
pub enum Call {
    Alloc(u32, Request),
    Free(u32),
    Resize(u32, Request),
    /// A slice that is being built in the block needs this much.
    Fill(u32, Request),
    Merge,
}

/// What a block is to be.
#[derive(Clone, Copy)]
pub struct Request {
    /// In bytes.
    pub size: usize,
    /// The logarithm of its alignment.
    pub align_log2: u8,
}

/// What a program asked of one heap.
#[derive(Default)]
pub struct Calls {
    /// In order.
    pub list: Vec<Call>,
    /// Each block's number is below this.
    pub blocks: usize,
    /// The most bytes in live blocks, not counting the old place of one that is moving.
    pub peak: u64,
    /// Of any request.
    pub largest_align: usize,
    /// Whether the heap has the [`SKEW`].
    pub is_skewed: bool,
}

/// The memory for one heap after another. No block is written to, so most of it is never touched.
#[derive(Default)]
pub struct Player {
    memory: Vec<u8>,
}

/// The system would not give the address space for a heap, or no heap is large enough.
pub struct TooLarge;

/// A live block, and its size.
type Block = (NonNull<u8>, usize);

impl Player {
    /// Whether a heap of `budget` bytes refuses none of `calls`. Its first byte is `offset` past an
    /// address that has every alignment that they ask for.
    pub fn fits(&mut self, calls: &Calls, budget: u64, offset: usize) -> Result<bool, TooLarge> {
        let align = calls.largest_align.max(1);
        let budget = usize::try_from(budget).map_err(|_| TooLarge)?;
        let room = budget.checked_add(align + offset).ok_or(TooLarge)?;
        if room > self.memory.capacity() {
            self.memory = Vec::new();
            self.memory.try_reserve_exact(room).map_err(|_| TooLarge)?;
        }
        let memory = self.memory.spare_capacity_mut();
        let start = memory.as_ptr().addr().wrapping_neg() % align + offset;
        let first = NonNull::from(&mut memory[start..][..budget]).cast();
        let skew = if calls.is_skewed { SKEW } else { 0 };
        // SAFETY: nothing else uses the memory until this returns, and the heap does not outlive that.
        let mut heap =
            unsafe { RawHeap::with_skew(NonNull::slice_from_raw_parts(first, budget), skew) };
        Ok(play(&mut heap, calls).is_some())
    }
}

fn play(heap: &mut RawHeap, calls: &Calls) -> Option<()> {
    let mut blocks: Vec<Option<Block>> = vec![None; calls.blocks];
    for &call in &calls.list {
        // SAFETY: a block is in `blocks`, with its size, only while it is live in `heap`.
        unsafe {
            match call {
                Call::Alloc(number, request) => {
                    blocks[number as usize] = Some((heap.alloc(layout(request)?)?, request.size));
                }
                Call::Free(number) => {
                    let (start, size) = blocks[number as usize].take()?;
                    heap.free(start, size);
                }
                Call::Resize(number, request) => {
                    let block = blocks[number as usize].as_mut()?;
                    *block = resize(heap, *block, request)?;
                }
                Call::Fill(number, request) => {
                    let block = blocks[number as usize].as_mut()?;
                    *block = fill(heap, *block, request)?;
                }
                Call::Merge => heap.drain(),
            }
        }
    }
    Some(())
}

/// The steps of the library's `source::resize`.
///
/// # Safety
///
/// The block must be live in `heap`. It stays so on `None`.
unsafe fn resize(heap: &mut RawHeap, (start, size): Block, new: Request) -> Option<Block> {
    let layout = layout(new)?;
    // SAFETY: the caller's promise, and a step that fails leaves the block as it was.
    let start = unsafe {
        if heap.resize_in_place(start, size, new.size) {
            start
        } else if let Some(moved) = heap.alloc(layout) {
            heap.free(start, size);
            moved
        } else if heap.resize_in_place(start, size, new.size) {
            start
        } else {
            heap.grow_downwards_keeping::<false>(start, size, layout)?
        }
    };
    Some((start, new.size))
}

/// The steps of the library's `Filling::reserve`.
///
/// # Safety
///
/// As for [`resize`].
unsafe fn fill(heap: &mut RawHeap, block: Block, needed: Request) -> Option<Block> {
    let ((start, size), _) = (block, layout(needed)?);
    if needed.size <= size {
        return Some(block);
    }
    let doubled = Request {
        size: size.saturating_mul(2).max(needed.size),
        ..needed
    };
    // SAFETY: the caller's promise, and a step that fails leaves the block as it was.
    unsafe {
        if heap.resize_in_place(start, size, needed.size) {
            return Some((start, needed.size));
        }
        resize(heap, block, doubled)
            .or_else(|| (doubled.size > needed.size).then(|| resize(heap, block, needed))?)
    }
}

/// `None` for a request that the heap must not be given.
fn layout(request: Request) -> Option<Layout> {
    let align = 1_usize.checked_shl(request.align_log2.into())?;
    (Layout::from_size_align(request.size, align).ok()).filter(|it| it.size() > 0)
}
