use std::collections::HashMap;
use std::sync::{Barrier, mpsc};
use std::thread;

use memplan_engine::caches::Caches;
use memplan_engine::fork::HeapLock;
use memplan_engine::heap::RawHeap;

use crate::rig::{Block, KIB, MIB, Rig, alone, churn, empty_slots, random_size};

fn fill(rig: &Rig, size: usize, count: usize) -> Vec<Block> {
    (0..count).map_while(|_| rig.alloc(size)).collect()
}

fn free_all(rig: &Rig, blocks: impl IntoIterator<Item = Block>) {
    blocks.into_iter().for_each(|block| rig.free(block));
}

#[test]
fn on_one_thread_used_and_peak_are_exact() {
    let _turn = alone();
    // The second is too small for the work, so its caches close and open again.
    for (len, count) in [(16 * MIB, 2000), (MIB + 64 * KIB, 8000)] {
        let (rig, mut blocks) = (Rig::new(len), empty_slots(count));
        let (mut used, mut peak) = (0, 0);
        for round in 0..40 {
            churn(&rig, &mut blocks, round, 2000, |change| {
                used += change;
                peak = used.max(peak);
            });
            assert_eq!((rig.used(), rig.peak()), (used as usize, peak as usize));
        }
        free_all(&rig, blocks.into_iter().flatten());
        rig.expect_whole();
    }
}

#[test]
fn an_idle_threads_cache_is_taken_back_before_a_refusal() {
    let _turn = alone();
    let (rig, idle) = (Rig::new(8 * MIB), Barrier::new(4));
    let pinned = rig.alloc(16).unwrap();
    thread::scope(|threads| {
        for size in [48, 900, 5000] {
            let (rig, idle) = (&rig, &idle);
            threads.spawn(move || {
                free_all(rig, fill(rig, size, 100));
                idle.wait();
                idle.wait();
            });
        }
        idle.wait();
        let rest = fill(&rig, 16, usize::MAX);
        let used = rig.used();
        idle.wait();
        assert_eq!(used, rig.capacity());
        free_all(&rig, rest);
    });
    rig.free(pinned);
    rig.expect_whole();
}

#[test]
fn what_one_thread_frees_another_uses_again() {
    let _turn = alone();
    let (rig, (sender, receiver)) = (Rig::new(256 * MIB), mpsc::sync_channel(4));
    thread::scope(|threads| {
        threads.spawn(|| {
            receiver
                .into_iter()
                .for_each(|batch: Vec<_>| free_all(&rig, batch))
        });
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let batch = (0..256).map(|_| rig.alloc(random_size(&mut random)).unwrap());
            sender.send(batch.collect()).unwrap();
        }
        drop(sender);
    });
    // About 100 MB has passed through.
    assert!(rig.high_water() < 10 * MIB, "{}", rig.high_water());
    rig.expect_whole();
}

#[test]
fn short_lived_threads_cost_only_their_live_blocks() {
    let _turn = alone();
    let rig = Rig::new(64 * MIB);
    let work = || {
        free_all(&rig, fill(&rig, 200, 20));
        rig.alloc(64).unwrap()
    };
    let kept: Vec<_> = (0..10_000)
        .map(|_| thread::scope(|threads| threads.spawn(work).join().unwrap()))
        .collect();
    assert_eq!(rig.used(), 640_000);
    assert!(
        rig.high_water() < 640_000 + 256 * KIB,
        "{}",
        rig.high_water()
    );
    free_all(&rig, kept);
    rig.expect_whole();
}

#[test]
fn more_threads_at_once_than_slots_cost_little() {
    let _turn = alone();
    let (rig, together) = (Rig::new(64 * MIB), Barrier::new(300));
    thread::scope(|threads| {
        let work = || {
            let blocks = fill(&rig, 100, 10);
            together.wait();
            let used = rig.used();
            together.wait();
            free_all(&rig, blocks);
            used
        };
        let all: Vec<_> = (0..300).map(|_| threads.spawn(work)).collect();
        all.into_iter()
            .for_each(|it| assert_eq!(it.join().unwrap(), 300 * 1120));
    });
    assert_eq!(rig.peak(), 300 * 1120);
    assert!(rig.high_water() < 300 * 3 * KIB, "{}", rig.high_water());
    rig.expect_whole();
}

#[test]
fn two_threads_new_blocks_share_no_cache_line() {
    let _turn = alone();
    let (rig, in_step) = (Rig::new(64 * MIB), Barrier::new(4));
    let work = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let blocks = (0..300).map(|_| {
            in_step.wait();
            rig.alloc(random_size(&mut random).min(30 * KIB)).unwrap()
        });
        let blocks: Vec<_> = blocks.collect();
        in_step.wait();
        blocks
    };
    let made = thread::scope(|threads| {
        [0, 1, 2, 3]
            .map(|seed| threads.spawn(move || work(seed)))
            .map(|it| it.join().unwrap())
    });
    let mut users = HashMap::new();
    for (user, block) in (0..)
        .zip(&made)
        .flat_map(|(user, all)| all.iter().map(move |it| (user, it)))
    {
        let start = block.start.addr().get();
        for line in [start / 64, (start + block.layout.size() - 1) / 64] {
            assert_eq!(*users.entry(line).or_insert(user), user);
        }
    }
}

#[test]
fn an_emptied_heap_places_blocks_as_a_new_one_does() {
    let _turn = alone();
    let rig = Rig::new(8 * MIB);
    let level = |seed| {
        let mut random = fastrand::Rng::with_seed(2);
        let mut blocks: Vec<_> = (0..5000)
            .map(|_| rig.alloc(random_size(&mut random)).unwrap())
            .collect();
        let places: Vec<_> = blocks.iter().map(|block| block.start).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut blocks);
        free_all(&rig, blocks);
        places
    };
    assert!(level(1) == level(2));
}

#[test]
fn verify_finds_a_write_to_a_cached_block() {
    let _turn = alone();
    let rig = Rig::new(8 * MIB);
    let [_kept, first, second] = [64; 3].map(|size| rig.alloc(size).unwrap());
    let link = second.start.cast::<usize>();
    free_all(&rig, [first, second]);
    assert_eq!(rig.verify(), Ok(()));
    for junk in [0, 1, 0x4141_4140, link.addr().get()] {
        // SAFETY: the bytes are the rig's, and only `verify` follows the link afterwards.
        unsafe { link.write(junk) };
        assert!(rig.verify().is_err(), "{junk:#x}");
    }
}

#[test]
fn restarting_the_count_leaves_no_block_to_the_next_heap() {
    let _turn = alone();
    let old = Rig::new(2 * MIB);
    let _anchor = old.alloc(16);
    free_all(&old, fill(&old, 16, 10));
    old.caches.group().level().restart(0);
    drop(old);

    let new = Rig::new(8 * MIB);
    let blocks = fill(&new, 16, 10);
    assert_eq!(new.verify(), Ok(()));
    free_all(&new, blocks);
    new.expect_whole();
}

#[test]
fn a_small_heap_has_no_caches_and_a_dropped_one_gives_its_own_back() {
    let _turn = alone();
    let mut bytes = vec![0u8; 512 * KIB];
    // SAFETY: the bytes outlive the heap.
    let small = unsafe { RawHeap::new((&mut *bytes).into()) };
    assert!(Caches::lease(&small, &HeapLock::lease(), usize::MAX, true).is_none());
    for _ in 0..20 {
        let rig = Rig::new(2 * MIB);
        assert_eq!(rig.peak(), 0);
        let _leaked = fill(&rig, 64, 5);
        free_all(&rig, fill(&rig, 64, 50));
    }
}
