//! The error of code that allocated where it must not.

use core::alloc::Layout;
use core::error::Error;
use core::fmt;

use super::largest::Largest;
use crate::base::holders;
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
    /// The user's innermost line in the request's backtrace. It needs the feature `backtraces`.
    pub site: Option<Site>,
    largest: Largest,
}

impl Forbidden {
    pub(crate) fn new(guard: Site, layout: Layout, tag: Option<&'static str>) -> Self {
        Self {
            guard,
            requested: layout.size() as u64,
            align: layout.align() as u64,
            tag,
            site: None,
            largest: Largest::default(),
        }
    }

    pub(super) fn with_culprits(self) -> Self {
        holders::global_culprits().map_or(self, |culprits| Self {
            site: culprits.asker,
            largest: Largest::of(culprits.largest, culprits.are_estimates),
            ..self
        })
    }
}

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [size, align] = [self.requested, self.align].map(Commas);
        write!(
            f,
            "{} must not allocate, and {size} B aligned to {align} were asked for",
            self.guard
        )?;
        if let Some(site) = self.site {
            write!(f, " by {site}")?;
        }
        if let Some(tag) = self.tag {
            write!(f, " under tag `{tag}`")?;
        }
        self.largest.fmt(f)
    }
}

impl Error for Forbidden {}
