//! Captures and the error screen.

pub(crate) mod capture;
#[cfg(feature = "std")]
pub(crate) mod file;
#[cfg(feature = "embedded-graphics")]
pub(crate) mod screen;
