//! What happens when two bodies overlap.

use crate::body::{PUSH_UNIT, Push};
use crate::grid::Place;

/// The change of velocity in a frame, for an overlap of a whole diameter.
const STIFFNESS: f32 = 0.1;

/// Two bodies that overlap.
#[derive(Clone, Copy, Debug)]
pub struct Contact<Id> {
    /// Which two they are.
    pub bodies: [Id; 2],
    /// What the second gets. The first gets the opposite.
    pub(crate) push: Push,
}

impl<Id: Copy> Contact<Id> {
    #[inline]
    pub(crate) fn between(first: &Place<Id>, second: &Place<Id>) -> Option<Self> {
        let [x, y] = [0, 1].map(|axis| second.position[axis] - first.position[axis]);
        let squared = x * x + y * y;
        if squared >= 1.0 {
            return None;
        }
        let distance = squared.sqrt();
        let direction = match distance {
            0.0 => [1.0, 0.0],
            _ => [x / distance, y / distance],
        };
        let strength = (1.0 - distance) * (STIFFNESS / PUSH_UNIT);
        Some(Self {
            bodies: [first.body, second.body],
            push: direction.map(|part| (part * strength) as i32),
        })
    }
}
