//! A seeded workload on one thread. The seed chooses its shape and the kind of heap.
//!
//! `workload SEED BUDGET` plays it, and exits with 1 if the heap refuses a request.
//! `workload SEED` prints the least budget in which it plays, to within 0.2%.

mod heaps;
mod shapes;

use std::process::ExitCode;

fn main() -> ExitCode {
    memplan::set_fault_handler(|_| {});
    let numbers = std::env::args().skip(1).map(|it| it.parse());
    match numbers.collect::<Result<Vec<usize>, _>>().as_deref() {
        Ok(&[seed, budget]) => {
            let played = heaps::play(seed as u64, budget, true);
            ExitCode::from(u8::from(played.is_none()))
        }
        Ok(&[seed]) => {
            println!("{}", least(seed as u64));
            ExitCode::SUCCESS
        }
        _ => {
            eprintln!("usage: workload SEED [BUDGET]");
            ExitCode::from(2)
        }
    }
}

/// It tries each size in turn, since one that fits says nothing of the next.
fn least(seed: u64) -> usize {
    let plays = |budget| heaps::play(seed, budget, false);
    let mut budget = plays(memplan::GIB).expect("no workload needs that much");
    while plays(budget).is_none() {
        budget = (budget + budget / 500 + 1).next_multiple_of(16);
    }
    budget
}
