//! Who holds what.
//!
//! An owner is a backtrace, a tag, and the stretch between two moments in which its blocks were made.
//! A front door tells the [`Tracer`] of each new block, keeps the [`Stamp`] that it gets, and gives
//! that to the [`Store`] when the block is freed. Nothing here takes a lock or allocates.

#[cfg(hosted)]
mod account;
#[cfg(hosted)]
mod frame;
#[cfg(hosted)]
mod sampling;
#[cfg(hosted)]
mod shortcuts;
mod sites;
#[cfg(hosted)]
mod stack;
#[cfg(hosted)]
mod store;
mod table;
#[cfg(hosted)]
mod tracer;
#[cfg(hosted)]
mod tree;
#[cfg(hosted)]
mod walker;

pub use self::sites::{Holding, SLACK, SiteCounts, SiteId};
pub use self::table::Table;
#[cfg(hosted)]
pub use self::{
    account::{Amount, Key, Peak, Reading},
    frame::{CUT, FIRST_PLACE, FOLDED, Frame, MOST_PLACES, PlaceId, Registers, Role, Rule},
    sampling::{SAMPLE_BYTES, Stamp},
    store::{AccountId, Context, ROWS, Row, Store},
    tracer::{Program, Route, Tracer},
    tree::{NodeId, ROOT},
};
