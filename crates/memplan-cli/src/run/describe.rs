//! A finished run, as a capture.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::{fmt, iter};

use memplan::foreign::output::{
    self, Ending, FaultEntry, Head, Process, RegionEntry, SiteEntry, write_capture,
};
use memplan::{Kind, Usage};

use super::ledger::{Fault as Cause, FaultKind, LARGEST_BUDGET};
use super::observer::{Incident, Observer};
use super::sites::Labels;
use crate::commands::run::Args;
use crate::sizing;
use crate::text::{count, number};

const REGION: &str = "malloc";

type Fault = FaultEntry<'static, String, String>;

pub fn capture(args: &Args, run: &Observer<'_>, status: ExitStatus) -> Result<String, fmt::Error> {
    let labels = &mut run.sites.labels();
    let mut faults: Vec<_> = (run.incidents.iter())
        .map(|it| fault(it, args, labels))
        .collect();
    faults.sort_by_key(|fault| fault.is_fatal);
    let totals = &run.ledger.totals;
    let mut usage = Usage::new(REGION, Kind::Heap, args.budget.unwrap_or(Usage::NO_BUDGET));
    usage.used = run.ledger.used.used() as u64;
    usage.peak = run.timeline.samples().max().unwrap_or(0);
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
        process: Some(Process {
            status: status.code(),
            signal: status.signal(),
            has_canaries: args.checked,
            needs: needs(totals.footprint.get(), args.budget, &run.incidents),
        }),
        map: None,
        frames: run.timeline.frame + 1,
        frames_per_sample: run.timeline.frames_per_sample,
    };
    let (mut timeline, mut sites) = (run.timeline.samples(), sites(run, usage.peak, labels));
    let mut region = RegionEntry::new(usage);
    region.timeline = Some(&mut timeline);
    if args.finds_sites() {
        region.sites = Some(&mut sites);
    }

    let is_damage = |it: &&Fault| matches!(it.kind, output::FaultKind::Corruption { .. });
    let fault_count =
        (usage.failures).saturating_add(faults.iter().filter(is_damage).count() as u64);
    let (mut json, moments) = (String::new(), (iter::empty::<(u64, &str)>(), 0));
    let faults = (faults.into_iter(), fault_count);
    write_capture(&mut json, &head, |list| list.add(region), moments, faults)?;
    Ok(json)
}

/// A budget for the same run, with slack for a program that varies; unknown if the budget was blown.
fn needs(high_water: u64, budget: Option<u64>, incidents: &[Incident]) -> Option<u64> {
    let was_blown = incidents
        .iter()
        .any(|it| it.fault.kind == FaultKind::OverBudget);
    let enough = sizing::from_high_water(high_water).min(budget.unwrap_or(LARGEST_BUDGET));
    (!was_blown).then(|| {
        enough
            .next_multiple_of(1024)
            .min(budget.unwrap_or(u64::MAX))
    })
}

/// Calls that have one label, as when a function is inlined twice, have their figures added.
fn sites(
    run: &Observer<'_>,
    peak: u64,
    labels: &mut Labels<'_>,
) -> impl Iterator<Item = SiteEntry<String>> + use<> {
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

fn fault(incident: &Incident, args: &Args, labels: &mut Labels<'_>) -> Fault {
    let Cause {
        kind,
        site,
        owner,
        size,
    } = incident.fault;
    let [site, owner] = [site, owner].map(|it| match args.finds_sites() {
        true => labels.of(it),
        false => "(site not recorded)".to_owned(),
    });
    let bytes = number(size);
    let block = format!("a block of {bytes} B from {owner}");
    let request = format!(
        "{site} asked for {bytes} B with {} B in use",
        number(incident.used)
    );
    let mut message = match kind {
        FaultKind::OverBudget => {
            format!(
                "the budget of {} B was blown: {request}",
                number(args.budget.unwrap_or(0))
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
        kind: if is_refusal {
            output::FaultKind::Full { requested: size }
        } else {
            output::FaultKind::Corruption { offset: None }
        },
        frame: incident.frame,
        region: REGION,
        is_fatal: !is_refusal && kind != FaultKind::OverrunAtExit,
        message,
        site: Some(if is_overrun { owner } else { site }),
        layout: None,
    }
}
