//! The part of a capture that says who held the memory, for the recorder and `memplan run`.

mod censuses;
mod numbers;
mod paths;
mod places;
pub(crate) mod recording;
mod write;

pub use self::censuses::{Censuses, Clock, Taken};
pub use self::write::{HeldRegion, Holders};
