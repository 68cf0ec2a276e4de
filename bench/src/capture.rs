//! The capture section: what recording costs a frame, and how large a long run's capture is.

use std::time::Duration;

use anyhow::Result;
use memplan::{Arena, GIB, KIB, MIB, Map, Plan, Recorder, Spec};

use crate::Options;
use crate::harness::{barrier, nanos_each, time};
use crate::table::Table;
use crate::targets::Targets;

const ROUNDS: usize = 40;
const FRAMES_A_ROUND: usize = 10_000;
const LONG_RUN: usize = 1_000_000;

/// Arenas whose use differs in every frame, so that each has a new peak to publish.
struct Game {
    map: &'static Map<'static>,
    arenas: Vec<Arena<'static>>,
    rng: fastrand::Rng,
}

impl Game {
    fn new(regions: usize) -> Result<Self> {
        let names: Vec<&'static str> = (0..regions)
            .map(|index| &*format!("region_{index}").leak())
            .collect();
        let specs = names
            .iter()
            .map(|name| Spec::of::<Arena<'_>>(name, 16 * MIB));
        let map: &Map<'_> = Box::leak(Box::new(Map::from_os(
            &specs.fold(Plan::new("bench", GIB), Plan::with),
        )?));
        Ok(Self {
            map,
            arenas: names
                .iter()
                .map(|name| map.take(name))
                .collect::<Result<_, _>>()?,
            rng: fastrand::Rng::with_seed(1),
        })
    }

    fn play(&mut self, frames: usize) -> Duration {
        time(|| {
            for _ in 0..frames {
                for arena in &mut self.arenas {
                    barrier(arena.alloc_uninit::<u8>(self.rng.usize(KIB..16 * MIB)));
                    arena.reset();
                }
                memplan::end_frame();
            }
        })
    }

    fn nanos_a_frame(&mut self) -> f64 {
        let fastest = (0..ROUNDS).map(|_| self.play(FRAMES_A_ROUND)).min();
        nanos_each(fastest.unwrap_or_default(), FRAMES_A_ROUND)
    }
}

pub fn run(_options: &Options, targets: &mut Targets) -> Result<()> {
    let mut game = Game::new(8)?;
    let plain = game.nanos_a_frame();
    let recorder = Recorder::start("bench", game.map.monitor())?;
    let recorded = game.nanos_a_frame();
    recorder.finish_to(&mut String::new(), &[])?;

    let mut game = Game::new(32)?;
    let recorder = Recorder::start("bench", game.map.monitor())?;
    for second in 0..LONG_RUN / 50 {
        memplan::moment(format_args!("second {second}"));
        game.play(50);
    }
    let mut capture = String::new();
    recorder.finish_to(&mut capture, &[])?;
    let megabytes = capture.len() as f64 / 1e6;

    let mut table = Table::new("Captures", ["", "measured"]);
    table.row("a frame of 8 regions, ns", [format!("{plain:.0}")]);
    table.row("the same, recorded, ns", [format!("{recorded:.0}")]);
    table.row(
        "a million frames of 32 regions, MB",
        [format!("{megabytes:.2}")],
    );
    println!("{table}");
    targets.at_most(
        "recording a frame of 8 regions",
        (recorded - plain) / 1000.0,
        1.0,
        " us",
    );
    targets.at_most(
        "capture of a million frames of 32 regions",
        megabytes,
        5.0,
        " MB",
    );
    Ok(())
}
