//! The text report.

pub(crate) mod external;
mod monitor;
mod number;
mod sites;
mod table;
mod unmapped;

pub use self::external::External;
pub use self::monitor::Monitor;
pub use self::number::Commas;
pub(crate) use self::sites::write_sites;
pub use self::sites::{SiteTotal, Sites};
pub use self::table::{Placement, Row, Table};
pub use self::unmapped::Unmapped;
pub(crate) use self::unmapped::unmapped_rows;
pub use crate::capture::{GroupWriter, SlotWriter};
