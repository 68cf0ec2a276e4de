//! Checks that end the process or need one of their own. Each test runs itself again as a child.

#![cfg(any(debug_assertions, feature = "checked"))]

use std::alloc::Layout;
use std::env;
use std::mem::MaybeUninit;
use std::process::Command;

use allocator_api2_04::alloc::Allocator;
use memplan::{
    Arena, ArenaPair, BoxPool, GrowingPool, Heap, KIB, Pool, Reserved, SharedArena, Stack,
    memory_map,
};

/// In the child, runs `body` and gives `None`. In the parent, gives whether the child succeeded,
/// and what it printed.
fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<(bool, String)> {
    if env::var_os("IS_CHILD").is_some() {
        body();
        return None;
    }
    let test = std::thread::current().name()?.to_owned();
    let child = Command::new(env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture"])
        .env("IS_CHILD", "1")
        .env("RUST_BACKTRACE", "0")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    Some((
        child.status.success(),
        String::from_utf8_lossy(&[child.stdout, child.stderr].concat()).into_owned(),
    ))
}

#[test]
fn corruption_under_an_allocator_trait_reports_and_aborts_without_unwinding() {
    let outcome = in_child(&[], || {
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let arena = Arena::new("frame", &mut buffer);
        let block = (&arena).allocate(Layout::new::<u64>()).unwrap().cast();
        // SAFETY: none, on purpose; the checks stop the process before anything is freed.
        let free = || unsafe { (&arena).deallocate(block, Layout::new::<u32>()) };
        let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(free));
        println!("went on after {unwound:?}");
    });
    let Some((succeeded, output)) = outcome else {
        return;
    };
    assert!(!succeeded && !output.contains("went on"), "{output}");
    assert!(
        output
            .contains("region `frame`: wrong size at offset 0: it was told 4 B for the 8 B block"),
        "{output}"
    );
}

memory_map! {
    struct Tight: 8 * KIB {
        frame: Arena = 100,
        pair: ArenaPair = 128,
        jobs: SharedArena = 100,
        ui: Stack = 100,
        actors: Pool<u64> = 2,
        sparks: BoxPool<u64> = 2,
        scripts: Heap = KIB,
        music: Reserved = 100,
    }
}

fn blow_every_budget() {
    let mut memory = Tight::take().unwrap();
    for _ in 0..2 {
        memory.frame.alloc_slice(60, 0u8);
        memory.jobs.alloc_slice(70, 0u8);
        memory.pair.alloc_slice(50, 0u8);
    }
    memory.frame.reset();
    memory.ui.alloc_slice(80, 0u8);
    memory.ui.high().alloc_slice(5000, 0u8);
    (0..5).for_each(|value| _ = memory.actors.insert(value));
    drop([1, 2, 3].map(|value| memory.sparks.boxed(value)));
    drop(memory.scripts.boxed_iter(0..4096u16));

    let nodes = GrowingPool::new("nodes", std::alloc::System, 1);
    drop([1u64, 2].map(|value| nodes.boxed(value)));
    assert_eq!(nodes.peak(), 16);

    memory.publish();
    let peaks: Vec<_> = memory.monitor().rows().map(|row| row.usage.peak).collect();
    assert_eq!(peaks, [120, 224, 140, 5080, 40, 24, 8192, 100]);
    assert_eq!(memory.verify(), Ok(()));
}

fn assert_each_overflow_is_told_once(outcome: Option<(bool, String)>) {
    let Some((succeeded, output)) = outcome else {
        return;
    };
    assert!(succeeded, "{output}");
    for name in [
        "frame", "pair", "jobs", "ui", "actors", "sparks", "scripts", "nodes",
    ] {
        assert_eq!(
            output
                .matches(&format!("region `{name}` is full: {}", file!()))
                .count(),
            1,
            "{output}"
        );
    }
    assert!(
        output.contains("asked for 60 B, and 40 of 100 B are free"),
        "{output}"
    );
}

#[test]
fn counted_overflow_finds_every_budget_that_is_too_small_in_one_run() {
    assert_each_overflow_is_told_once(in_child(&[], || {
        memplan::count_overflow(true).unwrap();
        blow_every_budget();
    }));
}

#[test]
fn a_variable_turns_counted_overflow_on() {
    assert_each_overflow_is_told_once(in_child(&[("MEMPLAN_OVERFLOW", "1")], blow_every_budget));
}

#[test]
fn without_it_the_default_handler_prints_the_fault_and_the_map() {
    let Some((succeeded, output)) = in_child(&[("MEMPLAN_OVERFLOW", "0")], blow_every_budget)
    else {
        return;
    };
    assert!(
        !succeeded && output.contains("region `frame` is full"),
        "{output}"
    );
    assert!(
        output.contains("Tight: 8,192 B") && output.contains("\nscripts "),
        "{output}"
    );
}
