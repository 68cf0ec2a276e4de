//! Peaks over time, in a fixed number of samples.

use core::ops::DerefMut;

use super::track::merge_pairs;

/// The most samples that a timeline has.
pub(super) const MOST_SAMPLES: usize = 2048;

/// Timelines that cover the same frames. When they are full, neighbouring samples merge and keep
/// the higher peak.
pub struct Timelines<Samples> {
    /// One timeline after another. Samples after the current frame's are 0.
    pub(super) samples: Samples,
    /// How many samples each has. It is even.
    pub(super) len: usize,
    /// The current frame, from 0.
    pub frame: u64,
    /// A power of two.
    pub frames_per_sample: u64,
}

impl<Samples: DerefMut<Target = [usize]>> Timelines<Samples> {
    pub(super) fn over(samples: Samples, len: usize) -> Self {
        Self {
            samples,
            len,
            frame: 0,
            frames_per_sample: 1,
        }
    }

    /// Moves on to `frame`, if that is later. The samples that this opens start at `level`.
    #[inline]
    pub(super) fn advance(&mut self, frame: u64, level: usize) {
        while self.index(frame) >= self.len as u64 {
            for timeline in self.samples.chunks_exact_mut(self.len) {
                merge_pairs(timeline, usize::max);
                timeline[self.len / 2..].fill(0);
            }
            self.frames_per_sample *= 2;
        }
        let opened = self.index(self.frame) as usize + 1..self.index(frame) as usize + 1;
        if level > 0 && !opened.is_empty() {
            let timelines = self.samples.chunks_exact_mut(self.len);
            timelines.for_each(|timeline| timeline[opened.clone()].fill(level));
        }
        self.frame = self.frame.max(frame);
    }

    /// Notes a `peak` in `frame`, which must have been reached.
    #[inline]
    pub(super) fn raise(&mut self, timeline: usize, frame: u64, peak: usize) {
        let at = timeline * self.len + self.index(frame) as usize;
        self.samples[at] = self.samples[at].max(peak);
    }

    /// The peak of the run of `frames` frames that has `frame`, which must have been reached.
    /// `frames` is a power of two. If a sample has more, it is that sample.
    pub(super) fn sample(&self, timeline: usize, frame: u64, frames: u64) -> u64 {
        let first = frame - frame % frames;
        let last = (first + frames - 1).min(self.frame);
        let covering = self.index(first) as usize..=self.index(last) as usize;
        let samples = &self.samples[timeline * self.len..][covering];
        samples.iter().fold(0, |most, &peak| most.max(peak as u64))
    }

    #[inline]
    fn index(&self, frame: u64) -> u64 {
        frame >> self.frames_per_sample.trailing_zeros()
    }
}

/// One timeline, whose frames are told by a clock and so may be skipped.
#[cfg(feature = "std")]
pub type Timeline = Timelines<std::vec::Vec<usize>>;

#[cfg(feature = "std")]
impl Timeline {
    /// One in its first frame.
    #[allow(clippy::new_without_default, reason = "nothing would call it")]
    pub fn new() -> Self {
        Self::over(std::vec![0; MOST_SAMPLES], MOST_SAMPLES)
    }

    /// Notes that use reached `peak` in `frame`. Any samples skipped before it get `level`.
    pub fn record(&mut self, frame: u64, level: u64, peak: u64) {
        self.advance(frame, level as usize);
        self.raise(0, frame, peak as usize);
    }

    /// The highest use in each sample, up to the current frame's.
    pub fn samples(&self) -> impl Iterator<Item = u64> {
        let reached = &self.samples[..=self.index(self.frame) as usize];
        reached.iter().map(|&peak| peak as u64)
    }
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use std::vec::Vec;

    use super::*;

    #[test]
    fn a_long_run_with_gaps_stays_bounded_and_keeps_its_peak() {
        let mut timeline = Timeline::new();
        for frame in (0..1_000_000).step_by(777) {
            timeline.record(frame, 10, if frame == 777 { 5000 } else { 10 });
        }
        let mut samples: Vec<_> = timeline.samples().collect();
        assert_eq!((samples.len(), timeline.frames_per_sample), (1954, 512));
        assert_eq!(samples.remove(1), 5000);
        assert!(samples.iter().all(|&sample| sample == 10));
    }
}
