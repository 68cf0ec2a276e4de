//! A headless game on Bevy: bees fly between flowers and their hive for two levels.
//!
//! With `--leak`, one system forgets to clear what it keeps, for `memplan report` to find.

#![forbid(unsafe_code)]

mod bees;
mod hive;

use std::alloc::System;

use bevy_app::ScheduleRunnerPlugin;
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;
use memplan_bevy::{KIB, MIB, MemplanPlugin, Tagged};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

const FRAMES_A_LEVEL: u32 = 120;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, States)]
enum Level {
    #[default]
    Meadow,
    Orchard,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, SystemSet)]
struct Flight;

fn main() -> AppExit {
    let memplan = MemplanPlugin::default()
        .with_crate_budget("swarm", 8 * MIB)
        .with_soft_budget(Flight, 64 * KIB)
        .without_allocation(bees::fly);
    let has_leak = std::env::args().any(|it| it == "--leak");
    App::new()
        .add_plugins((TaskPoolPlugin::default(), ScheduleRunnerPlugin::default()))
        .add_plugins((StatesPlugin, memplan))
        .init_state::<Level>()
        .insert_resource(hive::Hive::new(has_leak))
        .add_systems(OnEnter(Level::Meadow), bees::hatch)
        .add_systems(OnEnter(Level::Orchard), bees::hatch)
        .add_systems(
            Update,
            (bees::plan_routes, bees::fly).chain().in_set(Flight),
        )
        .add_systems(Update, (hive::record_dances.after(Flight), advance))
        .run()
}

fn advance(
    mut frames: Local<u32>,
    mut level: ResMut<NextState<Level>>,
    mut exit: MessageWriter<AppExit>,
) {
    *frames += 1;
    if *frames == FRAMES_A_LEVEL {
        level.set(Level::Orchard);
    } else if *frames == 2 * FRAMES_A_LEVEL {
        exit.write(AppExit::Success);
    }
}
