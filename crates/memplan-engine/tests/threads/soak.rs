//! A heap that is nearly full, while threads come and go, signals arrive and the process forks.
//!
//! `MEMPLAN_SOAK` multiplies its length.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

use crate::rig::{Block, MIB, Rig, alone, churn, empty_slots};

static SIGNALS: AtomicUsize = AtomicUsize::new(0);

/// Holds its thread up wherever it was, perhaps inside its cache.
extern "C" fn on_signal(_: libc::c_int) {
    SIGNALS.fetch_add(1, Relaxed);
    // SAFETY: a signal handler may call it.
    unsafe { libc::sched_yield() };
}

/// The child has the other threads' blocks but not the threads. All the rest must be its to use.
fn fork_and_fill(rig: &Rig) {
    // SAFETY: the child uses only the rig, and ends without unwinding.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let is_sound = rig.verify().is_ok();
            while rig.alloc(16).is_some() {}
            libc::_exit(i32::from(!is_sound || rig.used() != rig.capacity()));
        }
        let mut status = -1;
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
}

#[test]
fn a_nearly_full_heap_loses_nothing() {
    let _turn = alone();
    let rounds = 12 * env::var("MEMPLAN_SOAK").map_or(1, |it| it.parse::<u64>().unwrap());
    let (rig, live) = (Rig::new(4 * MIB), AtomicIsize::new(0));
    let shelves = Mutex::new(Vec::from_iter((0..6).map(|_| empty_slots(3000))));
    let workers = Mutex::new(Vec::new());
    let work = |seed: u64| {
        // SAFETY: it has no requirements.
        let this = unsafe { libc::pthread_self() };
        workers.lock().unwrap().push(this);
        let mut blocks = shelves.lock().unwrap().remove(0);
        churn(&rig, &mut blocks, seed, 6000, |change| {
            _ = live.fetch_add(change, Relaxed)
        });
        // Now and then there is room again, so that the caches open.
        for block in blocks
            .iter_mut()
            .filter(|_| seed % 7 < 3)
            .filter_map(Option::take)
        {
            live.fetch_sub(block.charge() as isize, Relaxed);
            rig.free(block);
        }
        shelves.lock().unwrap().push(blocks);
        workers.lock().unwrap().retain(|&other| other != this);
    };
    // SAFETY: the handler is sound wherever it runs.
    unsafe { libc::signal(libc::SIGUSR1, on_signal as *const () as usize) };

    for round in 0..rounds {
        let is_over = AtomicBool::new(false);
        thread::scope(|threads| {
            threads.spawn(|| {
                while !is_over.load(Relaxed) {
                    for &worker in workers.lock().unwrap().iter() {
                        // SAFETY: a thread that is listed is running.
                        unsafe { libc::pthread_kill(worker, libc::SIGUSR1) };
                    }
                    // Too large to fit, but only taking every cache back shows that.
                    rig.alloc(rig.capacity() - 16)
                        .into_iter()
                        .for_each(|it| rig.free(it));
                    thread::sleep(std::time::Duration::from_micros(300));
                }
            });
            let lanes = [0, 1, 2, 3].map(|lane| {
                threads.spawn(move || {
                    for generation in 0..3 {
                        let seed = round * 12 + lane * 3 + generation;
                        thread::scope(|threads| threads.spawn(|| work(seed)).join().unwrap());
                    }
                })
            });
            let forked =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| fork_and_fill(&rig)));
            let ended = lanes.map(|lane| lane.join());
            is_over.store(true, Relaxed);
            assert!(forked.is_ok() && ended.iter().all(Result::is_ok));
        });
        assert_eq!(
            (rig.used() as isize, rig.verify()),
            (live.load(Relaxed), Ok(()))
        );
    }
    assert!(SIGNALS.load(Relaxed) > 0 && rig.high_water() > rig.capacity() / 100 * 99);
    let blocks = shelves
        .into_inner()
        .unwrap()
        .into_iter()
        .flatten()
        .flatten();
    blocks.for_each(|block: Block| rig.free(block));
    rig.expect_whole();
}
