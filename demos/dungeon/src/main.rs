//! Plays the dungeon on autopilot inside its memory map, prints the map and leaves a capture.
//!
//! With the feature `window`, the player is at the keyboard.

#![forbid(unsafe_code)]

mod compare;
mod memory;
mod screenshot;
#[cfg(feature = "window")]
mod window;

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use dungeon::{Art, Game, Regions, autopilot, draw};
use memplan::{Arena, CallStack, KIB, Monitor, Recorder, Region, Tag, with_system_allocator};

use crate::memory::Memory;
use crate::screenshot::Camera;

// A `Vec` cannot tell the heap which line it belongs to, so a checked build records its tag's.
static SETUP: Tag = Tag::new("setup");
static RULES: Tag = Tag::new("rules");

/// A dungeon inside 2 MiB. It plays itself, unless it is built with the feature `window`.
#[derive(Parser)]
#[cfg_attr(feature = "window", command(after_help = window::help()))]
struct Options {
    /// The same seed always plays the same game
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// How many rooms deep the dungeon is
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    rooms: u16,

    /// Save one frame as a PNG, painted from the tiles in the asset slots
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,

    /// Which frame to save: 0 is the title, and one past the end gives the last
    #[arg(long, value_name = "N", default_value_t = 238, requires = "screenshot")]
    frame: u32,

    /// Time the same game with each frame's memory in an `Arena` and in bumpalo
    #[arg(long, conflicts_with = "screenshot")]
    compare: bool,

    /// Play on autopilot, and open no window
    #[arg(long, hide = cfg!(not(feature = "window")))]
    headless: bool,
}

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    // Parsing and printing are not the game's to budget. The map shows them apart, as `system`.
    let options = with_system_allocator(Options::parse);
    let Err(error) = run(&options) else {
        return ExitCode::SUCCESS;
    };
    // A reader such as `head` may leave early.
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(options: &Options) -> Outcome {
    let mut memory = Memory::take()?;
    let out = &mut with_system_allocator(io::stdout).lock();
    if options.compare {
        return compare::run(options, &mut memory, out);
    }
    let monitor = memory.monitor();
    let _call_stack = CallStack::sampled(128 * KIB, Some(monitor));
    let recorder = Recorder::start("dungeon", monitor)?.or_path(default_capture_path()?);
    #[cfg(feature = "window")]
    if !options.headless && options.screenshot.is_none() {
        return window::run(options, &mut memory, recorder, out);
    }

    // The fields borrow separately: the art and the game each hold some, and `frame` stays here.
    let mut art = Art::new(&memory.assets, &mut memory.tiles)?;
    memory.assets.publish();
    let mut camera = Camera::new(
        options.screenshot.as_deref(),
        options.frame,
        &mut memory.video,
    );
    camera.watch(None, &mut art, &memory.frame)?;
    memplan::end_frame();

    let regions = Regions {
        room: &mut memory.room,
        ui: &mut memory.ui,
        actors: &mut memory.actors,
        sprites: &mut memory.sprites,
        music: &mut memory.music,
    };
    let game = SETUP.scope(|| Game::new(options.seed, options.rooms, regions, &memory.frame));
    memory.frame.reset();
    writeln!(out, "The dungeon of seed {}\n", options.seed)?;
    play(game, &mut art, &mut camera, &mut memory.frame, out)?;

    // The game is gone by now, so whatever it left on the heap or in a pool is a leak.
    let lent: [&dyn Region; 8] = [
        &memory.frame,
        &memory.room,
        &memory.ui,
        &memory.actors,
        &memory.sprites,
        &memory.heap,
        &memory.assets,
        &art.slots(),
    ];
    report(recorder, monitor, &lent, out)
}

fn play(
    mut game: Game,
    art: &mut Art,
    camera: &mut Camera,
    frame: &mut Arena,
    out: &mut impl Write,
) -> Outcome {
    while !game.is_over() {
        // The hero waits on the threshold until the room's art is in.
        if art.percent_loaded().is_none() {
            let input = autopilot::choose(&game, frame);
            RULES.scope(|| game.update(input, frame));
        }
        art.update(&game)?;
        camera.watch(Some(&game), art, frame)?;
        let screen = draw(&game, frame);

        tell_moments(&mut game, out)?;
        if game.is_over() {
            writeln!(out, "\n{screen}")?;
        }

        // Nothing from this frame can still be in use here, or this would not compile.
        frame.reset();
        game.publish();
        memplan::end_frame();
    }
    Ok(())
}

fn tell_moments(game: &mut Game, out: &mut impl Write) -> io::Result<()> {
    game.take_moments().try_for_each(|moment| {
        moment.record();
        writeln!(out, "{moment}")
    })
}

fn report(
    recorder: Recorder,
    monitor: Monitor,
    lent: &[&dyn Region],
    out: &mut impl Write,
) -> Outcome {
    lent.iter().for_each(|region| region.publish());
    writeln!(out, "{monitor}")?;
    if let Some(capture) = recorder.finish(lent)? {
        writeln!(
            out,
            "\nTo see where the memory went, run this and open report.html:\n  \
             cargo run --release -p memplan-cli -- report {capture:?} --html report.html"
        )?;
    }
    Ok(())
}

/// Beside the program, where version control does not look.
fn default_capture_path() -> io::Result<PathBuf> {
    with_system_allocator(|| Ok(std::env::current_exe()?.with_extension("capture.json")))
}
