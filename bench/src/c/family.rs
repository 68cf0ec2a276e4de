//! A malloc family behind function pointers, as a C library holds one, and a replay through it.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use anyhow::{Context, Result};
use memplan_c::ffi::{self, Kind, Map, Plan, Region, Spec, Text};

use crate::harness::barrier;
use crate::trace::{Call, Event};

type Block = *mut c_void;

/// The methods have the contracts of C's.
pub trait Family {
    unsafe fn malloc(&self, size: usize) -> Block;
    unsafe fn realloc(&self, block: Block, size: usize) -> Block;
    unsafe fn free(&self, block: Block);
}

pub struct Libc {
    malloc: unsafe extern "C" fn(usize) -> Block,
    realloc: unsafe extern "C" fn(Block, usize) -> Block,
    free: unsafe extern "C" fn(Block),
}

impl Libc {
    pub fn new() -> Self {
        barrier(Self {
            malloc: libc::malloc,
            realloc: libc::realloc,
            free: libc::free,
        })
    }
}

impl Family for Libc {
    #[inline(always)]
    unsafe fn malloc(&self, size: usize) -> Block {
        // SAFETY: the caller's contract is the same.
        unsafe { (self.malloc)(size) }
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: Block, size: usize) -> Block {
        // SAFETY: the caller's contract is the same.
        unsafe { (self.realloc)(block, size) }
    }

    #[inline(always)]
    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller's contract is the same.
        unsafe { (self.free)(block) }
    }
}

/// A map with one heap, called with a file and a line as the macros would.
pub struct Memplan {
    malloc: unsafe extern "C" fn(Option<&Region>, usize, Text, c_int) -> Block,
    realloc: unsafe extern "C" fn(Option<&Region>, Block, usize, Text, c_int) -> Block,
    free: unsafe extern "C" fn(Option<&Region>, Block, Text, c_int) -> ffi::Status,
    heap: Option<&'static Region>,
    map: &'static Map,
    _buffer: Vec<u8>,
}

// SAFETY: the callers of `Family` share only a shared heap between threads.
unsafe impl Sync for Memplan {}

const FILE: Text = Text::new(c"game.c");

impl Memplan {
    pub fn new(kind: Kind, budget: usize) -> Result<Self> {
        let name = Text::new(c"heap");
        let spec = Spec {
            name,
            kind: MaybeUninit::new(kind),
            budget,
            size: 0,
            align: 0,
            parent: Text::NULL,
            flags: 0,
            offset: 0,
            allowance: 0,
            spare: [0; 4],
        };
        let plan = Plan {
            name,
            total: budget,
            regions: &spec,
            count: 1,
            origin: 0,
            spare: [0; 4],
        };
        // SAFETY: the plan's pointers are good, and the buffer is kept until the map is destroyed.
        unsafe {
            // Its pages are touched up front, so no replay pays for faults.
            let mut buffer = vec![0xA5u8; ffi::memplan_bytes_needed(Some(&plan))];
            let map = ffi::memplan_create(Some(&plan), buffer.as_mut_ptr().cast(), buffer.len())
                .with_context(|| format!("cannot make a heap of {budget} bytes"))?;
            Ok(barrier(Self {
                malloc: ffi::memplan_malloc_at,
                realloc: ffi::memplan_realloc_at,
                free: ffi::memplan_free_at,
                heap: ffi::memplan_find(Some(map), name),
                map,
                _buffer: buffer,
            }))
        }
    }
}

impl Drop for Memplan {
    fn drop(&mut self) {
        // SAFETY: nothing uses the map any more.
        unsafe { ffi::memplan_destroy(Some(self.map)) };
    }
}

impl Family for Memplan {
    #[inline(always)]
    unsafe fn malloc(&self, size: usize) -> Block {
        // SAFETY: the caller's contract is the same.
        unsafe { (self.malloc)(self.heap, size, FILE, 1) }
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: Block, size: usize) -> Block {
        // SAFETY: the caller's contract is the same.
        unsafe { (self.realloc)(self.heap, block, size, FILE, 2) }
    }

    #[inline(always)]
    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller's contract is the same.
        unsafe { (self.free)(self.heap, block, FILE, 3) };
    }
}

/// The live blocks of one replay.
pub struct Slots(Vec<Block>);

impl Slots {
    pub fn new(len: usize) -> Self {
        Self(vec![ptr::null_mut(); len])
    }

    /// `None` if the heap fills up. Alignments are ignored, as `malloc` takes none.
    ///
    /// # Safety
    ///
    /// `events` must continue a trace with this many slots, on the same `family`. No other thread
    /// may be using that, unless it is made for sharing.
    #[inline(never)]
    pub unsafe fn play(&mut self, family: &impl Family, events: &[Event]) -> Option<()> {
        for event in events {
            // SAFETY: the trace has this many slots, and frees and resizes only live blocks.
            unsafe {
                let slot = self.0.get_unchecked_mut(event.slot());
                match event.call {
                    Call::Alloc => *slot = family.malloc(event.layout().size()),
                    Call::Resize => *slot = family.realloc(*slot, event.layout().size()),
                    Call::Free => family.free(*slot),
                }
                if slot.is_null() {
                    return None;
                }
            }
        }
        Some(())
    }
}
