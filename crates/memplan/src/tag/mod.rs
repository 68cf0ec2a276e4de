//! Names for stretches of code, to which their allocations are attributed.

use crate::site::Site;

/// A name, such as "physics", for what is allocated under it.
#[derive(Debug)]
pub struct Tag {
    name: &'static str,
}

impl Tag {
    /// The name that reports use.
    pub const fn name(&self) -> &'static str {
        self.name
    }
}

/// The innermost tag that this thread is under, and the line that entered it.
#[inline]
pub(crate) fn current() -> Option<(&'static Tag, Site)> {
    None
}
