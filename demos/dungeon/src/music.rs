//! A tune, synthesised once into reserved bytes as 16-bit little-endian samples.

use memplan::Reserved;

const SAMPLE_RATE: usize = 32_768;
const BYTES_PER_SAMPLE: usize = 2;
const SAMPLES_PER_NOTE: usize = SAMPLE_RATE / 4;
const SAMPLES_PER_FRAME: usize = SAMPLE_RATE / 32;

/// Eight bars in A minor, each a bass note and a melody, in hertz. They last 16 seconds: 1 MiB.
const BARS: [(usize, [usize; 8]); 8] = [
    (110, [440, 523, 659, 523, 494, 523, 440, 330]),
    (87, [349, 440, 523, 440, 587, 523, 440, 349]),
    (73, [294, 349, 440, 587, 523, 440, 349, 440]),
    (82, [330, 415, 494, 659, 587, 494, 415, 494]),
    (110, [659, 523, 440, 523, 659, 698, 659, 523]),
    (98, [587, 494, 392, 494, 587, 659, 587, 494]),
    (87, [523, 440, 349, 440, 494, 415, 330, 415]),
    (110, [440, 330, 262, 330, 440, 523, 494, 415]),
];

pub struct Music<'m> {
    tune: &'m [u8],
    /// The byte that is being played.
    position: usize,
}

impl<'m> Music<'m> {
    /// Renders as much of the tune as `reserved` holds.
    pub fn render(reserved: &'m mut Reserved) -> Self {
        let tune = reserved.bytes_mut();
        for (time, bytes) in tune.chunks_exact_mut(BYTES_PER_SAMPLE).enumerate() {
            bytes.copy_from_slice(&sample_at(time).to_le_bytes());
        }
        Self { tune, position: 0 }
    }

    pub fn advance_one_frame(&mut self) {
        self.position += SAMPLES_PER_FRAME * BYTES_PER_SAMPLE;
        if self.position >= self.tune.len() {
            self.position = 0;
        }
    }

    /// How loud this frame's samples are, from 0 to 8.
    pub fn loudness(&self) -> usize {
        let samples = self.tune[self.position..].chunks_exact(BYTES_PER_SAMPLE);
        let levels = samples.map(|bytes| i16::from_le_bytes([bytes[0], bytes[1]]).unsigned_abs());
        usize::from(levels.take(SAMPLES_PER_FRAME).max().unwrap_or(0) / 4096)
    }
}

/// Two plucked square waves. Integers keep it the same on every machine.
fn sample_at(time: usize) -> i16 {
    let (note, age) = (time / SAMPLES_PER_NOTE, time % SAMPLES_PER_NOTE);
    let (bass, melody) = BARS[note / 8 % BARS.len()];
    let square = |hertz| {
        if age * hertz % SAMPLE_RATE < SAMPLE_RATE / 2 {
            1
        } else {
            -1
        }
    };
    let volume = (SAMPLES_PER_NOTE - age) as i16;
    (2 * square(melody[note % 8]) + square(bass)) * volume
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::bytes;

    #[test]
    fn a_note_fades_and_the_next_is_struck() {
        let mut reserved = Reserved::new("music", bytes());
        let mut music = Music::render(&mut reserved);
        let levels = [(); 9].map(|()| {
            let level = music.loudness();
            music.advance_one_frame();
            level
        });
        assert!(levels[0] > levels[4] && levels[4] > levels[7], "{levels:?}");
        assert_eq!(levels[8], levels[0]);
    }
}
