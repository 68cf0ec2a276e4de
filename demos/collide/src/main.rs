//! Runs one scene on memplan and on the alternatives, and prints how they compare.

#![forbid(unsafe_code)]

mod race;

use std::alloc::System;
use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use clap::builder::RangedU64ValueParser;
use collide::memory::{Memory, plan};
use collide::{MAX_THREADS, Scene, World, start_threads};
use memplan::{Map, Tagged};

use crate::race::{Runner, race};

/// Counts the allocations of every thread.
#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

/// Colliding bodies on memplan, on slotmap and bumpalo, and on `Vec`.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Options {
    /// How many bodies there are; one more run has ten times as many
    #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = from_one_to(1_000_000))]
    bodies: usize,

    /// How many frames each run is timed for
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = from_one_to(1_000_000))]
    frames: usize,

    /// How many threads share a frame; one more run has a single thread
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = from_one_to(MAX_THREADS))]
    threads: usize,

    /// The same seed always gives the same result
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

fn from_one_to(most: usize) -> RangedU64ValueParser<usize> {
    (1..=most as u64).into()
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else {
        return ExitCode::SUCCESS;
    };
    // A reader such as `head` may leave early.
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let &Options {
        bodies,
        frames,
        threads,
        seed,
    } = options;
    let (all, one) = (start_threads(threads)?, start_threads(1)?);
    let scene = || Scene::random(bodies, seed);
    let map = Map::from_os(&plan(bodies, threads))?;
    let map_for_one = Map::from_os(&plan(bodies, 1))?;
    let large_map = Map::from_os(&plan(10 * bodies, threads))?;
    let large_scene = Scene::random(10 * bodies, seed);

    let ours = &mut Runner::new(World::new(scene(), Memory::from_map(&map)?), &all);
    let peers = &mut Runner::new(World::new(scene(), Memory::slotmap_and_bumpalo()), &all);
    let plain = &mut Runner::new(World::new(scene(), Memory::system()), &all);
    let alone = &mut Runner::new(World::new(scene(), Memory::from_map(&map_for_one)?), &one);
    let large = &mut Runner::new(World::new(large_scene, Memory::from_map(&large_map)?), &all);
    race(&mut [ours, peers, plain, alone, large], frames);

    let result = ours.fingerprint();
    if [&peers, &plain, &alone].map(|other| other.fingerprint()) != [result; 3] {
        return Err("the runs of one scene have ended differently".into());
    }

    let mut out = io::stdout().lock();
    let contacts = ours.contacts;
    writeln!(out, "bodies {bodies}, threads {threads}, frames {frames}")?;
    writeln!(out, "last frame: {contacts} contacts, state {result:016x}")?;
    writeln!(out, "\n{:28}best frame  time ratio  allocs/frame", "")?;
    for (name, runner) in [
        ("memplan", &ours),
        ("slotmap and bumpalo", &peers),
        ("Vec on the system allocator", &plain),
        ("memplan, one thread", &alone),
        ("memplan, 10x the bodies", &large),
    ] {
        let milliseconds = runner.best.as_secs_f64() * 1e3;
        let ratio = runner.best.div_duration_f64(ours.best);
        let allocations = runner.allocations;
        writeln!(
            out,
            "{name:28}{milliseconds:7.3} ms{ratio:11.2}x{allocations:14}"
        )?;
    }
    let [speed_up, scaling] = [alone, large].map(|other| other.best.div_duration_f64(ours.best));
    writeln!(out, "\nspeed-up over one thread: {speed_up:.2}x")?;
    writeln!(out, "cost of ten times the bodies: {scaling:.1}x")?;
    writeln!(out, "\n{}", map.monitor())?;
    Ok(())
}
