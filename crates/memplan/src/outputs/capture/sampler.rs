//! Keeps what a capture tells of the past: each frame's peaks, the moments and the faults.
//!
//! Nothing here allocates, waits or runs the user's code.

use core::iter;
use core::mem::MaybeUninit;

use super::RecorderError;
use super::fixed_vec::FixedVec;
use super::label::Label;
use super::layout::{BlockList, Layout};
use super::maps::Maps;
#[cfg(feature = "std")]
use super::runtime_tracks::RuntimeTracks;
use super::timeline::{MOST_SAMPLES, Timelines};
use super::track::{Track, merge_pairs};
use crate::base::fault::Problem;
use crate::base::region::{Block, Usage};
use crate::base::report::fixed_rows;
#[cfg(feature = "std")]
use crate::outputs::{holders::recording::Recording, resident::ResidentProbe};

/// The most of each that a buffer of any size holds.
const MOST_UNMAPPED_TRACKS: usize = 128;
const MOST_MOMENTS: usize = 1024;
const MOST_FAULTS: usize = 32;
/// A layout takes a walk of its region, so only this many faults that are not fatal get one.
const MOST_LAYOUTS: usize = 2 * MOST_FAULTS;

pub(crate) struct Sampler {
    pub(super) program: &'static str,
    pub(super) maps: Maps,
    /// The program's frame number when recording began.
    pub(super) first_frame: u32,
    /// The maps' regions in order, and then the others as they turn up.
    pub(super) tracks: FixedVec<'static, Track>,
    /// One for each track.
    pub(super) timelines: Timelines<FixedVec<'static, usize>>,
    /// `None` until a frame has ended with a run-time tag.
    #[cfg(feature = "std")]
    runtime: Option<RuntimeTracks>,
    moments: FixedVec<'static, Moment>,
    pub(super) moment_count: u64,
    /// Only the moments whose number is a multiple of this are kept.
    moment_stride: u64,
    pub(super) faults: FixedVec<'static, PastFault>,
    pub(super) fault_count: u64,
    layout_count: usize,
    #[cfg(feature = "std")]
    pub(crate) holders: Recording,
    #[cfg(feature = "std")]
    pub(super) resident: ResidentProbe,
}

/// Which list a row is in: that of the run-time tags, or that of all others.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Listing {
    Fixed,
    Runtime,
}

#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) frame: u64,
    pub(super) name: Label,
}

#[derive(Clone, Copy)]
pub(super) struct PastFault {
    pub(super) frame: u64,
    pub(super) region: &'static str,
    pub(super) problem: Problem,
    pub(super) is_fatal: bool,
    pub(super) layout: Option<Layout>,
}

impl Sampler {
    /// Tracks take up to half of the buffer, moments and faults an eighth each. The rest is
    /// returned, for blocks.
    pub(super) fn new(
        program: &'static str,
        maps: Maps,
        mut buffer: &'static mut [MaybeUninit<u8>],
    ) -> Result<(Self, BlockList<'static>), RecorderError> {
        const FEWEST_SAMPLES: usize = 8;
        const FEWEST_UNMAPPED_TRACKS: usize = 8;
        let track_size = |samples: usize| size_of::<Track>() + samples * size_of::<usize>();
        let (len, mapped) = (buffer.len(), maps.regions());
        let needed = 2 * (mapped + FEWEST_UNMAPPED_TRACKS) * track_size(FEWEST_SAMPLES);
        if len < needed {
            return Err(RecorderError::BufferTooSmall { needed });
        }
        let spare = (len - needed) / 16 / track_size(FEWEST_SAMPLES);
        let tracks = mapped + (FEWEST_UNMAPPED_TRACKS + spare).min(MOST_UNMAPPED_TRACKS);
        let samples_per_track =
            ((len / 2 / tracks - size_of::<Track>()) / size_of::<usize>()).min(MOST_SAMPLES) & !1;

        let mut sampler = Self {
            program,
            maps,
            first_frame: crate::base::frame::frame_number(),
            tracks: FixedVec::cut_from(&mut buffer, tracks),
            timelines: Timelines::over(
                FixedVec::cut_from(&mut buffer, tracks * samples_per_track),
                samples_per_track,
            ),
            #[cfg(feature = "std")]
            runtime: None,
            moments: FixedVec::cut_from(
                &mut buffer,
                (len / 8 / size_of::<Moment>()).min(MOST_MOMENTS) & !1,
            ),
            moment_count: 0,
            moment_stride: 1,
            faults: FixedVec::cut_from(
                &mut buffer,
                (len / 8 / size_of::<PastFault>()).min(MOST_FAULTS),
            ),
            fault_count: 0,
            layout_count: 0,
            #[cfg(feature = "std")]
            holders: Recording::new(),
            #[cfg(feature = "std")]
            resident: ResidentProbe::default(),
        };
        for entry in maps.entries() {
            sampler.add_track(&entry.usage());
        }
        let blocks = buffer.len().saturating_sub(align_of::<Block>()) / size_of::<Block>();
        Ok((sampler, FixedVec::cut_from(&mut buffer, blocks)))
    }

    pub(super) fn end_frame(&mut self) {
        let maps = self.maps;
        for (index, entry) in maps.entries().enumerate() {
            self.add_peak(index, entry.gauge.take_frame_peak());
        }
        let mut likely = self.maps.regions();
        for row in fixed_rows() {
            let known = self.unmapped_track(&row.usage, likely);
            if let Some(index) = known.or_else(|| self.add_track(&row.usage)) {
                self.add_peak(index, frame_peak(&row.usage, &self.tracks[index]) as usize);
                likely = index + 1;
            }
        }
        #[cfg(feature = "std")]
        {
            let frame = self.timelines.frame;
            self.runtime = (self.runtime.take()).or_else(|| RuntimeTracks::if_needed(frame));
            self.runtime.iter_mut().for_each(RuntimeTracks::end_frame);
        }
        self.timelines.advance(self.timelines.frame + 1, 0);
        #[cfg(feature = "std")]
        self.holders.end_frame(self.timelines.frame);
    }

    #[inline]
    fn add_peak(&mut self, track: usize, peak: usize) {
        self.tracks[track].add(self.timelines.frame, peak);
        self.timelines.raise(track, self.timelines.frame, peak);
    }

    /// The frames of a sample in a capture: those of the coarser timelines.
    pub(super) fn frames_per_sample(&self) -> u64 {
        let runtime = self.tracks_of(Listing::Runtime);
        (runtime.map_or(1, |(_, it)| it.frames_per_sample)).max(self.timelines.frames_per_sample)
    }

    pub(super) fn tracks_of(
        &self,
        listing: Listing,
    ) -> Option<(&[Track], &Timelines<FixedVec<'static, usize>>)> {
        match listing {
            Listing::Fixed => Some((&self.tracks, &self.timelines)),
            #[cfg(feature = "std")]
            Listing::Runtime => (self.runtime.as_ref()).map(|it| (&*it.tracks, &it.timelines)),
            #[cfg(not(feature = "std"))]
            Listing::Runtime => None,
        }
    }

    /// The track of a row outside the map. Rows seldom change their order, so the search starts at
    /// the `likely` one.
    pub(super) fn unmapped_track(&self, usage: &Usage<'_>, likely: usize) -> Option<usize> {
        let is_its = |&index: &usize| {
            (self.tracks[index].kind, self.tracks[index].name) == (usage.kind, usage.name)
        };
        let all = self.maps.regions()..self.tracks.len();
        let likely = all.contains(&likely).then_some(likely);
        likely.into_iter().chain(all).find(is_its)
    }

    /// When the list is full every other moment goes, so that those left span the whole run.
    pub(super) fn add_moment(&mut self, name: Label) {
        if self.moment_count.is_multiple_of(self.moment_stride) {
            if self.moments.room() == 0 {
                merge_pairs(&mut self.moments, |first, _| first);
                self.moments.truncate(self.moments.len() / 2);
                self.moment_stride *= 2;
            }
            let frame = self.timelines.frame;
            self.moments.push(Moment { frame, name });
        }
        self.moment_count += 1;
        #[cfg(feature = "std")]
        self.holders.add_moment(self.timelines.frame, name);
    }

    /// The first moment that has been kept of those from `number` on, and its own number.
    pub(super) fn moment_from(&self, number: u64) -> Option<(u64, Moment)> {
        let index = number.div_ceil(self.moment_stride);
        let moment = self.moments.get(index as usize)?;
        Some((index * self.moment_stride, *moment))
    }

    /// Whether a new fault in `region` would be the first there that is listed.
    pub(super) fn wants_layout(&self, region: &str) -> bool {
        self.layout_count < MOST_LAYOUTS && self.faults.iter().all(|it| it.region != region)
    }

    /// The first faults stay, and the last gives way. Returns where the layouts that stay end.
    pub(super) fn make_room_for_fault(&mut self) -> usize {
        if self.faults.room() == 0 {
            self.faults.truncate(self.faults.len().saturating_sub(1));
        }
        let last = self.faults.iter().rev().find_map(|fault| fault.layout);
        last.map_or(0, |layout| layout.end)
    }

    pub(super) fn add_fault(&mut self, fault: PastFault) {
        #[cfg(feature = "std")]
        self.holders.add_fault(fault.frame, fault.region);
        self.faults.push(fault);
        self.fault_count += 1;
        self.layout_count += usize::from(fault.layout.is_some() && !fault.is_fatal);
    }

    pub(super) fn has_just_faulted(&self) -> bool {
        let last = self.faults.last();
        last.is_some_and(|fault| fault.is_fatal && fault.frame == self.timelines.frame)
    }

    fn add_track(&mut self, usage: &Usage<'static>) -> Option<usize> {
        let timelines = &mut self.timelines;
        let track = Track::new(usage.name, usage.kind, timelines.frame);
        self.tracks.push(track)?;
        iter::repeat_n(0, timelines.len).try_for_each(|zero| timelines.samples.push(zero))?;
        Some(self.tracks.len() - 1)
    }
}

/// The peak of a row outside the map since its track's last frame. Where the row keeps none for the
/// frame, its use now stands in, unless it has set a record.
pub(super) fn frame_peak(usage: &Usage<'_>, track: &Track) -> u64 {
    if usage.peak > track.known_peak as u64 {
        usage.peak
    } else {
        usage.last_frame_peak.unwrap_or(usage.used)
    }
}
