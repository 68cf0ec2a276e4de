//! The tracks and timelines of run-time tags. There may be thousands, so they lie in pages of their
//! own and not in the recorder's buffer, and have fewer samples.

use core::iter;
use core::mem::MaybeUninit;

use super::fixed_vec::FixedVec;
use super::sampler::frame_peak;
use super::timeline::Timelines;
use super::track::Track;
use crate::base::holders::store::zeroed;
use crate::base::report::runtime_rows;

const MOST_TRACKS: usize = 8192;
const SAMPLES: usize = 256;

/// Both lists are in the order of [`runtime_rows`].
pub(super) struct RuntimeTracks {
    pub(super) tracks: FixedVec<'static, Track>,
    pub(super) timelines: Timelines<FixedVec<'static, usize>>,
}

impl RuntimeTracks {
    /// For a recording in this `frame`. `None` if there is no run-time tag, or the system refuses.
    pub(super) fn if_needed(frame: u64) -> Option<Self> {
        runtime_rows().next()?;
        let len = (MOST_TRACKS + 1) * (size_of::<Track>() + SAMPLES * size_of::<usize>());
        // SAFETY: the pages are fresh, and are never unmapped.
        let buffer = &mut unsafe { &mut *(zeroed(len)?.as_ptr() as *mut [MaybeUninit<u8>]) };
        let tracks = FixedVec::cut_from(buffer, MOST_TRACKS);
        let samples = FixedVec::cut_from(buffer, MOST_TRACKS * SAMPLES);
        let mut timelines = Timelines::over(samples, SAMPLES);
        timelines.advance(frame, 0);
        Some(Self { tracks, timelines })
    }

    pub(super) fn end_frame(&mut self) {
        let Self { tracks, timelines } = self;
        let frame = timelines.frame;
        for (index, row) in runtime_rows().take(MOST_TRACKS).enumerate() {
            if index == tracks.len() {
                tracks.push(Track::new(row.usage.name, row.usage.kind, frame));
                iter::repeat_n(0, SAMPLES).for_each(|zero| _ = timelines.samples.push(zero));
            }
            let peak = frame_peak(&row.usage, &tracks[index]) as usize;
            tracks[index].add(frame, peak);
            // Most tags hold nothing, and their samples are then left out of the cache.
            if peak > 0 {
                timelines.raise(index, frame, peak);
            }
        }
        timelines.advance(frame + 1, 0);
    }
}
