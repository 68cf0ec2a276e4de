//! Tags in a program whose global allocator is not one of ours.

#![cfg(feature = "std")]

use memplan::{Tag, Unmapped, assert_no_allocation};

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
