//! Captures and the error screen.

pub(crate) mod capture;
#[cfg(feature = "embedded-graphics")]
pub(crate) mod screen;
