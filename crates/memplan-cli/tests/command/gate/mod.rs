//! `check` with `--strict`, several baselines, rules and Markdown.

mod baselines;
mod growth;
mod markdown;
mod rules;
mod runtime_tags;
mod strict;

use serde_json::{Value, json};

use crate::support::*;

/// A release build's run of 1,000 frames, with no map.
fn game(regions: impl IntoIterator<Item = Value>) -> Value {
    let fields = json!({"checked": false, "frames": 1000, "map": null});
    with(capture(regions), fields)
}

fn heap(peak: u64, used: u64) -> Value {
    with(outside("heap", "heap", peak), json!({"used": used}))
}

/// A tag that allocates `each` times in every frame of a [`game`], and `start_up` more in the first.
fn tag(name: &str, start_up: u64, each: u64) -> Value {
    let counts = json!({"last": each, "most": start_up + each, "total": start_up + 1000 * each});
    with(
        outside(name, "tag", KIB),
        json!({"frame_allocations": counts}),
    )
}

/// A capture from `memplan run`, with these fields of its `process`.
fn process(milliseconds: u64, allocations: u64, fields: Value) -> Value {
    let site =
        json!({"site": "a.c:1", "peak": 8, "allocations": allocations, "bytes": 0, "blocks": 0});
    let malloc = with(outside("malloc", "heap", KIB), json!({"sites": [site]}));
    let process = json!({"status": 0, "canaries": false, "unmeasured_children": 0});
    let run = json!({"frames": milliseconds, "checked": true, "process": with(process, fields)});
    with(game([malloc]), run)
}

/// `capture`, in a process that has this much resident besides its code.
fn resident(capture: Value, bytes: u64) -> Value {
    let parts = json!({
        "code": MIB, "statics": 0, "stacks": 0, "heap": 0, "mappings": bytes, "regions": 0, "recording": 0,
    });
    with(
        capture,
        json!({"resident": {"peak": bytes + MIB, "parts": parts}}),
    )
}

fn unfinished(cause: &str) -> Value {
    let unfinished = json!({"frames": 1010, "cause": cause});
    with(
        game([]),
        json!({"ending": "running", "unfinished": unfinished}),
    )
}

/// From 0 to just under `limit`, and the same for the same arguments.
fn noise(seed: u64, step: u64, limit: u64) -> u64 {
    let mix = |it: u64| (it ^ it >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix(seed + 1) ^ step)) >> 20) % limit
}

/// Asserts that `b` fails against `a` only with `--strict`, and is called out either way.
#[track_caller]
fn only_strict_fails(a: &Value, b: &Value, phrase: &str) {
    let folder = Folder::of(&[a, b]);
    (folder.run("check b --baseline a")).says(0, &["--strict would fail:", phrase, "passed"]);
    (folder.run("check b --baseline a --strict")).says(1, &[phrase]);
}

#[track_caller]
fn strict_passes(a: &Value, b: &Value) {
    let ran = Folder::of(&[a, b]).run("check b --baseline a --strict");
    ran.says(0, &["passed"]);
}
