//! How a simulation begins.

use fastrand::Rng;

use crate::body::Body;

/// The ground that a random scene has for each body, so that about a fifth of it is covered.
const AREA_PER_BODY: f32 = 4.0;

/// The most that a body of a random scene starts with, along each axis.
const SPEED: f32 = 0.1;

/// Bodies in a square.
pub struct Scene {
    /// The centres stay between zero and this, on both axes.
    pub side: f32,
    /// In the order that they are inserted.
    pub bodies: Vec<Body>,
}

impl Scene {
    /// Scatters `count` bodies, at a density that is the same for any count.
    pub fn random(count: usize, seed: u64) -> Self {
        let side = Self::side_for(count);
        let mut rng = Rng::with_seed(seed);
        let mut between = |low: f32, high: f32| [(); 2].map(|()| low + rng.f32() * (high - low));
        let bodies = (0..count).map(|_| Body::new(between(0.0, side), between(-SPEED, SPEED)));
        Self {
            side,
            bodies: bodies.collect(),
        }
    }

    pub(crate) fn side_for(count: usize) -> f32 {
        (count as f32 * AREA_PER_BODY).sqrt()
    }
}
