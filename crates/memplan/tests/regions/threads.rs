//! Regions under real threads. Every interleaving of their atomics is in `tests/races`.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{iter, thread};

use memplan::{Arena, KIB, SharedArena, SharedHeap};

/// Runs `work` on four threads, numbered from 1, and gives what each returned.
fn on_four_threads<R: Send>(work: impl Fn(u8) -> R + Sync) -> [R; 4] {
    let work = &work;
    thread::scope(|threads| {
        [1, 2, 3, 4]
            .map(|worker| threads.spawn(move || work(worker)))
            .map(|thread| thread.join().unwrap())
    })
}

#[test]
fn threads_fill_a_shared_arena_to_the_last_byte() {
    mapped!(jobs: SharedArena = 32 * KIB);
    let taken = on_four_threads(|worker| {
        Vec::from_iter(iter::from_fn(|| jobs.try_alloc([worker; 16]).ok()))
    });
    for (worker, blocks) in (1..).zip(&taken) {
        assert!(blocks.iter().all(|block| **block == [worker; 16]));
    }
    assert_eq!(taken.iter().map(Vec::len).sum::<usize>(), 2 * KIB);
    assert_eq!(
        (jobs.remaining(), jobs.failures(), jobs.verify()),
        (0, 4, Ok(()))
    );
}

#[test]
fn threads_grow_blocks_in_a_shared_arena() {
    mapped!(jobs: SharedArena = 256 * KIB);
    let taken = on_four_threads(|worker| {
        Vec::from_iter(
            (0..50).map(|len| jobs.alloc_iter(iter::repeat_n(worker, len).filter(|_| true))),
        )
    });
    for (worker, slices) in (1..).zip(taken) {
        assert!(
            (0..)
                .zip(slices)
                .all(|(len, slice)| *slice == vec![worker; len])
        );
    }
}

#[test]
fn threads_take_zero_sized_values_from_regions_without_bytes() {
    let (jobs, heap) = (
        SharedArena::new("jobs", &mut []),
        SharedHeap::new("heap", &mut []),
    );
    let are_aligned = on_four_threads(|_| {
        (0..100).all(|_| {
            jobs.alloc([0u128; 0]).as_ptr().is_aligned()
                && heap.boxed([0u128; 0]).as_ptr().is_aligned()
        })
    });
    assert_eq!(are_aligned, [true; 4]);
    assert_eq!(
        [jobs.peak(), jobs.failures(), heap.peak(), heap.failures()],
        [0; 4]
    );
}

#[test]
fn workers_get_equal_shares_of_what_is_free() {
    mapped!(frame: Arena = 4 * KIB + 64);
    let earlier = frame.keep([9u8; 64]);
    thread::scope(|threads| {
        let workers = (1..).zip(frame.split(4)).map(|(number, worker): (u8, _)| {
            threads.spawn(move || {
                let bytes = worker.alloc_slice(KIB, number);
                thread::yield_now();
                *bytes == [number; KIB] && worker.try_alloc(0u8).is_err()
            })
        });
        assert!(
            Vec::from_iter(workers)
                .into_iter()
                .all(|worker| worker.join().unwrap())
        );
    });
    assert_eq!(
        (frame.used(), frame.peak(), frame.failures()),
        (64, 4 * KIB + 64, 4)
    );
    assert_eq!((frame[earlier], frame.verify()), ([9; 64], Ok(())));
}

#[test]
fn the_peak_of_a_split_is_a_budget_that_is_enough() {
    let all_fit = |frame: &mut Arena| {
        frame.alloc(0u8);
        (frame.split(3)).all(|worker| worker.try_alloc([0u8; 100]).is_ok())
    };
    mapped!(roomy: Arena = KIB);
    assert!(all_fit(&mut roomy));
    mapped!(fitted: Arena = roomy.peak());
    mapped!(short: Arena = roomy.peak() - 1);
    assert!(all_fit(&mut fitted) && !all_fit(&mut short));
}

#[test]
fn a_split_into_no_parts_or_too_many_is_harmless() {
    mapped!(frame: Arena = 8);
    assert_eq!(frame.split(0).count(), 0);
    assert!(
        frame
            .split(100)
            .all(|worker| worker.try_alloc(0u8).is_err())
    );
    assert_eq!(*frame.alloc(7u64), 7);
}

fn churn<L: memplan::Lock + Sync>(heap: &SharedHeap<'_, L>) {
    let survivors = on_four_threads(|worker| {
        let mut blocks = Vec::new();
        for round in 0..if cfg!(miri) { 30 } else { 1000 } {
            blocks.push(heap.boxed_iter(iter::repeat_n(worker, round * 37 % 300)));
            if blocks.len() > 20 {
                assert!(
                    blocks
                        .swap_remove(round % 20)
                        .iter()
                        .all(|&byte| byte == worker)
                );
            }
        }
        blocks
    });
    drop(survivors);
    assert_eq!((heap.used(), heap.verify()), (0, Ok(())));
}

#[test]
fn threads_share_a_heap_and_free_each_others_blocks() {
    mapped!(heap: SharedHeap = 128 * KIB);
    churn(&heap);
}

#[test]
fn a_heap_takes_the_lock_of_the_users_choice() {
    static TIMES_LOCKED: AtomicUsize = AtomicUsize::new(0);
    struct Polite(AtomicBool);

    // SAFETY: the flag admits one thread at a time, and orders their writes.
    unsafe impl lock_api::RawMutex for Polite {
        const INIT: Self = Self(AtomicBool::new(false));
        type GuardMarker = lock_api::GuardSend;

        fn lock(&self) {
            while !self.try_lock() {
                thread::yield_now();
            }
            TIMES_LOCKED.fetch_add(1, Ordering::Relaxed);
        }

        fn try_lock(&self) -> bool {
            !self.0.swap(true, Ordering::Acquire)
        }

        unsafe fn unlock(&self) {
            self.0.store(false, Ordering::Release);
        }
    }

    mapped!(heap: SharedHeap<Polite> = 128 * KIB);
    churn(&heap);
    assert!(TIMES_LOCKED.load(Ordering::Relaxed) > 100);
}

#[test]
#[cfg(feature = "lock_api-05")]
fn parking_lot_of_either_version_can_be_the_lock() {
    mapped!(current: SharedHeap<memplan::RawMutex05<parking_lot::RawMutex>> = 128 * KIB);
    churn(&current);
    mapped!(older: SharedHeap<parking_lot_012::RawMutex> = 128 * KIB);
    churn(&older);
}

#[test]
fn a_critical_section_can_be_the_lock() {
    mapped!(heap: SharedHeap<memplan::CriticalSectionLock> = 128 * KIB);
    churn(&heap);
}
