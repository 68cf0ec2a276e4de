//! Addresses, figures, sites, and faults as data, with the text that each displays as.

pub(crate) mod address;
pub(crate) mod fault;
pub(crate) mod frame;
pub(crate) mod gauge;
pub(crate) mod holders;
pub(crate) mod hooks;
#[cfg(feature = "std")]
pub(crate) mod pages;
pub(crate) mod region;
pub(crate) mod report;
pub(crate) mod site;
pub(crate) mod sync;
pub(crate) mod system;

/// Whether the checks are on: in a debug build of this crate, or with its feature `checked`.
pub const CHECKED: bool = cfg!(any(debug_assertions, feature = "checked"));

/// 1,024 bytes.
pub const KIB: usize = 1 << 10;
/// 1,024 KiB.
pub const MIB: usize = 1 << 20;
/// 1,024 MiB.
pub const GIB: usize = 1 << 30;
