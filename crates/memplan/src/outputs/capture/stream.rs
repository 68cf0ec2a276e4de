//! Turns the recording into a capture, while frames go on.
//!
//! A capture covers the frames, moments and faults that there were when it began. If the sampler
//! merges samples or drops moments meanwhile, the rest of the capture has the coarser ones.

use core::fmt::{self, Write};
use core::ops::RangeInclusive;

use super::format::{
    Ending, FaultEntry, FaultKind, Head, LayoutEntry, RegionEntry, Regions, SiteEntry,
    write_capture,
};
use super::layout::{BlockList, Layout};
use super::locks::Reader;
use super::opening::Unfinished;
use super::sampler::{Listing, PastFault, frame_peak};
use crate::base::CHECKED;
use crate::base::fault::{Full, Problem};
use crate::base::region::{Block, Kind, Region, Usage};
use crate::base::report::{Monitor, Row, Sites, fixed_rows, runtime_rows};
use crate::base::site::Site;
use crate::base::sync::Ordering::Relaxed;
use crate::checks::{self, CountedSite};
#[cfg(feature = "std")]
use crate::outputs::resident;

struct Stream<'a> {
    reader: &'a Reader<'a>,
    head: Head<'static>,
    /// The program's frame numbers.
    frames: RangeInclusive<u64>,
    #[cfg(feature = "std")]
    is_routine: bool,
}

/// What sort of capture to write.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    pub(super) ending: Ending,
    pub(super) unfinished: Option<Unfinished>,
    pub(super) holders: Detail,
    /// Whether it is one of those that are written as the run goes on, which must be cheap.
    #[cfg_attr(
        not(feature = "std"),
        allow(dead_code, reason = "only std writes those")
    )]
    pub(super) is_routine: bool,
}

/// How much a capture says of who held the memory. All but the first allocate.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "std"), allow(dead_code, reason = "holders need std"))]
pub(crate) enum Detail {
    Nothing,
    /// Names take long to find, and the command can find them later.
    Addresses,
    Names,
}

impl Occasion {
    pub(super) fn of(ending: Ending, holders: Detail) -> Self {
        Self {
            ending,
            unfinished: None,
            holders,
            is_routine: false,
        }
    }
}

/// Writes a capture with the blocks of the `lent` regions. `blocks` has the faults' layouts.
pub(super) fn write(
    out: &mut dyn Write,
    reader: &Reader<'_>,
    blocks: &mut BlockList<'_>,
    occasion: Occasion,
    lent: &[&dyn Region],
) -> fmt::Result {
    lent.iter().for_each(|region| region.publish());
    #[cfg(feature = "std")]
    let resident = {
        let (mut probe, maps) = reader.read(|sampler| (sampler.resident, sampler.maps));
        if !occasion.is_routine {
            memplan_engine::os::unnoticed(|| probe.sample(None, resident::known_here(&maps)));
        }
        probe.resident()
    };
    let (stream, moments, faults) = reader.read(|sampler| {
        let (first, frames) = (u64::from(sampler.first_frame), sampler.timelines.frame);
        let head = Head {
            program: sampler.program,
            is_checked: CHECKED,
            ending: occasion.ending,
            unfinished: occasion.unfinished,
            language: cfg!(feature = "std").then(|| {
                if super::IS_FOR_C.load(Relaxed) {
                    "c"
                } else {
                    "rust"
                }
            }),
            #[cfg(feature = "std")]
            resident,
            process: None,
            maps: sampler.maps,
            frames,
            frames_per_sample: sampler.frames_per_sample(),
        };
        let frames = first..=first + frames;
        let stream = Stream {
            reader,
            head,
            frames,
            #[cfg(feature = "std")]
            is_routine: occasion.is_routine,
        };
        (stream, sampler.moment_count, sampler.fault_count)
    });
    let (kept, mut scratch) = blocks.split_off_room();

    let mut number = 0;
    let kept_moments = core::iter::from_fn(|| {
        let (found, moment) = reader.read(|sampler| sampler.moment_from(number))?;
        number = found + 1;
        (found < moments).then_some((moment.frame, moment.name))
    });
    let kept_faults = (0..)
        .map_while(|index| reader.read(|sampler| sampler.faults.get(index).copied()))
        .map(|fault| stream.fault(fault, kept));
    #[cfg(feature = "std")]
    let listed = |name: &str| {
        let usages = lent
            .iter()
            .map(|it| it.usage())
            .chain(stream.rows().map(|row| row.usage));
        usages
            .into_iter()
            .find(|it| it.name == name && it.kind.has_records())
    };
    #[cfg(feature = "std")]
    let holders = {
        let frames = (*stream.frames.start() as u32, stream.head.frames);
        crate::outputs::holders::recording::Recording::writer(
            reader,
            frames,
            &listed,
            occasion.holders,
        )
    };
    #[cfg(not(feature = "std"))]
    let holders = None::<fn(&mut crate::base::report::json::Members<'_>) -> fmt::Result>;
    write_capture(
        out,
        &stream.head,
        |regions| stream.regions(regions, &mut scratch, lent),
        (kept_moments, moments),
        (kept_faults, faults),
        holders.filter(|_| occasion.holders != Detail::Nothing),
    )
}

impl Stream<'_> {
    fn rows(&self) -> impl Iterator<Item = Row<'static>> + Clone {
        let mapped = self.head.maps.iter().flat_map(Monitor::own_rows);
        mapped.chain(fixed_rows())
    }

    /// The maps' regions, the rows outside them, and then the lent regions that are neither.
    fn regions(
        &self,
        out: &mut Regions<'_, '_>,
        scratch: &mut BlockList<'_>,
        lent: &[&dyn Region],
    ) -> fmt::Result {
        let id = |usage: Usage<'static>| (usage.name, usage.kind);
        let rows = self.rows();
        for (index, row) in rows.clone().enumerate() {
            let region = lent.iter().find(|it| id(it.usage()) == id(row.usage));
            self.region(
                out,
                scratch,
                row,
                Some((Listing::Fixed, index)),
                region.copied(),
            )?;
        }
        for (index, row) in runtime_rows().enumerate() {
            self.region(out, scratch, row, Some((Listing::Runtime, index)), None)?;
        }
        for (index, &region) in lent.iter().enumerate() {
            let earlier = lent[..index].iter().map(|it| it.usage());
            let mut known = rows
                .clone()
                .chain(runtime_rows())
                .map(|row| row.usage)
                .chain(earlier);
            let usage = region.usage();
            if !known.any(|it| id(it) == id(usage)) {
                self.region(out, scratch, Row::new(usage, None), None, Some(region))?;
            }
        }
        Ok(())
    }

    /// `place` is the row's place in the report, if it is listed there.
    fn region(
        &self,
        out: &mut Regions<'_, '_>,
        scratch: &mut BlockList<'_>,
        Row { usage, placement }: Row<'static>,
        place: Option<(Listing, usize)>,
        lent: Option<&dyn Region>,
    ) -> fmt::Result {
        let fixed = place.filter(|&(listing, _)| listing == Listing::Fixed);
        let (map, mapped) = (fixed.and_then(|(_, index)| self.head.maps.entry(index))).unzip();
        let history = self.reader.read(|sampler| {
            let (listing, mut index) = place?;
            if listing == Listing::Fixed && mapped.is_none() {
                index = sampler.unmapped_track(&usage, index)?;
            }
            let track = *sampler.tracks_of(listing)?.0.get(index)?;
            let unfinished = mapped.map_or_else(
                || frame_peak(&usage, &track),
                |entry| entry.gauge.frame_peak() as u64,
            );
            Some(((listing, index), unfinished, track))
        });
        let mut timeline = history.map(|(track, unfinished, _)| self.timeline(track, unfinished));

        let mut counted = (CHECKED && usage.kind.has_records())
            .then(|| checks::counted_sites(usage.name).map(site_entry));
        // Nothing counts the requests of the user's own allocator, so only what it holds is known.
        let own = lent.filter(|_| CHECKED && matches!(usage.kind, Kind::Other(_)));
        let mut held = own.map(|region| {
            let totals = Sites::of(region).filter(|total| total.site.is_some());
            totals.map(|total| {
                let (peak, allocations) = (total.bytes, total.blocks);
                site_entry(CountedSite {
                    total,
                    peak,
                    allocations,
                })
            })
        });

        scratch.truncate(0);
        let has_slots = usage.kind == Kind::Slots;
        let layout = (lent.filter(|_| !has_slots)).map(|it| Layout::take(scratch, it, usize::MAX));
        out.add(RegionEntry::<Site> {
            usage,
            is_runtime: matches!(place, Some((Listing::Runtime, _))),
            peak_frame: history.and_then(|(_, unfinished, track)| {
                track.frame_of(usage.peak.max(usage.used), (self.head.frames, unfinished))
            }),
            timeline: timeline.as_mut().map(|it| it as _),
            sites: (counted.as_mut().map(|it| it as _)).or(held.as_mut().map(|it| it as _)),
            mapped: mapped.zip(placement),
            map: map.unwrap_or(0),
            histogram: history.as_ref().map(|(.., track)| &track.histogram),
            layout: layout.map(|layout| self.layout(layout, scratch)),
            slots: lent.filter(|_| has_slots),
            #[cfg(feature = "std")]
            journal: super::journal::entry(&usage, mapped, self.is_routine),
        })
    }

    /// The frame that has not ended gets a sample of its own only if it would otherwise hide a peak.
    fn timeline(
        &self,
        (listing, track): (Listing, usize),
        unfinished: u64,
    ) -> impl Iterator<Item = u64> {
        let (frames, per_sample) = (self.head.frames, self.head.frames_per_sample);
        let sample = move |frame| {
            self.reader.read(|sampler| {
                let tracks = sampler.tracks_of(listing);
                tracks.map_or(0, |(_, it)| it.sample(track, frame, per_sample))
            })
        };
        let last = if frames.is_multiple_of(per_sample) {
            (frames == 0 || unfinished > sample(frames - 1)).then_some(unfinished)
        } else {
            Some(unfinished.max(sample(frames)))
        };
        let finished = (0..frames / per_sample).map(move |index| sample(index * per_sample));
        finished.chain(last)
    }

    fn layout<'b>(&self, layout: Layout, blocks: &'b [Block]) -> LayoutEntry<'b> {
        LayoutEntry {
            blocks: &blocks[layout.start..layout.end],
            omitted: layout.omitted,
            frames: self.frames.clone(),
        }
    }

    fn fault<'b>(&self, past: PastFault, blocks: &'b [Block]) -> FaultEntry<'b, Problem, Site> {
        let (kind, site) = match past.problem {
            Problem::Full(Full {
                requested, site, ..
            }) => (FaultKind::Full { requested }, site),
            Problem::Overflow(Full {
                requested, site, ..
            }) => (FaultKind::Overflow { requested }, site),
            Problem::Corruption(found) => {
                let offset = found.offset;
                let site = found.block.and_then(|block| block.site).or(found.found_at);
                (FaultKind::Corruption { offset }, site)
            }
            Problem::TooDeep(too_deep) => (FaultKind::TooDeep, too_deep.found_at),
            Problem::Forbidden(forbidden) => (
                FaultKind::Forbidden,
                forbidden.site.or(Some(forbidden.guard)),
            ),
        };
        FaultEntry {
            kind,
            frame: past.frame,
            region: past.region,
            is_fatal: past.is_fatal,
            message: past.problem,
            site,
            layout: past.layout.map(|layout| self.layout(layout, blocks)),
        }
    }
}

fn site_entry(counted: CountedSite) -> SiteEntry<Site> {
    SiteEntry {
        site: counted.total.site,
        peak: counted.peak,
        allocations: counted.allocations,
        bytes: counted.total.bytes,
        blocks: counted.total.blocks,
    }
}
