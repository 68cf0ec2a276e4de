//! What a program prints and captures when its global allocator refuses it, once or many times.
//!
//! It has no harness, whose own thread would be refused too.

use std::hint::black_box;
use std::process::{self, Command};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, mem, thread};

use memplan::with_system_allocator;
use memplan::{GlobalHeap, KIB, MIB, Map, Plan, Recorder, SharedHeap, Spec, Tag, Tagged};
use serde_json::Value;

fn heap() -> Option<SharedHeap<'static>> {
    let plan = Plan::new("Memory", 4 * MIB).with(Spec::of::<SharedHeap>("heap", 4 * MIB));
    let map: &Map = Box::leak(Box::new(Map::from_os(&plan).ok()?));
    map.take("heap").ok()
}

#[global_allocator]
// SAFETY: `heap` reaches only what it makes.
static ALLOCATOR: Tagged<GlobalHeap> = Tagged::new(unsafe { GlobalHeap::from_map("heap", heap) });
static AUDIO: Tag = Tag::new("audio").with_budget(KIB);

macro_rules! named {
    ($($test:ident),* $(,)?) => { [$((stringify!($test), $test as fn())),*] };
}

/// The test to run, in a child.
const CHILD: &str = "MEMPLAN_TEST_CHILD";

fn main() {
    let tests = named![
        threads_that_fill_the_heap_leave_one_map_one_file_and_the_fault,
        a_refusal_that_one_thread_survived_does_not_hide_anothers,
        many_refusals_are_mostly_counted,
        a_handler_hears_of_every_refusal_and_the_system_serves_none,
        a_last_refusal_of_a_new_size_is_described,
        a_heap_that_is_full_to_the_last_byte_gets_its_backtrace,
        a_full_tag_gets_its_backtrace,
        a_last_refusal_that_was_only_counted_comes_with_the_backtrace,
    ];
    if let Ok(wanted) = env::var(CHILD) {
        return tests.iter().find(|(name, _)| *name == wanted).unwrap().1();
    }
    let sees_aborts = cfg!(any(target_os = "linux", target_os = "macos"));
    let filter = env::args().nth(1).filter(|word| !word.starts_with('-'));
    for (name, test) in tests {
        let is_wanted = filter.as_ref().is_none_or(|word| name.contains(word));
        if is_wanted && !cfg!(miri) && (sees_aborts || !name.ends_with("backtrace")) {
            let thread = thread::Builder::new().name(name.into()).spawn(test);
            thread.unwrap().join().unwrap();
            println!("test {name} ... ok");
        }
    }
}

struct Outcome {
    succeeded: bool,
    printed: String,
    capture: Value,
    files: usize,
}

impl Outcome {
    fn times(&self, text: &str) -> usize {
        self.printed.matches(text).count()
    }

    fn requests(&self) -> Vec<u64> {
        let faults = self.capture["faults"].as_array().unwrap().iter();
        faults.map(|it| it["requested"].as_u64().unwrap()).collect()
    }
}

/// Starts the current test again in a child, which runs `program` under a recorder that it never ends.
fn run(backtrace: Option<&str>, program: fn()) -> Outcome {
    if env::var_os(CHILD).is_some() {
        mem::forget(Recorder::start("child", None).unwrap());
        program();
        process::exit(0);
    }
    with_system_allocator(|| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.json");
        let mut child = Command::new(env::current_exe().unwrap());
        child.env(CHILD, thread::current().name().unwrap());
        child.env("MEMPLAN_CAPTURE", &path);
        child.env_remove("RUST_BACKTRACE");
        child.envs(backtrace.map(|style| ("RUST_BACKTRACE", style)));
        let output = child.output().unwrap();
        Outcome {
            succeeded: output.status.success(),
            printed: String::from_utf8_lossy(&output.stderr).into_owned(),
            capture: serde_json::from_slice(&fs::read(path).unwrap()).unwrap(),
            files: fs::read_dir(&folder).unwrap().count(),
        }
    })
}

/// Leaks `size` bytes, if it is given them.
fn gets(size: usize) -> bool {
    let mut bytes = Vec::<u8>::new();
    let is_met = black_box(&mut bytes).try_reserve_exact(size).is_ok();
    mem::forget(bytes);
    is_met
}

#[inline(never)]
fn insist_on(size: usize) {
    mem::forget(black_box(vec![1u8; size]));
    black_box(());
}

fn threads_that_fill_the_heap_leave_one_map_one_file_and_the_fault() {
    for backtrace in [None, Some("0"), None, Some("1"), None, None] {
        let outcome = run(backtrace, || {
            let start = Barrier::new(12);
            thread::scope(|threads| {
                for _ in 0..12 {
                    threads.spawn(|| {
                        start.wait();
                        loop {
                            insist_on(3000);
                        }
                    });
                }
            });
        });
        let whole_maps = (
            outcome.times("Memory: 4,194,304 B"),
            outcome.times("\nuntagged "),
        );
        assert_eq!(
            (whole_maps, outcome.files),
            ((1, 1), 1),
            "{}",
            outcome.printed
        );
        assert!(!outcome.succeeded && !outcome.requests().is_empty());
    }
}

fn a_refusal_that_one_thread_survived_does_not_hide_anothers() {
    let outcome = run(None, || {
        assert!(!gets(8 * MIB));
        _ = thread::spawn(|| AUDIO.scope(|| insist_on(2 * KIB))).join();
    });
    assert_eq!(outcome.capture["faults"][1]["region"], "audio");
}

fn many_refusals_are_mostly_counted() {
    let outcome = run(None, || assert!((0..5000).all(|_| !gets(8 * MIB))));
    assert!(outcome.succeeded, "{}", outcome.printed);
    // The first four, the 100th and the 1,000th.
    assert_eq!(
        (outcome.times("is full"), outcome.times("Memory: ")),
        (6, 1)
    );
    assert_eq!(outcome.times("that makes 1,000 for `heap`"), 1);
    // Only Unix tells of an exit. Elsewhere the last fault that was printed wrote the file.
    let written = if cfg!(unix) { 5000 } else { 1000 };
    assert_eq!(outcome.capture["faults_omitted"], written - 32);
}

fn a_handler_hears_of_every_refusal_and_the_system_serves_none() {
    static HEARD: AtomicUsize = AtomicUsize::new(0);
    let outcome = run(Some("1"), || {
        memplan::set_fault_handler(|_| _ = HEARD.fetch_add(1, Relaxed));
        assert!((0..300).all(|_| !gets(8 * MIB) && !AUDIO.scope(|| gets(2 * KIB))));
        let before = ALLOCATOR.used();
        assert!(gets(KIB) && ALLOCATOR.used() > before);
        assert_eq!((HEARD.load(Relaxed), AUDIO.usage().failures), (600, 300));
    });
    assert!(outcome.succeeded, "{}", outcome.printed);
}

fn a_last_refusal_of_a_new_size_is_described() {
    let outcome = run(None, || {
        assert!((0..50).all(|_| !gets(8 * MIB)));
        insist_on(50_000_000);
    });
    assert_eq!(outcome.times("for 50,000,0"), 1, "{}", outcome.printed);
    assert!(outcome.requests().last() > Some(&50_000_000));
}

/// The child died of its last fault, which asked for `size` bytes and a tag's trailer.
fn died_of(size: u64, program: fn()) -> Outcome {
    let outcome = run(Some("1"), program);
    let last = *outcome.requests().last().unwrap();
    assert!(
        (size..=size + 8).contains(&last),
        "{last}: {}",
        outcome.printed
    );
    assert!(
        outcome.times(": refusals::insist_on") == 1,
        "{}",
        outcome.printed
    );
    assert_eq!(outcome.times("memory allocation of"), 1);
    outcome
}

fn a_heap_that_is_full_to_the_last_byte_gets_its_backtrace() {
    died_of(777, || {
        for size in [4096, 256, 1] {
            while gets(size) {}
        }
        insist_on(777);
    });
}

fn a_full_tag_gets_its_backtrace() {
    let outcome = died_of(777, || {
        AUDIO.scope(|| [KIB, 777].into_iter().for_each(insist_on));
    });
    assert_eq!(outcome.requests(), [777]);
}

fn a_last_refusal_that_was_only_counted_comes_with_the_backtrace() {
    let outcome = died_of(9_000_000, || {
        assert!((0..50).all(|_| !gets(8 * MIB)));
        insist_on(9_000_000);
    });
    assert_eq!(outcome.times("for 9,000,0"), 1, "{}", outcome.printed);
}
