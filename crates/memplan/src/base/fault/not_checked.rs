//! The error of a call that a release build cannot serve.

use core::error::Error;
use core::fmt;

/// The call needs a checked build: a debug one, or one with the feature `checked`.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let frame = memplan::Arena::new("frame", &mut buffer);
/// match frame.fail_allocation(1) {
///     Ok(()) => assert!(frame.try_alloc(7).is_err()),
///     Err(not_checked) => println!("skipped: {not_checked}"),
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NotChecked;

impl fmt::Display for NotChecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("this needs a debug build, or memplan's feature `checked`")
    }
}

impl Error for NotChecked {}
