//! A fault of the program, put into words while its backtraces are at hand.

use std::cmp::Reverse;
use std::collections::HashMap;

use memplan_engine::owners::{NodeId, Store};

use super::ledger::{Fault, FaultKind};
use super::sites::Sites;
use crate::commands::run::{Args, Backtraces};
use crate::text::{count, number};

/// How many lines a refusal names as holding the memory.
const HOLDERS: usize = 3;

pub struct Incident {
    pub kind: FaultKind,
    pub size: u64,
    pub frame: u64,
    pub message: String,
    /// The line to look at.
    pub site: String,
}

impl Incident {
    /// `used` is what the program held.
    pub fn new(
        fault: Fault,
        frame: u64,
        used: u64,
        (args, store, sites): (&Args, Option<Store<'_>>, &mut Sites),
    ) -> Self {
        let Fault { kind, size, .. } = fault;
        let owner = store.and_then(|store| Some(store.owner(fault.owner)?.0.path));
        let [site, owner] = [Some(fault.path), owner].map(|path| match store.zip(path) {
            Some((store, path)) => label(&store, path, sites),
            None => "(site not recorded)".to_owned(),
        });
        let bytes = number(size);
        let block = format!("a block of {bytes} B from {owner}");
        let request = format!("{site} asked for {bytes} B with {} B in use", number(used));
        let found = match kind.is_found_at_exit() {
            true => "found at exit".to_owned(),
            false => format!("found by {site}"),
        };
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
            FaultKind::Overrun | FaultKind::OverrunAtExit => {
                format!("overrun: {block} was written past its end\n{found}")
            }
            FaultKind::WriteAfterFree | FaultKind::WriteAfterFreeAtExit => {
                let at = number(fault.at);
                format!("write after free: something wrote to byte {at} of {block}\n{found}")
            }
        };
        if let Some(store) = store.filter(|_| kind.is_refusal()) {
            let about = if args.backtraces == Backtraces::Sampled {
                "about "
            } else {
                ""
            };
            for (label, [bytes, blocks]) in holders(&store, sites) {
                message += &format!(
                    "\n  {about}{} B in {}  {label}",
                    number(bytes),
                    count(blocks, "block")
                );
            }
        }
        // The call that finds a stray write is seldom the one at fault.
        let is_stray_write = kind.is_found_at_exit()
            || matches!(kind, FaultKind::Overrun | FaultKind::WriteAfterFree);
        let site = if is_stray_write { owner } else { site };
        Self {
            kind,
            size,
            frame,
            message,
            site,
        }
    }
}

fn label(store: &Store<'_>, path: NodeId, sites: &mut Sites) -> String {
    let place = sites.users_place(store.places(path));
    sites.users_label(place)
}

/// The bytes and blocks of the lines that hold the most.
fn holders(store: &Store<'_>, sites: &mut Sites) -> Vec<(String, [u64; 2])> {
    let add = |sum: &mut [u64; 2], more: [u64; 2]| {
        *sum = [0, 1].map(|it| sum[it].saturating_add(more[it]))
    };
    let mut by_place = HashMap::new();
    for reading in store
        .ids()
        .filter_map(|id| store.read(id))
        .filter(|it| it.now.bytes > 0)
    {
        let place = sites.users_place(store.places(reading.key.path));
        add(
            by_place.entry(place).or_default(),
            [reading.now.bytes as u64, reading.now.blocks as u64],
        );
    }
    let mut by_label = HashMap::new();
    for (place, held) in by_place {
        add(by_label.entry(sites.users_label(place)).or_default(), held);
    }
    let mut holders: Vec<_> = by_label.into_iter().collect();
    holders.sort_by(|one, other| (Reverse(one.1), &one.0).cmp(&(Reverse(other.1), &other.0)));
    holders.truncate(HOLDERS);
    holders
}
