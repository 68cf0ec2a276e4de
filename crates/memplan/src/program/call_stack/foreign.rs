//! The call stack's budget for C, which has no value to keep and must not be unwound into.

use core::marker::PhantomData;
use core::mem;
use core::ops::Range;

use super::{CallStack, Declaration, FIGURES, Paint, measure};
use crate::base::region::{Region, Usage};
use crate::base::site::{Call, Site};

/// Like [`CallStack::sampled`]. Returns false if there is a budget already.
#[cfg(feature = "std")]
#[inline(always)]
pub fn sample(budget: usize) -> bool {
    let top = super::stack_pointer();
    declare(|| CallStack::open_sampled(top, budget, None, true))
}

/// Like [`CallStack::painted`]. Returns false if there is a budget already.
///
/// # Safety
///
/// As for that, until [`end`].
pub unsafe fn paint(stack: Range<*mut u8>, budget: usize) -> bool {
    // SAFETY: the caller's promise, and `declare` has claimed the figures.
    declare(|| unsafe { CallStack::open_painted(stack, budget, None, true) })
}

fn declare(open: impl FnOnce() -> CallStack) -> bool {
    FIGURES.try_claim().then(open).map(mem::forget).is_some()
}

/// Whether this thread has declared a budget through this module.
pub fn is_declared_here() -> bool {
    FIGURES.is_open() && Declaration::current().is_some_and(|it| it.is_foreign)
}

/// Like [`CallStack::check`], but it only tells the fault handler.
pub fn check(site: Option<Site>) {
    measure(Call::Foreign(site), Paint::read_all);
}

/// The figures, while there is a budget.
pub fn usage() -> Option<Usage<'static>> {
    FIGURES.is_open().then(|| FIGURES.usage())
}

/// Ends the budget, if [`is_declared_here`].
pub fn end() {
    if is_declared_here() {
        drop(CallStack(PhantomData));
    }
}
