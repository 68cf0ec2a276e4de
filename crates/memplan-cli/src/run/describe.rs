//! A finished run, as a capture.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use super::ledger::{Fault as Cause, FaultKind, LARGEST_BUDGET};
use super::observer::{Incident, Observer};
use super::sites::Labels;
use crate::capture::{Capture, FORMAT, Fault, Process, Region, Site};
use crate::commands::run::Args;
use crate::sizing;
use crate::text::{count, number};

const REGION: &str = "malloc";

pub fn capture(args: &Args, run: &Observer<'_>, status: ExitStatus) -> Capture {
    let labels = &mut run.sites.labels();
    let mut faults: Vec<_> = (run.incidents.iter())
        .map(|it| fault(it, args.budget, labels))
        .collect();
    faults.sort_by_key(|fault| fault.fatal);
    let region = region(args.budget, run, labels);
    let described = faults
        .iter()
        .filter(|fault| fault.requested.is_some())
        .count();
    let program = match &run.programs[..] {
        [_, .., last] => last,
        _ => Path::new(&args.command[0]),
    };
    let ending = match status.signal() {
        _ if faults.iter().any(|fault| fault.fatal) => "fault",
        Some(_) => "signal",
        None => "finished",
    };
    Capture {
        format: FORMAT.to_owned(),
        version: 1,
        program: program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        checked: true,
        ending: ending.to_owned(),
        process: Some(Process {
            status: status.code(),
            signal: status.signal(),
            canaries: args.checked,
            needs: needs(&region, &run.incidents),
        }),
        map: None,
        frames: run.timeline.frames,
        frames_per_sample: run.timeline.frames_per_sample,
        moments: Vec::new(),
        moments_omitted: 0,
        faults_omitted: region.failures.saturating_sub(described as u64),
        faults,
        regions: vec![region],
    }
}

/// A budget for the same run, with slack for a program that varies; unknown if the budget was blown.
fn needs(region: &Region, incidents: &[Incident]) -> Option<u64> {
    let was_blown = incidents
        .iter()
        .any(|it| it.fault.kind == FaultKind::OverBudget);
    let enough =
        sizing::from_high_water(region.high_water?).min(region.budget.unwrap_or(LARGEST_BUDGET));
    (!was_blown).then(|| {
        enough
            .next_multiple_of(1024)
            .min(region.budget.unwrap_or(u64::MAX))
    })
}

fn region(budget: Option<u64>, run: &Observer<'_>, labels: &mut Labels<'_>) -> Region {
    let totals = &run.ledger.totals;
    let peak = run.timeline.samples.iter().copied().max().unwrap_or(0);
    Region {
        name: REGION.to_owned(),
        kind: "heap".to_owned(),
        budget,
        used: run.ledger.used.used() as u64,
        peak,
        failures: totals.refusals.get(),
        high_water: Some(totals.footprint.get()),
        timeline: Some(run.timeline.samples.clone()),
        sites: Some(sites(run, peak, labels)),
        ..Region::default()
    }
}

/// Calls that have one label, as when a function is inlined twice, have their figures added.
fn sites(run: &Observer<'_>, peak: u64, labels: &mut Labels<'_>) -> Vec<Site> {
    let mut sums = BTreeMap::<String, [u64; 4]>::new();
    for (site, holding) in run.holdings().filter(|(_, it)| it.allocations > 0) {
        let figures = [
            holding.peak,
            holding.allocations,
            holding.bytes,
            holding.blocks,
        ];
        for (sum, figure) in sums
            .entry(labels.of(site))
            .or_default()
            .iter_mut()
            .zip(figures)
        {
            *sum = sum.saturating_add(figure);
        }
    }
    let sites = sums
        .into_iter()
        .map(|(label, [peaks, allocations, bytes, blocks])| Site {
            site: Some(label),
            peak: peaks.min(peak),
            allocations,
            bytes,
            blocks,
        });
    sites.collect()
}

fn fault(incident: &Incident, budget: Option<u64>, labels: &mut Labels<'_>) -> Fault {
    let Cause {
        kind,
        site,
        owner,
        size,
    } = incident.fault;
    let (site, owner, bytes) = (labels.of(site), labels.of(owner), number(size));
    let block = format!("a block of {bytes} B from {owner}");
    let request = format!(
        "{site} asked for {bytes} B with {} B in use",
        number(incident.used)
    );
    let mut message = match kind {
        FaultKind::OverBudget => {
            format!(
                "the budget of {} B was blown: {request}",
                number(budget.unwrap_or(0))
            )
        }
        FaultKind::NoMemory => {
            format!("{request}, which is more than the system or the largest heap allows")
        }
        FaultKind::DoubleFree => format!("double free: {block} was freed again by {site}"),
        FaultKind::NotABlock => {
            format!(
                "double free or invalid pointer: {site} gave back something that is not a live block"
            )
        }
        FaultKind::Overrun => format!("overrun: {block} was written past its end\nfound by {site}"),
        FaultKind::OverrunAtExit => {
            format!("overrun: {block} was written past its end\nfound at exit")
        }
    };
    let is_refusal = matches!(kind, FaultKind::OverBudget | FaultKind::NoMemory);
    for &(bytes, blocks, site) in incident.holders.iter().filter(|_| is_refusal) {
        message += &format!(
            "\n  {} B in {}  {}",
            number(bytes),
            count(blocks, "block"),
            labels.of(site)
        );
    }
    let is_overrun = matches!(kind, FaultKind::Overrun | FaultKind::OverrunAtExit);
    Fault {
        kind: if is_refusal { "full" } else { "corruption" }.to_owned(),
        frame: incident.frame,
        region: REGION.to_owned(),
        fatal: !is_refusal && kind != FaultKind::OverrunAtExit,
        message,
        site: Some(if is_overrun { owner } else { site }),
        requested: is_refusal.then_some(size),
        offset: None,
        layout: None,
    }
}
