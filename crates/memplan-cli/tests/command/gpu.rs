//! GPU regions, in every command.

use serde_json::{Value, json};

use crate::support::{Folder, KIB, capture, outside, with};

fn on_gpu(name: &str, kind: &str, peak: u64) -> Value {
    with(outside(name, kind, peak), json!({"budget": 1024 * KIB}))
}

#[test]
fn fit_allows_for_holes_and_leaves_staging_alone() {
    let kinds = ["gpu-stack", "gpu-heap", "atlas", "staging"];
    let folder = Folder::of(&[&capture(kinds.map(|kind| on_gpu(kind, kind, 400 * KIB)))]);
    let advice = folder.json("fit a --headroom 0");
    let budgets = advice["regions"].as_array().unwrap().iter();
    let budgets: Vec<_> = budgets
        .map(|it| it["recommended"].as_u64().unwrap() / KIB)
        .collect();
    assert_eq!(budgets, [400, 500, 500]);
}

#[test]
fn fit_does_not_suggest_overflow_which_a_gpu_region_cannot_count() {
    let refused = with(on_gpu("meshes", "gpu-ring", KIB), json!({"failures": 1}));
    let ran = Folder::of(&[&capture([refused])]).run("fit a");
    ran.says(0, &["a larger budget"]).omits("MEMPLAN_OVERFLOW");
}

#[test]
fn check_fails_when_a_buffer_grows_but_not_when_staging_does() {
    let run = |meshes, staging| {
        capture([
            on_gpu("meshes", "gpu-stack", meshes),
            on_gpu("uploads", "staging", staging),
        ])
    };
    let folder = Folder::of(&[&run(100, 100), &run(100, 900), &run(900, 100)]);
    folder.run("check b --baseline a").says(0, &["passed"]);
    folder
        .run("check c --baseline a")
        .says(1, &["grew: `meshes` (gpu-stack)"]);
}
