//! Turns a return address into named frames, and says whose code each frame is.
//!
//! **Use the crate `memplan`.** Anything here can change in any release.
//!
//! A [`Namer`] finds a module's files (`search`), reads them (`image`), and gives each frame a
//! short path, a package and a [`Role`] (`roles`).

mod crates;
mod dwarf;
mod entries;
mod files;
mod frame;
mod image;
pub mod loaded;
mod module;
mod namer;
mod names;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod roles;
mod scopes;
mod search;
mod signature;
mod sources;
mod symbol_table;
mod unwind;
mod wrappers;

pub use frame::{Frame, Role};
pub use module::{Module, is_runtime, package_of_module, role_of_module};
pub use namer::Namer;
pub use names::{demangle, is_wrapper};
pub use unwind::{UnwindTables, Unwinding};
