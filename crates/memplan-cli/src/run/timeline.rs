//! Use over time, in a bounded number of samples. A frame is a millisecond.

const MOST_SAMPLES: usize = 2048;

pub struct Timeline {
    /// The highest use in each.
    pub samples: Vec<u64>,
    pub frames_per_sample: u64,
    pub frames: u64,
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            samples: Vec::new(),
            frames_per_sample: 1,
            frames: 0,
        }
    }

    /// Notes that use reached `peak` in `frame`. Any samples skipped before it get `level`.
    pub fn record(&mut self, frame: u64, level: u64, peak: u64) {
        while frame / self.frames_per_sample >= MOST_SAMPLES as u64 {
            let pairs = self.samples.chunks(2);
            self.samples = pairs
                .map(|pair| pair[0].max(pair[pair.len() - 1]))
                .collect();
            self.frames_per_sample *= 2;
        }
        let index = (frame / self.frames_per_sample) as usize;
        self.samples
            .resize(self.samples.len().max(index + 1), level);
        self.samples[index] = self.samples[index].max(peak);
        self.frames = self.frames.max(frame + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_stays_bounded_and_keeps_its_peak() {
        let mut timeline = Timeline::new();
        for frame in (0..1_000_000).step_by(7) {
            timeline.record(frame, 10, if frame == 777 { 5000 } else { 10 });
        }
        assert!(timeline.samples.len() <= MOST_SAMPLES);
        let spike = (777 / timeline.frames_per_sample) as usize;
        assert_eq!(timeline.samples.remove(spike), 5000);
        assert!(timeline.samples.iter().all(|&sample| sample == 10));
    }
}
