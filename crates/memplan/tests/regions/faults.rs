//! What a full or damaged region says.

use std::alloc::System;

use memplan::{
    Arena, BoxPool, GrowingPool, Heap, KIB, Pool, Problem, SharedArena, SharedHeap, Stack,
};

use crate::support::{Census, last_fault, panic_message};

#[test]
fn the_error_names_the_region_the_line_and_the_numbers() {
    mapped!(room: Arena = 256 * KIB);
    room.alloc_uninit::<u8>(244 * KIB);
    let (full, line) = (room.try_alloc_uninit::<u8>(40 * KIB).unwrap_err(), line!());
    let expected = format!(
        "region `room` is full: {}:{line} asked for 40,960 B, and 12,288 of 262,144 B are free",
        file!()
    );
    assert_eq!(full.to_string().lines().next(), Some(&*expected));
    assert_eq!(last_fault(), None, "a `try_` verb only returns its error");
}

#[test]
fn every_plain_verb_tells_the_handler_and_panics_with_its_callers_line() {
    macro_rules! assert_raises {
        ($region:ident, $($call:expr),+) => {$({
            let (failures, message) = ($region.failures(), panic_message(|| { $call; }));
            let start = format!("region `{}` is full: {}:", $region.name(), file!());
            assert!(message.starts_with(&start), "{}: {message}", stringify!($call));
            assert!(matches!(last_fault(), Some((Problem::Full(_), true))));
            assert_eq!($region.failures(), failures + 1);
        })+};
    }
    mapped!(arena: Arena = 0);
    mapped!(shared: SharedArena = 0);
    mapped!(stack: Stack = 0);
    mapped!(heap: Heap = 0);
    mapped!(shared_heap: SharedHeap = 0);
    mapped!(pool: Pool<u8> = 0);
    mapped!(boxes: BoxPool<u8> = 0);
    let growing = GrowingPool::new("growing", System, 0);

    assert_raises!(
        arena,
        arena.alloc(1),
        arena.alloc_slice(1, 1),
        arena.alloc_iter(0..1)
    );
    assert_raises!(
        arena,
        arena.alloc_str("a"),
        arena.alloc_fmt(format_args!("a"))
    );
    assert_raises!(
        arena,
        arena.boxed(1),
        arena.keep(1),
        arena.scope(|scope| *scope.alloc(1))
    );
    assert_raises!(shared, shared.alloc(1), shared.boxed(1));
    assert_raises!(
        stack,
        stack.boxed(1),
        stack.boxed_iter(0..1),
        stack.high().alloc(1)
    );
    assert_raises!(heap, heap.boxed(1), heap.boxed_iter(0..1));
    assert_raises!(shared_heap, shared_heap.boxed(1));
    assert_raises!(pool, pool.insert(1));
    assert_raises!(boxes, boxes.boxed(1));
    assert_raises!(growing, growing.boxed(1));
}

#[test]
fn a_refused_value_is_dropped_once() {
    let census = Census::default();
    assert!(
        Arena::new("arena", &mut [])
            .try_boxed(census.make())
            .is_err()
    );
    assert!(
        Stack::new("stack", &mut [])
            .try_boxed(census.make())
            .is_err()
    );
    assert!(Heap::new("heap", &mut []).try_boxed(census.make()).is_err());
    assert!(
        Pool::new("pool", &mut [])
            .try_insert(census.make())
            .is_err()
    );
    assert!(
        BoxPool::new("boxes", &mut [])
            .try_boxed(census.make())
            .is_err()
    );
    assert!(
        GrowingPool::new("growing", System, 0)
            .try_boxed(census.make())
            .is_err()
    );
    assert_eq!((census.made(), census.alive()), (6, 0));
}

#[test]
#[cfg_attr(miri, ignore = "writes to a freed slot")]
fn verify_finds_a_write_to_a_freed_slot() {
    mapped!(actors: Pool<u64> = 4);
    let handle = actors.insert(1);
    let dangling = std::ptr::from_mut(&mut actors[handle]);
    actors.remove(handle);
    // SAFETY: the slot is still inside the buffer, and is not allocated again.
    unsafe { dangling.write_volatile(0x0101_0101_0101_0101) };
    assert!(
        actors
            .verify()
            .unwrap_err()
            .to_string()
            .contains("`actors`")
    );
}
