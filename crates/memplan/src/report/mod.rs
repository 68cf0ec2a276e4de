//! The text report.

mod monitor;
mod number;
mod table;
mod unmapped;

pub use self::monitor::Monitor;
pub use self::number::Commas;
pub use self::table::{Placement, Row, Table};
pub use self::unmapped::Unmapped;
pub(crate) use self::unmapped::unmapped_rows;
