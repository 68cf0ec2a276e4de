//! A game of 200 systems and 100,000 entities, which prints the nanoseconds of its median frame.
//!
//! Usage: `bevy-bench FRAMES [log]`. Each system visits a tenth of the entities. A quarter of them
//! also make a list and a few strings, and one in twenty spawns and despawns.

use std::env;
use std::hint::black_box;
use std::time::Instant;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_log::LogPlugin;

#[cfg(feature = "plugin")]
#[global_allocator]
static ALLOCATOR: memplan_bevy::Tagged<std::alloc::System> =
    memplan_bevy::Tagged::new(std::alloc::System);

const ENTITIES_A_KIND: usize = 10_000;
const WARM_UP_FRAMES: usize = 40;

#[derive(Component)]
struct Body<const KIND: u8> {
    position: [f32; 3],
    velocity: [f32; 3],
}

#[derive(Component)]
struct Spark;

fn main() {
    let mut arguments = env::args().skip(1);
    let frames = arguments.next().and_then(|it| it.parse().ok());
    let frames: usize = frames.expect("usage: bevy-bench FRAMES [log]");
    let mut app = App::new();
    app.add_plugins(TaskPoolPlugin::default());
    if arguments.next().is_some() {
        app.add_plugins(LogPlugin::default());
    }
    #[cfg(feature = "plugin")]
    app.add_plugins(memplan_bevy::MemplanPlugin::default());
    let kinds = [
        add_kind::<0>,
        add_kind::<1>,
        add_kind::<2>,
        add_kind::<3>,
        add_kind::<4>,
        add_kind::<5>,
        add_kind::<6>,
        add_kind::<7>,
        add_kind::<8>,
        add_kind::<9>,
    ];
    kinds.iter().for_each(|add| add(&mut app));

    (0..WARM_UP_FRAMES).for_each(|_| app.update());
    let mut times = Vec::from_iter((0..frames).map(|_| {
        let start = Instant::now();
        app.update();
        start.elapsed()
    }));
    times.sort_unstable();
    println!("{}", times[frames / 2].as_nanos());
}

/// Adds a tenth of the entities, and the twenty systems that visit them.
fn add_kind<const KIND: u8>(app: &mut App) {
    let bodies = (0..ENTITIES_A_KIND).map(|number| Body::<KIND> {
        position: [number as f32; 3],
        velocity: [1.0, -2.0, 0.5],
    });
    app.world_mut().spawn_batch(bodies);
    (0..14).for_each(|_| _ = app.add_systems(Update, advance::<KIND>));
    (0..5).for_each(|_| _ = app.add_systems(Update, survey::<KIND>));
    app.add_systems(Update, sparkle::<KIND>);
}

fn advance<const KIND: u8>(mut bodies: Query<&mut Body<KIND>>) {
    for mut body in &mut bodies {
        body.position = [0, 1, 2].map(|axis| body.position[axis] + body.velocity[axis] / 60.0);
    }
}

fn survey<const KIND: u8>(bodies: Query<(Entity, &Body<KIND>)>) {
    let picked = bodies
        .iter()
        .filter(|it| (it.1.position[0] as u32).is_multiple_of(64));
    let picked: Vec<_> = picked.map(|it| it.0).collect();
    black_box(Vec::from_iter(
        picked.iter().take(10).map(Entity::to_string),
    ));
}

fn sparkle<const KIND: u8>(
    mut commands: Commands,
    mut sparks: Local<Vec<Entity>>,
    bodies: Query<&Body<KIND>>,
) {
    sparks
        .drain(..)
        .for_each(|it| commands.entity(it).despawn());
    let moving = bodies.iter().filter(|it| it.velocity[0] > 0.0).count();
    sparks.extend((0..moving / 1000).map(|_| commands.spawn(Spark).id()));
}
