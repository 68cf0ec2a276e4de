//! Fair timing on a noisy machine.
//!
//! Noise only ever adds time, so contestants are compared by their fastest round. They take short
//! turns in shuffled order, so that none gets the quiet moments or always follows the same rival.

use std::hint::black_box;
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
    fn opposite_ratios_cancel() {
        assert!((geometric_mean(&[4.0, 0.25, 1.0]) - 1.0).abs() < 1e-12);
    }
}
