//! The one writer of the format in `docs/capture-format.md`, for the recorder and `memplan run`.

#![allow(missing_docs, reason = "that page describes each field")]
#![cfg_attr(
    not(feature = "std"),
    allow(dead_code, reason = "`memplan run` needs std")
)]

use core::fmt::{self, Display, Write};
use core::ops::RangeInclusive;

use super::layout::owner_of;
use super::maps::Maps;
use super::opening::{Unfinished, write_opening};
use super::process::Process;
use super::track::Histogram;
use crate::base::region::{Block, Region, Usage};
use crate::base::report::json::{Members, OrNull, Text, array, numbers, object};
use crate::base::report::{Entry, Monitor, Placement, SlotWriter};
#[cfg(feature = "std")]
use crate::outputs::resident::Resident;
use crate::program::tag::unenforced_budgets;

/// The value of a capture's first field.
pub const FORMAT: &str = "memplan-capture";
/// The version that is written.
pub const VERSION: u64 = 1;

/// The fields that come before the regions.
pub struct Head<'a> {
    pub program: &'a str,
    pub is_checked: bool,
    pub ending: Ending,
    pub unfinished: Option<Unfinished>,
    pub language: Option<&'a str>,
    #[cfg(feature = "std")]
    pub resident: Option<Resident>,
    pub process: Option<&'a Process<'a>>,
    pub maps: Maps,
    pub frames: u64,
    pub frames_per_sample: u64,
}

#[derive(Clone, Copy)]
pub enum Ending {
    Running,
    Finished,
    Fault,
    Panic,
    Signal,
}

/// An item of `regions`. `S` displays as a call site.
pub struct RegionEntry<'a, S> {
    pub usage: Usage<'a>,
    pub peak_frame: Option<u64>,
    pub timeline: Option<&'a mut dyn Iterator<Item = u64>>,
    pub sites: Option<&'a mut dyn Iterator<Item = SiteEntry<S>>>,
    pub(super) is_runtime: bool,
    pub(super) mapped: Option<(&'a Entry, Placement)>,
    /// The index of the map that it is in.
    pub(super) map: usize,
    pub(super) histogram: Option<&'a Histogram>,
    pub(super) layout: Option<LayoutEntry<'a>>,
    pub(super) slots: Option<&'a dyn Region>,
    #[cfg(feature = "std")]
    pub(super) journal: Option<super::journal::JournalEntry>,
}

pub struct SiteEntry<S> {
    pub site: Option<S>,
    pub peak: u64,
    pub allocations: u64,
    pub bytes: u64,
    pub blocks: u64,
}

pub struct LayoutEntry<'a> {
    /// Grouped by owner.
    pub(super) blocks: &'a [Block],
    pub(super) omitted: usize,
    /// The program's frame numbers that the capture covers. They may wrap past `u32::MAX`.
    pub(super) frames: RangeInclusive<u64>,
}

/// An item of `faults`. `M` displays as its message, and `S` as a call site.
pub struct FaultEntry<'a, M, S> {
    pub kind: FaultKind,
    pub frame: u64,
    pub region: &'a str,
    pub is_fatal: bool,
    pub message: M,
    pub site: Option<S>,
    pub layout: Option<LayoutEntry<'a>>,
}

#[derive(Clone, Copy)]
pub enum FaultKind {
    Full { requested: u64 },
    Overflow { requested: u64 },
    Corruption { offset: Option<i64> },
    TooDeep,
    Forbidden,
}

impl<'a, S> RegionEntry<'a, S> {
    /// One with figures alone.
    pub fn new(usage: Usage<'a>) -> Self {
        Self {
            usage,
            peak_frame: None,
            timeline: None,
            sites: None,
            is_runtime: false,
            mapped: None,
            map: 0,
            histogram: None,
            layout: None,
            slots: None,
            #[cfg(feature = "std")]
            journal: None,
        }
    }
}

/// The list of regions, while it is being written.
pub struct Regions<'a, 'w> {
    items: &'a mut Members<'w>,
    has_nulls: bool,
}

/// Writes a capture. Moments and faults come with how many there were, listed or not.
pub fn write_capture<'a>(
    out: &mut dyn Write,
    head: &Head<'_>,
    regions: impl FnOnce(&mut Regions<'_, '_>) -> fmt::Result,
    moments: (impl Iterator<Item = (u64, impl Display)>, u64),
    faults: (
        impl Iterator<Item = FaultEntry<'a, impl Display, impl Display>>,
        u64,
    ),
    holders: Option<impl FnOnce(&mut Members<'_>) -> fmt::Result>,
) -> fmt::Result {
    // Scripts may count on `memplan run` giving every field. A serial link is spared them.
    let has_nulls = head.process.is_some();
    object(out, |fields| {
        write_head(fields.with_nulls(has_nulls), head)?;
        array(fields.key("regions")?, |items| {
            regions(&mut Regions { items, has_nulls })
        })?;
        // A capture from `memplan run` is not of this process.
        let mut unenforced = unenforced_budgets()
            .filter(|_| head.process.is_none())
            .peekable();
        if unenforced.peek().is_some() {
            list(
                fields.key("unenforced_budgets")?,
                (unenforced, 0),
                |fields, (tag, budget)| {
                    fields.field("tag", Text(tag))?;
                    fields.field("budget", budget)
                },
            )?;
        }
        let omitted = list(fields.key("moments")?, moments, |fields, (frame, name)| {
            fields.field("frame", frame)?;
            fields.field("name", Text(name))
        })?;
        fields.field("moments_omitted", omitted)?;
        let omitted = list(fields.key("faults")?, faults, |fields, fault| {
            write_fault(fields.with_nulls(has_nulls), fault)
        })?;
        fields.field("faults_omitted", omitted)?;
        fields.optional_object("holders", holders, |fields, write| write(fields))
    })?;
    out.write_char('\n')
}

/// Writes an object for each item, and returns how many of the `total` that leaves.
fn list<T>(
    out: &mut dyn Write,
    (mut items, mut total): (impl Iterator<Item = T>, u64),
    write: impl Fn(&mut Members<'_>, T) -> fmt::Result,
) -> Result<u64, fmt::Error> {
    array(out, |list| {
        items.try_for_each(|item| {
            total = total.saturating_sub(1);
            object(list.line()?, |fields| write(fields, item))
        })
    })?;
    Ok(total)
}

fn write_head(fields: &mut Members<'_>, head: &Head<'_>) -> fmt::Result {
    write_opening(fields, head.ending, head.unfinished)?;
    fields.field("program", Text(head.program))?;
    fields.field("checked", head.is_checked)?;
    fields.optional("language", head.language.map(Text))?;
    #[cfg(feature = "std")]
    fields.optional_object("resident", head.resident, Resident::write)?;
    fields.optional_object("process", head.process, |fields, it| it.write(fields))?;
    let mut maps = head.maps.iter().peekable();
    fields.optional_object("map", maps.next(), write_map)?;
    if maps.peek().is_some() {
        list(fields.key("other_maps")?, (maps, 0), write_map)?;
    }
    fields.field("frames", head.frames)?;
    fields.field("frames_per_sample", head.frames_per_sample)
}

fn write_map(fields: &mut Members<'_>, map: Monitor<'_>) -> fmt::Result {
    fields.field("name", Text(map.name()))?;
    fields.field("origin", map.origin())?;
    fields.field("total", map.total())?;
    fields.optional_object(
        "storage",
        map.published.storage.get(),
        |fields, (address, size)| {
            fields.field("address", address)?;
            fields.field("size", size)
        },
    )
}

impl Regions<'_, '_> {
    /// Writes the next region.
    pub fn add(&mut self, region: RegionEntry<'_, impl Display>) -> fmt::Result {
        object(self.items.line()?, |fields| {
            write_figures(fields.with_nulls(self.has_nulls), &region.usage)?;
            if region.is_runtime {
                fields.field("runtime", true)?;
            }
            fields.optional("peak_frame", region.peak_frame)?;
            // The first release refuses a `placement` that is not in the first map.
            let other_map = Some(region.map).filter(|&map| map > 0);
            let key = other_map.map_or("placement", |_| "other_placement");
            fields.optional_object(key, region.mapped, |fields, (entry, placement)| {
                fields.optional("map", other_map)?;
                fields.field("start", placement.start)?;
                fields.field("size", placement.size)?;
                fields.field("allowance", placement.allowance)?;
                fields.field("align", 1_usize << entry.align_log2)?;
                fields.field("pinned", entry.is_pinned)
            })?;
            let declaration = region
                .mapped
                .and_then(|(entry, _)| entry.declaration.copied());
            fields.optional("declaration", declaration.map(Text))?;
            fields.optional_with("timeline", region.timeline, numbers)?;
            fields.optional_object("histogram", region.histogram, |fields, histogram| {
                fields.field("bin_size", histogram.bin_size())?;
                numbers(fields.key("frames")?, histogram.counts())
            })?;
            fields.optional_with("sites", region.sites, |out, sites| {
                list(out, (sites, 0), write_site).map(drop)
            })?;
            fields.optional_object("layout", region.layout, write_layout)?;
            #[cfg(feature = "std")]
            fields.optional_object("journal", region.journal, super::journal::write)?;
            fields.optional_with("slots", region.slots, |out, region| {
                array(out, |items| region.write_slots(&mut SlotWriter::new(items)))
            })
        })
    }
}

fn write_figures(fields: &mut Members<'_>, usage: &Usage<'_>) -> fmt::Result {
    let budget = Some(usage.budget).filter(|&budget| budget != Usage::NO_BUDGET);
    let is_lower_bound = usage.peak_is_lower_bound.then_some(true);
    let allocations = (usage.last_frame_allocations).zip(usage.peak_frame_allocations);
    fields.field("name", Text(usage.name))?;
    fields.field("kind", Text(usage.kind))?;
    fields.optional("budget", budget)?;
    fields.optional("soft_budget", usage.soft_budget)?;
    fields.field("used", usage.used)?;
    fields.field("peak", usage.peak.max(usage.used))?;
    fields.field("failures", usage.failures)?;
    fields.optional("peak_is_lower_bound", is_lower_bound)?;
    fields.optional("slot_size", usage.slot_size)?;
    fields.optional("high_water", usage.high_water)?;
    fields.optional_object("frame_allocations", allocations, |fields, (last, most)| {
        fields.field("last", last)?;
        fields.field("most", most)?;
        fields.optional("total", usage.total_frame_allocations)
    })
}

fn write_site(fields: &mut Members<'_>, site: SiteEntry<impl Display>) -> fmt::Result {
    fields.field("site", OrNull(site.site.map(Text)))?;
    fields.field("peak", site.peak)?;
    fields.field("allocations", site.allocations)?;
    fields.field("bytes", site.bytes)?;
    fields.field("blocks", site.blocks)
}

fn write_layout(fields: &mut Members<'_>, layout: LayoutEntry<'_>) -> fmt::Result {
    let by_owner = || layout.blocks.chunk_by(|a, b| owner_of(a) == owner_of(b));
    list(fields.key("owners")?, (by_owner(), 0), |fields, blocks| {
        fields.optional("site", blocks[0].site.map(Text))?;
        fields.optional("tag", blocks[0].tag.map(Text))
    })?;
    array(fields.key("blocks")?, |items| {
        for (owner, blocks) in by_owner().enumerate() {
            for block in blocks {
                write_block(items.item()?, block, owner, &layout.frames)?;
            }
        }
        Ok(())
    })?;
    fields.field("omitted", layout.omitted)
}

fn write_block(
    out: &mut dyn Write,
    block: &Block,
    owner: usize,
    frames: &RangeInclusive<u64>,
) -> fmt::Result {
    let Block { offset, size, .. } = block;
    if block.frame.is_none() && owner_of(block) == (0, 0) {
        return write!(out, "[{offset},{size}]");
    }
    let frame = (block.frame).map(|frame| frame.wrapping_sub(*frames.start() as u32));
    let frame = frame.filter(|&frame| frames.contains(&(frames.start() + u64::from(frame))));
    write!(out, "[{offset},{size},{owner},{}]", OrNull(frame))
}

fn write_fault(
    fields: &mut Members<'_>,
    fault: FaultEntry<'_, impl Display, impl Display>,
) -> fmt::Result {
    let (kind, requested, offset) = match fault.kind {
        FaultKind::Full { requested } => ("full", Some(requested), None),
        FaultKind::Overflow { requested } => ("overflow", Some(requested), None),
        FaultKind::Corruption { offset } => ("corruption", None, offset),
        FaultKind::TooDeep => ("too-deep", None, None),
        FaultKind::Forbidden => ("forbidden", None, None),
    };
    fields.field("kind", Text(kind))?;
    fields.field("frame", fault.frame)?;
    fields.field("region", Text(fault.region))?;
    fields.field("fatal", fault.is_fatal)?;
    fields.field("message", Text(fault.message))?;
    fields.optional("site", fault.site.map(Text))?;
    fields.optional("requested", requested)?;
    fields.optional("offset", offset)?;
    fields.optional_object("layout", fault.layout, write_layout)
}
