//! Runs one search on memplan and on the usual allocators, and prints the ratios and the map.

#![forbid(unsafe_code)]

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use allocator_api2::alloc::{Global, System};
use clap::builder::RangedI64ValueParser;
use clap::{Parser, Subcommand};
use draughts::{Boxes, Engine, Game, Inline, Job, MAX_DEPTH, MAX_PLIES, Position, Race, Regions};
use memplan::{Arena, External, GrowingPool, KIB, Kind, Region, Stack, memory_map};
use mimalloc::MiMalloc;

// So `Global` is mimalloc, while `System` still reaches the system's allocator.
#[global_allocator]
static GLOBAL: MiMalloc = MiMalloc;

memory_map! {
    struct Memory: 128 * KIB {
        search: Arena = 4 * KIB,  // the chunks of the pool of states
        moves: Stack = 124 * KIB, // a list for each ply
    }
}

/// A growing pool lives in its parent, so it has no row in the map unless it is given one.
static STATES: External = External::new("states", Kind::Pool);

/// Turkish draughts, searched on a pool and a stack and on the usual allocators.
///
/// Without a command it plays itself, and then compares them on alpha-beta and on perft.
#[derive(Parser)]
struct Options {
    #[command(subcommand)]
    command: Option<Command>,

    /// How many moves both sides look ahead
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = depths_from(1))]
    depth: u8,

    /// Keep starting new rounds of a comparison for this long; there is always one
    #[arg(long, global = true, value_name = "MS", default_value_t = 1500)]
    time: u64,
}

#[derive(Subcommand)]
enum Command {
    /// Count the lines of play from the start, and compare on that; the count is printed last
    Perft {
        /// How many moves long they are
        #[arg(value_parser = depths_from(0))]
        depth: u8,
    },
}

/// A million nodes, so that a round is short.
const LONGEST_QUICK_PERFT: u8 = 6;

fn depths_from(least: i64) -> RangedI64ValueParser<u8> {
    RangedI64ValueParser::new().range(least..=MAX_DEPTH.into())
}

fn main() -> ExitCode {
    let Err(error) = run(Options::parse(), &mut io::stdout()) else {
        return ExitCode::SUCCESS;
    };
    // A reader such as `head` may leave early.
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(options: Options, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let memory = Memory::take()?;
    let regions = Regions {
        states: GrowingPool::new("states", &memory.search, MAX_PLIES),
        moves: &memory.moves,
    };
    let engines: [(_, &dyn Engine); _] = [
        ("memplan", &regions),
        ("Box and Vec, system", &Boxes(System)),
        ("Box and Vec, mimalloc", &Boxes(Global)),
        ("no allocation", &Inline),
    ];

    let compare = |jobs: &[Job]| Race::run(&engines, jobs, Duration::from_millis(options.time));
    if memplan::CHECKED {
        writeln!(
            out,
            "The checks are on. For the real speeds, use --release.\n"
        )?;
    }

    let perft_depth = match options.command {
        Some(Command::Perft { depth }) => depth,
        None => {
            let game = Game::play(&regions, Position::START, options.depth);
            writeln!(out, "{game}\n")?;
            let search = |&(position, _)| Job::Search(position, options.depth);
            let race = compare(&Vec::from_iter(game.turns.iter().map(search)))?;
            writeln!(out, "Alpha-beta on each position of that game: {race}")?;
            options.depth.min(LONGEST_QUICK_PERFT)
        }
    };
    let race = compare(&[Job::Perft(Position::START, perft_depth)])?;
    writeln!(out, "Perft {perft_depth}: {race}")?;

    memory.search.publish();
    STATES.set(regions.states.usage());
    writeln!(out, "{}", memory.monitor())?;
    if options.command.is_some() {
        writeln!(out, "\n{}", race.answers[0].value)?;
    }
    Ok(())
}
