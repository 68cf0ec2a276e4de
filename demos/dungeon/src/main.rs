//! Plays the dungeon on autopilot inside its memory map, and then prints the map.

#![forbid(unsafe_code)]

mod memory;

use std::error::Error;
use std::io::{self, Write};

use clap::Parser;
use dungeon::{Game, Regions, autopilot, draw};

use crate::memory::Memory;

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
    // The parser's memory is not the game's to budget. The map shows it apart, as `system`.
    let options = memplan::with_system_allocator(Options::parse);
    let mut memory = Memory::take()?;

    match play(&options, &mut memory, &mut io::stdout().lock()) {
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
    let mut game = Game::new(options.seed, options.rooms, regions, &memory.frame);
    writeln!(out, "The dungeon of seed {}\n", options.seed)?;

    while !game.is_over() {
        // Nothing from the last frame can still be in use here, or this would not compile.
        memory.frame.reset();

        let input = autopilot::choose(&game, &memory.frame);
        game.update(input, &memory.frame);
        let screen = draw(&game, &memory.frame);

        for moment in game.take_moments() {
            writeln!(out, "{moment}")?;
        }
        if game.is_over() {
            writeln!(out, "\n{screen}")?;
        }
    }

    memory.publish();
    writeln!(out, "{}", memory.monitor())
}
