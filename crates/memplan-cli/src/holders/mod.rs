//! Who held the memory: answers from a capture's `holders`.
//!
//! `backtraces` finds each backtrace's site, and `question` picks a census. `breakdown`, `growth`
//! and `churn` sum them by site. `summary` gathers the figures and the sentences, so that the JSON,
//! which is its serialisation, and the text, which `prose` lays out, say the same. The inspector
//! takes its sentences from them too, and from `wording` and `advice`.

pub mod advice;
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
pub mod wording;

pub use self::advice::{checked_build, how_to_record};
pub use self::backtraces::{Backtraces, FrameId, Rank};
pub use self::frame::Frame;
pub use self::naming::Naming;
pub use self::prose::chain;
pub use self::question::{Instant, Question, Selection};
pub use self::scope::Scope;
pub use self::summary::{AT_FAULT, Length, RegionSummary, Summary};
