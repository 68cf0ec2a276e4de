//! Catches faults as data.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

use memplan::{Corruption, Fault, KIB, MIB, Map, MapRegion, Plan, Problem, Spec};

thread_local! {
    static HEARD: RefCell<Vec<Problem>> = const { RefCell::new(Vec::new()) };
}

/// Unwinds by itself from a fatal fault, so that no panic message is printed.
fn listen(fault: &Fault<'_>) {
    HEARD.with_borrow_mut(|heard| heard.push(fault.problem));
    if fault.is_fatal {
        panic::resume_unwind(Box::new(()));
    }
}

/// Everything that the fault handler hears while `body` runs.
pub fn faults_in(body: impl FnOnce()) -> Vec<Problem> {
    memplan::set_fault_handler(listen);
    HEARD.take();
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body))
        && !payload.is::<()>()
    {
        panic::resume_unwind(payload);
    }
    HEARD.take()
}

/// The one fault that `body` raises.
#[track_caller]
pub fn corruption_in(body: impl FnOnce()) -> Corruption {
    match faults_in(body)[..] {
        [Problem::Corruption(corruption)] => corruption,
        ref other => panic!("expected one corruption, and heard {other:?}"),
    }
}

/// A region called `subject`, alone in a map that is never freed.
pub fn mapped<R: MapRegion<'static>>(budget: usize) -> R {
    let spec = Spec::of::<R>("subject", budget).allowance(256 * KIB);
    let map = Map::from_os(&Plan::<1>::with_capacity("test", MIB).with(spec)).unwrap();
    Box::leak(Box::new(map)).take("subject").unwrap()
}

/// Changes the byte at `offset` from `block`.
///
/// # Safety
///
/// The byte must be initialised, and in a region that is about to be thrown away.
pub unsafe fn flip(block: std::ptr::NonNull<u8>, offset: isize, mask: u8) {
    // SAFETY: the caller's promise.
    unsafe { *block.as_ptr().offset(offset) ^= mask };
}
