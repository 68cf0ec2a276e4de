//! Bees, which fly out to a flower and back.

use bevy_ecs::prelude::*;
use memplan_bevy::{FrameArena, Kept};

const BEES_A_LEVEL: i32 = 250;
const STEPS_A_FRAME: usize = 3;
const HIVE: Cell = [0, 0];

pub type Cell = [i32; 2];

#[derive(Component)]
pub struct Bee {
    pub at: Cell,
    pub flower: Cell,
    has_nectar: bool,
    /// This frame's steps, in the frame arena.
    route: Option<Kept<[Cell]>>,
}

impl Bee {
    pub fn is_home(&self) -> bool {
        self.at == HIVE
    }

    fn goal(&self) -> Cell {
        if self.has_nectar { HIVE } else { self.flower }
    }
}

pub fn hatch(mut commands: Commands) {
    commands.spawn_batch((0..BEES_A_LEVEL).map(|number| Bee {
        at: HIVE,
        flower: [number * 7 % 41 - 20, number * 13 % 37 - 18],
        has_nectar: false,
        route: None,
    }));
}

pub fn plan_routes(arena: Res<FrameArena>, mut bees: Query<&mut Bee>) {
    bees.par_iter_mut().for_each(|mut bee| {
        let (mut at, goal) = (bee.at, bee.goal());
        bee.route = Some(arena.keep_iter((0..STEPS_A_FRAME).map(|_| {
            at = [0, 1].map(|axis| at[axis] + (goal[axis] - at[axis]).signum());
            at
        })));
    });
}

pub fn fly(arena: Res<FrameArena>, mut bees: Query<&mut Bee>) {
    for mut bee in &mut bees {
        if let Some(&end) = bee.route.and_then(|route| arena.get(route)?.last()) {
            bee.at = end;
            bee.has_nectar ^= end == bee.goal();
        }
    }
}
