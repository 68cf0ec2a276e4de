//! The no-allocation guard, measurements and tags, with a bare `GlobalHeap` as the global allocator.

#![cfg(feature = "std")]

mod measure_cases;
mod tag_support;

use memplan::{GlobalHeap, MIB, Problem, StaticBytes, Tag, Unmapped, assert_no_allocation};
use tag_support::{block, faults_of, panic_of, printed_by};

static BYTES: StaticBytes<{ 4 * MIB }> = StaticBytes::new();
#[global_allocator]
static HEAP: GlobalHeap = GlobalHeap::new("heap", &BYTES);

#[test]
fn the_guard_sees_allocations_and_resizes() {
    let mut bytes = block(8);
    let faults = faults_of(|| {
        assert_no_allocation(|| bytes.push(1));
        panic_of(|| drop(assert_no_allocation(|| block(24))));
        panic_of(|| assert_no_allocation(|| bytes.reserve_exact(99)));
    });
    let sizes = faults.iter().map(|(problem, _)| match problem {
        Problem::Forbidden(forbidden) => forbidden.requested,
        other => panic!("{other}"),
    });
    assert_eq!((Vec::from_iter(sizes), HEAP.failures()), (vec![24, 100], 0));
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn a_budget_is_called_unenforced_on_entry_and_no_figure_changes() {
    static AUDIO: Tag = Tag::new("audio").with_budget(100);
    let printed = printed_by(&[], || {
        let guard = memplan::measure(|| AUDIO.enter());
        eprintln!("entered");
        assert_eq!((guard.allocations, block(500).capacity()), (0, 500));
        drop(guard);
        AUDIO.scope(memplan::end_frame);
        assert_eq!(Unmapped.rows().count(), 0);
        eprintln!("{Unmapped}");
    });
    let warning =
        "othing enforces the budget of tag `audio`, 100 B: write `#[global_allocator(tagged)]`";
    let lines = Vec::from_iter(printed.lines().map(|line| line.contains(warning)));
    assert_eq!(lines, [true, false, false, false, true], "{printed}");
}
