//! A game in ordinary Rust, on a global heap whose budget is in the variable `BUDGET`.
//!
//! `crowd SEED WORKERS` aborts if the heap refuses a request. With no workers it has one thread.

use std::collections::{BTreeMap, VecDeque};
use std::hint::black_box;
use std::sync::{Barrier, LazyLock, mpsc};
use std::{env, thread};

use fastrand::Rng;
use memplan::{GlobalHeap, Heap, Map, Plan, Recorder, Spec};

static MAP: LazyLock<Map<'static>> = LazyLock::new(|| {
    let budget = env::var("BUDGET").ok().and_then(|it| it.parse().ok());
    let budget = budget.unwrap_or(memplan::GIB);
    Map::from_os(&Plan::new("crowd", budget).with(Spec::of::<Heap>("heap", budget))).unwrap()
});

#[global_allocator]
// SAFETY: the closure reaches only the map and the environment, which nothing changes.
static HEAP: GlobalHeap = unsafe { GlobalHeap::from_map("heap", || MAP.take("heap").ok()) };

#[derive(Clone)]
#[repr(align(64))]
struct Transform(#[allow(dead_code, reason = "only its room matters")] [f32; 16]);

fn main() {
    let argument = |index| env::args().nth(index)?.parse::<u64>().ok();
    let (Some(seed), Some(workers)) = (argument(1), argument(2)) else {
        panic!("usage: crowd SEED WORKERS");
    };
    let mut random = Rng::with_seed(seed);
    let scale = 100 << random.u32(0..6);
    let assets: Vec<_> = (0..scale / 8).map(|_| bytes(&mut random, 12)).collect();
    let _recorder = Recorder::start("crowd", MAP.monitor()).unwrap();

    if workers == 0 {
        return work(random, scale, drop);
    }
    let (sender, receiver) = mpsc::sync_channel(64);
    let start = Barrier::new(workers as usize);
    thread::scope(|threads| {
        for _ in 0..workers {
            let (random, sender, start) = (random.fork(), sender.clone(), &start);
            threads.spawn(move || {
                let inbox = bytes(&mut random.clone(), 8);
                start.wait();
                work(random, scale, |message| match seed % 2 {
                    0 => drop(message),
                    _ => sender.send(message).unwrap(),
                });
                drop(inbox);
            });
        }
        drop(sender);
        let mut recent = VecDeque::new();
        for message in receiver {
            recent.truncate(scale / 4);
            recent.push_front(message);
        }
    });
    drop(assets);
}

/// Plays a few levels, each with sizes of its own, and keeps a little of each.
fn work(mut random: Rng, scale: usize, mut send: impl FnMut(Vec<u8>)) {
    let mut diary = Vec::new();
    for level in 0..4 {
        let largest = random.u32(5..13);
        let (mut things, mut transforms) = (BTreeMap::new(), Vec::new());
        for step in 0..scale * 2 {
            things.insert(random.usize(..scale), bytes(&mut random, largest));
            match random.u32(..64) {
                0 => diary.push(format!("level {level}, step {step}")),
                1..8 => transforms.push(Transform([0.0; 16])),
                8..16 => send(bytes(&mut random, 9)),
                _ => {}
            }
        }
        black_box((things, transforms));
    }
    black_box(diary);
}

/// Of up to `1 << largest` bytes. The optimiser must not do without it in one build alone.
fn bytes(random: &mut Rng, largest: u32) -> Vec<u8> {
    let most = 1 << random.u32(3..=largest);
    black_box(vec![1; random.usize(1..=most)])
}
