//! The call stack's budget, sampled and painted.

use std::cell::RefCell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use memplan::{
    Arena, CallStack, KIB, Kind, Monitor, Problem, Region, TooDeep, end_frame, memory_map,
};

const WORD: usize = size_of::<usize>();

memory_map! {
    struct Memory: 4 * KIB {
        frame: Arena = KIB,
    }
}

static MONITOR: LazyLock<Monitor<'static>> = LazyLock::new(|| Memory::take().unwrap().monitor());

thread_local! {
    static HEARD: RefCell<Option<(TooDeep, String)>> = const { RefCell::new(None) };
}

/// A program has one budget at a time, so the tests take turns.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    memplan::set_fault_handler(|fault| {
        // A check from the handler must not raise a second fault.
        CallStack::check();
        if let Problem::TooDeep(too_deep) = fault.problem {
            HEARD.set(Some((too_deep, fault.to_string())));
        }
    });
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The fault that `body` panics with, and its text.
fn fault_of(body: impl FnOnce()) -> (TooDeep, String) {
    assert!(catch_unwind(AssertUnwindSafe(body)).is_err());
    HEARD.take().expect("the handler has heard")
}

/// Calls `bottom` below at least `kib` KiB of frames.
#[inline(never)]
fn descend(kib: usize, bottom: fn()) {
    let mut frame = [0u8; KIB];
    black_box(&mut frame);
    if kib > 1 {
        descend(kib - 1, bottom)
    } else {
        bottom()
    }
    black_box(&mut frame);
}

/// Whether frames hold their own arrays, as they do unless a sanitizer has moved them.
fn arrays_are_on_the_stack() -> bool {
    let stack = CallStack::sampled(usize::MAX, None);
    descend(8, CallStack::check);
    stack.peak() >= 8 * KIB
}

#[test]
fn the_report_shows_a_sampled_peak_as_a_lower_bound() {
    let _turn = turn();
    let least = if arrays_are_on_the_stack() {
        20 * KIB
    } else {
        20 * WORD
    };
    let stack = CallStack::sampled(256 * KIB, None);
    descend(20, end_frame);
    CallStack::check();

    let usage = MONITOR.usage("call stack").unwrap();
    assert_eq!((usage.kind, usage.budget), (Kind::CallStack, 256 * 1024));
    assert!(usage.peak >= least as u64 && usage.used < usage.peak);
    let table = MONITOR.to_string();
    assert!(table.contains(&format!(">={}", memplan::report::Commas(usage.peak))));
    assert!(table.contains("is a lower bound"));

    drop(stack);
    assert!(!MONITOR.to_string().contains("call stack"));
    assert!(!MONITOR.to_string().contains("lower bound"));
}

#[test]
fn a_check_past_the_budget_raises_a_fault_with_its_line_and_the_map() {
    let _turn = turn();
    let stack = CallStack::sampled(4 * KIB, Some(*MONITOR));
    let (check, line) = (|| CallStack::check(), line!());
    let (fault, text) = fault_of(|| descend(300, check));
    assert_eq!((fault.depth, fault.budget), (stack.peak() as u64, 4096));
    let site = fault.found_at.unwrap();
    assert_eq!((site.file(), site.line()), (file!(), line));
    assert!(text.starts_with("the call stack reached ") && text.contains("Memory: 4,096 B"));

    // Back within the budget the program can go on, and the next excess is a fault again.
    CallStack::check();
    fault_of(|| descend(299, end_frame));
    assert_eq!(stack.usage().failures, 2);
}

#[test]
fn other_threads_are_never_sampled() {
    let _turn = turn();
    let stack = CallStack::sampled(0, None);
    thread::spawn(|| descend(100, end_frame)).join().unwrap();
    thread::spawn(|| descend(100, CallStack::check))
        .join()
        .unwrap();
    assert_eq!(stack.peak(), 0);
}

#[test]
fn a_second_budget_is_refused_and_leaves_the_first() {
    let _turn = turn();
    let stack = CallStack::sampled(64 * KIB, None);
    assert!(catch_unwind(|| CallStack::sampled(KIB, None)).is_err());
    assert_eq!(stack.usage().budget, 64 * 1024);
}

/// Paints a buffer of `len` bytes. `body` gets a function that writes a word at a given depth.
fn with_painted(len: usize, budget: usize, body: impl FnOnce(&CallStack, &dyn Fn(usize))) {
    let _turn = turn();
    let mut buffer = vec![0usize; len / WORD];
    let words = buffer.as_mut_ptr_range();
    // SAFETY: the buffer outlives `stack`, and is used only through these pointers.
    let stack = unsafe { CallStack::painted(words.start.cast()..words.end.cast(), budget, None) };
    body(&stack, &|depth| {
        assert!((WORD..=len).contains(&depth) && depth % WORD == 0);
        // SAFETY: it is an aligned word of the buffer.
        unsafe { words.end.byte_sub(depth).write(0) }
    });
}

#[test]
fn paint_gives_the_mark_to_the_word() {
    with_painted(64 * KIB, 32 * KIB, |stack, touch| {
        assert_eq!(stack.peak(), 0);
        touch(32 * KIB);
        CallStack::check();
        assert_eq!(stack.peak(), 32 * KIB);
        assert!(!stack.usage().peak_is_lower_bound);

        touch(32 * KIB + WORD);
        assert_eq!(fault_of(end_frame).0.depth, (32 * KIB + WORD) as u64);
        CallStack::check();
    });
}

#[test]
fn a_frame_follows_the_mark_down_at_once_and_finds_what_a_gap_hides_later() {
    with_painted(64 * KIB, 60 * KIB, |stack, touch| {
        (1..=10).for_each(|step| touch(step * 2 * KIB));
        end_frame();
        assert_eq!(stack.peak(), 20 * KIB);

        touch(40 * KIB);
        (0..32).for_each(|_| end_frame());
        assert_eq!(stack.peak(), 40 * KIB);
    });
}

#[test]
fn running_off_the_paint_is_a_fault_whatever_the_budget() {
    with_painted(KIB, usize::MAX, |_, touch| {
        touch(KIB);
        assert_eq!(fault_of(CallStack::check).0.depth, 1024);
    });
}

#[test]
fn paint_stays_inside_a_ragged_range() {
    let _turn = turn();
    for (start, end) in [(1, 61), (3, 5), (9, 9), (40, 8)] {
        let mut bytes = [0u8; 64];
        let base = bytes.as_mut_ptr();
        // SAFETY: the range is inside the array, which outlives `stack`.
        let stack = unsafe { CallStack::painted(base.add(start)..base.add(end), 64, None) };
        assert!(stack.peak() < WORD);
        drop(stack);
        assert!((0..64).all(|at| (start..end).contains(&at) || bytes[at] == 0));
    }
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn the_running_stack_can_be_painted_and_shows_calls_that_have_returned() {
    let _turn = turn();
    let least = if arrays_are_on_the_stack() {
        40 * KIB
    } else {
        40 * WORD
    };
    let peaks = thread::Builder::new().stack_size(1024 * KIB).spawn(|| {
        let top: *mut u8;
        // SAFETY: it copies one register to another.
        unsafe { std::arch::asm!("mov {}, rsp", out(reg) top) };
        // SAFETY: the range is this thread's stack, which is mapped in full.
        let stack =
            unsafe { CallStack::painted(top.wrapping_sub(512 * KIB)..top, 256 * KIB, None) };
        let before = stack.peak();
        descend(40, || {});
        CallStack::check();
        (before, stack.peak())
    });
    let (before, after) = peaks.unwrap().join().unwrap();
    assert!(
        before < 4 * KIB && after >= least.max(before),
        "{before} {after}"
    );
}
