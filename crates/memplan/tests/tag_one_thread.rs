//! What tags do with and without std. Without it the current tag is the whole program's, so this
//! runs with no harness, whose threads would be charged too.

use std::alloc::System;
use std::hint::black_box;
use std::sync::Mutex;

use memplan::{Problem, Shortage, Tag, Tagged, Unmapped, assert_no_allocation};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);
static LEVEL: Tag = Tag::new("level").with_budget(100);
static SOUND: Tag = Tag::new("sound").with_soft_budget(10);
static HEARD: Mutex<Vec<Problem>> = Mutex::new(Vec::new());

fn main() {
    memplan::set_fault_handler(|fault| HEARD.lock().unwrap().push(fault.problem));
    std::panic::set_hook(Box::new(|_| ()));
    let mut bytes = LEVEL.scope(|| black_box(vec![0u8; 100]));
    memplan::end_frame();
    let usage = LEVEL.usage();

    // The handler allocates, under a tag that is full.
    let refused = LEVEL.scope(|| bytes.try_reserve_exact(1));
    assert_no_allocation(|| drop(bytes));
    let caught = std::panic::catch_unwind(|| assert_no_allocation(|| black_box(Box::new(0u32))));
    drop(std::panic::take_hook());

    assert_eq!((usage.used, usage.last_frame_allocations), (100, Some(1)));
    assert!(refused.is_err() && caught.is_err());
    assert!(matches!(
        HEARD.lock().unwrap()[..],
        [Problem::Full(full), Problem::Forbidden(forbidden)]
            if full.region == "level" && forbidden.requested == 4
    ));
    assert!(Unmapped.rows().any(|row| row.usage.name == "level"));

    HEARD.lock().unwrap().clear();
    let _blocks = SOUND.scope(|| [10, 1, 500].map(|size| black_box(vec![0u8; size])));
    assert!(matches!(
        HEARD.lock().unwrap()[..],
        [Problem::Overflow(full)] if full.shortage == Shortage::SoftBudget && full.requested == 1
    ));
}
