//! The text report.

mod monitor;
mod number;
mod table;

pub use self::monitor::Monitor;
pub use self::number::Commas;
pub use self::table::{Placement, Row, Table};
