//! Each way to reach a heap, behind one trait.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use memplan::{GlobalHeap, Heap, Map, Plan, Recorder, SharedHeap, Spec};
use memplan_c::ffi::{self, Text};

use crate::shapes;

pub type Block = NonNull<u8>;

/// `None` is a refusal. The unsafe methods need a live block, with its layout.
pub trait Subject {
    fn alloc(&self, layout: Layout) -> Option<Block>;
    unsafe fn resize(&self, block: Block, old: Layout, new: Layout) -> Option<Block>;
    unsafe fn free(&self, block: Block, layout: Layout);

    /// Only some can merge their free blocks.
    fn merge(&self) {}

    /// Keeps `items` in a slice whose length is not known beforehand, if it can, and drops that.
    fn collect(&self, items: impl Iterator<Item = [u32; 3]>) -> Option<()> {
        items.for_each(drop);
        Some(())
    }
}

macro_rules! subject {
    ($heap:ty) => {
        impl Subject for $heap {
            fn alloc(&self, layout: Layout) -> Option<Block> {
                self.try_alloc_layout(layout).ok()
            }

            unsafe fn resize(&self, block: Block, old: Layout, new: Layout) -> Option<Block> {
                // SAFETY: the caller's promise.
                unsafe { self.try_resize(block, old, new) }.ok()
            }

            unsafe fn free(&self, block: Block, layout: Layout) {
                // SAFETY: the caller's promise.
                unsafe { <$heap>::free(self, block, layout) }
            }

            fn merge(&self) {
                self.merge_free();
            }

            fn collect(&self, items: impl Iterator<Item = [u32; 3]>) -> Option<()> {
                self.try_boxed_iter(items).ok().map(drop)
            }
        }
    };
}

subject!(Heap<'_>);
subject!(SharedHeap<'_>);

impl Subject for GlobalHeap {
    fn alloc(&self, layout: Layout) -> Option<Block> {
        // SAFETY: no shape asks for zero bytes.
        NonNull::new(unsafe { GlobalAlloc::alloc(self, layout) })
    }

    unsafe fn resize(&self, block: Block, old: Layout, new: Layout) -> Option<Block> {
        // SAFETY: the caller's promise, and no shape changes an alignment.
        NonNull::new(unsafe { self.realloc(block.as_ptr(), old, new.size()) })
    }

    unsafe fn free(&self, block: Block, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { self.dealloc(block.as_ptr(), layout) }
    }
}

/// C's `malloc`, which has one alignment.
impl Subject for ffi::Region {
    fn alloc(&self, layout: Layout) -> Option<Block> {
        // SAFETY: the region is live.
        NonNull::new(
            unsafe { ffi::memplan_malloc_at(Some(self), layout.size(), Text::NULL, 0) }.cast(),
        )
    }

    unsafe fn resize(&self, block: Block, _: Layout, new: Layout) -> Option<Block> {
        let block = block.as_ptr().cast();
        // SAFETY: the caller's promise.
        NonNull::new(
            unsafe { ffi::memplan_realloc_at(Some(self), block, new.size(), Text::NULL, 0) }.cast(),
        )
    }

    unsafe fn free(&self, block: Block, _: Layout) {
        // SAFETY: the caller's promise.
        unsafe { ffi::memplan_free_at(Some(self), block.as_ptr().cast(), Text::NULL, 0) };
    }
}

thread_local! {
    static NEXT_GLOBAL: Cell<Option<SharedHeap<'static>>> = const { Cell::new(None) };
}

/// Plays a workload in a new heap. Unless that refuses it, this gives its peak of bytes asked for.
pub fn play(seed: u64, budget: usize, is_recorded: bool) -> Option<usize> {
    const MALLOC_ONLY: u32 = 4;
    match seed % 5 {
        3 => return play_in_c(seed, budget, is_recorded, ffi::Kind::Heap, 0),
        4 => {
            return play_in_c(
                seed,
                budget,
                is_recorded,
                ffi::Kind::SharedHeap,
                MALLOC_ONLY,
            );
        }
        _ => {}
    }
    let plan = Plan::new("workload", budget).with(Spec::of::<Heap>("heap", budget));
    let map = Map::from_os(&plan).unwrap();
    // SAFETY: the heap and the recorder are dropped before the map is.
    let lasting: &'static Map<'static> = unsafe { &*std::ptr::from_ref(&map) };
    let _recorder = is_recorded.then(|| Recorder::start("workload", lasting.monitor()).unwrap());
    match seed % 5 {
        0 => shapes::play(&lasting.take::<Heap>("heap").unwrap(), seed),
        1 => shapes::play(&lasting.take::<SharedHeap>("heap").unwrap(), seed),
        _ => {
            NEXT_GLOBAL.set(lasting.take("heap").ok());
            // SAFETY: it is not the global allocator.
            let heap = unsafe { GlobalHeap::from_map("heap", || NEXT_GLOBAL.take()) };
            shapes::play(&heap, seed)
        }
    }
}

fn play_in_c(
    seed: u64,
    budget: usize,
    is_recorded: bool,
    kind: ffi::Kind,
    flags: u32,
) -> Option<usize> {
    let name = Text::new(c"heap");
    let spec = ffi::Spec {
        name,
        kind: MaybeUninit::new(kind),
        budget,
        size: 0,
        align: 0,
        parent: Text::NULL,
        flags,
        offset: 0,
        allowance: 0,
        spare: [0; 4],
    };
    let plan = ffi::Plan {
        name,
        total: budget,
        regions: &spec,
        count: 1,
        origin: 0,
        spare: [0; 4],
    };
    // SAFETY: the plan's pointers are good, and the buffer is kept until the map is destroyed.
    unsafe {
        let mut buffer = Box::<[u8]>::new_uninit_slice(ffi::memplan_bytes_needed(Some(&plan)));
        let map = ffi::memplan_create(Some(&plan), buffer.as_mut_ptr().cast(), buffer.len());
        if is_recorded {
            memplan_capture_start(
                map.map(NonNull::from).unwrap().cast(),
                c"workload".as_ptr(),
                std::ptr::null(),
                std::ptr::null_mut(),
                0,
            );
        }
        let peak = shapes::play(ffi::memplan_find(map, name).unwrap(), seed);
        // This also ends the capture.
        ffi::memplan_destroy(map);
        peak
    }
}

unsafe extern "C" {
    fn memplan_capture_start(
        map: NonNull<std::ffi::c_void>,
        program: *const std::ffi::c_char,
        path: *const std::ffi::c_char,
        buffer: *mut std::ffi::c_void,
        size: usize,
    ) -> std::ffi::c_int;
}
