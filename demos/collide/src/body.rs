//! One disc. Its diameter is the unit of length, and a frame is the unit of time.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// A change of velocity, in units of [`PUSH_UNIT`]. Integers add up to the same in any order,
/// which floats do not, so it does not matter which thread pushes first.
pub(crate) type Push = [i32; 2];

pub(crate) const PUSH_UNIT: f32 = 1.0 / (1 << 20) as f32;

/// A moving disc. Its hash covers every bit of its state.
#[derive(Debug)]
pub struct Body {
    /// Where its centre is.
    pub position: [f32; 2],
    /// How far it moves in a frame.
    pub velocity: [f32; 2],
    /// The sum of the pushes since it last moved.
    pushed: [AtomicI32; 2],
}

impl Body {
    /// A body that nothing has pushed yet.
    pub fn new(position: [f32; 2], velocity: [f32; 2]) -> Self {
        Self {
            position,
            velocity,
            pushed: Default::default(),
        }
    }

    pub(crate) fn push(&self, push: Push) {
        for (sum, push) in self.pushed.iter().zip(push) {
            sum.fetch_add(push, Relaxed);
        }
    }

    /// Moves it for one frame, between walls at zero and `side`.
    #[inline]
    pub(crate) fn advance(&mut self, side: f32) {
        for axis in 0..2 {
            let (position, velocity) = (&mut self.position[axis], &mut self.velocity[axis]);
            *velocity += std::mem::take(self.pushed[axis].get_mut()) as f32 * PUSH_UNIT;
            *position += *velocity;
            if !(0.0..=side).contains(position) {
                *position = position.clamp(0.0, side);
                *velocity = -*velocity;
            }
        }
    }
}

impl Hash for Body {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.position.map(f32::to_bits).hash(state);
        self.velocity.map(f32::to_bits).hash(state);
        (self.pushed.each_ref().map(|sum| sum.load(Relaxed))).hash(state);
    }
}
