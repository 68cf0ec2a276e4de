//! The error of code that allocated where it must not.

use core::error::Error;
use core::fmt;

use crate::base::report::Commas;
use crate::base::site::Site;

/// The first request made under [`assert_no_allocation`](crate::assert_no_allocation).
///
/// ```
/// memplan::set_fault_handler(|fault| {
///     if let memplan::Problem::Forbidden(forbidden) = fault.problem {
///         eprintln!("{forbidden}\n{}", std::backtrace::Backtrace::force_capture());
///     }
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Forbidden {
    /// The line that forbade it.
    pub guard: Site,
    /// The bytes asked for.
    pub requested: u64,
    /// The alignment asked for.
    pub align: u64,
    /// The name of the tag that was current.
    pub tag: Option<&'static str>,
}

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [size, align] = [self.requested, self.align].map(Commas);
        write!(
            f,
            "{} must not allocate, and {size} B aligned to {align} were asked for",
            self.guard
        )?;
        self.tag
            .map_or(Ok(()), |tag| write!(f, " under tag `{tag}`"))
    }
}

impl Error for Forbidden {}
