//! Tags over a `GlobalHeap`, where either budget can be the one that runs out.

#![cfg(feature = "std")]

mod tag_support;

use memplan::{GlobalHeap, MIB, Problem, StaticBytes, Tag, Tagged, assert_no_allocation};
use tag_support::{block, faults_of, panic_of};

static BYTES: StaticBytes<{ 4 * MIB }> = StaticBytes::new();
#[global_allocator]
static HEAP: Tagged<GlobalHeap> = Tagged::new(GlobalHeap::new("heap", &BYTES));

#[test]
fn what_the_heap_refuses_is_not_charged() {
    static TAG: Tag = Tag::new("level").with_budget(8 * MIB);
    let mut bytes = TAG.scope(|| block(100));
    let faults = faults_of(|| {
        assert!(bytes.try_reserve_exact(5 * MIB).is_err());
        assert!(bytes.try_reserve_exact(9 * MIB).is_err());
    });
    let culprits = faults.iter().map(|(problem, _)| match problem {
        Problem::Full(full) => full.region,
        other => panic!("{other}"),
    });
    assert_eq!(Vec::from_iter(culprits), ["heap", "level"]);
    assert_eq!((TAG.usage().peak, HEAP.failures()), (100, 1));
}

#[test]
fn the_guard_reports_a_request_once_and_without_its_trailer() {
    let faults = faults_of(|| drop(panic_of(|| drop(assert_no_allocation(|| block(24))))));
    assert!(
        matches!(faults[..], [(Problem::Forbidden(forbidden), _)] if forbidden.requested == 24)
    );
}
