//! Checks the crate's racing steps in every interleaving, with loom.

#![cfg(not(any(miri, lean_tests)))]

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize, Ordering};
use loom::thread;

mod hand_over;
#[path = "../../src/sync/steps.rs"]
mod steps;

/// Runs `racer` on two threads, numbered 0 and 1, and gives what each returned.
fn race<S: 'static, R: 'static>(shared: &Arc<S>, racer: fn(&S, usize) -> R) -> [R; 2] {
    let theirs = shared.clone();
    let other = thread::spawn(move || racer(&theirs, 1));
    [racer(shared, 0), other.join().unwrap()]
}

fn claim(cursor: &AtomicUsize, size: usize, limit: usize) -> Option<(usize, usize)> {
    steps::advance(cursor, |at| Some(at + size).filter(|&end| end <= limit))
}

#[test]
fn a_shared_cursor_gives_each_byte_one_owner() {
    loom::model(|| {
        let cursor = Arc::new(AtomicUsize::new(0));
        let claims = race(&cursor, |cursor, racer| {
            [1, 4].map(|size| claim(cursor, size + racer, 100).unwrap())
        });
        let mut bytes: Vec<_> = claims
            .as_flattened()
            .iter()
            .flat_map(|&(start, end)| start..end)
            .collect();
        bytes.sort_unstable();
        assert_eq!(bytes, Vec::from_iter(0..12));
        assert_eq!(cursor.load(Ordering::Relaxed), 12);
    });
}

#[test]
fn the_last_bytes_go_to_exactly_one_thread() {
    loom::model(|| {
        let cursor = Arc::new(AtomicUsize::new(0));
        let mut claims = race(&cursor, |cursor, _| claim(cursor, 6, 10));
        claims.sort_unstable();
        assert_eq!(claims, [None, Some((0, 6))]);
        assert_eq!(cursor.load(Ordering::Relaxed), 6);
    });
}

#[test]
fn a_block_never_grows_into_its_new_neighbour() {
    loom::model(|| {
        let cursor = Arc::new(AtomicUsize::new(4));
        let outcome = race(&cursor, |cursor, racer| match racer {
            0 => steps::advance(cursor, |at| (at == 4).then_some(8)),
            _ => claim(cursor, 2, 100),
        });
        let (grown_first, claimed_first) = ([Some((4, 8)), Some((8, 10))], [None, Some((4, 6))]);
        assert!(
            outcome == grown_first || outcome == claimed_first,
            "{outcome:?}"
        );
    });
}

#[test]
fn the_lock_excludes_and_hands_writes_over() {
    loom::model(|| {
        let guarded = Arc::new((AtomicU8::new(steps::FREE), UnsafeCell::new(0)));
        let mut tickets = race(&guarded, |(is_locked, counter), _| {
            while !steps::try_lock(is_locked) {
                thread::yield_now();
            }
            // SAFETY: the lock is held, and loom fails the test if that is not enough.
            let ticket = counter.with_mut(|counter| unsafe { counter.replace(*counter + 1) });
            steps::unlock(is_locked, steps::FREE);
            ticket
        });
        tickets.sort_unstable();
        assert_eq!(tickets, [0, 1]);
    });
}

#[test]
fn exactly_one_thread_claims_a_region() {
    loom::model(|| {
        let is_taken = Arc::new(AtomicBool::new(false));
        let [first, second] = race(&is_taken, |is_taken, _| steps::claim_once(is_taken));
        assert_ne!(first, second);
        assert!(!steps::claim_once(&is_taken));
    });
}

#[test]
fn the_highest_peak_wins() {
    loom::model(|| {
        let peak = Arc::new(AtomicUsize::new(0));
        race(&peak, |peak, racer| {
            for value in [[3, 7], [9, 5]][racer] {
                steps::raise_to(peak, value);
            }
        });
        assert_eq!(peak.load(Ordering::Relaxed), 9);
    });
}

#[test]
fn a_peak_that_is_raised_as_a_frame_ends_counts_in_that_frame_or_the_next() {
    for values in [[9, 5], [5, 9]] {
        loom::model(move || {
            let peak = Arc::new(AtomicUsize::new(0));
            let recorded = peak.clone();
            let recorder = thread::spawn(move || steps::take_peak(&recorded));
            for value in values {
                steps::raise_to(&peak, value);
            }
            let this_frame = recorder.join().unwrap();
            assert_eq!(this_frame.max(steps::take_peak(&peak)), 9);
        });
    }
}

#[test]
fn a_reader_never_sees_a_lone_writers_peak_fall() {
    loom::model(|| {
        let peak = Arc::new(AtomicUsize::new(0));
        let watched = peak.clone();
        let monitor = thread::spawn(move || [(); 2].map(|()| watched.load(Ordering::Relaxed)));
        for value in [5, 9, 7] {
            steps::raise_alone(&peak, value);
        }
        assert!(monitor.join().unwrap().is_sorted());
        assert_eq!(peak.load(Ordering::Relaxed), 9);
    });
}

#[test]
fn one_thread_fills_a_link() {
    loom::model(|| {
        let link = Arc::new(AtomicPtr::<u8>::new(std::ptr::null_mut()));
        let has_won = race(&link, |link, racer| {
            steps::fill(link, std::ptr::without_provenance_mut(racer + 1))
        });
        let winner = link.load(Ordering::Relaxed).addr() - 1;
        assert_eq!(has_won, [winner == 0, winner == 1]);
    });
}

#[test]
fn frames_that_end_together_count_each_allocation_once() {
    loom::model(|| {
        let mark = Arc::new(AtomicUsize::new(usize::MAX - 1));
        let counts = race(&mark, |mark, racer| steps::catch_up(mark, [3, 7][racer]));
        assert_eq!(counts.into_iter().flatten().sum::<usize>(), 9);
        assert_eq!(mark.load(Ordering::Relaxed), 7);
    });
}
