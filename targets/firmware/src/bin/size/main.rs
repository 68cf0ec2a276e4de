//! One small game over plain arrays or over a map, to show how much code memplan adds.

#![no_std]
#![no_main]

#[cfg(any(feature = "heap", feature = "talc"))]
extern crate alloc;

#[cfg_attr(feature = "map", path = "mapped.rs")]
#[cfg_attr(not(feature = "map"), path = "arrays.rs")]
mod memory;
#[cfg(feature = "talc")]
mod talc_heap;

use core::hint::black_box;

use cortex_m_rt::entry;
use cortex_m_semihosting::{debug, hprintln};

use crate::memory::Memory;

const FRAMES: usize = 60;
const SPARKS: usize = 32;

#[derive(Clone, Copy)]
struct Spark {
    height: u32,
    life: u32,
}

#[entry]
fn main() -> ! {
    #[cfg(feature = "handler")]
    memplan::set_fault_handler(|fault| hprintln!("{}", fault.problem));
    let mut memory = Memory::take().unwrap();
    #[cfg(any(feature = "heap", feature = "talc"))]
    let mut scores = alloc::vec::Vec::new();
    #[cfg(not(any(feature = "heap", feature = "talc")))]
    let mut scores = [0; FRAMES];

    for frame in 0..black_box(FRAMES) {
        let score = play(&mut memory, frame as u32);
        #[cfg(any(feature = "heap", feature = "talc"))]
        scores.push(score);
        #[cfg(not(any(feature = "heap", feature = "talc")))]
        scores[frame..=frame].fill(score);
    }
    hprintln!("score: {}", scores.iter().sum::<u32>());

    #[cfg(feature = "report")]
    {
        memory.publish();
        hprintln!("{}", memory.monitor());
    }
    firmware::exit(debug::EXIT_SUCCESS)
}

/// Lights a spark, moves them all, and scores the tallest column of their heights.
fn play(memory: &mut Memory, frame: u32) -> u32 {
    memory.light(Spark {
        height: frame,
        life: 5 + frame % 20,
    });
    memory.keep_sparks(|spark| {
        spark.height += spark.life;
        spark.life -= 1;
        spark.life > 0
    });
    let (sparks, columns) = memory.sparks_and_scratch(8 + frame as usize);
    for spark in sparks {
        columns[spark.height as usize % columns.len()] += 1;
    }
    columns.iter().copied().max().unwrap_or(0)
}
