//! What `measure` must do under each of our global allocators. The suites that include these run them
//! side by side with their other tests.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::thread;

use memplan::{Measured, Measurement, measure, measure_with_threads, with_system_allocator};

use crate::tag_support::{block, panic_of};

/// Far more than std takes to start a few threads.
const LARGE: usize = 50_000;

fn figures<R>(measured: &Measured<R>) -> [usize; 3] {
    [measured.peak, measured.held, measured.allocations]
}

#[test]
fn the_value_is_returned_and_is_still_held() {
    let measured = measure(|| {
        let _scratch = (block(3000), std::hint::black_box(vec![0u8; 200]));
        vec![7u8; 10]
    });
    assert_eq!(
        (figures(&measured), measured.value),
        ([3210, 10, 3], vec![7; 10])
    );
    assert_eq!(figures(&measure(|| ())), [0; 3]);
}

#[test]
fn an_older_block_counts_only_once_it_is_resized() {
    let (freed, mut grown) = (block(500), block(100));
    let measured = measure(|| {
        drop(freed);
        grown.reserve_exact(300);
        grown.reserve_exact(400);
        grown.shrink_to(40);
    });
    assert_eq!(figures(&measured), [400, 40, 3]);
}

#[test]
fn a_block_that_outlives_its_measurement_is_no_part_of_the_next() {
    let kept = measure(|| block(700)).value;
    let next = measure(|| {
        let own = block(20);
        drop(kept);
        (own, block(700))
    });
    assert_eq!(figures(&next), [720, 720, 2]);
}

#[test]
fn measurements_nest() {
    let outer = measure(|| {
        let (first, second) = (block(1), block(20));
        let inner = measure(|| {
            drop(second);
            (block(300), block(4000)).0
        });
        drop(first);
        figures(&inner)
    });
    assert_eq!(
        (outer.value, figures(&outer)),
        ([4300, 300, 2], [4301, 0, 4])
    );
}

#[test]
fn a_panic_ends_the_measurement() {
    let unwind = || {
        measure(|| {
            let _held = block(100);
            std::panic::resume_unwind(Box::new(()))
        })
    };
    assert!(std::panic::catch_unwind(unwind).is_err());
    assert!(Measurement::current().is_none());
    let outer = measure(|| (std::panic::catch_unwind(unwind).is_err(), block(5)));
    assert_eq!(figures(&outer), [100, 5, 2]);
}

#[test]
fn what_the_system_serves_is_left_out_and_never_reads_as_zero() {
    let measured = measure(|| {
        let mut moved = block(10);
        with_system_allocator(|| moved.reserve_exact(500));
        (moved, with_system_allocator(|| block(900)))
    });
    assert_eq!(figures(&measured), [10, 0, 1]);
    let message = panic_of(|| _ = with_system_allocator(|| measure(|| ())));
    assert!(message.contains("without_system_allocator"), "{message}");
}

#[test]
fn its_own_bookkeeping_breaks_no_ban() {
    let idle = || memplan::without_system_allocator(|| measure(|| ()));
    let measured = with_system_allocator(|| memplan::assert_no_allocation(idle));
    assert_eq!(figures(&measured), [0, 0, 0]);
}

#[test]
fn measurements_side_by_side_match_a_model() {
    let model = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut blocks: [Vec<u8>; 16] = Default::default();
        let [mut peak, mut held, mut allocations] = [0; 3];
        let measured = measure_with_threads(|| {
            for _ in 0..if cfg!(miri) { 20 } else { 1000 } {
                let (chosen, size) = (&mut blocks[random.usize(..16)], random.usize(1..2000));
                let before = chosen.capacity();
                match random.u8(..3) {
                    0 => chosen.reserve_exact(size),
                    1 => chosen.shrink_to(size),
                    _ => *chosen = Vec::new(),
                }
                held = held - before + chosen.capacity();
                peak = held.max(peak);
                allocations += usize::from(![0, before].contains(&chosen.capacity()));
            }
        });
        assert_eq!(figures(&measured), [peak, held, allocations]);
    };
    let is_done = AtomicBool::new(false);
    thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Relaxed) {
                thread::spawn(|| block(1000)).join().unwrap();
            }
        });
        let outcomes = [1, 2, 3, 4].map(|seed| threads.spawn(move || model(seed)));
        let outcomes = outcomes.map(|thread| thread.join().is_ok());
        is_done.store(true, Relaxed);
        assert_eq!(outcomes, [true; 4]);
    });
}

#[test]
fn threads_are_taken_in_only_on_request() {
    let work = || {
        let all_hold = Barrier::new(3);
        let hold = || (block(LARGE), all_hold.wait());
        thread::scope(|threads| {
            threads.spawn(|| drop(hold()));
            threads.spawn(|| drop(threads.spawn(|| drop(hold()))));
            drop(hold());
        });
        thread::spawn(|| block(LARGE)).join().unwrap()
    };
    let in_blocks = |it: Measured<_>| (it.peak / LARGE, it.held / LARGE);
    assert_eq!(in_blocks(measure_with_threads(work)), (3, 1));
    assert_eq!(in_blocks(measure(work)), (1, 0));
    assert_eq!(
        in_blocks(measure_with_threads(|| measure(work).value)),
        (3, 1)
    );
}

#[test]
fn a_thread_that_was_running_is_not_taken_in_for_freeing_a_block() {
    let (jobs, queue) = mpsc::sync_channel::<Vec<u8>>(1);
    let turn = Barrier::new(2);
    thread::scope(|threads| {
        threads.spawn(|| {
            turn.wait();
            turn.wait();
            drop({ queue }.recv());
            let _own = block(LARGE);
            turn.wait();
        });
        turn.wait();
        let measured = measure_with_threads(|| {
            jobs.send(block(100)).unwrap();
            turn.wait();
            turn.wait();
        });
        assert_eq!(figures(&measured), [100, 0, 1]);
    });
}

#[test]
fn a_running_thread_counts_inside_a_scope_until_the_measurement_ends() {
    let (jobs, queue) = mpsc::sync_channel::<Measurement>(1);
    let turn = Barrier::new(2);
    thread::scope(|threads| {
        threads.spawn(|| {
            turn.wait();
            let measurement = { queue }.recv().unwrap();
            let _blocks = (block(1), measurement.scope(|| block(20)), block(300));
            turn.wait();
            turn.wait();
            measurement.scope(|| block(4000));
            turn.wait();
        });
        let first = measure(|| {
            jobs.send(Measurement::current().unwrap()).unwrap();
            turn.wait();
            turn.wait();
        });
        let second = measure(|| (turn.wait(), turn.wait()));
        assert_eq!([figures(&first), figures(&second)], [[20, 20, 1], [0; 3]]);
    });
}
