//! Writes a recording in the format that `docs/capture-format.md` describes.

use core::fmt::{self, Write};

use super::recording::{Layout, PastFault, Recording, entries_of, frame_peak, owner_of};
use crate::base::CHECKED;
use crate::base::fault::Problem;
use crate::base::region::{Block, Kind, Region, Usage};
use crate::base::report::Entry;
use crate::base::report::SlotWriter;
use crate::base::report::json::{Members, OrNull, Text, array, numbers, object};
use crate::base::report::{Placement, Sites, unmapped_rows};
use crate::checks::{self, CountedSite};

const VERSION: u32 = 1;

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Running,
    Finished,
    Fault,
    Panic,
}

/// What a region's entry is written from.
struct Subject<'a> {
    usage: Usage<'static>,
    mapped: Option<(&'a Entry, Placement)>,
    /// The index of its track, and its peak in the frame that has not ended.
    track: Option<(usize, u64)>,
    lent: Option<&'a dyn Region>,
}

pub(super) fn capture(
    out: &mut dyn Write,
    recording: &mut Recording,
    ending: Ending,
    lent: &[&dyn Region],
) -> fmt::Result {
    lent.iter().for_each(|region| region.publish());
    let ending = match ending {
        Ending::Running => "running",
        Ending::Finished => "finished",
        Ending::Fault => "fault",
        Ending::Panic => "panic",
    };
    object(out, |fields| {
        fields.field("format", Text("memplan-capture"))?;
        fields.field("version", VERSION)?;
        fields.field("program", Text(recording.program))?;
        fields.field("checked", CHECKED)?;
        fields.field("ending", Text(ending))?;
        if let Some(map) = recording.map {
            object(fields.key("map")?, |fields| {
                fields.field("name", Text(map.name()))?;
                fields.field("origin", map.origin())?;
                fields.field("total", map.total())
            })?;
        }
        fields.field("frames", recording.frames)?;
        fields.field("frames_per_sample", recording.frames_per_sample)?;
        array(fields.key("regions")?, |items| {
            regions(items, recording, lent)
        })?;
        array(fields.key("moments")?, |items| {
            recording.moments.iter().try_for_each(|moment| {
                object(items.line()?, |fields| {
                    fields.field("frame", moment.frame)?;
                    fields.field("name", Text(moment.name.as_str()))
                })
            })
        })?;
        fields.field(
            "moments_omitted",
            recording.moment_count - recording.moments.len() as u64,
        )?;
        array(fields.key("faults")?, |items| {
            let mut faults = recording.faults.iter();
            faults
                .try_for_each(|past| object(items.line()?, |fields| fault(fields, recording, past)))
        })?;
        fields.field(
            "faults_omitted",
            recording.fault_count - recording.faults.len() as u64,
        )
    })?;
    out.write_char('\n')
}

fn regions(
    items: &mut Members<'_>,
    recording: &mut Recording,
    lent: &[&dyn Region],
) -> fmt::Result {
    let is_same = |a: Usage<'_>, b: Usage<'_>| (a.name, a.kind) == (b.name, b.kind);
    let find_lent = |usage| {
        lent.iter()
            .copied()
            .find(|region| is_same(region.usage(), usage))
    };
    let (map, entries) = (recording.map, entries_of(recording.map));
    let mapped_rows = || {
        map.into_iter()
            .flat_map(|map| map.rows())
            .take(entries.len())
    };
    let rows = || mapped_rows().chain(unmapped_rows());

    for (index, row) in rows().enumerate() {
        let track = match entries.get(index) {
            Some(entry) => Some((index, entry.gauge.frame_peak() as u64)),
            None => (recording.unmapped_track(&row.usage))
                .map(|track| (track, frame_peak(&row.usage, &recording.tracks[track]))),
        };
        let subject = Subject {
            usage: row.usage,
            mapped: entries.get(index).zip(row.placement),
            track,
            lent: find_lent(row.usage),
        };
        object(items.line()?, |fields| region(fields, recording, &subject))?;
    }
    for (index, &other) in lent.iter().enumerate() {
        let usage = other.usage();
        let earlier = lent[..index].iter().map(|region| region.usage());
        if !rows()
            .map(|row| row.usage)
            .chain(earlier)
            .any(|known| is_same(known, usage))
        {
            let subject = Subject {
                usage,
                mapped: None,
                track: None,
                lent: Some(other),
            };
            object(items.line()?, |fields| region(fields, recording, &subject))?;
        }
    }
    Ok(())
}

fn region(
    fields: &mut Members<'_>,
    recording: &mut Recording,
    subject: &Subject<'_>,
) -> fmt::Result {
    figures(fields, &subject.usage)?;
    if let Some((entry, placement)) = subject.mapped {
        object(fields.key("placement")?, |fields| {
            fields.field("start", placement.start)?;
            fields.field("size", placement.size)?;
            fields.field("allowance", placement.allowance)?;
            fields.field("align", entry.align)?;
            fields.field("pinned", entry.is_pinned)
        })?;
        fields.optional("declaration", entry.declaration.map(Text))?;
    }
    if let Some((track, unfinished)) = subject.track {
        history(fields, recording, track, unfinished)?;
    }
    if CHECKED && subject.usage.kind.has_records() {
        sites(fields, checks::counted_sites(subject.usage.name))?;
    } else if let (true, Some(region), Kind::Other(_)) = (CHECKED, subject.lent, subject.usage.kind)
    {
        // Nothing counted its requests, so only the blocks that it still holds are known.
        let held = Sites::of(region).filter(|total| total.site.is_some());
        let held = held.map(|total| CountedSite {
            total,
            peak: total.bytes,
            allocations: total.blocks,
        });
        sites(fields, held)?;
    }
    if let (Some(region), Kind::Slots) = (subject.lent, subject.usage.kind) {
        array(fields.key("slots")?, |items| {
            region.write_slots(&mut SlotWriter::new(items))
        })?;
    } else if let Some(region) = subject.lent {
        let taken = recording.take_layout(region, usize::MAX);
        let written = layout(fields, recording, taken);
        recording.blocks.truncate(taken.range().start);
        written?;
    }
    Ok(())
}

fn sites(fields: &mut Members<'_>, mut sites: impl Iterator<Item = CountedSite>) -> fmt::Result {
    array(fields.key("sites")?, |items| {
        sites.try_for_each(|site| {
            object(items.line()?, |fields| {
                fields.field("site", OrNull(site.total.site.map(Text)))?;
                fields.field("peak", site.peak)?;
                fields.field("allocations", site.allocations)?;
                fields.field("bytes", site.total.bytes)?;
                fields.field("blocks", site.total.blocks)
            })
        })
    })
}

fn figures(fields: &mut Members<'_>, usage: &Usage<'_>) -> fmt::Result {
    fields.field("name", Text(usage.name))?;
    fields.field("kind", Text(usage.kind))?;
    fields.optional(
        "budget",
        Some(usage.budget).filter(|&budget| budget != Usage::NO_BUDGET),
    )?;
    fields.field("used", usage.used)?;
    fields.field("peak", usage.peak.max(usage.used))?;
    fields.field("failures", usage.failures)?;
    fields.optional(
        "peak_is_lower_bound",
        usage.peak_is_lower_bound.then_some(true),
    )?;
    fields.optional("slot_size", usage.slot_size)?;
    fields.optional("high_water", usage.high_water)?;
    if let Some((last, most)) = usage
        .last_frame_allocations
        .zip(usage.peak_frame_allocations)
    {
        object(fields.key("frame_allocations")?, |fields| {
            fields.field("last", last)?;
            fields.field("most", most)
        })?;
    }
    Ok(())
}

/// The frame that has not ended gets a sample of its own only if it would otherwise hide a peak.
fn history(
    fields: &mut Members<'_>,
    recording: &Recording,
    index: usize,
    unfinished: u64,
) -> fmt::Result {
    let (track, finished) = (&recording.tracks[index], recording.timeline(index));
    let last = unfinished.max(track.pending as u64);
    let has_open_sample = !recording.frames.is_multiple_of(recording.frames_per_sample);
    let is_needed = has_open_sample || finished.last().is_none_or(|&before| last > before as u64);
    let samples = finished.iter().map(|&peak| peak as u64);
    numbers(
        fields.key("timeline")?,
        samples.chain(is_needed.then_some(last)),
    )?;
    object(fields.key("histogram")?, |fields| {
        fields.field("bin_size", track.histogram.bin_size())?;
        numbers(fields.key("frames")?, track.histogram.counts())
    })
}

fn layout(fields: &mut Members<'_>, recording: &Recording, layout: Layout) -> fmt::Result {
    let by_owner = || recording.blocks[layout.range()].chunk_by(|a, b| owner_of(a) == owner_of(b));
    object(fields.key("layout")?, |fields| {
        array(fields.key("owners")?, |items| {
            by_owner().try_for_each(|blocks| {
                object(items.line()?, |fields| {
                    fields.optional("site", blocks[0].site.map(Text))?;
                    fields.optional("tag", blocks[0].tag.map(Text))
                })
            })
        })?;
        array(fields.key("blocks")?, |items| {
            let mut owned = by_owner()
                .enumerate()
                .flat_map(|(owner, blocks)| blocks.iter().map(move |each| (owner, each)));
            owned.try_for_each(|(owner, each)| block(items.item()?, recording, owner, each))
        })?;
        fields.field("omitted", layout.omitted)
    })
}

fn block(out: &mut dyn Write, recording: &Recording, owner: usize, block: &Block) -> fmt::Result {
    let Block { offset, size, .. } = block;
    if block.frame.is_none() && owner_of(block) == (0, 0) {
        return write!(out, "[{offset},{size}]");
    }
    let frame = block
        .frame
        .map(|frame| frame.wrapping_sub(recording.first_frame));
    let frame = frame.filter(|&frame| u64::from(frame) <= recording.frames);
    write!(out, "[{offset},{size},{owner},{}]", OrNull(frame))
}

fn fault(fields: &mut Members<'_>, recording: &Recording, past: &PastFault) -> fmt::Result {
    let (kind, site, requested, offset) = match past.problem {
        Problem::Full(full) => ("full", full.site, Some(full.requested), None),
        Problem::Overflow(full) => ("overflow", full.site, Some(full.requested), None),
        Problem::Corruption(found) => {
            let site = found.block.and_then(|block| block.site).or(found.found_at);
            ("corruption", site, None, found.offset)
        }
        Problem::TooDeep(too_deep) => ("too-deep", too_deep.found_at, None, None),
        Problem::Forbidden(forbidden) => ("forbidden", Some(forbidden.guard), None, None),
    };
    fields.field("kind", Text(kind))?;
    fields.field("frame", past.frame)?;
    fields.field("region", Text(past.region))?;
    fields.field("fatal", past.is_fatal)?;
    fields.field("message", Text(past.problem))?;
    fields.optional("site", site.map(Text))?;
    fields.optional("requested", requested)?;
    fields.optional("offset", offset)?;
    past.layout
        .map_or(Ok(()), |taken| layout(fields, recording, taken))
}
