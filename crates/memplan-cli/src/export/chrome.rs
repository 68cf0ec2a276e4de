//! Counter tracks and moments in the Trace Event format, which Perfetto reads.

use serde_json::{Value, json};

use crate::capture::{Capture, Region};
use crate::text::{inert_json, number};

/// A capture has no clock. At a millisecond a frame, the time axis reads as frame numbers.
const MICROSECONDS_PER_FRAME: u64 = 1000;

pub fn render(capture: &Capture) -> String {
    let process = json!({
        "ph": "M", "pid": 1, "tid": 1, "name": "process_name", "args": {"name": capture.program},
    });
    let counters = (capture.regions.iter()).flat_map(|region| counters(capture, region));
    let moments = (capture.moments.iter()).map(|moment| {
        instant(
            "moment",
            &moment.name,
            moment.frame,
            json!({"frame": moment.frame}),
        )
    });
    let faults = capture.faults.iter().map(|fault| {
        let name = format!("{} in {}", fault.kind, fault.region);
        let args = json!({"frame": fault.frame, "site": fault.site, "message": fault.message});
        instant("fault", &name, fault.frame, args)
    });
    let events = [process]
        .into_iter()
        .chain(counters)
        .chain(moments)
        .chain(faults);
    let lines: Vec<_> = events.map(|event| event.to_string()).collect();
    inert_json(&format!(
        "{{\"traceEvents\":[\n{}\n]}}\n",
        lines.join(",\n")
    ))
}

/// An event wherever the timeline changes, and one where it ends, so that the last value has a width.
fn counters(capture: &Capture, region: &Region) -> impl Iterator<Item = Value> {
    let track = match region.budget {
        Some(budget) => format!("{} ({} of {})", region.name, region.kind, number(budget)),
        None => format!("{} ({})", region.name, region.kind),
    };
    let timeline = region.timeline.as_deref().unwrap_or_default();
    let frame_of = |sample: usize| capture.frames_per_sample.saturating_mul(sample as u64);
    let changes = (timeline.iter().enumerate())
        .filter(move |&(sample, bytes)| sample == 0 || timeline[sample - 1] != *bytes)
        .map(move |(sample, bytes)| (frame_of(sample), bytes));
    let end = timeline.last().map(|bytes| {
        let last_start = frame_of(timeline.len() - 1);
        (capture.frames.max(last_start.saturating_add(1)), bytes)
    });
    changes.chain(end).map(move |(frame, bytes)| {
        json!({
            "ph": "C", "pid": 1, "tid": 1, "ts": time(frame), "name": track,
            "args": {"bytes": bytes},
        })
    })
}

fn instant(category: &str, name: &str, frame: u64, args: Value) -> Value {
    json!({
        "ph": "i", "s": "p", "pid": 1, "tid": 1, "ts": time(frame), "cat": category, "name": name,
        "args": args,
    })
}

fn time(frame: u64) -> u64 {
    frame.saturating_mul(MICROSECONDS_PER_FRAME)
}
