//! Small games. Each runs in a child, since a process has one recorder and one global subscriber.

use std::alloc::System;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs, process, thread};

use bevy_app::prelude::*;
use bevy_app::{AppLabel, TaskPoolOptions};
use bevy_diagnostic::DiagnosticsStore;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_log::LogPlugin;
use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;
use bevy_tasks::AsyncComputeTaskPool;
use memplan::{RuntimeTag, Unmapped};
use memplan_bevy::{FrameArena, KIB, Kept, MemplanPlugin, Tagged};
use serde_json::Value;

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

/// Far more than Bevy allocates for a system.
const BLOCK: usize = 100 * KIB;

struct Played {
    capture: Value,
    printed: String,
    has_succeeded: bool,
}

/// Runs the current test again in a child, which plays `game` with the argument `variant`.
fn play(variant: &str, game: fn(&str)) -> Played {
    if let Ok(variant) = env::var("VARIANT") {
        game(&variant);
        process::exit(0);
    }
    let test = thread::current().name().unwrap().to_owned();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}-{variant}"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture"])
        .envs([("VARIANT", variant), ("MEMPLAN_BACKTRACES", "off")])
        .env("RUST_BACKTRACE", "0")
        .env_remove("RUST_LOG")
        .env_remove("MEMPLAN_CAPTURE")
        .current_dir(&folder)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr).into_owned();
    let capture = fs::read(folder.join("memplan.json")).expect(&printed);
    Played {
        capture: serde_json::from_slice(&capture).unwrap(),
        printed,
        has_succeeded: output.status.success(),
    }
}

impl Played {
    fn well(self) -> Self {
        assert!(self.has_succeeded, "{}", self.printed);
        assert_eq!(self.capture["ending"], "finished");
        self
    }

    fn list(&self, key: &str, field: &str) -> Vec<&str> {
        let items = self.capture[key].as_array().unwrap().iter();
        items.map(|it| it[field].as_str().unwrap()).collect()
    }

    /// How many whole blocks the row holds.
    fn blocks(&self, name: &str) -> Option<u64> {
        let index = self
            .list("regions", "name")
            .iter()
            .position(|&it| it == name)?;
        Some(self.capture["regions"][index]["used"].as_u64()? / BLOCK as u64)
    }
}

fn leak() {
    black_box(Vec::<u8>::with_capacity(BLOCK)).leak();
}

fn threaded_app() -> App {
    let task_pool_options = TaskPoolOptions::with_num_threads(5);
    let mut app = App::new();
    app.add_plugins(TaskPoolPlugin { task_pool_options });
    app
}

/// The last of the frames has the `AppExit`.
fn run(app: &mut App, frames: usize) {
    (1..frames).for_each(|_| app.update());
    app.world_mut().write_message(AppExit::Success);
    app.update();
}

#[derive(Component)]
struct Unit;

#[derive(Event)]
struct Alarm;

fn early() {
    leak();
}

fn commanding(mut commands: Commands) {
    commands.queue(|_: &mut World| leak());
    commands.trigger(Alarm);
    commands.run_system_cached(one_shot);
}

fn observing(_: On<Alarm>) {
    leak();
}

fn one_shot() {
    leak();
}

fn parallel(units: Query<&Unit>) {
    let (own, has_spread) = (thread::current().id(), AtomicBool::new(false));
    units.par_iter().for_each(|_| {
        leak();
        // This thread holds on to its first batch until another thread has had one.
        has_spread.fetch_or(thread::current().id() != own, Relaxed);
        while !has_spread.load(Relaxed) {
            thread::yield_now();
        }
    });
}

fn spawning() {
    let task = AsyncComputeTaskPool::get().spawn(memplan_bevy::charged(async { leak() }));
    while !task.is_finished() {
        thread::yield_now();
    }
}

fn exclusive(_: &mut World) {
    leak();
    bevy_log::error!("logged in a system");
}

#[test]
fn every_system_has_its_tag_whatever_the_logger() {
    let game = |variant: &str| {
        let log = || LogPlugin {
            filter: if variant.ends_with("quiet") {
                "error"
            } else {
                ""
            }
            .into(),
            ..LogPlugin::default()
        };
        let mut app = threaded_app();
        if variant.starts_with("before") {
            app.add_plugins(log());
        }
        app.add_systems(Update, early);
        app.add_plugins(MemplanPlugin::default());
        if variant.starts_with("after") {
            app.add_plugins(log());
        }
        bevy_log::error!("logged while building");
        app.world_mut().spawn_batch((0..8).map(|_| Unit));
        app.add_observer(observing);
        app.add_systems(Update, (commanding, parallel, spawning, exclusive));
        app.update();
        app.add_systems(First, early);
        run(&mut app, 2);
    };
    for variant in ["none", "before", "before-quiet", "after", "after-quiet"] {
        let played = play(variant, game).well();
        for (system, blocks) in [
            ("early", 3),
            ("early #2", 2),
            ("commanding", 3),
            ("observing", 3),
            ("one_shot", 3),
            ("parallel", 24),
            ("spawning", 3),
            ("exclusive", 3),
        ] {
            let found = played.blocks(&format!("games::{system}"));
            assert_eq!(found, Some(blocks), "{system}, with the logger {variant}");
        }
        let count = |line| played.printed.matches(line).count();
        let logged = [count("logged while building"), count("logged in a system")];
        assert_eq!(logged, if variant == "none" { [0, 0] } else { [1, 3] });
        assert_eq!(count("Could not set global"), 0);
        assert_eq!(played.capture["frames"], 3);
    }
}

#[test]
fn a_sub_apps_systems_have_tags() {
    #[derive(AppLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct Renderer;

    let played = play("", |_| {
        let mut renderer = SubApp::new();
        renderer.add_systems(Update, early).update_schedule = Some(Update.intern());
        let mut app = threaded_app();
        app.insert_sub_app(Renderer, renderer);
        app.add_plugins(MemplanPlugin::default()).finish();
        run(&mut app, 3);
    });
    // A sub-app's frame comes after the main app's.
    assert_eq!(played.well().blocks("games::early"), Some(2));
}

#[test]
fn each_state_that_is_entered_is_a_moment_before_what_it_loads() {
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, States)]
    enum Screen {
        #[default]
        Menu,
        Level(u8),
    }

    let played = play("", |_| {
        let mut app = threaded_app();
        app.add_plugins((MemplanPlugin::default(), StatesPlugin));
        app.init_state::<Screen>();
        app.add_systems(OnEnter(Screen::Level(1)), || memplan::moment("loading"));
        for screen in [
            Screen::Level(1),
            Screen::Menu,
            Screen::Level(2),
            Screen::Level(1),
        ] {
            app.update();
            app.insert_resource(NextState::Pending(screen));
        }
        run(&mut app, 1);
    });
    let played = played.well();
    let [menu, one, two] = ["entered Menu", "entered Level(1)", "entered Level(2)"];
    let expected = [menu, one, "loading", menu, two, one, "loading"];
    assert_eq!(played.list("moments", "name"), expected);
    let frames = played.capture["moments"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(frames.map(|it| &it["frame"])),
        [0, 1, 1, 2, 3, 4, 4]
    );
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, SystemSet)]
enum Sets {
    Outer,
    Inner,
    Empty,
}

fn greedy<const NUMBER: u8>() {
    let mut block = Vec::<u8>::new();
    _ = block.try_reserve_exact(BLOCK);
    black_box(block).leak();
}

#[test]
fn a_system_a_set_and_a_crate_keep_to_their_budgets() {
    let played = play("", |_| {
        let blocks = |count| count * BLOCK + BLOCK / 2;
        let plugin = MemplanPlugin::default()
            .with_budget(greedy::<0>, blocks(1))
            .with_budget(Sets::Outer, blocks(4))
            .with_soft_budget(Sets::Inner, blocks(1))
            .with_budget(Sets::Empty, 1)
            .with_crate_budget("games", blocks(10));
        let mut app = threaded_app();
        app.add_plugins(plugin);
        app.configure_sets(Update, Sets::Inner.in_set(Sets::Outer));
        let (outer, inner) = (
            greedy::<1>.in_set(Sets::Outer),
            greedy::<2>.in_set(Sets::Inner),
        );
        app.add_systems(Update, (greedy::<0>, outer, inner, greedy::<3>).chain());
        run(&mut app, 8);
    });
    let played = played.well();
    let held = [0, 1, 2, 3].map(|it| played.blocks(&format!("games::greedy<{it}>")));
    assert_eq!(held, [1, 2, 2, 5].map(Some));
    let groups = ["set Inner", "set Outer", "crate games"].map(|it| played.blocks(it));
    assert_eq!(groups, [2, 4, 10].map(Some));
    let faults = played.list("faults", "kind").into_iter();
    let faults = Vec::from_iter(faults.zip(played.list("faults", "region")));
    for fault in [
        ("full", "games::greedy<0>"),
        ("overflow", "set Inner"),
        ("full", "set Outer"),
        ("full", "crate games"),
    ] {
        assert!(faults.contains(&fault), "{fault:?} is not in {faults:?}");
    }
    assert_eq!(played.printed.matches("no system came under").count(), 1);
    assert!(played.printed.contains("asked of set Empty"));
}

#[test]
fn a_system_that_must_not_allocate_is_blamed_for_its_own_requests_only() {
    #[derive(Component)]
    struct Extra<const NUMBER: u8>;
    #[derive(Resource)]
    struct Misbehave;

    fn mix(units: Query<&Unit>, order: Option<Res<Misbehave>>) {
        black_box(units.iter().count());
        order.inspect(|_| leak());
    }

    let game = |variant: &str| {
        let mut app = threaded_app();
        app.add_plugins(LogPlugin::default())
            .add_systems(Update, mix);
        app.add_plugins(MemplanPlugin::default().without_allocation(mix));
        (0..20).for_each(|_| app.update());
        app.world_mut().spawn((Unit, Extra::<0>));
        app.update();
        app.world_mut().spawn((Unit, Extra::<1>));
        if variant == "allocates" {
            app.insert_resource(Misbehave);
        }
        run(&mut app, 20);
    };
    assert!(
        play("behaves", game)
            .well()
            .list("faults", "kind")
            .is_empty()
    );
    let played = play("allocates", game);
    assert!(!played.has_succeeded);
    assert_eq!(played.list("faults", "kind"), ["forbidden"]);
    assert!(played.list("faults", "region")[0].ends_with("::mix"));
}

#[test]
fn the_frame_arena_passes_values_on_within_a_frame_and_diagnostics_show_it() {
    #[derive(Default, Resource)]
    struct Handles(Vec<Kept<[u8]>>);

    fn write(arena: Res<FrameArena>, mut handles: ResMut<Handles>) {
        handles.0.push(arena.keep_iter(0..200));
    }

    fn read(arena: Res<FrameArena>, handles: Res<Handles>) {
        let (new, old) = handles.0.split_last().unwrap();
        assert_eq!(arena.get(*new).map(|it| it[199]), Some(199));
        assert!(old.iter().all(|&it| arena.get(it).is_none()));
    }

    let played = play("", |_| {
        let mut app = threaded_app();
        app.add_plugins(MemplanPlugin::default())
            .init_resource::<Handles>();
        app.add_systems(Update, (write, read, early).chain());
        run(&mut app, 3);
        let store = app.world().resource::<DiagnosticsStore>();
        let value = |path| store.get(&path).and_then(|it| it.value());
        let held = RuntimeTag::named("games::early").usage().used as f64;
        assert_eq!(value(MemplanPlugin::FRAME_ARENA), Some(200.0));
        assert_eq!(
            value(MemplanPlugin::diagnostic_of("games::early")),
            Some(held)
        );
        assert!(value(MemplanPlugin::USED) > Some(held));
        assert!(value(MemplanPlugin::ALLOCATIONS) >= Some(1.0));
        assert!(Unmapped.to_string().contains("\n  games::early "));
    });
    let arena = &played.well().capture["regions"][0];
    assert_eq!(
        (&arena["name"], &arena["peak"]),
        (&"frame".into(), &200.into())
    );
}

#[test]
fn an_app_that_is_only_dropped_writes_its_capture() {
    let played = play("", |_| {
        let mut app = App::new();
        app.add_plugins(MemplanPlugin::default());
        app.add_systems(Update, early).run();
    });
    assert_eq!(played.well().blocks("games::early"), Some(1));
}
