//! A handler of the user's never runs inside a global allocation that is met.

use std::alloc::System;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use memplan::{RuntimeTag, Tag, Tagged, assert_no_allocation};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

thread_local! {
    static WEAK: RefCell<Weak<u64>> = const { RefCell::new(Weak::new()) };
    static COULD_UPGRADE: Cell<Option<bool>> = const { Cell::new(None) };
}

#[test]
fn it_cannot_reach_a_value_that_std_is_moving() {
    static SOFT: Tag = Tag::new("soft").with_soft_budget(1);
    static KEPT: Tag = Tag::new("kept").with_soft_budget(1);
    memplan::set_fault_handler(|_| COULD_UPGRADE.set(Some(WEAK.take().upgrade().is_some())));
    let ways: [fn(&mut dyn FnMut()); 7] = [
        |allocate| SOFT.scope(allocate),
        |allocate| {
            let forbidden = std::panic::AssertUnwindSafe(|| assert_no_allocation(allocate));
            assert!(std::panic::catch_unwind(forbidden).is_err());
        },
        |allocate| {
            RuntimeTag::builder("soft tag")
                .with_soft_budget(1)
                .build()
                .scope(allocate)
        },
        |allocate| {
            let group = RuntimeTag::builder("soft group").with_soft_budget(1);
            let member = RuntimeTag::builder("member").within(group.build_group());
            member.build().scope(allocate);
        },
        |allocate| {
            let tag = RuntimeTag::builder("lifted");
            let tag = match memplan::count_overflow(true) {
                Ok(()) => tag.with_budget(1),
                Err(_) => tag.with_soft_budget(1),
            };
            tag.build().scope(allocate);
        },
        |allocate| {
            let _tag = RuntimeTag::named("banned").enter();
            let forbidden = std::panic::AssertUnwindSafe(|| assert_no_allocation(allocate));
            assert!(std::panic::catch_unwind(forbidden).is_err());
        },
        |allocate| {
            std::mem::forget(KEPT.enter());
            allocate();
            memplan::end_frame();
        },
    ];
    for way in ways {
        let mut value = Rc::new(7);
        WEAK.set(Rc::downgrade(&value));
        way(&mut || *Rc::make_mut(&mut value) += 1);
        assert_eq!(COULD_UPGRADE.take(), Some(false));
    }
}
