//! Tags in a program whose global allocator is not one of ours.

#![cfg(feature = "std")]

mod tag_support;

use std::alloc::{GlobalAlloc, Layout, System};

use memplan::{Tag, Tagged, Unmapped, assert_no_allocation};
use tag_support::{block, panic_of, printed_by};

#[test]
#[should_panic = "has seen no `Tagged` or `GlobalHeap`"]
fn the_guard_does_not_pass_blindly() {
    assert_no_allocation(|| ());
}

#[test]
fn tags_that_nothing_counts_are_not_reported() {
    static TAG: Tag = Tag::new("physics");
    let _bytes = TAG.scope(|| vec![0u8; 100]);
    assert_eq!(Unmapped.rows().count(), 0);
    assert!(Unmapped.to_string().ends_with("failures"));
}

#[test]
fn a_measurement_does_not_report_zeros() {
    let plain = panic_of(|| _ = memplan::measure(|| unreachable!()));
    let threaded = panic_of(|| _ = memplan::measure_with_threads(|| unreachable!()));
    assert!(
        plain.contains("memplan::Tagged::new(") && plain == threaded,
        "{plain}"
    );
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn each_budget_that_nothing_enforces_is_named_once() {
    static LEFT: Tag = Tag::new("left").with_budget(1000);
    static FRAMED: Tag = Tag::new("framed").with_soft_budget(20);
    static KEPT: Tag = Tag::new("kept").with_soft_budget(3).with_budget(30);
    static UNUSED: Tag = Tag::new("unused").with_budget(1);
    let printed = printed_by(&[], || {
        (0..3).for_each(|_| drop(LEFT.scope(|| block(5000))));
        eprintln!("a frame");
        std::mem::forget(FRAMED.enter());
        memplan::end_frame();
        std::mem::forget(KEPT.enter());
        assert_eq!((Unmapped.rows().count(), UNUSED.usage().peak), (0, 0));
        eprintln!(
            "{}",
            Unmapped.to_string().split_once("failures\n").unwrap().1
        );
    });
    let expected = "\
        memplan: nothing enforces the budget of tag `left`, 1,000 B: FIX\n\
        a frame\n\
        memplan: nothing enforces the budget of tag `framed`, 20 B: FIX\n\
        Nothing enforces the budget of tag `left`, 1,000 B: FIX.\n\
        Nothing enforces the budget of tag `framed`, 20 B: FIX.\n\
        Nothing enforces the budget of tag `kept`, 30 B: FIX.\n";
    // On Windows, `process::exit` runs no handlers.
    let at_exit = match cfg!(windows) {
        true => "",
        false => "memplan: nothing enforces the budget of tag `kept`, 30 B: FIX\n",
    };
    let fix = "wrap the global allocator in `memplan::Tagged`";
    assert_eq!(printed, format!("{expected}{at_exit}").replace("FIX", fix));
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn a_tagged_that_is_not_global_enforces_only_the_tags_that_it_is_used_under() {
    static SCRIPTS: Tag = Tag::new("scripts").with_budget(1000);
    static MESHES: Tag = Tag::new("meshes").with_budget(1000);
    let printed = printed_by(&[], || {
        let (allocator, layout) = (Tagged::new(System), Layout::new::<u64>());
        // SAFETY: the layout is not empty, and the block is freed with it.
        SCRIPTS.scope(|| unsafe { allocator.dealloc(allocator.alloc(layout), layout) });
        MESHES.scope(|| block(5000));
        eprintln!("{Unmapped}");
    });
    let times = |text| printed.matches(text).count();
    assert_eq!(
        (times("tag `scripts`"), times("tag `meshes`")),
        (0, 2),
        "{printed}"
    );
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn a_capture_lists_the_budgets_that_nothing_enforced() {
    static AUDIO: Tag = Tag::new("audio").with_budget(1000);
    let printed = printed_by(&[], || {
        let recorder = memplan::Recorder::start("game", None).unwrap();
        AUDIO.scope(|| block(5000));
        let mut capture = String::new();
        recorder.finish_to(&mut capture, &[]).unwrap();
        eprintln!("{}", capture.replace('\n', ""));
    });
    let expected = r#""unenforced_budgets":[{"tag":"audio","budget":1000}]"#;
    assert!(printed.contains(expected), "{printed}");
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn the_budgets_of_a_runtime_tag_and_its_group_are_named_too() {
    let printed = printed_by(&[], || {
        let builder = memplan::RuntimeTag::builder;
        let mods = builder("mods").with_budget(1000).build_group();
        let fog = builder("fog").with_soft_budget(10).within(mods).build();
        (0..2).for_each(|_| drop(fog.scope(|| block(5000))));
        eprintln!("{Unmapped}");
    });
    let times = ["tag `mods`", "tag `fog`"].map(|it| printed.matches(it).count());
    assert_eq!(times, [2, 2], "{printed}");
}
