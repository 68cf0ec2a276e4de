//! A run, as a capture.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use memplan::foreign::output::{
    self, Cause, Censuses, Child, Ending, FaultEntry, Head, HeldRegion, Holders, Members, Mode,
    Process, RegionEntry, SiteEntry, Unfinished, write_capture,
};
use memplan::{Kind, Usage};

use super::family::{FIRST, Family};
use super::incident::Incident;
use super::ledger::{FaultKind, LARGEST_BUDGET, MALLOC};
use super::measured::{Measured, Run};
use super::observer::Observer;
use super::sites::Sites;
use crate::commands::run::{Args, Backtraces};
use crate::sizing;

/// How many children are listed besides those that have a row or died of a signal.
const MOST_LISTED: usize = 1000;

type Fault<'a> = FaultEntry<'a, String, String>;

struct Row<'a> {
    member: usize,
    measured: &'a Measured,
    usage: Usage<'a>,
}

/// `status` is `None` while the program runs. Sites and holders are written only `with_holders`.
pub fn capture(
    Observer { run, family }: &mut Observer<'_>,
    status: Option<ExitStatus>,
    with_holders: bool,
) -> Result<String, fmt::Error> {
    let (args, (last_frame, frames_per_sample)) = (run.args, align_timelines(family));
    let members = family.in_order();
    let rows = members.iter().filter_map(|(member, row)| {
        row.as_ref()
            .map(|(name, measured)| Row::new(*member, name, measured, args))
    });
    let rows: Vec<_> = rows.collect();
    let mut faults: Vec<_> = rows.iter().flat_map(Row::faults).collect();
    faults.sort_by_key(|fault| (fault.is_fatal, fault.frame));
    let is_damage = |it: &&Fault<'_>| matches!(it.kind, output::FaultKind::Corruption { .. });
    let damage = faults.iter().filter(is_damage).count() as u64;
    let fault_count = (rows.iter()).fold(damage, |sum, it| sum.saturating_add(it.usage.failures));

    let is_finished = status.is_some() && !rows.iter().any(|it| family.is_running(it.member));
    let resident = |row: &&Row<'_>| row.measured.probe.resident();
    let largest = rows
        .iter()
        .min_by_key(|it| Reverse(resident(it).map(|it| it.peak)));
    let program = match &rows[0].measured.programs[..] {
        [_, .., last] => last,
        _ => Path::new(&args.command[0]),
    };
    let children = members.iter().filter(|(member, _)| *member != FIRST);
    let children = children.map(|(member, row)| child(family, *member, row.as_ref(), args));
    let children: Vec<_> = children.collect();
    let (child_count, unmeasured) = (
        children.len(),
        children.iter().filter(|it| !it.is_measured).count(),
    );
    let mut room = 0..MOST_LISTED;
    let is_listed =
        |it: &Child<'_>| it.region.is_some() || it.signal.is_some() || room.next().is_some();
    let children: Vec<_> = children.into_iter().filter(is_listed).collect();
    let head = Head {
        program: &program.file_name().unwrap_or_default().to_string_lossy(),
        is_checked: true,
        ending: match status.and_then(|it| it.signal()) {
            _ if rows[0].faults().any(|fault| fault.is_fatal) => Ending::Fault,
            Some(_) => Ending::Signal,
            None if is_finished => Ending::Finished,
            None => Ending::Running,
        },
        unfinished: (!is_finished).then_some(Unfinished {
            frames: last_frame + 1,
            cause: Cause::Unknown,
        }),
        language: None,
        resident: largest.as_ref().and_then(resident),
        process: Some(&Process {
            status: status.and_then(|it| it.code()),
            signal: status.and_then(|it| it.signal()),
            has_canaries: args.checked,
            needs: (rows.iter()).try_fold(0, |most, it| Some(needs(it.measured, args)?.max(most))),
            follows_children: args.children,
            unmeasured_children: unmeasured as u64,
            children_omitted: (child_count - children.len()) as u64,
            children: &children,
            resident_of: largest.map(|it| it.usage.name),
        }),
        maps: Default::default(),
        frames: last_frame + 1,
        frames_per_sample,
    };

    let has_sites = with_holders && args.backtraces == Backtraces::All;
    let counted: Vec<_> = (rows.iter())
        .map(|row| has_sites.then(|| sites(row, &mut run.sites)))
        .collect();
    let regions = |list: &mut output::Regions<'_, '_>| {
        rows.iter().zip(counted).try_for_each(|(row, mut counted)| {
            let mut timeline = row.measured.timeline.samples();
            let mut region = RegionEntry::new(row.usage);
            let peak = row
                .measured
                .part
                .store
                .map(|store| store.peak(MALLOC).get());
            region.peak_frame = peak.map(|(_, frame)| u64::from(frame).min(last_frame));
            region.timeline = Some(&mut timeline);
            region.sites = counted.as_mut().map(|it| it as _);
            list.add(region)
        })
    };
    let holders = with_holders.then(|| holders(&rows, run, last_frame));
    let Run { sites, moments, .. } = run;
    let holders = holders.filter(|it| !it.is_empty()).map(|holders| {
        move |fields: &mut Members<'_>| Holders::write(&holders, &mut |it| sites.place(it), fields)
    });
    let moments = (
        moments.0.iter().map(|(frame, name)| (*frame, name)),
        moments.1,
    );
    let (mut json, faults) = (String::new(), (faults.into_iter(), fault_count));
    write_capture(&mut json, &head, regions, moments, faults, holders)?;
    Ok(json)
}

/// Brings every timeline to the last frame of any, and returns that with the frames in a sample.
fn align_timelines(family: &mut Family) -> (u64, u64) {
    let all = family.members.iter().flat_map(|it| &it.measured);
    let last_frame = all.map(|it| it.timeline.frame).max().unwrap_or(0);
    for measured in family.members.iter_mut().flat_map(|it| &mut it.measured) {
        measured.timeline.record(last_frame, 0, 0);
    }
    (last_frame, family.first().timeline.frames_per_sample)
}

impl<'a> Row<'a> {
    fn new(member: usize, name: &'a str, measured: &'a Measured, args: &Args) -> Self {
        let ledger = measured.part.ledger;
        let mut usage = Usage::new(name, Kind::Heap, args.budget.unwrap_or(Usage::NO_BUDGET));
        usage.used = ledger.used.used() as u64;
        usage.peak = measured.timeline.samples().fold(usage.used, u64::max);
        usage.failures = ledger.totals.refusals.get();
        usage.high_water = Some(ledger.totals.footprint.get());
        Self {
            member,
            measured,
            usage,
        }
    }

    fn faults(&self) -> impl Iterator<Item = Fault<'a>> + use<'a> {
        let region = self.usage.name;
        (self.measured.incidents.iter()).map(move |it| fault(it, region))
    }
}

fn child<'a>(
    family: &'a Family,
    index: usize,
    row: Option<&'a (String, &Measured)>,
    args: &Args,
) -> Child<'a> {
    let member = &family.members[index];
    Child {
        program: member.program(),
        region: row.map(|(name, _)| name.as_str()),
        is_measured: member.is_covered(),
        obstacle: family.obstacle(index).filter(|_| !member.is_covered()),
        status: member.status.and_then(|it| it.code()),
        signal: member.status.and_then(|it| it.signal()),
        is_running: family.is_running(index),
        needs: row.and_then(|(_, measured)| needs(measured, args)),
        resident: row.and_then(|(_, measured)| measured.probe.resident()),
    }
}

/// The largest process, of those with a fault if any has one, comes first. It stands for the run where
/// no region is named.
fn holders<'a>(rows: &[Row<'a>], run: &Run<'_>, frames: u64) -> Vec<Holders<'a>> {
    let is_estimated = run.args.backtraces == Backtraces::Sampled;
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|it| Reverse((!it.measured.incidents.is_empty(), it.usage.peak)));
    let holders = rows.iter().enumerate().filter_map(|(rank, row)| {
        let Row {
            measured, usage, ..
        } = row;
        let (store, (mut taken, memory)) = measured.part.store.zip(measured.censuses())?;
        let delay = measured.start.saturating_duration_since(run.start);
        taken.adapt(usage.name, delay.as_micros() as u64);
        let tracer = &measured.part.ledger.totals.tracer_memory;
        let [tracer, most] = tracer.each_ref().map(|it| it.get() as u32 as usize);
        Some(Holders {
            store,
            mode: if is_estimated {
                Mode::Sampled
            } else {
                Mode::All
            },
            other_memory: (tracer + memory, most + Censuses::BYTES),
            first_frame: 0,
            frames,
            regions: vec![HeldRegion {
                row: MALLOC,
                name: usage.name,
                kind: Kind::Heap,
                is_global: rank == 0,
                is_estimated,
                has_tag_peaks: false,
                total: Some(usage.used as usize),
            }],
            tags: Vec::new(),
            taken,
            lost: measured.lost.as_deref(),
        })
    });
    holders.collect()
}

/// A budget for the same run, with slack for a program that varies; unknown if the budget was blown.
fn needs(measured: &Measured, &Args { budget, .. }: &Args) -> Option<u64> {
    let high_water = measured.part.ledger.totals.footprint.get();
    let was_blown = measured
        .incidents
        .iter()
        .any(|it| it.kind == FaultKind::OverBudget);
    let enough = sizing::from_high_water(high_water).min(budget.unwrap_or(LARGEST_BUDGET));
    (!was_blown).then(|| {
        enough
            .next_multiple_of(1024)
            .min(budget.unwrap_or(u64::MAX))
    })
}

/// Calls that have one label, as when a function is inlined twice, have their figures added.
fn sites(row: &Row<'_>, sites: &mut Sites) -> impl Iterator<Item = SiteEntry<String>> + use<> {
    let (holdings, peak) = (row.measured.holdings(sites), row.usage.peak);
    let mut sums = BTreeMap::<String, [u64; 4]>::new();
    for (site, holding) in holdings.filter(|(_, it)| it.allocations > 0 || it.bytes > 0) {
        let figures = [
            holding.peak,
            holding.allocations,
            holding.bytes,
            holding.blocks,
        ];
        for (sum, figure) in sums
            .entry(sites.label(site))
            .or_default()
            .iter_mut()
            .zip(figures)
        {
            *sum = sum.saturating_add(figure);
        }
    }
    sums.into_iter().map(
        move |(label, [peaks, allocations, bytes, blocks])| SiteEntry {
            site: Some(label),
            peak: peaks.min(peak),
            allocations,
            bytes,
            blocks,
        },
    )
}

fn fault<'a>(incident: &Incident, region: &'a str) -> Fault<'a> {
    let is_refusal = incident.kind.is_refusal();
    Fault {
        kind: if is_refusal {
            output::FaultKind::Full {
                requested: incident.size,
            }
        } else {
            output::FaultKind::Corruption { offset: None }
        },
        frame: incident.frame,
        region,
        is_fatal: !is_refusal && !incident.kind.is_found_at_exit(),
        message: incident.message.clone(),
        site: Some(incident.site.clone()),
        layout: None,
    }
}
