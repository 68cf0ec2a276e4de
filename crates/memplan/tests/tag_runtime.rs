//! Tags that are made at run time, and their groups.

#![cfg(feature = "std")]

mod tag_support;

use std::alloc::System;
use std::sync::{Barrier, Mutex};
use std::thread;

use memplan::report::{Row, Table};
use memplan::{KIB, Kind, Problem, Recorder, RuntimeTag, Shortage, Tag, Tagged, Usage};
use serde_json::Value;
use tag_support::{block, faults_of, panic_of, printed_by};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

/// The end of a frame tells the handler of any thread's soft budget, which that thread then misses.
static FRAME_ENDS: Mutex<()> = Mutex::new(());

fn try_block(size: usize) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    block.try_reserve_exact(size).ok()?;
    Some(std::hint::black_box(block))
}

#[test]
fn a_block_stays_with_its_tag_and_the_two_sorts_nest() {
    static FIXED: Tag = Tag::new("fixed");
    let tag = RuntimeTag::named("nesting");
    let (mut outer, inner, innermost) = tag.scope(|| {
        let (inner, innermost) = FIXED.scope(|| (block(20), tag.scope(|| block(3))));
        (block(100), inner, innermost)
    });
    FIXED.scope(|| outer.reserve_exact(500));
    assert_eq!((tag.usage().used, FIXED.usage().used), (503, 20));
    outer.shrink_to(50);
    assert_eq!(tag.usage().used, 53);
    thread::spawn(|| drop((outer, inner, innermost)))
        .join()
        .unwrap();
    assert_eq!((tag.usage().used, tag.usage().peak), (0, 503));
    assert_eq!(RuntimeTag::current(), None);
}

#[test]
fn a_name_finds_its_tag_and_a_new_tag_gets_a_name_of_its_own() {
    let first = RuntimeTag::named("twin");
    RuntimeTag::named("twin #3");
    let others = [(); 2].map(|()| RuntimeTag::builder("twin").build().name());
    assert_eq!(others, ["twin #2", "twin #4"]);
    assert_eq!(RuntimeTag::named("twin"), first);
}

#[test]
fn the_name_of_a_group_finds_a_tag_and_not_the_group() {
    let group = RuntimeTag::builder("crowd").with_budget(0).build_group();
    let tag = RuntimeTag::named("crowd");
    assert_eq!((tag.name(), tag.usage().kind), ("crowd #2", Kind::Tag));
    assert_eq!(RuntimeTag::named("crowd"), tag);
    assert!(tag.scope(|| try_block(1)).is_some());
    assert_eq!(group.usage().failures, 0);
}

#[test]
fn every_budget_over_a_tag_is_exact_and_a_refusal_leaves_nothing_behind() {
    let _no_frame_ends = FRAME_ENDS.lock();
    let outer = RuntimeTag::builder("outer").with_budget(1000).build_group();
    let inner = RuntimeTag::builder("inner").with_soft_budget(500);
    let inner = inner.within(outer).build_group();
    let member = |name| RuntimeTag::builder(name).within(inner).within(outer);
    let (small, large) = (
        member("small").with_budget(300),
        member("large").with_budget(900),
    );
    let (small, large) = (small.build(), large.build());
    let faults = faults_of(|| {
        assert!(small.scope(|| try_block(301)).is_none());
        let _first = small.scope(|| block(300));
        assert!(large.scope(|| try_block(701)).is_none());
        drop(large.scope(|| block(700)));
        drop(large.scope(|| block(700)));
    });
    let faults = faults.iter().map(|(problem, _)| match problem {
        Problem::Full(full) | Problem::Overflow(full) => (full.region, full.shortage),
        other => panic!("{other}"),
    });
    let expected = [
        ("small", Shortage::Tag),
        ("outer", Shortage::Tag),
        ("inner", Shortage::SoftBudget),
    ];
    assert_eq!(Vec::from_iter(faults), expected);
    let figures = [small.usage(), large.usage(), inner.usage(), outer.usage()];
    let expected = [(0, 300, 1), (0, 700, 0), (0, 1000, 0), (0, 1000, 1)];
    assert_eq!(figures.map(|it| (it.used, it.peak, it.failures)), expected);
}

#[test]
fn what_the_allocator_refuses_is_not_charged() {
    let tag = RuntimeTag::builder("vast")
        .with_budget(usize::MAX - 1)
        .build();
    // A 32-bit process may have room for one of these, but not for two.
    let vast = isize::MAX as usize - 4;
    let _first = try_block(vast);
    assert!(tag.scope(|| try_block(vast)).is_none());
    assert_eq!((tag.usage().used, tag.usage().peak), (0, 0));
}

#[test]
fn threads_get_exactly_what_their_group_has() {
    faults_of(|| {});
    let group = RuntimeTag::builder("shared")
        .with_budget(100 * KIB)
        .build_group();
    let start = Barrier::new(4);
    let fill = || {
        let (tag, mut blocks) = (RuntimeTag::builder("racer").within(group).build(), vec![]);
        start.wait();
        while let Some(block) = tag.scope(|| try_block(KIB)) {
            blocks.push(block);
        }
        blocks
    };
    let blocks = thread::scope(|threads| [(); 4].map(|()| threads.spawn(fill)).map(|it| it.join()));
    assert_eq!(blocks.iter().flatten().flatten().count(), 100);
    assert_eq!(group.usage().peak, 100 * KIB as u64);
}

#[test]
fn what_one_group_refuses_takes_no_room_in_another_meanwhile() {
    printed_by(&[], || {
        memplan::set_fault_handler(|_| {});
        let group = |name, bytes| RuntimeTag::builder(name).with_budget(bytes).build_group();
        let (wide, narrow) = (group("wide", 1000), group("narrow", 100));
        let member = |name| RuntimeTag::builder(name).within(wide);
        // The groups between the two give the other thread time to ask.
        let between = (0..200).map(|_| group("between", 1000));
        let greedy = between.fold(member("greedy"), memplan::TagBuilder::within);
        let (greedy, modest) = (greedy.within(narrow).build(), member("modest").build());
        let ask = move |_| assert!(greedy.scope(|| try_block(900)).is_none());
        let asker = thread::spawn(move || (0..2000).for_each(ask));
        while !asker.is_finished() {
            assert!(modest.scope(|| try_block(200)).is_some());
        }
        asker.join().unwrap();
        assert!(wide.usage().peak <= 200);
    });
}

#[test]
fn measurements_and_bans_work_under_one() {
    let tag = RuntimeTag::named("watched");
    let measured = tag.scope(|| memplan::measure(|| (block(64), drop(block(16)))));
    assert_eq!(
        (measured.held, measured.peak, tag.usage().used),
        (64, 80, 64)
    );
    let banned = || drop(tag.scope(|| memplan::assert_no_allocation(|| block(8))));
    let faults = faults_of(|| drop(panic_of(banned)));
    assert!(matches!(faults[..], [(Problem::Forbidden(it), _)] if it.tag == Some("watched")));
}

#[test]
fn a_measurement_takes_in_a_thread_that_is_started_under_one() {
    let load = || thread::spawn(|| block(100 * KIB)).join().unwrap();
    let measured = RuntimeTag::named("starter").scope(|| memplan::measure_with_threads(load));
    assert!(measured.held >= 100 * KIB, "{}", measured.held);
}

#[test]
fn a_capture_has_a_timeline_for_each_of_many_in_a_small_buffer_or_a_large() {
    let _ending_frames = FRAME_ENDS.lock();
    const TAGS: usize = 300;
    const FRAMES: usize = 520;
    for (bytes, coarseness) in [(8 * KIB, 8..=128), (4096 * KIB, 4..=4)] {
        let buffer = Box::leak(Box::new_uninit_slice(bytes));
        let recorder = Recorder::start_in("many", None, buffer).unwrap();
        for frame in 0..FRAMES {
            // Each tag is new in the one frame in which it holds anything.
            if let Some(number) = frame.checked_sub(FRAMES - TAGS) {
                RuntimeTag::named(&format!("in{bytes}::{number}")).scope(|| block(number + 1));
            }
            memplan::end_frame();
        }
        let mut text = String::new();
        recorder.finish_to(&mut text, &[]).unwrap();
        let capture: Value = serde_json::from_str(&text).unwrap();
        let frames_per_sample = capture["frames_per_sample"].as_u64().unwrap() as usize;
        assert!(
            coarseness.contains(&frames_per_sample),
            "{frames_per_sample}"
        );

        let rows = capture["regions"].as_array().unwrap().iter();
        let prefix = format!("in{bytes}::");
        let rows =
            Vec::from_iter(rows.filter(|it| it["name"].as_str().unwrap().starts_with(&prefix)));
        assert_eq!(rows.len(), TAGS);
        for (number, row) in rows.into_iter().enumerate() {
            let frame = FRAMES - TAGS + number;
            let mut timeline = vec![0; FRAMES.div_ceil(frames_per_sample)];
            timeline[frame / frames_per_sample] = number + 1;
            assert_eq!(row["timeline"], Value::from(timeline), "{number}");
            assert_eq!(
                (&row["peak_frame"], &row["runtime"]),
                (&frame.into(), &true.into())
            );
        }
    }
}

#[test]
fn the_table_groups_tags_by_crate_and_leads_with_the_largest() {
    let names = Vec::from_iter((0..1000).map(|it| format!("crate{}::system{it}", it % 50)));
    let rows = names.iter().zip(0..).map(|(name, number)| {
        let mut usage = Usage::new(name, Kind::Tag, Usage::NO_BUDGET);
        (usage.used, usage.peak, usage.failures) = (1, number, (number == 7).into());
        Row::new(usage, None)
    });
    let text = Table::new("game", 0, 0, rows).to_string();
    let lines = Vec::from_iter(text.lines().map(|it| Vec::from_iter(it.split_whitespace())));
    assert!(lines.len() < 64, "{text}");
    assert_eq!(lines[2][..3], ["(other", "crates)", "tags[380]"]);
    assert_eq!(lines[3][0], "crate49::system999");
    let own = lines.iter().position(|it| it[0] == "crate7").unwrap();
    assert_eq!(
        lines[own][1..7],
        ["tags[20]", "-", "-", "-", "20", "<=9,640"]
    );
    assert_eq!(lines[own + 1][0], "crate7::system7");
    assert!(text.ends_with("24 of 1,000 tags are shown."), "{text}");
}
