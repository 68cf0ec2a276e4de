//! Tags, with `Tagged<System>` as the global allocator. Each test has tags of its own.

#![cfg(feature = "std")]

mod measure_cases;
mod tag_support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::fmt::Write;
use std::sync::{Barrier, Mutex};
use std::thread;

use memplan::{
    Arena, KIB, Kind, MIB, Problem, Shortage, Tag, Tagged, Unmapped, assert_no_allocation,
    memory_map, with_system_allocator,
};
use tag_support::{block, faults_of, panic_of};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

fn used_and_peak(tag: &Tag) -> (u64, u64) {
    (tag.usage().used, tag.usage().peak)
}

fn fits(tag: &'static Tag, size: usize) -> bool {
    let mut bytes = Vec::<u8>::new();
    let outcome = tag.scope(|| bytes.try_reserve_exact(size));
    std::hint::black_box(bytes);
    outcome.is_ok()
}

/// In an optimised build the compiler sees these blocks' whole lives, and inlines part of them.
#[test]
fn blocks_that_nothing_observes_survive_the_optimiser() {
    static TAG: Tag = Tag::new("unobserved");
    let reserve = |size| TAG.scope(|| Vec::<u8>::new().try_reserve_exact(size).is_ok());
    assert_eq!([reserve(100), reserve(50_000)], [true, true]);
    assert_eq!(TAG.usage().used, 0);
}

#[test]
fn tags_nest_and_are_left_on_unwind() {
    static OUTER: Tag = Tag::new("outer");
    static INNER: Tag = Tag::new("inner");
    let _blocks = OUTER.scope(|| {
        let (first, second) = (block(1), INNER.scope(|| block(20)));
        let unwind = || INNER.scope(|| std::panic::resume_unwind(Box::new(())));
        assert!(std::panic::catch_unwind(unwind).is_err());
        [first, second, block(300)]
    });
    let _untagged = block(4000);
    assert_eq!((OUTER.usage().used, INNER.usage().used), (301, 20));
}

#[test]
fn forgotten_and_misordered_guards_leave_no_tag_behind() {
    static A: Tag = Tag::new("a");
    static B: Tag = Tag::new("b");
    A.scope(|| std::mem::forget(B.enter()));
    let _first = block(1);
    let (a, b) = (A.enter(), B.enter());
    drop(a);
    drop(b);
    let _second = block(1);
    assert_eq!((A.usage().peak, B.usage().peak), (0, 0));
}

#[test]
fn one_thread_has_exact_figures() {
    static TAG: Tag = Tag::new("exact");
    let mut blocks: [Vec<u8>; 32] = Default::default();
    let (mut state, mut peak) = (1u64, 0);
    for _ in 0..if cfg!(miri) { 100 } else { 20_000 } {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        let size = (state >> 20) as usize % (2 << ((state >> 50) % 17));
        let chosen = &mut blocks[(state >> 59) as usize];
        TAG.scope(|| match (state >> 40) % 3 {
            0 => chosen.reserve_exact(size),
            1 => chosen.shrink_to(size),
            _ => *chosen = Vec::new(),
        });
        let used = blocks.iter().map(|block| block.capacity() as u64).sum();
        peak = u64::max(peak, used);
        assert_eq!(used_and_peak(&TAG), (used, peak));
    }
}

#[test]
fn a_block_stays_with_the_tag_that_made_it() {
    static MAKER: Tag = Tag::new("maker");
    static OTHER: Tag = Tag::new("other");
    let mut bytes = MAKER.scope(|| vec![7u8; 100]);
    let grow = move || {
        OTHER.scope(|| bytes.reserve_exact(900));
        bytes
    };
    let bytes = thread::spawn(grow).join().unwrap();
    assert_eq!((MAKER.usage().used, &bytes[..]), (1000, &[7; 100][..]));
    thread::spawn(|| OTHER.scope(|| drop(bytes)))
        .join()
        .unwrap();
    assert_eq!((MAKER.usage().used, OTHER.usage().peak), (0, 0));
}

#[test]
fn used_is_exact_at_rest_with_more_threads_than_lanes() {
    static TAG: Tag = Tag::new("crowd");
    const THREADS: usize = 80;
    let barrier = Barrier::new(THREADS + 1);
    let (used, blocks) = thread::scope(|scope| {
        let work = || {
            let kept = TAG.scope(|| {
                (1..20).for_each(|step| drop(block(step * 3000)));
                block(1000)
            });
            barrier.wait();
            barrier.wait();
            kept
        };
        let workers: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
        barrier.wait();
        let used = TAG.usage().used;
        barrier.wait();
        let blocks = workers.into_iter().map(|worker| worker.join().unwrap());
        (used, blocks.collect::<Vec<_>>())
    });
    assert_eq!([used, TAG.usage().used], [THREADS as u64 * 1000; 2]);
    drop(blocks);
    assert_eq!(TAG.usage().used, 0);
}

#[test]
fn an_exiting_thread_is_counted_and_leaves_no_slack() {
    static TAG: Tag = Tag::new("exit").with_budget(MIB);
    static KEPT: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    struct Parting(RefCell<Vec<u8>>);
    impl Drop for Parting {
        fn drop(&mut self) {
            *KEPT.lock().unwrap() = TAG.scope(|| block(10));
        }
    }
    thread_local! {
        static PARTING: Parting = const { Parting(RefCell::new(Vec::new())) };
    }
    let work = || PARTING.with(|parting| parting.0.replace(TAG.scope(|| block(500))));
    thread::spawn(work).join().unwrap();
    assert_eq!(TAG.usage().used, 10);
    faults_of(|| assert_eq!([fits(&TAG, MIB - 10), fits(&TAG, MIB - 9)], [true, false]));
}

#[test]
fn another_running_thread_hides_no_more_than_the_slack() {
    static TAG: Tag = Tag::new("slack").with_budget(64 * KIB);
    let barrier = Barrier::new(2);
    let mut outcomes = [false; 2];
    thread::scope(|scope| {
        scope.spawn(|| {
            let _blocks = TAG.scope(|| [(); 64].map(|()| block(KIB / 4)));
            barrier.wait();
            barrier.wait();
        });
        barrier.wait();
        faults_of(|| outcomes = [fits(&TAG, 48 * KIB), fits(&TAG, 49 * KIB + 1)]);
        barrier.wait();
    });
    assert_eq!(outcomes, [true, false]);
}

#[test]
fn any_alignment_is_kept_through_zeroing_and_resizing() {
    static TAG: Tag = Tag::new("aligned");
    let _tag = TAG.enter();
    for align in (0..17).map(|shift| 1 << shift) {
        let [small, large] = [3, 1001].map(|size| Layout::from_size_align(size, align).unwrap());
        // SAFETY: each call has the block's current layout, and only initialised bytes are read.
        unsafe {
            let first = ALLOCATOR.alloc_zeroed(small);
            assert_eq!((first.addr() % align, TAG.usage().used), (0, 3));
            let second = ALLOCATOR.realloc(first, small, large.size());
            assert_eq!((second.addr() % align, TAG.usage().used), (0, 1001));
            assert_eq!(second.cast::<[u8; 3]>().read(), [0; 3]);
            second.write_bytes(0xff, large.size());
            ALLOCATOR.dealloc(second, large);
        }
    }
    assert_eq!(used_and_peak(&TAG), (0, 1001));
}

#[test]
fn a_size_with_no_room_for_the_trailer_fails_cleanly() {
    static TAG: Tag = Tag::new("huge");
    let _tag = TAG.enter();
    let mut bytes = block(8);
    assert!(bytes.try_reserve_exact(isize::MAX as usize).is_err());
    assert!(block(0).try_reserve_exact(isize::MAX as usize).is_err());
    assert_eq!(used_and_peak(&TAG), (8, 8));
}

#[test]
fn a_budget_is_exact_and_its_fault_names_the_line() {
    static TAG: Tag = Tag::new("physics").with_budget(1000);
    let mut bytes = TAG.scope(|| block(1000));
    let line = line!() + 2;
    let faults = faults_of(|| {
        assert!(TAG.scope(|| block(0).try_reserve_exact(1)).is_err());
        assert!(bytes.try_reserve_exact(1001).is_err());
    });
    let [(Problem::Full(inside), text), (Problem::Full(outside), _)] = &faults[..] else {
        panic!("{faults:?}");
    };
    assert_eq!((inside.region, inside.shortage), ("physics", Shortage::Tag));
    let headline = format!(
        "tag `physics` is full: code under {}:{line} asked for 1 B, and 0 of 1,000 B are free",
        file!()
    );
    assert!(
        text.starts_with(&headline) && text.contains("untagged"),
        "{text}"
    );
    assert_eq!((outside.site, outside.requested), (None, 1001));
    assert_eq!(
        (used_and_peak(&TAG), TAG.usage().failures),
        ((1000, 1000), 2)
    );
}

#[test]
fn a_panic_gets_out_of_a_full_tag() {
    static TAG: Tag = Tag::new("empty").with_budget(0);
    let number = std::hint::black_box(42);
    assert_eq!(
        panic_of(|| TAG.scope(|| panic!("boom {number}"))),
        "boom 42"
    );
    assert_eq!((TAG.usage().peak, TAG.usage().failures), (0, 0));
}

#[test]
fn blocks_move_between_a_tag_and_the_system() {
    static TAG: Tag = Tag::new("apart");
    let _tag = TAG.enter();
    let mut bytes = with_system_allocator(|| vec![0u8; 10]);
    assert_eq!(TAG.usage().used, 0);
    bytes.reserve_exact(10);
    assert_eq!(TAG.usage().used, 20);
    with_system_allocator(|| bytes.reserve_exact(100));
    assert_eq!((TAG.usage().used, &bytes[..]), (0, &[0; 10][..]));
}

/// The only test here that ends frames.
#[test]
fn frames_count_allocations_and_resizes() {
    static TAG: Tag = Tag::new("frames");
    let frame = |blocks| {
        TAG.scope(|| (0..blocks).for_each(|_| block(1).reserve_exact(2)));
        memplan::end_frame();
        let usage = TAG.usage();
        usage
            .last_frame_allocations
            .zip(usage.peak_frame_allocations)
    };
    let expected = [(4, 4), (10, 10), (0, 10), (2, 10)];
    assert_eq!([2, 5, 0, 1].map(frame), expected.map(Some));
    TAG.scope(|| block(1));
    assert_eq!(TAG.usage().total_frame_allocations, Some(16));
}

#[test]
fn reports_list_tags_in_a_stable_order_without_allocating() {
    static FIRST: Tag = Tag::new("first").with_budget(2000);
    static SECOND: Tag = Tag::new("second");
    memory_map! {
        struct Memory: KIB {
            frame: Arena = KIB,
        }
    }
    let names = || Vec::from_iter(Unmapped.rows().map(|row| row.usage.name));
    let _bytes = FIRST.scope(|| block(1000));
    let before = names();
    SECOND.scope(|| ());
    assert_eq!(before[..2], ["system", "untagged"]);
    assert!(names().starts_with(&before) && names()[before.len()..].contains(&"second"));

    let memory = Memory::take().unwrap();
    let monitor = memory.monitor();
    let first = monitor.usage("first").unwrap();
    assert_eq!(
        (first.kind, first.used, first.budget),
        (Kind::Tag, 1000, 2000)
    );
    let mut text = String::with_capacity(64 * KIB);
    assert_no_allocation(|| write!(text, "{monitor}\n{Unmapped}")).unwrap();
    let lines_with = |words: &str| {
        let squeezed = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        let lines = text.lines().map(squeezed);
        lines.filter(|line| line.contains(words)).count()
    };
    assert_eq!(lines_with("failures allocs/frame most/frame"), 2, "{text}");
    assert_eq!(
        lines_with("first tag - - 2,000 1,000 1,000 [########........] 50% 0"),
        2
    );
}

#[test]
fn a_forbidden_allocation_is_reported_once_and_panics_at_the_guard() {
    static TAG: Tag = Tag::new("mixer");
    let (mut message, mut has_finished) = (String::new(), false);
    let body = || {
        TAG.scope(|| [block(24), block(48)]);
        has_finished = true;
    };
    let line = line!() + 1;
    let faults = faults_of(|| message = panic_of(|| assert_no_allocation(body)));
    let [(Problem::Forbidden(forbidden), _)] = faults[..] else {
        panic!("{faults:?}");
    };
    assert_eq!(
        (forbidden.guard.line(), forbidden.requested, forbidden.tag),
        (line, 24, Some("mixer"))
    );
    assert_eq!(
        message,
        format!(
            "{}:{line} must not allocate, and 24 B were asked for",
            file!()
        )
    );
    assert!(has_finished);
}

#[test]
fn the_guard_allows_frees_other_threads_and_excused_code() {
    let (bytes, barrier) = (block(8), Barrier::new(2));
    let faults = faults_of(|| {
        thread::scope(|scope| {
            scope.spawn(|| (barrier.wait(), block(8), barrier.wait()));
            assert_no_allocation(|| {
                drop(bytes);
                with_system_allocator(|| (barrier.wait(), block(8), barrier.wait()));
            });
        });
    });
    assert_eq!(faults, []);
}

#[test]
fn guards_nest_see_resizes_and_end_on_unwind() {
    let mut bytes = block(8);
    let faults = faults_of(|| {
        let outer = || {
            let inner = || assert_no_allocation(|| bytes.reserve_exact(16));
            assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(inner)).is_err());
        };
        assert!(panic_of(|| assert_no_allocation(outer)).contains("16 B"));
        assert_eq!(panic_of(|| assert_no_allocation(|| panic!("own"))), "own");
        let excused = || with_system_allocator(|| assert_no_allocation(|| drop(block(5))));
        assert!(panic_of(excused).contains("5 B"));
        block(1);
    });
    assert_eq!(faults.len(), 2, "{faults:?}");
}
