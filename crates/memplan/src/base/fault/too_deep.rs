//! The fault of a call stack that went past its budget.

use core::error::Error;
use core::fmt;

use super::{Fault, Problem, handler};
use crate::base::region::Region;
use crate::base::report::{Commas, Monitor};
use crate::base::site::{Call, Site};

/// The [`CallStack`](crate::CallStack) went past its budget.
///
/// ```
/// memplan::set_fault_handler(|fault| {
///     if let memplan::Problem::TooDeep(stack) = fault.problem {
///         eprintln!("the call stack needs {} B more", stack.depth - stack.budget);
///     }
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TooDeep {
    /// The bytes it reached.
    pub depth: u64,
    /// Its budget.
    pub budget: u64,
    /// The call that noticed, unless that came through an allocator trait. The deep calls may have
    /// returned by then.
    pub found_at: Option<Site>,
}

impl TooDeep {
    /// It is fatal if a direct call found it.
    pub(crate) fn tell(self, region: &dyn Region, map: Option<Monitor<'_>>, call: Call) {
        let fault = Fault {
            problem: Problem::TooDeep(self),
            region,
            map,
            is_fatal: matches!(call, Call::Direct(_)),
        };
        handler::tell_during(call, &fault);
    }
}

impl fmt::Display for TooDeep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [depth, budget] = [self.depth, self.budget].map(Commas);
        write!(
            f,
            "the call stack reached {depth} B, and its budget is {budget} B"
        )?;
        self.found_at
            .map_or(Ok(()), |site| write!(f, "; found at {site}"))
    }
}

impl Error for TooDeep {}
