//! A map whose global heap is tagged: budgets of both sorts, and measurements.

#![cfg(feature = "std")]
#![allow(unexpected_cfgs, reason = "CI passes `--cfg lean_tests`")]

mod measure_cases;
mod tag_support;

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use memplan::{
    Arena, CHECKED, Heap, KIB, MIB, Problem, Recorder, Shortage, Tag, Unmapped, measure,
    memory_map, with_system_allocator,
};
use tag_support::{block, faults_of, printed_by};

memory_map! {
    struct Memory: 9 * MIB {
        frame: Arena = KIB,
        #[global_allocator(tagged)]
        #[align(64)]
        heap: Heap = 8 * MIB,
    }
}

fn fits(size: usize) -> bool {
    std::hint::black_box(&mut Vec::<u8>::new())
        .try_reserve_exact(size)
        .is_ok()
}

/// The sort, request, free bytes and budget of each overflow or refusal.
fn summary(faults: &[(Problem, String)]) -> Vec<(&'static str, [u64; 3])> {
    let summarise = |(problem, _): &(Problem, _)| {
        let (sort, full) = match problem {
            Problem::Overflow(full) if full.shortage == Shortage::SoftBudget => ("soft", full),
            Problem::Overflow(full) => ("overflow", full),
            Problem::Full(full) => (full.region, full),
            other => panic!("{other}"),
        };
        (sort, [full.requested, full.free, full.budget])
    };
    faults.iter().map(summarise).collect()
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn the_default_handler_warns_once_and_the_table_and_capture_have_the_tag() {
    static AUDIO: Tag = Tag::new("audio").with_budget(4000).with_soft_budget(1000);
    static UI: Tag = Tag::new("ui").with_soft_budget(200);
    let printed = printed_by(&[], || {
        let memory = Memory::take().unwrap();
        let (monitor, heap) = (memory.monitor(), memory.heap);
        let recorder = Recorder::start("game", monitor).unwrap();
        let before = heap.used();
        let _blocks = (
            AUDIO.scope(|| [900, 300, 800].map(block)),
            UI.scope(|| block(100)),
        );
        assert!(heap.used() >= before + 2100 && !AUDIO.scope(|| fits(2001)));

        let system = || monitor.usage("system").unwrap().used;
        let (before, _editor) = (system(), with_system_allocator(|| block(5000)));
        assert_eq!(system() - before, 5000 + size_of::<usize>() as u64);

        let mut text = String::new();
        with_system_allocator(|| recorder.write_to(&mut text, &[])).unwrap();
        let capture: serde_json::Value = serde_json::from_str(&text).unwrap();
        let regions = capture["regions"].as_array().unwrap();
        let audio = regions.iter().find(|it| it["name"] == "audio").unwrap();
        assert_eq!(
            [&audio["budget"], &audio["soft_budget"], &audio["peak"]],
            [4000, 1000, 2000]
        );
        let fault = &capture["faults"][0];
        assert_eq!([&fault["kind"], &fault["region"]], ["overflow", "audio"]);
        eprintln!("{monitor}");
    });
    let squeezed = Vec::from_iter(printed.split_whitespace()).join(" ");
    for (text, times) in [
        ("tag `audio` has passed its soft budget: ", 1),
        (" asked for 300 B, and 100 of 1,000 B were free", 1),
        ("tag `audio` is full", 1),
        ("budget soft used", 3),
        (
            "audio tag - - 4,000 1,000 2,000 2,000 [########........] 50% 1",
            2,
        ),
        ("ui tag - - - 200 100 100 [########........] 50% 0", 2),
        ("Tag `audio` has passed its soft budget by 1,000 B.", 2),
        ("enforces", 0),
    ] {
        assert_eq!(squeezed.matches(text).count(), times, "{text}: {printed}");
    }
}

#[test]
fn only_a_request_that_is_met_passes_a_soft_budget() {
    static TAG: Tag = Tag::new("level")
        .with_soft_budget(1000)
        .with_budget(20 * MIB);
    let mut bytes = TAG.scope(|| block(1000));
    let faults = faults_of(|| {
        assert!(!TAG.scope(|| fits(21 * MIB) || fits(10 * MIB)));
        bytes.reserve_exact(1001);
        drop(bytes);
        assert!(TAG.scope(|| fits(5000)));
    });
    let faults = summary(&faults);
    assert_eq!(
        Vec::from_iter(faults.iter().map(|it| it.0)),
        ["level", "heap", "soft"]
    );
    assert_eq!(faults[2].1, [1001, 0, 1000]);
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn many_threads_pass_a_soft_budget_once_and_stop_at_the_hard_one() {
    const THREADS: usize = 8;
    static TAGS: [Tag; 20] =
        [const { Tag::new("crowd").with_soft_budget(5000).with_budget(20_000) }; 20];
    static WARNINGS: AtomicUsize = AtomicUsize::new(0);
    printed_by(&[], || {
        memplan::set_fault_handler(|fault| {
            WARNINGS.fetch_add(
                matches!(fault.problem, Problem::Overflow(_)).into(),
                Relaxed,
            );
        });
        for (index, tag) in TAGS.iter().enumerate() {
            let start = Barrier::new(THREADS);
            let fill = || {
                let mut blocks = vec![Vec::<u8>::new(); 201];
                start.wait();
                tag.scope(|| {
                    blocks
                        .iter_mut()
                        .all(|it| it.try_reserve_exact(100).is_ok())
                });
                blocks
            };
            let _blocks = thread::scope(|threads| {
                [(); THREADS]
                    .map(|()| threads.spawn(fill))
                    .map(|it| it.join().unwrap())
            });
            assert_eq!(
                (tag.usage().used, WARNINGS.load(Relaxed)),
                (20_000, index + 1)
            );
        }
    });
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn counted_overflow_lifts_a_hard_budget() {
    static HARD: Tag = Tag::new("hard").with_budget(100);
    static BOTH: Tag = Tag::new("both").with_soft_budget(50).with_budget(100);
    printed_by(&[("MEMPLAN_OVERFLOW", "1")], || {
        let faults = faults_of(|| {
            let _first = HARD.scope(|| block(60));
            let are_met = [(&HARD, 41), (&HARD, 900), (&BOTH, 101)]
                .map(|(tag, size)| tag.scope(|| fits(size)));
            assert_eq!(are_met, [CHECKED; 3]);
        });
        if CHECKED {
            let expected = [
                ("overflow", [41, 40, 100]),
                ("soft", [101, 50, 50]),
                ("overflow", [101, 100, 100]),
            ];
            assert_eq!(summary(&faults), expected);
            let usage = HARD.usage();
            assert_eq!([usage.budget, usage.peak, usage.failures], [100, 960, 0]);
        }
    });
}

#[test]
fn tags_go_on_working_inside_a_measurement() {
    static TAG: Tag = Tag::new("measured").with_budget(1000);
    let faults = faults_of(|| {
        let measured = measure(|| {
            let mut bytes = TAG.scope(|| block(600));
            assert!(bytes.try_reserve_exact(1001).is_err());
            let used = TAG.usage().used;
            drop(bytes);
            (used, block(1))
        });
        let figures = [measured.peak, measured.held, measured.allocations];
        assert_eq!((measured.value.0, figures), (600, [600, 1, 2]));
    });
    assert_eq!(summary(&faults), [("measured", [1001, 400, 1000])]);
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn measurements_leave_nothing_in_the_report() {
    printed_by(&[], || {
        let report = || {
            let system = Unmapped.rows().next().unwrap().usage;
            (Unmapped.rows().count(), system.used, system.peak)
        };
        let before = report();
        let outer = measure(|| {
            (0..3000).for_each(|_| assert_eq!(measure(|| (block(10), report())).value.1, before));
        });
        assert_eq!((outer.peak, outer.held, outer.allocations), (10, 0, 3000));
        assert_eq!(report(), before);
    });
}

#[cfg(feature = "backtraces")]
#[test]
fn a_soft_budget_names_its_holders() {
    static TAG: Tag = Tag::new("traced").with_soft_budget(1000);
    let faults = faults_of(|| drop(TAG.scope(|| [900, 200].map(block))));
    let [(Problem::Overflow(full), _)] = faults[..] else {
        panic!("{faults:?}");
    };
    assert_eq!(full.largest_sites().map(|it| it.bytes).sum::<u64>(), 1100);
}

#[cfg(feature = "backtraces")]
#[test]
fn a_peak_that_a_block_of_c_makes_has_its_census() {
    use memplan::foreign::tags;

    static TAG: Tag = Tag::new("mixed");
    printed_by(&[], || {
        let recorder = Recorder::start("game", None).unwrap();
        let early = TAG.scope(|| block(100));
        tags::charge(&TAG, (0, MIB), || Ok::<(), ()>(()));
        tags::credit(&TAG, MIB);
        drop(early);
        let _late = TAG.scope(|| block(64 * KIB));

        let mut text = String::new();
        with_system_allocator(|| recorder.write_to(&mut text, &[])).unwrap();
        let capture: serde_json::Value = serde_json::from_str(&text).unwrap();
        let tags = capture["holders"]["regions"][0]["tags"].as_array().unwrap();
        let peak = &tags.iter().find(|it| it["name"] == "mixed").unwrap()["peak"];
        assert_eq!([&peak["total"], &peak["held"][1]], [MIB + 100, 100]);
    });
}

#[cfg(not(lean_tests))]
#[test]
fn rayons_pools_are_measured() {
    use memplan::{Measurement, measure_with_threads};
    use rayon::prelude::*;

    let pool = || {
        rayon::ThreadPoolBuilder::new()
            .num_threads(3)
            .build()
            .unwrap()
    };
    let own_pool = measure_with_threads(|| {
        pool().install(|| {
            (0..4)
                .into_par_iter()
                .map(|_| block(50 * KIB))
                .collect::<Vec<_>>()
        })
    });
    assert_eq!(own_pool.held / (50 * KIB), 4);
    drop(own_pool);

    // The jobs of two measurements are mixed on the same threads.
    let shared = pool();
    let job = |size| {
        let mut blocks = vec![Vec::new(); 20];
        let measured = measure(|| {
            let measurement = Measurement::current().unwrap();
            let fill = |it: &mut Vec<u8>| *it = measurement.scope(|| block(size));
            shared.install(|| blocks.par_iter_mut().for_each(fill));
        });
        // rayon may have taken a block for its queue.
        measured.held / size
    };
    let held = thread::scope(|threads| {
        let jobs = [5000, 10_000].map(|size| threads.spawn(move || job(size)));
        jobs.map(|job| job.join().unwrap())
    });
    assert_eq!(held, [20, 20]);
}
