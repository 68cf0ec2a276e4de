//! Reporting and failing must work when the global heap is the thing that is full.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fmt::{self, Write};

use allocator_api2_02::alloc::Allocator;
use memplan::{Arena, KIB, Pool, SharedHeap, memory_map};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static LINES_HEARD: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static COUNTING: Counting = Counting;

// SAFETY: it passes every call on to the system.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the trait's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the trait's contract.
        unsafe { System.dealloc(block, layout) }
    }
}

fn allocations_in(body: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    body();
    ALLOCATIONS.get() - before
}

fn lines_in(text: impl fmt::Display) -> usize {
    struct Lines(usize);

    impl Write for Lines {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.matches('\n').count();
            Ok(())
        }
    }

    let mut lines = Lines(0);
    writeln!(lines, "{text}").unwrap();
    lines.0
}

#[test]
fn a_map_is_taken_used_and_shown_mid_frame_without_allocating() {
    memory_map! {
        struct Memory: 4 * KIB {
            frame: Arena = KIB,
            actors: Pool<u32> = 4,
        }
    }

    let allocations = allocations_in(|| {
        let mut memory = Memory::take().unwrap();
        let monitor = memory.monitor();
        memory.frame.scope(|frame| {
            let overlay = frame.alloc_fmt(format_args!("{monitor}"));
            assert!(overlay.starts_with("Memory: 4,096 B") && lines_in(monitor) >= 5);
        });
        assert_eq!(memory.verify(), Ok(()));
    });
    assert_eq!(allocations, 0);
}

#[test]
fn a_failure_is_reported_without_allocating_or_holding_the_lock() {
    memory_map! {
        struct Memory: 8 * KIB {
            frame: Arena = KIB,
            messages: SharedHeap = 4 * KIB,
        }
    }

    let memory = Memory::take().unwrap();
    memplan::set_fault_handler(|fault| {
        // This takes a shared heap's lock.
        assert_eq!(fault.region.verify(), Ok(()));
        LINES_HEARD.set(lines_in(fault));
    });
    let too_much = Layout::new::<[u8; 8 * KIB]>();
    let allocations = allocations_in(|| {
        assert!(lines_in(memory.frame.try_alloc_layout(too_much).unwrap_err()) >= 1);
        for region in [&&memory.frame as &dyn Allocator, &&memory.messages] {
            assert!(region.allocate(too_much).is_err());
            assert!(LINES_HEARD.take() > lines_in(memory.monitor()));
        }
    });
    assert_eq!(allocations, 0);
}
