use super::*;
use crate::holders::recording::{combat, global, history, owner, recording, sample};

/// A heap whose peak and end are always the same, so that only its timeline tells.
fn over_time(name: &str, held: impl FnMut(u64) -> u64) -> Value {
    let timeline: Vec<_> = (0..1000).map(held).collect();
    with(
        outside(name, "heap", 64 * MIB),
        json!({"timeline": timeline}),
    )
}

fn leaking(rate: u64) -> Value {
    let spike = |frame| u64::from(frame < 100) * 50 * MIB;
    game([over_time("heap", |frame| spike(frame) + rate * frame)])
}

#[test]
fn a_leak_under_a_spike_fails_with_or_without_a_baseline() {
    for (rate, phrase) in [(4096, "gains 4,096 B a frame"), (1, "gains 1 B a frame")] {
        only_strict_fails(&leaking(0), &leaking(rate), phrase);
        (Folder::of(&[&leaking(rate)]).run("check a --strict")).says(1, &[phrase]);
    }
}

#[test]
fn a_vector_that_doubles_is_found_wherever_its_last_step_fell() {
    for each in (64..128).step_by(8) {
        let vector = over_time("heap", |frame| (frame * each).next_power_of_two());
        only_strict_fails(&leaking(0), &game([vector]), "gains about");
    }
}

#[test]
fn growth_that_the_baseline_had_passes_until_it_speeds_up() {
    strict_passes(&leaking(64), &leaking(64));
    let phrase = "gains 4,160 B a frame, up from about 64 B";
    only_strict_fails(&leaking(64), &leaking(4160), phrase);
}

#[test]
fn a_leak_is_found_in_noise_far_larger_than_a_frames_gain() {
    let run =
        |seed, rate: u64| game([over_time("heap", |at| rate * at + noise(seed, at, 2 * MIB))]);
    let runs =
        [(0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 4096)].map(|it| run(it.0, it.1));
    let folder = Folder::of(&runs.each_ref());
    (folder.run("check f --strict --baseline a b c d e")).says(0, &["passed"]);
    (folder.run("check g --strict --baseline a b c d e")).says(1, &["failed: steady growth"]);
    (folder.run("check g --strict")).says(1, &["failed: steady growth"]);
}

#[test]
fn hardly_any_random_walk_is_taken_for_growth() {
    let walks = |run: u64| {
        game((0..200).map(|index| {
            let mut held = MIB;
            over_time(&format!("heap{index}"), |frame| {
                held = held + noise(run * 200 + index, frame, 8001) - 4000;
                held
            })
        }))
    };
    let folder = Folder::of(&[0, 1, 2, 3, 4, 5].map(walks).each_ref());
    for (arguments, most) in [("check f", 4), ("check f --baseline a b c d e", 0)] {
        let alarms = folder.json(arguments)["findings"].as_array().unwrap().len();
        assert!(alarms <= most, "{arguments}: {alarms}");
    }
}

/// A site that leaks beside a far larger one that comes and goes.
fn with_history(clock: &str, step: u64, site: &str, gain: u64) -> Value {
    let mut run = recording(&[owner(combat(1), MIB, 0), owner(site, 0, 0).tagged("ai")]);
    let held = |at| vec![noise(0, at, 900 * MIB), at / step * gain];
    global(&mut run)["history"] = history(clock, step, held);
    run
}

#[test]
fn a_history_names_the_site_and_follows_it_when_it_moves_or_is_renamed() {
    let run = |site: &str, gain| with_history("frames", 3, site, gain);
    let phrase = "gains 64 B a frame; see src/combat.rs:19";
    only_strict_fails(&run(&combat(19), 0), &run(&combat(19), 192), phrase);
    let [old, renamed] = ["fill a.rs:5", "refill b.rs:9"].map(|it| format!("user quest {it}"));
    strict_passes(&run(&combat(19), 192), &run(&combat(25), 192));
    strict_passes(&run(&old, 192), &run(&renamed, 192));

    let mut sampled = run(&combat(19), 192);
    sample(&mut sampled);
    Folder::of(&[&sampled]).run("check a").omits("gains");
}

#[test]
fn a_faster_machine_does_not_make_growth_steeper() {
    let run = |step, gain| {
        with(
            with_history("microseconds", step, &combat(19), gain),
            json!({"frames": 0}),
        )
    };
    strict_passes(&run(500_000, 10 * KIB), &run(5000, 10 * KIB));
    only_strict_fails(&run(5000, 10 * KIB), &run(500_000, 100 * KIB), "B in all");
}

#[test]
fn a_tags_rule_accepts_its_growth() {
    let run = with_history("frames", 3, &combat(19), 192);
    let folder = Folder::of(&[&with(run, json!({"regions": [outside("ai", "tag", 0)]}))]);
    (folder
        .run("check a --strict")
        .omits("`global allocator` gains"))
    .says(1, &["`ai` gains 64 B"]);
    folder.write("rules", "tag.ai.growth.limit = 64");
    folder
        .run("check a --strict --rules rules")
        .says(0, &["passed"]);
    folder.write("rules", "tag.ai.growth.limit = 63");
    folder
        .run("check a --rules rules")
        .says(1, &["over its limit of 63"]);
}
