//! What can go wrong in making or unpacking a pack.

use std::fmt;

/// A mistake in what was to be packed, or a file that could not be read or written. Its message
/// starts with the file, and for a manifest the line.
///
/// ```
/// use memplan_assets::{build::Builder, pack::PixelFormat};
///
/// let mut builder = Builder::new();
/// builder.group("cave", PixelFormat::Rgb565).image("wall", 8, 8, [0; 3]);
/// let message = builder.build().unwrap_err().to_string();
/// assert_eq!(message, "image `wall`: 8x8 pixels take 256 B of RGBA, but it has 3");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(String);

impl BuildError {
    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    /// The same error, said of a file, a line or an asset.
    pub(super) fn at(self, place: impl fmt::Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The same as `Display`, since this is what a `build.rs` prints when its `main` returns the error.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BuildError {}

/// Returns an error with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::build::BuildError::new(format_args!($($message)+)));
        }
    };
}

pub(super) use ensure;
