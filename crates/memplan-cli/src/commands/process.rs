//! What a report says of a capture from `memplan run`.

use crate::capture::{Capture, Process};
use crate::console::{BAD, GOOD};
use crate::text::{count, number};

/// How long it ran, and how it ended.
pub fn summary(process: &Process, frames: u64) -> String {
    let checks = if process.canaries { ", checked" } else { "" };
    let ending = match (process.signal, process.status) {
        (Some(signal), _) => format!("ended by signal {signal}"),
        (None, Some(status)) => format!("exited with status {status}"),
        (None, None) => "ended".to_owned(),
    };
    format!("{} of 1 ms{checks}, {ending}", count(frames, "frame"))
}

/// Whether the budget held, and what it should be.
pub fn verdict(capture: &Capture) -> Option<String> {
    let (process, heap) = (capture.process.as_ref()?, capture.regions.first()?);
    let Some(needs) = process.needs else {
        let (budget, refused) = (number(heap.budget?), count(heap.failures, "request"));
        return Some(format!(
            "{BAD}The budget of {budget} B was blown{BAD:#}, and malloc refused {refused}. To learn what it needs, run it with no --budget."
        ));
    };
    let (peak, reached) = (number(heap.peak), number(heap.high_water?));
    let option = match needs % 1024 {
        0 => format!("{}k", needs / 1024),
        _ => needs.to_string(),
    };
    Some(format!(
        "It held {peak} B at most, and reached {reached} B with headers, holes and tables.\n\
         {GOOD}It needs a budget of {} B{GOOD:#} (--budget {option}).",
        number(needs)
    ))
}
