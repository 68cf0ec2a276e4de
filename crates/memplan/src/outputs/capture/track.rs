//! What the sampler keeps of one region, besides its timeline.

use crate::base::region::Kind;

const BINS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Track {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    /// The peak of the whole run, as of the last frame, and the first frame that had it. A larger
    /// track would need a larger buffer than programs have been told to give.
    pub(super) known_peak: usize,
    peak_frame: u32,
    pub(super) histogram: Histogram,
}

impl Track {
    /// A track for a region that had nothing in the first `frames` frames.
    pub(super) fn new(name: &'static str, kind: Kind, frames: u64) -> Self {
        let mut counts = [0; BINS];
        counts[0] = frames.try_into().unwrap_or(u32::MAX);
        Self {
            name,
            kind,
            known_peak: 0,
            histogram: Histogram { counts, shift: 0 },
            peak_frame: 0,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, frame: u64, peak: usize) {
        self.histogram.add(peak);
        if peak > self.known_peak {
            (self.known_peak, self.peak_frame) = (peak, frame.try_into().unwrap_or(u32::MAX));
        }
    }

    /// The first frame with the region's `peak`, given that of the frame which has not ended. `None`
    /// if it came before the recording, or between two looks at the region.
    pub(super) fn frame_of(&self, peak: u64, (frame, unfinished): (u64, u64)) -> Option<u64> {
        let frames = [
            (self.peak_frame.into(), self.known_peak as u64),
            (frame, unfinished),
        ];
        frames
            .into_iter()
            .find(|&(_, top)| top >= peak)
            .map(|(frame, _)| frame)
    }
}

/// Counts frames by their peak. The bins double in size whenever a peak lies past the last.
#[derive(Clone, Copy)]
pub(super) struct Histogram {
    counts: [u32; BINS],
    shift: u32,
}

impl Histogram {
    #[inline]
    fn add(&mut self, peak: usize) {
        while peak >> self.shift >= BINS {
            merge_pairs(&mut self.counts, u32::saturating_add);
            self.counts[BINS / 2..].fill(0);
            self.shift += 1;
        }
        let count = &mut self.counts[peak >> self.shift];
        *count = count.saturating_add(1);
    }

    pub(super) fn bin_size(&self) -> u64 {
        1 << self.shift
    }

    /// Without the empty bins at the end.
    pub(super) fn counts(&self) -> &[u32] {
        let last = self.counts.iter().rposition(|&count| count > 0);
        &self.counts[..last.map_or(0, |last| last + 1)]
    }
}

/// Joins each pair of neighbours into the first half of `values`.
pub(super) fn merge_pairs<T: Copy>(values: &mut [T], join: impl Fn(T, T) -> T) {
    for index in 0..values.len() / 2 {
        values[index] = join(values[2 * index], values[2 * index + 1]);
    }
}
