//! Whether the run got as far as its baselines.

use super::Gate;
use super::verdict::{Check, Finding, Verdict};
use crate::compare::{Counted, Run};
use crate::holders::Scope;
use crate::text::{count, number};

/// How much shorter a run may be, if its baselines have the same frames and if they do not.
const SHORTER_THAN_EQUALS: f64 = 0.25;
const SHORTER_THAN_OTHERS: f64 = 0.5;

/// Fewer allocations than this after start-up do not show how far a run got.
const FEWEST_AFTER_START_UP: u64 = 1000;

impl<'a> Gate<'a> {
    pub(super) fn judge_length(&self, verdict: &mut Verdict<'a>) {
        // Milliseconds would measure the machine, so the work that was done stands in for them.
        let by_frames = self.run.capture.process.is_none()
            && self.baselines.iter().any(|it| it.capture.has_frames());
        let length_of = |run: &Run<'_>| {
            if by_frames {
                let capture = run.capture;
                capture.process.is_none().then(|| capture.frames_reached())
            } else {
                allocations_in_all(run)
            }
        };
        let lengths: Vec<_> = self.baselines.iter().map(length_of).collect();
        let mut known: Vec<_> = lengths.iter().copied().flatten().collect();
        known.sort_unstable();
        let rule = self.rules.process.shorter_by;
        let (Some(length), Some(&usual)) = (length_of(&self.run), known.get(known.len() / 2))
        else {
            if !self.baselines.is_empty() {
                self.lacks("the run's length", None, 0, rule.is_some(), verdict);
            }
            return;
        };
        let spread = known[known.len() - 1] - known[0];
        let (start_up, share) = match (by_frames, spread) {
            (true, 0) => (0, SHORTER_THAN_EQUALS),
            (true, _) => (0, SHORTER_THAN_OTHERS),
            (false, _) => (self.start_up(usual, spread), SHORTER_THAN_OTHERS),
        };
        let least =
            usual.saturating_sub(((usual - start_up) as f64 * rule.unwrap_or(share)) as u64);
        let describe = |length| {
            let unit = if by_frames { "frame" } else { "allocation" };
            format!(
                "ended after {}, where {} is usual",
                count(length, unit),
                number(usual)
            )
        };
        if length < least {
            let finding = Finding::new(Check::Length, format!("the run {}", describe(length)));
            verdict.add(
                finding
                    .figures(length as f64, least as f64)
                    .fails_if(rule.is_some()),
            );
        }
        for (index, length) in lengths.into_iter().enumerate() {
            if let Some(length) = length.filter(|&it| it < least) {
                verdict.add(self.bad_baseline(index, &describe(length)));
            }
        }
    }

    /// How many of the `usual` allocations even a failed launch may make: as many blocks as the
    /// program holds at once. It is 0 unless the rest stand well clear of the baselines' `spread`.
    fn start_up(&self, usual: u64, spread: u64) -> u64 {
        let blocks = self.baselines.iter().map(most_blocks).min().unwrap_or(0);
        let is_clear =
            usual.saturating_sub(blocks) >= FEWEST_AFTER_START_UP.max(spread.saturating_mul(20));
        if is_clear { blocks } else { 0 }
    }
}

fn allocations_in_all(run: &Run<'_>) -> Option<u64> {
    // A tag's are among those of the global allocator.
    let regions = run.subjects.iter().filter(|it| it.kind != "tag");
    let counts = regions.filter_map(|it| it.allocations_by(Counted::InAll));
    counts.reduce(|a, b| a + b).map(|it| it as u64)
}

/// In any census of the global allocator.
fn most_blocks(run: &Run<'_>) -> u64 {
    let Some(Scope { region, .. }) = run.capture.holders.as_ref().and_then(Scope::global) else {
        return 0;
    };
    let samples = region.history.iter().flat_map(|it| &it.samples);
    let censuses = samples.chain([&region.peak, &region.end]);
    let blocks = censuses.map(|it| it.held.iter().map(|held| held.blocks).sum());
    blocks.max().unwrap_or(0)
}
