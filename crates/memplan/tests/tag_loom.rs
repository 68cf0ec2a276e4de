//! Every interleaving of the steps in which threads race over tags.

#![cfg(all(feature = "std", not(miri)))]

#[path = "../src/tag/steps.rs"]
mod steps;

use loom::sync::{Arc, atomic as sync};
use loom::thread;
use sync::Ordering::Relaxed;
use sync::{AtomicBool, AtomicPtr, AtomicUsize};

/// Runs `work` on two threads, as 0 and as 1.
fn race<S: Send + Sync + 'static, R: Send + 'static>(
    state: S,
    work: fn(&S, usize) -> R,
) -> (Arc<S>, [R; 2]) {
    let state = Arc::new(state);
    let theirs = state.clone();
    let other = thread::spawn(move || work(&theirs, 1));
    let ours = work(&state, 0);
    (state, [ours, other.join().unwrap()])
}

#[test]
fn a_lane_hands_its_plain_counters_to_its_next_thread() {
    loom::model(|| {
        let lane = (AtomicBool::new(false), AtomicUsize::new(0));
        let (lane, turns) = race(lane, |(is_taken, count), _| {
            if !steps::occupy(is_taken) {
                return 0;
            }
            count.store(count.load(Relaxed) + 1, Relaxed);
            steps::vacate(is_taken);
            1
        });
        assert_eq!(lane.1.load(Relaxed), turns[0] + turns[1]);
    });
}

#[test]
fn one_thread_fills_a_link() {
    loom::model(|| {
        let link = AtomicPtr::<u8>::new(std::ptr::null_mut());
        let (link, has_won) = race(link, |link, index| {
            steps::fill(link, std::ptr::without_provenance_mut(index + 1))
        });
        let winner = link.load(Relaxed).addr() - 1;
        assert_eq!(has_won, [winner == 0, winner == 1]);
    });
}

#[test]
fn accounts_lose_no_bytes_and_stay_within_their_slack() {
    const SLACK: usize = 8;
    loom::model(|| {
        let counters = [0, 0, 100].map(AtomicUsize::new);
        let (counters, _) = race(counters, |counters, index| {
            for change in [[5isize, 20], [-30, 3]][index] {
                let held = steps::shift(&counters[2], &counters[index], change as usize, SLACK);
                assert!(held <= SLACK);
            }
        });
        let total: usize = counters.iter().map(|counter| counter.load(Relaxed)).sum();
        assert_eq!(total, 98);
    });
}

#[test]
fn frames_that_end_together_count_each_allocation_once() {
    loom::model(|| {
        let mark = AtomicUsize::new(usize::MAX - 1);
        let (mark, counts) = race(mark, |mark, index| steps::catch_up(mark, [3, 7][index]));
        assert_eq!(counts.into_iter().flatten().sum::<usize>(), 9);
        assert_eq!(mark.load(Relaxed), 7);
    });
}
