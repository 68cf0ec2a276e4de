//! Rows of figures, and the text that they display as.

pub(crate) mod columns;
pub(crate) mod external;
pub(crate) mod grouped;
pub(crate) mod json;
mod monitor;
mod number;
#[cfg(feature = "std")]
mod ranking;
mod sites;
mod slots;
mod table;
mod unmapped;

pub use self::external::External;
pub use self::monitor::Monitor;
pub(crate) use self::monitor::{Entry, Published, Storage, Summary};
pub use self::number::Commas;
pub(crate) use self::sites::write_sites;
pub use self::sites::{SiteTotal, Sites};
pub use self::slots::{GroupWriter, SlotWriter};
pub(crate) use self::table::Text;
pub use self::table::{Placement, Row, Table};
pub use self::unmapped::Unmapped;
pub(crate) use self::unmapped::{fixed_rows, runtime_rows, unmapped_rows};
