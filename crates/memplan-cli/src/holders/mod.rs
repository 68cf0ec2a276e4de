//! Who held the memory: answers from a capture's `holders`.
//!
//! `backtraces` finds each backtrace's site, and `question` picks a census. `breakdown`, `growth`
//! and `churn` sum them by site. `summary` gathers the figures and the sentences, so that the JSON,
//! which is its serialisation, and the text, which `prose` lays out, say the same.

mod backtraces;
mod breakdown;
mod churn;
mod frame;
mod growth;
mod naming;
mod prose;
mod question;
mod scope;
mod summary;
pub mod trend;

pub use self::backtraces::Backtraces;
pub use self::frame::Frame;
pub use self::naming::Naming;
pub use self::prose::chain;
pub use self::question::{Question, Selection};
pub use self::scope::Scope;
pub use self::summary::{Length, Summary, how_to_record};
