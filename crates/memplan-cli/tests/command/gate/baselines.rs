use super::*;

/// A folder with these as `a`, `b` and so on.
fn folder(captures: impl IntoIterator<Item = Value>) -> Folder {
    let captures: Vec<_> = captures.into_iter().collect();
    Folder::of(&captures.iter().collect::<Vec<_>>())
}

const FIVE: &str = "--strict --baseline a b c d e";

#[test]
fn a_program_that_repeats_itself_stays_exact() {
    let folder = folder([0, 0, 0, 0, 0, 1].map(|more| game([heap(MIB + more, 0)])));
    (folder.run(&format!("check f {FIVE}"))).says(1, &["up 1 B from 1,048,576 B"]);
}

#[test]
fn a_figure_that_was_equal_by_chance_has_slack_unless_a_rule_says_exact() {
    let run = |(peak, first_frame)| game([with(heap(peak, 0), json!({"timeline": [first_frame]}))]);
    let baselines = [1, 1, 1, 2, 1].map(|it| (KIB, it));
    let runs = baselines.into_iter().chain([(65 * KIB, 1), (MIB, 1)]);
    let folder = folder(runs.map(run));
    (folder.run(&format!("check f {FIVE}"))).says(0, &["passed"]);
    (folder.run(&format!("check g {FIVE}"))).says(1, &["grew", "up to 132,096 B is allowed"]);
    folder.write("rules", "[region.heap]\nexact = true");
    (folder.run(&format!("check f --rules rules {FIVE}"))).says(1, &["grew"]);
}

#[test]
fn each_figure_has_its_own_range() {
    let run = |(peak, end)| game([heap(peak * MIB, end * KIB)]);
    let runs = [
        (90, 5),
        (100, 5),
        (95, 5),
        (92, 5),
        (97, 5),
        (110, 5),
        (90, 50),
        (190, 5),
    ];
    let folder = folder(runs.map(run));
    (folder.run(&format!("check f {FIVE}"))).says(0, &["past the range of 5 baselines"]);
    (folder.run(&format!("check g {FIVE}"))).says(1, &["failed: more held at the end"]);
    (folder.run(&format!("check h {FIVE}"))).says(1, &["from 104,857,600 B", "1 region grew"]);
    (folder.run(&format!("check h --tolerance 90% {FIVE}"))).says(0, &["passed"]);
    (folder.run("check a --baseline b c")).says(0, &["give 5 or more"]);
}

#[test]
fn the_more_figures_are_noisy_the_more_each_may_stray() {
    let allowed = |noisy_others: u64| {
        let run = |peak: u64| {
            let other = |index| {
                outside(
                    &format!("r{index}"),
                    "arena",
                    if index < noisy_others { peak } else { 1 },
                )
            };
            game((0..20).map(other).chain([heap(peak * MIB, 0)]))
        };
        let verdict = folder([90, 100, 95, 92, 97, 900].map(run)).json(&format!("check f {FIVE}"));
        let findings = verdict["findings"].as_array().unwrap();
        findings.last().unwrap()["allowed"].as_u64().unwrap() / MIB
    };
    assert!(allowed(0) > 110 && allowed(20) > allowed(0) + 20);
}

#[test]
fn a_region_that_comes_and_goes_is_neither_new_nor_lost() {
    let folder = folder([game([]), game([heap(5, 0)]), game([]), game([heap(5, 0)])]);
    for capture in ["c", "d"] {
        (folder.run(&format!("check {capture} --strict --baseline a b"))).says(0, &["passed"]);
    }
}

#[test]
fn a_baseline_that_died_or_stopped_early_is_named() {
    for (bad, phrase) in [
        (unfinished("unknown"), "a baseline did not finish"),
        (
            with(game([]), json!({"ending": "panic"})),
            "a baseline ended in a panic",
        ),
        (
            with(game([]), json!({"frames": 104})),
            "a baseline ended after 104 frames",
        ),
    ] {
        let folder = folder([game([]), bad, game([]), game([])]);
        (folder.run("check d --baseline a b c")).says(0, &[phrase, "see b"]);
        (folder.run("check d --strict --baseline a b c")).says(1, &["failed: bad baseline"]);
    }
}

#[test]
fn the_capture_is_never_taken_for_a_baseline_nor_a_baseline_for_it() {
    let folder = folder([1, 1, 2].map(|peak| game([heap(peak, 0)])));
    for arguments in [
        "--baseline a c",
        "--baseline=a c",
        "--baseline a --baseline b c",
        "--baseline a c --baseline b",
        "--baseline a b --strict c",
        "c --baseline a b",
    ] {
        (folder.run(&format!("check {arguments}"))).says(1, &["peaked at 2 B"]);
    }
    for arguments in ["--baseline a", "--baseline a b c"] {
        (folder.run(&format!("check {arguments}"))).refuses(&["name it before --baseline"]);
    }
    (folder.run("check c --baseline a b c")).says(0, &["one of its own baselines"]);
}
