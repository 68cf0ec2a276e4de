//! Fair timing on a noisy machine.
//!
//! Noise only ever adds time, so contestants are compared by their fastest round. They take short
//! turns in shuffled order, so that none gets the quiet moments or always follows the same rival.

use std::hint::black_box;
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

/// Even the slowest work gets this many rounds, whatever the budget.
const MIN_ROUNDS: usize = 5;

/// One short round of work. It returns the part of its time that counts, taken with [`time`].
pub type Round<'a> = Box<dyn FnMut() -> Duration + 'a>;

/// Runs the contestants in turns for about `budget`, and gives each one's fastest round.
pub fn race(budget: Duration, mut contestants: Vec<Round<'_>>) -> Vec<Duration> {
    let mut fastest = vec![Duration::MAX; contestants.len()];
    let mut order: Vec<usize> = (0..contestants.len()).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let start = Instant::now();
    let mut rounds = 0;
    while rounds < MIN_ROUNDS || start.elapsed() < budget {
        rng.shuffle(&mut order);
        for &index in &order {
            fastest[index] = fastest[index].min(contestants[index]());
        }
        rounds += 1;
    }
    fastest
}

/// How long `work` takes.
#[inline]
pub fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The slowest of the calls that `replay` makes and times, which must be the same in each replay.
///
/// Interrupts hit different calls each time, so a call counts with its fastest time.
pub fn slowest_call(
    replays: usize,
    mut replay: impl FnMut() -> Option<Vec<Duration>>,
) -> Option<Duration> {
    let mut fastest = replay()?;
    for _ in 1..replays {
        for (fastest, time) in fastest.iter_mut().zip(replay()?) {
            *fastest = time.min(*fastest);
        }
    }
    fastest.into_iter().max()
}

/// Runs `worker` on each of `threads` new threads, with the thread's number.
///
/// Each must call [`Stopwatch::time`] once. This gives the time from the first start of those calls
/// to the last end.
pub fn side_by_side(threads: usize, worker: impl Fn(usize, &Stopwatch) + Sync) -> Duration {
    let watch = Stopwatch {
        everyone: Barrier::new(threads),
        span: Mutex::new(None),
    };
    thread::scope(|scope| {
        for number in 0..threads {
            let (worker, watch) = (&worker, &watch);
            scope.spawn(move || worker(number, watch));
        }
    });
    let span = watch.span.into_inner().unwrap();
    span.map_or(Duration::ZERO, |(start, end)| end - start)
}

/// Times the threads of [`side_by_side`].
pub struct Stopwatch {
    everyone: Barrier,
    span: Mutex<Option<(Instant, Instant)>>,
}

impl Stopwatch {
    /// Waits for the other threads before and after `work`, so that no preparing or clearing up
    /// overlaps it.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        self.wait_for_all();
        let start = Instant::now();
        let result = work();
        let end = Instant::now();
        self.wait_for_all();
        let mut span = self.span.lock().unwrap();
        let (first, last) = span.unwrap_or((start, end));
        *span = Some((first.min(start), last.max(end)));
        result
    }

    /// Returns once every thread has called it.
    pub fn wait_for_all(&self) {
        self.everyone.wait();
    }
}

/// Makes the compiler assume that `value`, and all memory that has escaped, is read and written
/// here. Without it after each allocation, allocations get merged or removed.
#[inline(always)]
pub fn barrier<T>(value: T) -> T {
    black_box(value)
}

/// The time of one of `operations`, in nanoseconds.
pub fn nanos_each(total: Duration, operations: usize) -> f64 {
    total.as_secs_f64() * 1e9 / operations as f64
}

/// The mean that suits ratios: twice as fast and half as fast cancel.
pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_race_gives_each_contestant_its_own_minimum() {
        let scripted = |nanos: [u64; MIN_ROUNDS]| -> Round<'static> {
            let mut rounds = nanos.into_iter();
            Box::new(move || Duration::from_nanos(rounds.next().unwrap()))
        };
        let contestants = vec![scripted([9, 4, 7, 8, 6]), scripted([3, 5, 5, 5, 2])];
        let fastest = race(Duration::ZERO, contestants);
        assert_eq!(fastest, [4, 2].map(Duration::from_nanos));
    }

    #[test]
    fn a_call_that_is_slow_in_only_one_replay_is_not_the_slowest() {
        let mut replays = [[2, 900, 5]].into_iter();
        let replay = || {
            Some(
                replays
                    .next()
                    .unwrap_or([2, 3, 7])
                    .map(Duration::from_nanos)
                    .into(),
            )
        };
        assert_eq!(slowest_call(3, replay), Some(Duration::from_nanos(5)));
    }

    #[test]
    fn opposite_ratios_cancel() {
        assert!((geometric_mean(&[4.0, 0.25, 1.0]) - 1.0).abs() < 1e-12);
    }
}
