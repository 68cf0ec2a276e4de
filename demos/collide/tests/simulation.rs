//! The grid misses nothing, and neither the threads nor the memory change the result.

use std::collections::HashMap;
use std::hash::Hash;
use std::process::Command;

use collide::memory::{Arenas, Bodies, Memory, plan};
use collide::{Body, Scene, World, start_threads};
use memplan::{Arena, Map, Pool};

const THREADS: [usize; 4] = [1, 2, 3, 8];

type Planned<'m> = World<Pool<'m, Body>, Arena<'m>>;

/// Runs `test` on `threads` threads, with the budgets for a random scene of `room_for` bodies.
fn with_world<R: Send>(
    scene: Scene,
    room_for: usize,
    threads: usize,
    test: impl FnOnce(&mut Planned) -> R + Send,
) -> R {
    let map = Map::from_os(&plan(room_for, threads)).unwrap();
    let mut world = World::new(scene, Memory::from_map(&map).unwrap());
    start_threads(threads).unwrap().install(|| test(&mut world))
}

/// Runs a frame, checks its contacts against every pair of bodies, and returns their number.
fn checked_step<B: Bodies<Id: Eq + Hash>>(world: &mut World<B, impl Arenas>) -> usize {
    let numbers: HashMap<_, _> = world.bodies().map(|(id, _)| id).zip(0..).collect();
    let mut found = Vec::new();
    world.step(|contacts| {
        let pairs = (contacts.iter()).map(|contact| contact.bodies.map(|id| numbers[&id]));
        found.extend(pairs.map(|[a, b]: [usize; 2]| (a.min(b), a.max(b))));
    });
    found.sort();

    let centres = Vec::from_iter(world.bodies().map(|(_, body)| body.position));
    let mut expected = Vec::new();
    for (a, [ax, ay]) in centres.iter().enumerate() {
        for (b, [bx, by]) in centres.iter().enumerate().skip(a + 1) {
            if (ax - bx) * (ax - bx) + (ay - by) * (ay - by) < 1.0 {
                expected.push((a, b));
            }
        }
    }
    assert_eq!(found, expected);
    found.len()
}

/// Bodies at rest on, and a hair to each side of, every border, corner and wall; some twice.
fn awkward_scene() -> Scene {
    let side = 8.0;
    let lines = [0.0f32, 2.0, 4.0, 6.0, side];
    let near = lines.map(|line| [line.next_down(), line, line + 0.5, line + 1.0]);
    let coordinates = Vec::from_iter(near.as_flattened().iter().map(|at| at.clamp(0.0, side)));
    let crossings = (coordinates.iter()).flat_map(|&x| coordinates.iter().map(move |&y| [x, y]));
    let bodies = crossings.map(|at| Body::new(at, [0.0; 2])).collect();
    Scene { side, bodies }
}

#[test]
fn the_grid_finds_what_trying_every_pair_finds() {
    for threads in THREADS {
        with_world(Scene::random(400, threads as u64), 400, threads, |world| {
            (0..5).for_each(|_| assert!(checked_step(world) > 30));
        });
    }
}

#[test]
fn it_does_so_on_borders_corners_and_walls_and_for_bodies_in_one_place() {
    for threads in THREADS {
        with_world(awkward_scene(), 20_000, threads, |world| {
            (0..3).for_each(|_| assert!(checked_step(world) > 400));
        });
    }
}

fn fingerprint_after_frames(world: &mut World<impl Bodies, impl Arenas>) -> u64 {
    (0..20).for_each(|_| world.step(|_| {}));
    world.fingerprint()
}

#[test]
fn every_bit_is_the_same_on_any_threads_and_any_memory() {
    let scenes: [fn() -> Scene; 3] = [
        || Scene::random(500, 1),
        || Scene::random(500, 2),
        awkward_scene,
    ];
    let [first, second, _] = scenes.map(|scene| {
        let results = THREADS.map(|threads| {
            with_world(scene(), 20_000, threads, |world| {
                [
                    fingerprint_after_frames(world),
                    fingerprint_after_frames(&mut World::new(scene(), Memory::system())),
                    fingerprint_after_frames(&mut World::new(
                        scene(),
                        Memory::slotmap_and_bumpalo(),
                    )),
                ]
            })
        });
        assert_eq!(results, [[results[0][0]; 3]; 4]);
        results[0][0]
    });
    assert_ne!(first, second);
}

#[test]
fn bodies_bounce_off_each_other_and_off_walls() {
    let bodies = vec![
        Body::new([4.0, 5.0], [0.1, 0.0]),
        Body::new([6.0, 5.0], [-0.1, 0.0]),
        Body::new([1.0, 9.5], [0.0, 0.1]),
        Body::new([5.0, 1.0], [0.0; 2]),
        Body::new([5.0, 1.0], [0.0; 2]),
    ];
    let velocities = with_world(Scene { side: 10.0, bodies }, 100, 2, |world| {
        (0..18).for_each(|_| world.step(|_| {}));
        Vec::from_iter(world.bodies().map(|(_, body)| body.velocity))
    });
    let [[left, _], [right, _], [_, at_wall], [twin, _], [other, _]] = velocities[..] else {
        panic!("{velocities:?}");
    };
    assert!(
        (right - 0.1).abs() < 0.01 && left == -right,
        "{left} {right}"
    );
    assert!(other > 0.1 && twin == -other, "{twin} {other}");
    assert_eq!(at_wall, -0.1);
}

#[test]
fn the_budgets_hold_for_few_bodies_on_many_threads() {
    for (bodies, threads) in [(0, 2), (1, 1), (2, 64), (30, 1), (700, 64), (3000, 7)] {
        with_world(Scene::random(bodies, 3), bodies, threads, |world| {
            world.step(|_| {});
            assert_eq!(world.bodies().count(), bodies);
        });
    }
}

#[test]
fn the_program_reports_and_explains_a_bad_flag() {
    let run = |flags: &str| {
        let mut program = Command::new(env!("CARGO_BIN_EXE_collide"));
        let output = program.args(flags.split(' ')).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.success(), text)
    };
    let (is_success, report) = run("--bodies 100 --frames 2 --threads 3 --seed 9");
    assert!(is_success, "{report}");
    let allocations = |name: &str| {
        let row = report.lines().find(|line| line.starts_with(name)).unwrap();
        row.rsplit(' ').next().unwrap().parse::<u32>().unwrap()
    };
    assert!(allocations("memplan ") == 0 && allocations("Vec") > 0);

    for flags in ["--bodies 0", "--frames -1", "--threads 65", "--seed x"] {
        let (is_success, error) = run(flags);
        let flag = flags.split(' ').next().unwrap();
        assert!(!is_success && error.contains(flag), "{error}");
    }
}
