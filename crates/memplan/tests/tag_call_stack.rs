//! A call stack that a global allocation finds too deep reaches the handler only after that call.

#![cfg(feature = "std")]

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use memplan::{CallStack, GlobalHeap, MIB, StaticBytes, Tag};

static BYTES: StaticBytes<{ 4 * MIB }> = StaticBytes::new();
#[global_allocator]
static HEAP: GlobalHeap = GlobalHeap::new("heap", &BYTES);

thread_local! {
    static WEAK: RefCell<Weak<u64>> = const { RefCell::new(Weak::new()) };
    static COULD_UPGRADE: Cell<Option<bool>> = const { Cell::new(None) };
}

#[test]
#[cfg_attr(miri, ignore = "its frames have no order")]
fn it_cannot_reach_a_value_that_std_is_moving() {
    static TAG: Tag = Tag::new("tag");
    memplan::set_fault_handler(|_| {
        // This must not raise a second fault.
        CallStack::check();
        COULD_UPGRADE.set(Some(WEAK.take().upgrade().is_some()));
    });
    let mut value = Rc::new(7);
    WEAK.set(Rc::downgrade(&value));
    let tag = TAG.enter();
    let stack = CallStack::sampled(0, None);
    *Rc::make_mut(&mut value) += 1;
    drop(tag);
    drop(stack);
    // Only a checked build samples the stack at an allocation.
    assert_eq!(COULD_UPGRADE.take(), memplan::CHECKED.then_some(false));
}
