//! Every way in which a lower layer reaches a higher one. Each is empty until the higher one is used.

use core::fmt;

use crate::base::fault::Fault;
use crate::base::region::{Region, Usage};
use crate::base::site::{Call, Site};
use crate::base::sync::Link;

/// A tag's name, in one word so that a block's record can hold it.
pub(crate) type TagName = &'static &'static str;

/// The innermost tag that a thread is under, and the line that entered it.
pub(crate) type CurrentTag = Option<(TagName, Site)>;

/// Gives the [`CurrentTag`].
pub(crate) static CURRENT_TAG: Link<fn() -> CurrentTag> = Link::empty();

/// The first of the tags' rows, once a `Tagged` is counting.
pub(crate) static FIRST_TAG: Link<&'static dyn Listed> = Link::empty();

/// Gives the first of the run-time tags' rows.
pub(crate) static FIRST_RUNTIME_TAG: Link<fn() -> Option<&'static dyn Listed>> = Link::empty();

/// Writes a line for each tag's budget that nothing enforces, each after a newline.
pub(crate) static WRITE_UNENFORCED: Link<fn(&mut fmt::Formatter<'_>) -> fmt::Result> =
    Link::empty();

/// Gives the call stack's row, while that has a budget.
pub(crate) static CALL_STACK_ROW: Link<fn() -> Usage<'static>> = Link::empty();

/// Measures the call stack at an allocation, while that has a budget.
pub(crate) static SAMPLE_CALL_STACK: Link<fn(Call)> = Link::empty();

/// Tells the recorder of a fault, before the handler hears of it.
pub(crate) static RECORD_FAULT: Link<fn(&Fault<'_>)> = Link::empty();

/// Tells the recorder that std is about to abort, because of the last refusal.
#[cfg(feature = "std")]
pub(crate) static RECORD_ABORT: Link<fn()> = Link::empty();

/// In a firmware in C, gives the recorded region whose state has this address in it.
pub(crate) static REGION_AT: Link<RegionAt> = Link::empty();

/// The region may be used until the call on it returns.
pub type RegionAt = fn(usize) -> Option<&'static dyn Region>;

/// Tells the recorder that a frame has ended.
pub(crate) static RECORD_FRAME: Link<fn()> = Link::empty();

/// Tells the recorder that a block has been traced, while the program has marked no frame. The
/// argument is whether that is rare.
#[cfg(feature = "std")]
pub(crate) static RECORD_TIME: Link<fn(bool)> = Link::empty();

/// A row of a list that only grows.
pub(crate) trait Listed: Region + Sync {
    fn next(&self) -> Option<&'static dyn Listed>;
}

#[inline]
pub(crate) fn current_tag() -> CurrentTag {
    CURRENT_TAG.get()?()
}
