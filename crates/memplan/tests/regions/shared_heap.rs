//! A shared heap that is large enough for thread caches, which it has when the checks are off.

use std::sync::{Barrier, Mutex, MutexGuard, PoisonError, mpsc};
use std::{iter, thread};

use memplan::{CHECKED, Heap, KIB, MIB, Region, SharedHeap};

use crate::support::layout;

const BUDGET: usize = 3 * MIB / 2;

/// Only a few heaps have caches at once.
fn in_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Replaces random blocks, and checks each one that it drops.
fn churn(heap: &SharedHeap<'_>, seed: u8, steps: usize) {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let mut blocks = Vec::from_iter(iter::repeat_with(|| None).take(200));
    for _ in 0..steps {
        let block = heap.boxed_iter(iter::repeat_n(seed, random.usize(1..600)));
        if let Some(old) = blocks[random.usize(..200)].replace(block) {
            assert!(old.iter().all(|&byte| byte == seed));
        }
    }
}

#[test]
fn one_thread_gets_the_blocks_and_figures_of_a_heap_that_is_not_shared() {
    let _turn = in_turn();
    mapped!(plain: Heap = BUDGET);
    mapped!(shared: SharedHeap = BUDGET);
    let mut random = fastrand::Rng::with_seed(1);
    let mut blocks = Vec::from_iter(iter::repeat_with(|| None).take(300));
    for _ in 0..3000 {
        let bytes = iter::repeat_n(0u8, random.usize(1..2000));
        blocks[random.usize(..300)] =
            Some((plain.boxed_iter(bytes.clone()), shared.boxed_iter(bytes)));
        assert_eq!((shared.used(), shared.peak()), (plain.used(), plain.peak()));
    }
    assert_eq!(shared.usage().high_water, plain.usage().high_water);
}

#[test]
fn a_second_thread_may_arrive_or_read_while_the_first_is_at_work() {
    let _turn = in_turn();
    for round in 0..20 {
        mapped!(heap: SharedHeap = BUDGET);
        let start = Barrier::new(2);
        thread::scope(|threads| {
            threads.spawn(|| {
                start.wait();
                churn(&heap, 1, 3000);
            });
            start.wait();
            for _ in 0..round {
                assert_eq!(heap.verify(), Ok(()));
                thread::yield_now();
            }
            churn(&heap, 2, 300);
        });
        assert_eq!((heap.used(), heap.verify()), (0, Ok(())));
    }
}

#[test]
fn a_heap_passes_from_a_thread_that_has_ended_to_the_next() {
    let _turn = in_turn();
    mapped!(heap: SharedHeap = BUDGET);
    let kept = Vec::from_iter((0..20u8).map(|number| {
        thread::scope(|threads| {
            let worker = threads.spawn(|| {
                churn(&heap, number, 300);
                heap.boxed([number; 64])
            });
            worker.join().unwrap()
        })
    }));
    assert!((0..).zip(&kept).all(|(number, it)| **it == [number; 64]));
    assert_eq!((heap.used(), heap.verify()), (20 * 64, Ok(())));
}

#[test]
fn what_an_idle_thread_has_freed_counts_as_free_and_can_be_had() {
    let _turn = in_turn();
    mapped!(heap: SharedHeap = BUDGET);
    let anchor = heap.boxed([0u8; 16]);
    let whole = heap.largest_free();
    let (has_freed, freed) = mpsc::channel();
    thread::scope(|threads| {
        let (_release, released) = mpsc::channel::<()>();
        let heap = &heap;
        threads.spawn(move || {
            drop(Vec::from_iter((0..1000).map(|_| heap.boxed([0u8; 96]))));
            has_freed.send(()).unwrap();
            let _ = released.recv();
        });
        freed.recv().unwrap();
        assert_eq!(heap.used(), size_of_val(&*anchor));
        assert!((96_016 - 32 * KIB..=96_016).contains(&heap.peak()));
        assert!(heap.try_alloc_layout(layout(whole, 16)).is_ok());
        assert!(CHECKED || heap.try_alloc_layout(layout(16, 16)).is_err());
    });
}
