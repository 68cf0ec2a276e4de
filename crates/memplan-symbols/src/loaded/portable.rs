//! Outside Linux a place is an address, and is named as whatever is there when a capture is written.

use memplan_engine::owners::{self, PlaceId, Role, Rule};

use super::{key_of, place_of};
use crate::{Frame, Module, Namer};

/// What is at a return address that this thread will come back to.
pub fn describe(address: usize) -> owners::Frame {
    owners::Frame::new(place_of([0, address]), Rule::Unknown, Role::Site, false)
}

/// Unloading is not noticed here.
pub fn unloads() -> u32 {
    0
}

/// The frames at a place. Its module is not known.
pub fn name(namer: &mut Namer, place: PlaceId) -> (Option<(Module, u64)>, Vec<Frame>) {
    let frames = key_of(place).map(|[_, address]| namer.name_loaded(address));
    (None, frames.unwrap_or_default())
}

/// Here a place can be named only by its own process.
pub fn locate(_: PlaceId) -> Option<(Module, u64)> {
    None
}
