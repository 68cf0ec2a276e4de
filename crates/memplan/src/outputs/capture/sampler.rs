//! What has been recorded so far. No `unsafe`.

use core::iter;
use core::mem::{self, MaybeUninit};
use core::ops::Range;

use super::RecorderError;
use super::file::Destination;
use super::fixed_vec::FixedVec;
use super::label::Label;
use super::track::{Track, merge_pairs};
use crate::base::fault::{Fault, Problem};
use crate::base::region::{Block, Blocks, Region, Usage};
use crate::base::report::Entry;
use crate::base::report::{Monitor, unmapped_rows};
use crate::base::site::Site;

/// The most of each that a buffer of any size holds.
const MOST_SAMPLES: usize = 2048;
const MOST_UNMAPPED_TRACKS: usize = 128;
const MOST_MOMENTS: usize = 1024;
const MOST_FAULTS: usize = 32;

pub(super) struct Recording {
    pub(super) program: &'static str,
    pub(super) map: Option<Monitor<'static>>,
    pub(super) destination: Destination,
    /// The program's frame number when recording began.
    pub(super) first_frame: u32,
    pub(super) frames: u64,
    /// A power of two, which doubles whenever the timelines are full.
    pub(super) frames_per_sample: u64,
    /// The map's regions in order, and then the others as they turn up.
    pub(super) tracks: FixedVec<Track>,
    /// A timeline of `samples_per_track` for each track.
    samples: FixedVec<usize>,
    samples_per_track: usize,
    pub(super) moments: FixedVec<Moment>,
    pub(super) moment_count: u64,
    /// Only every this-many-th moment is kept. It doubles whenever the list is full.
    moment_stride: u64,
    pub(super) faults: FixedVec<PastFault>,
    pub(super) fault_count: u64,
    /// The faults' layouts. The room after them is scratch space for the layouts at the end.
    pub(super) blocks: FixedVec<Block>,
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

/// Some of `Recording::blocks`, grouped by owner.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    start: usize,
    end: usize,
    pub(super) omitted: usize,
}

impl Layout {
    pub(super) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

impl Recording {
    /// Tracks take up to half of the buffer, moments and faults an eighth each, and blocks the rest.
    pub(super) fn new(
        program: &'static str,
        map: Option<Monitor<'static>>,
        mut buffer: &'static mut [MaybeUninit<u8>],
    ) -> Result<Self, RecorderError> {
        const FEWEST_SAMPLES: usize = 8;
        const FEWEST_UNMAPPED_TRACKS: usize = 8;
        let track_size = |samples: usize| size_of::<Track>() + samples * size_of::<usize>();
        let (len, mapped) = (buffer.len(), entries_of(map).len());
        let needed = 2 * (mapped + FEWEST_UNMAPPED_TRACKS) * track_size(FEWEST_SAMPLES);
        if len < needed {
            return Err(RecorderError::BufferTooSmall { needed });
        }
        let spare = (len - needed) / 16 / track_size(FEWEST_SAMPLES);
        let tracks = mapped + (FEWEST_UNMAPPED_TRACKS + spare).min(MOST_UNMAPPED_TRACKS);
        let samples_per_track =
            ((len / 2 / tracks - size_of::<Track>()) / size_of::<usize>()).min(MOST_SAMPLES) & !1;

        let mut recording = Self {
            program,
            map,
            destination: Destination::from_environment(),
            first_frame: crate::base::frame::frame_number(),
            frames: 0,
            frames_per_sample: 1,
            tracks: FixedVec::cut_from(&mut buffer, tracks),
            samples: FixedVec::cut_from(&mut buffer, tracks * samples_per_track),
            samples_per_track,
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
            blocks: {
                let capacity =
                    buffer.len().saturating_sub(align_of::<Block>()) / size_of::<Block>();
                FixedVec::cut_from(&mut buffer, capacity)
            },
        };
        for entry in entries_of(map) {
            recording.add_track(&entry.usage());
        }
        Ok(recording)
    }

    pub(super) fn end_frame(&mut self) {
        let entries = entries_of(self.map);
        for (track, entry) in self.tracks.iter_mut().zip(entries) {
            track.add_frame(entry.gauge.take_frame_peak());
        }
        for row in unmapped_rows() {
            if let Some(index) = self
                .unmapped_track(&row.usage)
                .or_else(|| self.add_track(&row.usage))
            {
                let track = &mut self.tracks[index];
                track.add_frame(frame_peak(&row.usage, track) as usize);
                track.known_peak = row.usage.peak;
            }
        }
        self.frames += 1;
        if self.frames & (self.frames_per_sample - 1) == 0 {
            self.close_sample();
        }
    }

    /// The track of a row outside the map.
    pub(super) fn unmapped_track(&self, usage: &Usage<'_>) -> Option<usize> {
        let is_its = |&index: &usize| {
            (self.tracks[index].kind, self.tracks[index].name) == (usage.kind, usage.name)
        };
        (entries_of(self.map).len()..self.tracks.len()).find(is_its)
    }

    /// The finished samples of a track.
    pub(super) fn timeline(&self, track: usize) -> &[usize] {
        &self.samples[track * self.samples_per_track..][..self.finished_samples()]
    }

    /// When the list is full every other moment goes, so that those left span the whole run.
    pub(super) fn add_moment(&mut self, name: Label) {
        if self.moment_count.is_multiple_of(self.moment_stride) {
            if self.moments.room() == 0 {
                merge_pairs(&mut self.moments, |first, _| first);
                self.moments.truncate(self.moments.len() / 2);
                self.moment_stride *= 2;
            }
            let frame = self.frames;
            self.moments.push(Moment { frame, name });
        }
        self.moment_count += 1;
    }

    /// Keeps the first faults and the last. Returns how many there have been.
    pub(super) fn add_fault(&mut self, fault: &Fault<'_>) -> u64 {
        if self.faults.room() == 0 {
            if let Some(layout) = self.faults.last().and_then(|last| last.layout) {
                self.blocks.truncate(layout.start);
            }
            self.faults.truncate(self.faults.len().saturating_sub(1));
        }
        let region = fault.region.usage().name;
        let is_news = fault.is_fatal || self.faults.iter().all(|earlier| earlier.region != region);
        // Half of the room stays, for later faults and for the end.
        let layout = is_news.then(|| self.take_layout(fault.region, self.blocks.room() / 2));
        self.faults.push(PastFault {
            frame: self.frames,
            region,
            problem: fault.problem,
            is_fatal: fault.is_fatal,
            layout,
        });
        self.fault_count += 1;
        self.fault_count
    }

    pub(super) fn has_just_faulted(&self) -> bool {
        self.faults
            .last()
            .is_some_and(|fault| fault.is_fatal && fault.frame == self.frames)
    }

    /// Copies up to `most` of the region's blocks onto the list.
    pub(super) fn take_layout(&mut self, region: &dyn Region, most: usize) -> Layout {
        let (start, mut listed) = (self.blocks.len(), Blocks::of(region));
        for block in listed.by_ref().take(most.min(self.blocks.room())) {
            self.blocks.push(block);
        }
        self.blocks[start..].sort_unstable_by_key(|block| (owner_of(block), block.offset));
        Layout {
            start,
            end: self.blocks.len(),
            omitted: listed.count(),
        }
    }

    fn add_track(&mut self, usage: &Usage<'static>) -> Option<usize> {
        self.tracks
            .push(Track::new(usage.name, usage.kind, self.frames))?;
        iter::repeat_n(0, self.samples_per_track).try_for_each(|zero| self.samples.push(zero))?;
        Some(self.tracks.len() - 1)
    }

    fn finished_samples(&self) -> usize {
        (self.frames >> self.frames_per_sample.ilog2()) as usize
    }

    fn close_sample(&mut self) {
        let count = self.finished_samples();
        let timelines = self.samples.chunks_exact_mut(self.samples_per_track);
        for (track, timeline) in self.tracks.iter_mut().zip(timelines) {
            timeline[count - 1] = mem::take(&mut track.pending);
            if count == timeline.len() {
                merge_pairs(timeline, usize::max);
            }
        }
        if count == self.samples_per_track {
            self.frames_per_sample *= 2;
        }
    }
}

pub(super) fn entries_of(map: Option<Monitor<'static>>) -> &'static [Entry] {
    map.map_or(&[], |map| map.entries())
}

/// The peak of a row outside the map since its track's last frame. Where the row keeps none for the
/// frame, its use now stands in, unless it has set a record.
pub(super) fn frame_peak(usage: &Usage<'_>, track: &Track) -> u64 {
    if usage.peak > track.known_peak {
        usage.peak
    } else {
        usage.last_frame_peak.unwrap_or(usage.used)
    }
}

/// Equal for blocks of one owner. Addresses are enough, as an owner may be listed twice.
pub(super) fn owner_of(block: &Block) -> (usize, usize) {
    let site = Site::to_word(block.site).addr();
    (site, block.tag.map_or(0, |tag| tag.as_ptr().addr()))
}
