//! Samples at allocations, which no public call can make alone.

use core::hint::black_box;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::vec::Vec;

use super::*;
use crate::base::KIB;
use crate::base::fault::Problem;

/// Samples at each of `levels` frames, of at least 16 bytes each.
#[inline(never)]
fn descend(levels: usize) {
    sample(Call::Trait);
    if levels > 1 {
        descend(levels - 1);
    }
    black_box(levels);
}

#[test]
fn a_trait_tells_once_per_excess_and_leaves_the_panic_to_the_next_check() {
    static WAS_FATAL: Mutex<Vec<bool>> = Mutex::new(Vec::new());
    let heard = || WAS_FATAL.lock().unwrap().clone();
    crate::base::fault::set_fault_handler(|fault| {
        if let Problem::TooDeep(_) = fault.problem {
            WAS_FATAL.lock().unwrap().push(fault.is_fatal);
            // As a handler that allocates would.
            descend(1600);
        }
    });

    let _stack = CallStack::sampled(4 * KIB, None);
    descend(2);
    assert_eq!(heard(), []);
    descend(400);
    assert_eq!(heard(), [false]);
    descend(400);
    assert_eq!(heard(), [false]);
    descend(800);
    assert_eq!(heard(), [false, false]);
    assert!(catch_unwind(CallStack::check).is_err());
    CallStack::check();
    assert_eq!(heard(), [false, false, true]);
}
