//! Why something could not be done on a device.

use alloc::string::String;
use core::error::Error;
use core::fmt;

use memplan::report::Commas;
use memplan::{BadMark, Full, Region};

use crate::BadSpan;

/// Why a call failed. Unless it is the device that failed, nothing has changed.
///
/// ```
/// use memplan_gpu::{Backend, GpuError, HeapBuffer};
///
/// fn has_room<B: Backend>(meshes: &mut HeapBuffer<B>, mesh: &[[f32; 3]]) -> Result<bool, GpuError> {
///     match meshes.try_upload_vertices(mesh) {
///         Err(GpuError::Full(_)) => Ok(false),
///         other => other.map(|_| true),
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuError {
    /// The region has no room.
    Full(Full),
    /// The mark is stale, or of another region.
    BadMark(BadMark),
    /// The span is stale, or of another region.
    BadSpan(BadSpan),
    /// A size is more or less than the device or this crate allows.
    #[non_exhaustive]
    OutOfRange {
        /// What has that size, and its unit.
        what: &'static str,
        /// The size.
        given: u64,
        /// The least that is allowed.
        least: u64,
        /// The most that is allowed.
        most: u64,
    },
    /// An image's bytes do not match its size.
    #[non_exhaustive]
    WrongLength {
        /// The bytes that were given.
        given: u64,
        /// Its width times its height times the bytes of a texel.
        expected: u64,
    },
    /// A frame is being recorded, and may draw what the call would let be overwritten.
    Recording,
    /// The device lacks this.
    Unsupported(&'static str),
    /// The device or its driver failed.
    Device(String),
}

impl GpuError {
    /// What a plain verb does with an error.
    #[cold]
    #[track_caller]
    pub(super) fn raise(self, region: &dyn Region) -> ! {
        match self {
            Self::Full(full) => full.raise(region),
            other => panic!("region `{}`: {other}", region.usage().name),
        }
    }
}

pub(super) fn within(
    what: &'static str,
    given: u64,
    least: u64,
    most: u64,
) -> Result<(), GpuError> {
    if (least..=most).contains(&given) {
        return Ok(());
    }
    Err(GpuError::OutOfRange {
        what,
        given,
        least,
        most,
    })
}

impl fmt::Display for GpuError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Full(full) => full.fmt(f),
            Self::BadMark(bad) => bad.fmt(f),
            Self::BadSpan(bad) => bad.fmt(f),
            Self::OutOfRange {
                what,
                given,
                least,
                most,
            } => {
                let [given, least, most] = [given, least, most].map(Commas);
                write!(
                    f,
                    "{what} must be from {least} to {most}, and {given} is not"
                )
            }
            Self::WrongLength { given, expected } => {
                let [given, expected] = [given, expected].map(Commas);
                write!(
                    f,
                    "an image of that size has {expected} B, and {given} B were given"
                )
            }
            Self::Recording => f.write_str(
                "a frame is being recorded that may draw what this would free: submit it first",
            ),
            Self::Unsupported(feature) => write!(f, "the device lacks {feature}"),
            Self::Device(ref cause) => write!(f, "the device failed: {cause}"),
        }
    }
}

impl Error for GpuError {}

impl From<Full> for GpuError {
    fn from(full: Full) -> Self {
        Self::Full(full)
    }
}

impl From<BadMark> for GpuError {
    fn from(bad: BadMark) -> Self {
        Self::BadMark(bad)
    }
}

impl From<BadSpan> for GpuError {
    fn from(bad: BadSpan) -> Self {
        Self::BadSpan(bad)
    }
}
