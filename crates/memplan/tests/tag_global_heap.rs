//! The no-allocation guard, with a bare `GlobalHeap` as the global allocator.

#![cfg(feature = "std")]

mod tag_support;

use memplan::{GlobalHeap, MIB, Problem, StaticBytes, assert_no_allocation};
use tag_support::{block, faults_of, panic_of};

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
