//! How far a figure may pass its baselines by chance.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use super::is_erratic;
use crate::compare::{Run, Subject};

/// The chance, for all figures together, that noise fails a run.
const FALSE_ALARMS: f64 = 0.01;

/// Two or three baselines would otherwise allow nearly anything.
const MOST_DEVIATIONS: f64 = 30.0;

const ENOUGH_BASELINES: usize = 5;

pub struct Noise {
    /// Whether the baselines differ in anything that a deterministic program repeats.
    pub varies: bool,
    baselines: usize,
    /// How many are noisy enough to raise a false alarm.
    figures: usize,
}

/// The least by which a figure that varies may pass its highest baseline, however close those were.
#[derive(Clone, Copy, Default)]
pub struct Slack {
    pub share: f64,
    pub least: f64,
}

impl Noise {
    pub fn among(baselines: &[Run<'_>]) -> Self {
        let prints: Vec<_> = baselines.iter().map(fingerprint).collect();
        Self {
            varies: prints.windows(2).any(|pair| pair[0] != pair[1]),
            baselines: baselines.len(),
            figures: noisy_figures(baselines) + 1,
        }
    }

    /// The same, for figures that vary even if the baselines agree.
    pub fn varying(&self) -> Self {
        Self {
            varies: true,
            ..*self
        }
    }

    /// The most that an unchanged program is taken to reach, given a figure's baselines.
    pub fn ceiling(&self, values: &[f64], slack: Slack) -> f64 {
        if self.varies {
            self.ceiling_of_varying(values, slack)
        } else {
            highest(values)
        }
    }

    /// The same, for a figure that varies in any program.
    pub fn ceiling_of_varying(&self, values: &[f64], slack: Slack) -> f64 {
        let highest = highest(values);
        let lowest = values.iter().copied().fold(f64::MAX, f64::min);
        let range = values.iter().map(|it| it - lowest).fold(0.0, f64::max);
        // Rare highs are far more common than in a normal distribution, so the range counts too.
        let slack = (highest * slack.share).max(slack.least);
        (highest + slack.max(range)).max(self.prediction(values))
    }

    /// The upper end of a prediction interval for one more value.
    fn prediction(&self, values: &[f64]) -> f64 {
        if values.len() < 2 {
            return 0.0;
        }
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let variance = values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        // Student's distribution has at most (1 + t²/ν)^(-ν/2) / 2 of its weight above t.
        let chance = FALSE_ALARMS / self.figures as f64;
        let freedom = (count - 2.0).max(1.0);
        let t = (freedom * ((2.0 * chance).powf(-2.0 / freedom) - 1.0)).sqrt();
        // Noise is seldom normal. So one degree of freedom is given up, and the logarithm is what
        // an exponential tail needs besides, however many values there are.
        let deviations = t * (1.0 + 1.0 / count).sqrt() - 0.75 * chance.ln();
        mean.max(0.0) + deviations.min(MOST_DEVIATIONS) * variance.sqrt()
    }

    pub fn caveat(&self) -> Option<String> {
        (self.varies && self.baselines < ENOUGH_BASELINES).then(|| {
            let few = self.baselines;
            format!("the program varies, and {few} baselines say little of how much; give {ENOUGH_BASELINES} or more")
        })
    }
}

/// It is at least 0.
pub fn highest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// How many differ by over a hundredth between the baselines.
fn noisy_figures(baselines: &[Run<'_>]) -> usize {
    let figures = |it: &Subject<'_>| {
        let allocations = it.allocations.first().map_or(0.0, |it| it.1);
        [it.peak as f64, it.end as f64, allocations]
    };
    let subjects = baselines.first().into_iter().flat_map(|it| &it.subjects);
    let counts = subjects.filter(|it| !is_erratic(it)).map(|subject| {
        let others = baselines.iter().filter_map(|it| it.find(subject));
        let (first, others) = (figures(subject), Vec::from_iter(others.map(figures)));
        let is_noisy = |&at: &usize| {
            others
                .iter()
                .any(|it| (it[at] - first[at]).abs() > first[at] / 100.0)
        };
        (0..first.len()).filter(is_noisy).count()
    });
    counts.sum()
}

/// It takes in far more than the figures that are judged, since those can be equal by chance.
fn fingerprint(run: &Run<'_>) -> u64 {
    let subjects = run.subjects.iter().filter(|it| !is_erratic(it));
    let prints = subjects.map(|subject| {
        let mut hasher = FixedState::default().build_hasher();
        (subject.id(), subject.peak, subject.end).hash(&mut hasher);
        for (way, figure) in &subject.allocations {
            (way, figure.to_bits()).hash(&mut hasher);
        }
        if let Some(row) = subject.row {
            let timeline = row.timeline.as_ref().filter(|_| run.capture.has_frames());
            let mut sites: Vec<_> = row.sites().iter().map(|it| it.peak).collect();
            sites.sort_unstable();
            (timeline, row.high_water, sites).hash(&mut hasher);
        }
        hasher.finish()
    });
    // The order of tags is that of their first use.
    prints.fold(0, u64::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From a number between 0 and 1, all equally likely.
    type Distribution = fn(f64) -> f64;

    /// With no slack, which would hide the interval's faults.
    #[test]
    fn skewed_noise_fails_under_one_run_in_fifty() {
        const RUNS: usize = 4000;
        let distributions: [Distribution; 3] = [|it| it, |it| it * it, |it| -(1.0 - it).ln()];
        let mut state = 1_u64;
        let mut uniform = || {
            state = (state.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
            (state >> 11) as f64 / (1_u64 << 53) as f64
        };
        for (baselines, figures) in [(5, 2), (5, 20), (10, 10), (20, 5)] {
            let noise = Noise {
                varies: true,
                baselines,
                figures: figures + 1,
            };
            for distribution in distributions {
                let mut fails = || {
                    let values: Vec<_> = (0..=baselines).map(|_| distribution(uniform())).collect();
                    values[0] > noise.ceiling(&values[1..], Slack::default())
                };
                let alarms = (0..RUNS).filter(|_| (0..figures).any(|_| fails())).count();
                assert!(alarms * 50 < RUNS, "{alarms} with {baselines} of {figures}");
            }
        }
    }
}
