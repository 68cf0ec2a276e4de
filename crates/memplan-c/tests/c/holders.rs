//! Who holds the memory of C and C++ programs, by their captures.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::program::{Library, Program, expect_success, line_of, source_of};

/// The comment on a line, and the bytes and blocks that it holds.
type Held<'a> = (&'a str, u64, u64);

struct Capture {
    json: Value,
    /// The name of the file whose lines are expected.
    source: &'static str,
}

impl Capture {
    /// Also gives what the program wrote to standard error.
    fn of(
        program: &Program,
        source: &'static str,
        arguments: &[&str],
        mode: &str,
    ) -> (Self, String) {
        let output = (program
            .command(arguments)
            .env("MEMPLAN_BACKTRACES", mode)
            .output())
        .unwrap();
        expect_success(&output);
        let said = String::from_utf8(output.stderr).unwrap();
        (Self::read(program, source, "capture.json"), said)
    }

    fn read(program: &Program, source: &'static str, file: &str) -> Self {
        let bytes = fs::read(program.folder.path().join(file)).unwrap();
        let json = serde_json::from_slice(&bytes).unwrap();
        Self { json, source }
    }

    fn holders_of(&self, region: &str) -> &Value {
        named(&self.json["holders"]["regions"], region)
    }

    /// The places of each backtrace, from the outermost in.
    fn paths(&self) -> Vec<Vec<u64>> {
        let mut last = Vec::new();
        let paths = list(&self.json["holders"]["paths"]).iter().map(|path| {
            let path = numbers(path);
            last.truncate(path[0] as usize);
            last.extend(&path[1..]);
            last.clone()
        });
        paths.collect()
    }

    /// The innermost line of the user's, if it is in `source`.
    fn line_in(&self, path: &[u64]) -> Option<u64> {
        let holders = &self.json["holders"];
        let frames_at = |&place: &u64| holders["places"][place as usize]["frames"].as_array();
        let mut frames = path.iter().rev().filter_map(frames_at).flatten();
        let frame = frames.find(|frame| frame[4] == "user")?;
        let file = holders["names"][frame[1].as_u64()? as usize].as_str()?;
        frame[2].as_u64().filter(|_| file.ends_with(self.source))
    }

    /// The bytes and blocks of each line of `source`, in the census `at`.
    fn by_line(&self, region: &str, at: &str) -> BTreeMap<u64, (u64, u64)> {
        let (region, paths) = (self.holders_of(region), self.paths());
        let (mut path, mut owner, mut lines) = (0, 0, BTreeMap::new());
        let owners = numbers(&region["owners"]);
        let line_of_owner = Vec::from_iter(owners.chunks(5).map(|owner| {
            path += owner[0] as usize;
            self.line_in(&paths[path])
        }));
        for held in numbers(&region[at]["held"]).chunks(3) {
            owner += held[0] as usize;
            if let Some(line) = line_of_owner[owner] {
                let (bytes, blocks) = lines.entry(line).or_insert((0, 0));
                (*bytes, *blocks) = (*bytes + held[1], *blocks + held[2]);
            }
        }
        lines
    }

    fn line(&self, label: &str) -> u64 {
        line_of(&source_of(self.source), label) as u64
    }

    fn held_by(&self, region: &str, at: &str, label: &str) -> Option<(u64, u64)> {
        self.by_line(region, at).remove(&self.line(label))
    }

    #[track_caller]
    fn expect(&self, region: &str, at: &str, held: &[Held<'_>]) {
        let lines = held
            .iter()
            .map(|&(label, bytes, blocks)| (self.line(label), (bytes, blocks)));
        assert_eq!(self.by_line(region, at), lines.collect(), "{region}, {at}");
    }

    #[track_caller]
    fn expect_true_totals(&self) {
        for holders in list(&self.json["holders"]["regions"]) {
            let region = named(&self.json["regions"], holders["name"].as_str().unwrap());
            let totals = [&holders["peak"]["total"], &holders["end"]["total"]];
            assert_eq!(
                totals,
                [&region["peak"], &region["used"]],
                "{}",
                region["name"]
            );
        }
    }

    fn figures(&self) -> Vec<[Value; 5]> {
        let fields = ["name", "used", "peak", "high_water", "failures"];
        let regions = list(&self.json["regions"]).iter();
        regions
            .map(|region| fields.map(|field| region[field].clone()))
            .collect()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn numbers(value: &Value) -> Vec<u64> {
    list(value).iter().map(|it| it.as_u64().unwrap()).collect()
}

fn named<'a>(regions: &'a Value, name: &str) -> &'a Value {
    list(regions).iter().find(|it| it["name"] == name).unwrap()
}

#[track_caller]
fn expect_line(text: &str, start: &str, end: &str) {
    let is_it = |line: &str| line.trim_start().starts_with(start) && line.contains(end);
    assert!(text.lines().any(is_it), "no `{start}...{end}` in:\n{text}");
}

/// Runs a case of the program that binds `malloc`, in both formats of heap.
fn with_bound_malloc(case: &str, check: impl Fn(&Program, Capture, &str)) {
    let program = Program::build("holders_bound", Library::Static);
    for arguments in [&[case][..], &[case, "malloc-only"]] {
        let (capture, said) = Capture::of(&program, "holders_bound.c", arguments, "all");
        check(&program, capture, &said);
    }
}

#[test]
fn every_kind_of_region_names_the_callers_of_wrappers() {
    for library in [Library::Static, Library::Shared] {
        let program = Program::build("holders", library);
        let (capture, _) = Capture::of(&program, "holders.c", &[], "all");
        capture.expect_true_totals();

        assert_eq!(
            capture.held_by("scripts", "peak", "level"),
            Some((20000, 1))
        );
        assert_eq!(capture.held_by("scripts", "peak", "after the peak"), None);
        let kept = [
            ("names", 300, 1),
            ("zeroed", 70, 1),
            ("after the peak", 500, 1),
        ];
        capture.expect("scripts", "end", &kept);
        capture.expect("libraries", "end", &[("sound", 5000, 1)]);

        let peak = capture.holders_of("frame")["peak"]["total"]
            .as_u64()
            .unwrap();
        // The arena's first block is padded to 1,008 B.
        let chunk = ("node", peak - 1808, 1);
        capture.expect(
            "frame",
            "peak",
            &[("buried", 1000, 1), ("grown", 800, 1), chunk],
        );
        capture.expect("frame", "end", &[("next frame", 40, 1)]);

        capture.expect(
            "menus",
            "peak",
            &[("title", 33, 1), ("page", 2000, 10), ("tip", 50, 1)],
        );
        capture.expect("menus", "end", &[("title", 33, 1), ("page", 200, 1)]);
        capture.expect(
            "rooms",
            "peak",
            &[("door", 0, 1), ("wall", 100, 1), ("roof", 200, 1)],
        );
        capture.expect("rooms", "end", &[("door", 0, 1)]);

        capture.expect("actors", "peak", &[("actor", 1200, 100)]);
        capture.expect("actors", "end", &[("actor", 12, 1)]);
        capture.expect("nodes", "peak", &[("node", 72, 3)]);
        capture.expect("nodes", "end", &[]);
        capture.expect("events", "peak", &[("event", 8, 1)]);
        capture.expect("events", "end", &[]);
    }
}

#[test]
fn a_refusal_names_the_users_line_and_a_handler_still_gets_the_calls() {
    let program = Program::build("holders", Library::Shared);
    let (capture, said) = Capture::of(&program, "holders.c", &[], "all");
    let site = |label| format!("holders.c:{}", capture.line(label));
    expect_line(&said, "handler: ", &program.site("the wrapper"));
    let in_capture = capture.json["faults"][0]["message"].as_str().unwrap();
    let (to_handler, last_error) = said.split_once("last error: ").unwrap();
    for message in [to_handler, last_error, in_capture] {
        let asked = format!("{} asked for 20,000 B", site("too much"));
        expect_line(message, "region `menus` is full", &asked);
        expect_line(message, "200 B in 1 block", &site("page"));
    }
}

#[test]
fn recording_changes_no_figure() {
    for (source, arguments) in [
        ("holders.c", &[][..]),
        ("holders_bound.c", &["family"]),
        ("holders_bound.c", &["refusal"]),
    ] {
        let program = Program::build(source, Library::Static);
        let [off, sampled, all] = ["off", "sampled", "all"].map(|mode| {
            let (capture, _) = Capture::of(&program, source, arguments, mode);
            let recorded = capture.json["holders"]["backtraces"].as_str();
            assert_eq!(recorded.unwrap_or("off"), mode);
            capture.figures()
        });
        assert_eq!((&sampled, &all), (&off, &off), "{source} {arguments:?}");
    }
}

#[test]
fn pmr_containers_are_charged_to_the_lines_that_fill_them() {
    let program = Program::build("holders_pmr.cpp", Library::Static);
    let (capture, _) = Capture::of(&program, "holders_pmr.cpp", &[], "all");
    capture.expect_true_totals();
    let node = 3 * size_of::<usize>() as u64;
    for held @ (region, ..) in [
        ("arena", 100, 1),
        ("stack", 200, 1),
        ("heap", 300, 1),
        ("pool", 4 * node, 4),
        ("growing", 5 * node, 5),
    ] {
        capture.expect(region, "peak", &[held]);
        capture.expect(region, "end", &[]);
    }
}

#[test]
fn a_bound_malloc_charges_the_bytes_that_were_asked_for() {
    with_bound_malloc("family", |_, capture, _| {
        assert_eq!(capture.holders_of("libraries")["global"], true);
        capture.expect_true_totals();
        let held = [
            ("spike", 900_000, 1),
            ("resized", 70_000, 1),
            ("zeroed", 33, 1),
            ("aligned", 512, 1),
            ("posix", 100, 1),
        ];
        capture.expect("libraries", "peak", &held);
        capture.expect("libraries", "end", &held[1..]);
    });
}

#[test]
fn a_refused_malloc_names_its_line_and_the_largest_holder() {
    with_bound_malloc("refusal", |_, capture, said| {
        let site = |label| format!("holders_bound.c:{}", capture.line(label));
        expect_line(
            said,
            "",
            &format!("{} asked for 2,000,000 B", site("too much")),
        );
        expect_line(said, "3,000,000 B in 1 block", &site("hoard"));
    });
}

#[test]
fn blocks_from_thread_caches_are_counted_once() {
    with_bound_malloc("threads", |_, capture, _| {
        assert_eq!(
            capture.held_by("libraries", "end", "worker"),
            Some((48_000, 2000))
        );
        assert_eq!(capture.held_by("libraries", "end", "brief"), None);
    });
}

#[test]
fn a_forked_child_goes_on_recording() {
    with_bound_malloc("forks", |program, parent, _| {
        let child = Capture::read(program, parent.source, "child.json");
        let held = |capture: &Capture| {
            ["before the fork", "in the child"]
                .map(|label| capture.held_by("libraries", "end", label))
        };
        assert_eq!(held(&parent), [Some((700, 1)), None]);
        assert_eq!(held(&child), [Some((700, 1)), Some((900, 1))]);
    });
}

#[test]
fn a_replaced_plugin_is_named_by_the_build_that_was_loaded() {
    let program = Program::build("holders_bound", Library::Static);
    program.add_library_as("first", "holders_plugin", &[]);
    program.add_library_as("second", "holders_plugin", &["-DSECOND"]);
    let (capture, _) = Capture::of(&program, "holders_plugin.c", &["plugins"], "all");
    let held = [("first build", 1111, 1), ("second build", 2222, 1)];
    capture.expect("libraries", "end", &held);
}
