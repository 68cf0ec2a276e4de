use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use memplan_engine::level::{Level, MAX_SLACK, Share};
use memplan_engine::owners::{Holding, SLACK, SiteCounts, Table};

struct Plain(Share);

impl AsRef<Share> for Plain {
    fn as_ref(&self) -> &Share {
        &self.0
    }
}

type Counted = Level<Plain, 4>;

fn level(budget: usize) -> Counted {
    Level::new([const { Plain(Share::new()) }; 4], budget)
}

/// Whether the budget allowed it.
fn add(level: &Counted, slot: usize, bytes: usize) -> bool {
    if level.get(slot).is_some_and(|it| it.0.try_add(bytes)) {
        return true;
    }
    let is_near = level.is_near_budget(bytes);
    let fits = !is_near || level.try_reserve(bytes);
    if fits {
        level.add(slot, if is_near { 0 } else { bytes });
    }
    fits
}

fn subtract(level: &Counted, slot: usize, bytes: usize) {
    if !level.get(slot).is_some_and(|it| it.0.try_subtract(bytes)) {
        level.subtract(slot, bytes, MAX_SLACK);
    }
}

#[test]
fn slots_that_take_turns_keep_the_count_and_the_budget_exact_and_the_peak_within_its_bound() {
    for (seed, slots, budget) in [
        (1, 1, usize::MAX),
        (2, 5, usize::MAX),
        (3, 1, 900_000),
        (4, 5, 900_000),
        (5, 3, 3000),
    ] {
        let (level, mut random) = (level(budget), fastrand::Rng::with_seed(seed));
        let (mut live, mut used, mut peak) = (Vec::new(), 0, 0);
        for step in 0..60_000 {
            let (slot, bytes) = (random.usize(..slots), random.usize(1..900));
            if random.u32(..100) < [60, 42][step / 15_000 % 2] {
                assert_eq!(add(&level, slot, bytes), bytes <= budget - used);
                if bytes <= budget - used {
                    live.push(bytes);
                    used += bytes;
                }
            } else if let Some(bytes) = live.pop() {
                subtract(&level, slot, bytes);
                used -= bytes;
            }
            peak = used.max(peak);
            match step % 5000 {
                0 => level.vacate(slot),
                1 => assert!(level.take_frame_peak() >= used),
                2 => assert_eq!(level.used(), used),
                _ => {}
            }
            let error = if slots == 1 { 0 } else { slots * MAX_SLACK };
            assert!(
                (peak.saturating_sub(error)..=peak).contains(&level.peak()),
                "{seed}, {step}"
            );
        }
    }
}

#[test]
fn a_reader_never_makes_a_small_peak_large() {
    let (level, is_over) = (level(usize::MAX), AtomicBool::new(false));
    thread::scope(|threads| {
        threads.spawn(|| {
            for round in 0..200_000 {
                // Made in one slot and freed in another, so that both settle again and again.
                add(&level, 0, 924);
                subtract(&level, 1 + round % 2, 924);
            }
            is_over.store(true, Relaxed);
        });
        while !is_over.load(Relaxed) {
            level.take_frame_peak();
        }
    });
    assert_eq!((level.used(), level.peak()), (0, 924));
}

#[test]
fn small_holdings_of_several_threads_add_up_in_the_peak() {
    let (level, together) = (level(usize::MAX), Barrier::new(4));
    thread::scope(|threads| {
        for slot in 0..4 {
            let (level, together) = (&level, &together);
            threads.spawn(move || {
                for turn in 0..4 {
                    (turn == slot).then(|| add(level, slot, 1000));
                    together.wait();
                }
                subtract(level, slot, 1000);
            });
        }
    });
    assert_eq!(level.peak(), 4000);
}

#[test]
fn owners_figures_are_exact_but_for_a_bounded_error_in_peaks() {
    const OWNERS: usize = 600;
    for slots in [1, 3] {
        // SAFETY: zeroes are an empty one.
        let owners: Box<SiteCounts<OWNERS, 2>> = Box::new(unsafe { std::mem::zeroed() });
        let (mut random, mut live) = (fastrand::Rng::with_seed(7), Vec::<(u32, usize)>::new());
        let mut expected = vec![Holding::default(); OWNERS];
        for _ in 0..50_000 {
            // Some of these share a place in a thread's recent changes.
            let owner = [0, 1, 2, 256, 257, 512][random.usize(..6)];
            let old = (random.bool() && !live.is_empty())
                .then(|| live.swap_remove(random.usize(..live.len())));
            let new = (old.is_none() || random.bool()).then(|| (owner, random.usize(..5000)));
            owners.record(random.usize(..slots), old, new);
            if let Some((owner, size)) = old {
                expected[owner as usize].bytes -= size as u64;
                expected[owner as usize].blocks -= 1;
            }
            if let Some((owner, size)) = new {
                let it = &mut expected[owner as usize];
                (it.bytes, it.blocks, it.allocations) =
                    (it.bytes + size as u64, it.blocks + 1, it.allocations + 1);
                it.peak = it.peak.max(it.bytes);
                live.push((owner, size));
            }
        }
        let mut found = vec![Holding::default(); OWNERS];
        owners.read(&mut found);
        for (found, expected) in found.into_iter().zip(expected) {
            assert!(expected.peak - found.peak <= ((slots - 1) * SLACK) as u64);
            assert_eq!(
                Holding {
                    peak: expected.peak,
                    ..found
                },
                expected
            );
        }
    }
}

#[test]
fn a_table_finds_each_key_again_and_says_when_it_is_full() {
    let table = Table::<usize, 64>::new();
    assert!(table.find([0, 0], || None).is_none());
    let indices: Vec<_> = (0..64)
        .map(|key| table.find([key, 1], || Some(key)).unwrap().0)
        .collect();
    for (key, index) in indices.into_iter().enumerate() {
        assert_eq!(table.find([key, 1], || unreachable!()), Some((index, &key)));
    }
    assert!(table.find([64, 1], || unreachable!()).is_none());
    assert_eq!(table.iter().count(), 64);
}
