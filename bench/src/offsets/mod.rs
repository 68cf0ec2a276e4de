//! The offsets section: `OffsetHeap` against offset-allocator, in speed and in fragmentation.

pub mod churn;
mod contenders;
pub mod unload;

use fastrand::Rng;

use crate::contest::{Results, Work};
use crate::targets::Targets;

const MEMPLAN: &str = "memplan OffsetHeap";
const PEER: &str = "offset-allocator";

/// A multiple of 4 from 64 B to 64 KiB, with each power of two as likely as the next.
fn random_size(rng: &mut Rng) -> u32 {
    4 * (16.0 * 1024f64.powf(rng.f64())) as u32
}

fn judge_speed<W: Work>(results: &Results<W>, work: W, targets: &mut Targets) {
    let peers = results.family(PEER, work).map(|cost| cost.nanos);
    let speed = peers.fold(f64::MAX, f64::min) / results.of(MEMPLAN, work).nanos;
    let what = format!("offset heap speed over {PEER}'s, {}", work.name());
    targets.at_least(&what, speed, 1.3, "x");
}
