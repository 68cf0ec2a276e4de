//! Captures and the error screen.

pub(crate) mod capture;
#[cfg(feature = "std")]
pub(crate) mod file;
#[cfg(feature = "std")]
pub(crate) mod holders;
#[cfg(feature = "std")]
pub(crate) mod resident;
#[cfg(feature = "embedded-graphics")]
pub(crate) mod screen;
