//! The hive, where each bee that comes home dances the way to its flower.

use bevy_ecs::prelude::*;

use crate::bees::{Bee, Cell};

const TURNS_A_DANCE: usize = 16;

#[derive(Resource)]
pub struct Hive {
    dances: Vec<Vec<Cell>>,
    has_leak: bool,
}

impl Hive {
    pub fn new(has_leak: bool) -> Self {
        let dances = Vec::new();
        Self { dances, has_leak }
    }
}

pub fn record_dances(mut hive: ResMut<Hive>, bees: Query<&Bee>) {
    if !hive.has_leak {
        hive.dances.clear();
    }
    for bee in bees.iter().filter(|bee| bee.is_home()) {
        let dance = vec![bee.flower; TURNS_A_DANCE]; // the planted leak
        hive.dances.push(dance);
    }
}
