//! A finished run, as a capture.

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use memplan::foreign::output::{
    self, Censuses, Ending, FaultEntry, Head, HeldRegion, Holders, Members, Mode, Process,
    RegionEntry, SiteEntry, write_capture,
};
use memplan::{Kind, Usage};

use super::incident::Incident;
use super::ledger::{FaultKind, LARGEST_BUDGET, MALLOC};
use super::observer::{Observer, REGION};
use crate::commands::run::{Args, Backtraces};
use crate::sizing;

type Fault = FaultEntry<'static, String, String>;

pub fn capture(
    args: &Args,
    run: &mut Observer<'_>,
    status: ExitStatus,
) -> Result<String, fmt::Error> {
    let mut faults: Vec<_> = run.incidents.iter().map(fault).collect();
    faults.sort_by_key(|fault| fault.is_fatal);
    let totals = &run.ledger.totals;
    let mut usage = Usage::new(REGION, Kind::Heap, args.budget.unwrap_or(Usage::NO_BUDGET));
    usage.used = run.ledger.used.used() as u64;
    usage.peak = run.timeline.samples().max().unwrap_or(0);
    let peak = run.shared.store.map(|store| store.peak(MALLOC).get());
    let counted = (args.backtraces == Backtraces::All).then(|| sites(run, usage.peak));
    usage.failures = totals.refusals.get();
    usage.high_water = Some(totals.footprint.get());

    let program = match &run.programs[..] {
        [_, .., last] => last,
        _ => Path::new(&args.command[0]),
    };
    let head = Head {
        program: &program.file_name().unwrap_or_default().to_string_lossy(),
        is_checked: true,
        ending: match status.signal() {
            _ if faults.iter().any(|fault| fault.is_fatal) => Ending::Fault,
            Some(_) => Ending::Signal,
            None => Ending::Finished,
        },
        unfinished: None,
        language: None,
        resident: None,
        process: Some(&Process {
            status: status.code(),
            signal: status.signal(),
            has_canaries: args.checked,
            needs: needs(totals.footprint.get(), args.budget, &run.incidents),
        }),
        map: None,
        frames: run.timeline.frame + 1,
        frames_per_sample: run.timeline.frames_per_sample,
    };
    let (mut timeline, mut counted) = (run.timeline.samples(), counted);
    let mut region = RegionEntry::new(usage);
    region.peak_frame = peak.map(|(_, frame)| u64::from(frame).min(run.timeline.frame));
    region.timeline = Some(&mut timeline);
    region.sites = counted.as_mut().map(|it| it as _);

    let is_damage = |it: &&Fault| matches!(it.kind, output::FaultKind::Corruption { .. });
    let fault_count =
        (usage.failures).saturating_add(faults.iter().filter(is_damage).count() as u64);
    let moments = (
        run.moments.0.iter().map(|(frame, name)| (*frame, name)),
        run.moments.1,
    );
    let faults = (faults.into_iter(), fault_count);
    let mut namer = |place| run.sites.place(place);
    let holders = run
        .shared
        .store
        .zip(run.censuses.as_ref())
        .map(|(store, censuses)| {
            let mut taken = censuses.room_for_copy()();
            censuses.copy_to(&mut taken);
            let [tracer, most] = totals
                .tracer_memory
                .each_ref()
                .map(|it| it.get() as u32 as usize);
            let is_estimated = args.backtraces == Backtraces::Sampled;
            Holders {
                store,
                mode: if is_estimated {
                    Mode::Sampled
                } else {
                    Mode::All
                },
                other_memory: (tracer + censuses.memory(), most + Censuses::BYTES),
                first_frame: 0,
                frames: run.timeline.frame,
                regions: vec![HeldRegion {
                    row: MALLOC,
                    name: REGION,
                    kind: Kind::Heap,
                    is_global: true,
                    is_estimated,
                    has_tag_peaks: false,
                    total: Some(usage.used as usize),
                }],
                tags: Vec::new(),
                taken,
                lost: run.lost.as_deref(),
                namer: &mut namer,
            }
        });
    let holders = holders.map(|holders| |fields: &mut Members<'_>| holders.write(fields));
    let mut json = String::new();
    write_capture(
        &mut json,
        &head,
        |list| list.add(region),
        moments,
        faults,
        holders,
    )?;
    Ok(json)
}

/// A budget for the same run, with slack for a program that varies; unknown if the budget was blown.
fn needs(high_water: u64, budget: Option<u64>, incidents: &[Incident]) -> Option<u64> {
    let was_blown = incidents.iter().any(|it| it.kind == FaultKind::OverBudget);
    let enough = sizing::from_high_water(high_water).min(budget.unwrap_or(LARGEST_BUDGET));
    (!was_blown).then(|| {
        enough
            .next_multiple_of(1024)
            .min(budget.unwrap_or(u64::MAX))
    })
}

/// Calls that have one label, as when a function is inlined twice, have their figures added.
fn sites(run: &mut Observer<'_>, peak: u64) -> impl Iterator<Item = SiteEntry<String>> + use<> {
    let mut sums = BTreeMap::<String, [u64; 4]>::new();
    for (site, holding) in run.holdings().filter(|(_, it)| it.allocations > 0) {
        let figures = [
            holding.peak,
            holding.allocations,
            holding.bytes,
            holding.blocks,
        ];
        for (sum, figure) in sums
            .entry(run.sites.label(site))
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

fn fault(incident: &Incident) -> Fault {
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
        region: REGION,
        is_fatal: !is_refusal && incident.kind != FaultKind::OverrunAtExit,
        message: incident.message.clone(),
        site: Some(incident.site.clone()),
        layout: None,
    }
}
