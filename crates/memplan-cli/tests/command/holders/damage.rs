use serde_json::{Value, json};

use super::recording::*;
use crate::support::*;

fn intact() -> Value {
    let mut game = recording(&[
        owner(combat(1), 5, 5).tagged("ui"),
        owner("@1+0x10", 7, 0).after(1),
    ]);
    add_moment(&mut game, "boss", 1, &[5]);
    game
}

#[test]
fn damaged_holders_are_refused_with_the_cause() {
    let (huge, nothing) = (u64::MAX, census(0, &[]));
    let sample = |at| json!({"at": at, "total": 0, "held": []});
    for (pointer, value, cause) in [
        ("/paths/0", json!([]), "path 0 does not say how many"),
        ("/paths/1/0", json!(9), "path 1 shares more places"),
        ("/paths/1/1", json!(99), "place 99, which is not listed"),
        (
            "/places/0/module",
            json!(3),
            "place 0: it refers to module 3",
        ),
        ("/places/0/frames/0/1", json!(99), "name 99"),
        ("/places/0/frames/0", json!([0]), "a frame, as ["),
        ("/regions/0/owners", json!([0, 0, 0, 1]), "five numbers"),
        (
            "/regions/0/owners/0",
            json!(-1),
            "owner 0 has a number out of range",
        ),
        (
            "/regions/0/owners/5",
            json!(2),
            "an owner: it refers to path 2",
        ),
        (
            "/regions/0/owners/1",
            json!(99),
            "tag: it refers to name 98",
        ),
        ("/regions/0/owners/2", json!(2), "moment 1"),
        ("/regions/0/peak/held", json!([0, 1]), "three numbers"),
        ("/regions/0/peak/held/3", json!(0), "an owner twice"),
        (
            "/regions/0/peak/held/3",
            json!(2),
            "a census: it refers to owner 2",
        ),
        ("/regions/0/peak/held/3", json!(huge), "not listed"),
        ("/regions/0/peak/held/1", json!(huge), "more than 64 bits"),
        (
            "/regions/0/moments",
            json!([nothing, nothing]),
            "a moment that is not listed",
        ),
        (
            "/regions/0/history/samples",
            json!([sample(2), sample(1)]),
            "out of order",
        ),
    ] {
        let mut game = intact();
        *game["holders"].pointer_mut(pointer).unwrap() = value;
        Folder::of(&[&game]).run("report a").refuses(&[cause]);
    }
}

/// The JSON pointer of each number in `value`.
fn numbers(value: &Value, pointer: &str) -> Vec<String> {
    let inside = |key: &dyn std::fmt::Display, it| numbers(it, &format!("{pointer}/{key}"));
    match value {
        Value::Number(_) => vec![pointer.to_owned()],
        Value::Array(items) => (0..)
            .zip(items)
            .flat_map(|(key, it)| inside(&key, it))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, it)| inside(key, it))
            .collect(),
        _ => Vec::new(),
    }
}

#[test]
fn no_extreme_number_causes_a_panic() {
    let mut intact = intact();
    global(&mut intact)["history"] = history("frames", 1, |frame| vec![frame]);
    (global(&mut intact)["history"]["samples"]
        .as_array_mut()
        .unwrap())
    .truncate(4);
    let folder = Folder::of(&[&intact]);
    for pointer in numbers(&intact["holders"], "/holders") {
        for extreme in [0, u32::MAX.into(), u64::MAX] {
            let mut game = intact.clone();
            *game.pointer_mut(&pointer).unwrap() = json!(extreme);
            folder.write("b", game.to_string());
            for command in ["report b --folded f --pprof p", "check b --baseline a"] {
                let ran = folder.run(command);
                assert!(ran.code <= 2, "{pointer} = {extreme}: {}", ran.err);
            }
        }
    }
}
