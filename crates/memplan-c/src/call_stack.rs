//! The call stack's budget.

use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;

use memplan::foreign::call_stack;
use memplan::report::Commas;

use crate::figures::Figures;
use crate::origin::Origin;
use crate::status::{Outcome, Status, give, status_of};
use crate::text::Text;

fn declared(is_new: bool) -> Status {
    match is_new {
        true => Status::Ok,
        false => Status::InUse.because("the call stack already has a budget"),
    }
}

fn usage() -> Outcome<memplan::Usage<'static>> {
    call_stack::usage().ok_or_else(|| Status::NotFound.because("the call stack has no budget"))
}

/// Gives this thread's call stack `budget` bytes below the caller's frame. A program has one such
/// budget at a time. Only checks measure the depth, so the peak is a lower bound.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_call_stack_sample(budget: usize) -> Status {
    #[cfg(not(bare))]
    return declared(call_stack::sample(budget));
    #[cfg(bare)]
    Status::Unsupported.because(format_args!(
        "a firmware's call stack gets its {budget} B from `memplan_call_stack_paint`"
    ))
}

/// Like `memplan_call_stack_sample`, for the stack that grows down from `high` to `low`. It fills the
/// unused part with a pattern, so that a check also finds interrupts, and calls that have returned.
/// The range must hold nothing but this thread's stack, and last until the budget ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_call_stack_paint(
    low: *mut c_void,
    high: *mut c_void,
    budget: usize,
) -> Status {
    if low.is_null() || low >= high {
        return Status::BadArgument.because("`low` must be an address below `high`");
    }
    // SAFETY: by the crate's contract the range is as described above.
    declared(unsafe { call_stack::paint(low.cast()..high.cast(), budget) })
}

/// Measures the call stack; call it where the program is deepest. `memplan_end_frame` does so too. A
/// new excess tells the fault handler, and from the first one on this returns `MEMPLAN_FULL`. It does
/// nothing on a thread that has no budget.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_call_stack_check_at(file: Text, line: c_int) -> Status {
    status_of(|| {
        if !call_stack::is_declared_here() {
            return Ok(());
        }
        call_stack::check(Origin { file, line }.site());
        let usage = usage()?;
        if usage.peak <= usage.budget {
            return Ok(());
        }
        let [peak, budget] = [usage.peak, usage.budget].map(Commas);
        Err(Status::Full.because(format_args!(
            "the call stack has reached {peak} B, and its budget is {budget} B"
        )))
    })
}

/// Gives the call stack's figures as of the last check. Any thread may ask.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_call_stack_get_figures(
    figures: Option<&mut MaybeUninit<Figures>>,
) -> Status {
    give(figures, "figures", || usage().map(Figures::from))
}

/// Ends the budget. Call it on the thread that has it, before that thread ends.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_call_stack_end() -> Status {
    if !call_stack::is_declared_here() {
        return Status::NotFound.because("this thread's call stack has no budget");
    }
    call_stack::end();
    Status::Ok
}
