//! Plays the dungeon on autopilot inside its memory map, prints the map and leaves a capture.

#![forbid(unsafe_code)]

mod memory;

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Parser;
use dungeon::{Game, Regions, autopilot, draw};
use memplan::{CallStack, KIB, Recorder, Tag, with_system_allocator};

use crate::memory::Memory;

// A `Vec` cannot tell the heap which line it belongs to, so a checked build records its tag's.
static SETUP: Tag = Tag::new("setup");
static RULES: Tag = Tag::new("rules");

/// A dungeon that plays itself inside 2 MiB.
#[derive(Parser)]
struct Options {
    /// The same seed always plays the same game
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// How many rooms deep the dungeon is
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    rooms: u16,
}

fn main() -> Result<(), Box<dyn Error>> {
    // Parsing and printing are not the game's to budget. The map shows them apart, as `system`.
    let options = with_system_allocator(Options::parse);
    let mut memory = Memory::take()?;

    let _call_stack = CallStack::sampled(64 * KIB, Some(memory.monitor()));
    let recorder = Recorder::start("dungeon", memory.monitor())?.or_path(default_capture_path()?);

    let out = &mut with_system_allocator(io::stdout).lock();
    match play(&options, &mut memory, out).and_then(|()| report(recorder, &memory, out)) {
        // A reader such as `head` may leave early.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

fn play(options: &Options, memory: &mut Memory, out: &mut impl Write) -> io::Result<()> {
    // The fields borrow separately: the game holds these, while `frame` stays with the loop.
    let regions = Regions {
        room: &mut memory.room,
        ui: &mut memory.ui,
        actors: &mut memory.actors,
        sprites: &mut memory.sprites,
        music: &mut memory.music,
    };
    let mut game = SETUP.scope(|| Game::new(options.seed, options.rooms, regions, &memory.frame));
    memory.frame.reset();
    writeln!(out, "The dungeon of seed {}\n", options.seed)?;

    while !game.is_over() {
        let input = autopilot::choose(&game, &memory.frame);
        RULES.scope(|| game.update(input, &memory.frame));
        let screen = draw(&game, &memory.frame);

        for moment in game.take_moments() {
            moment.record();
            writeln!(out, "{moment}")?;
        }
        if game.is_over() {
            writeln!(out, "\n{screen}")?;
        }

        // Nothing from this frame can still be in use here, or this would not compile.
        memory.frame.reset();
        game.publish();
        memplan::end_frame();
    }
    Ok(())
}

/// The game is gone by now, so whatever it left on the heap is a leak.
fn report(recorder: Recorder, memory: &Memory, out: &mut impl Write) -> io::Result<()> {
    memory.publish();
    writeln!(out, "{}", memory.monitor())?;
    if let Some(capture) = recorder.finish(&memory.regions())? {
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
