//! A threaded game for the gate. The second argument names a regression to plant in it, or is
//! `racing`, which adds a streamer that no frame waits for.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{alloc, env, process, thread};

use memplan::{KIB, MIB, Tag, end_frame};

use crate::xmalloc;

static LOADING: Tag = Tag::new("loading");
static PHYSICS: Tag = Tag::new("physics");
static STREAMING: Tag = Tag::new("streaming");

const FRAMES: usize = 64;
const JOBS: usize = 10;

pub fn play() {
    let change = &*env::args().nth(2).unwrap_or_default();
    let (orders, queue) = mpsc::sync_channel(JOBS);
    let (results, done) = mpsc::sync_channel(JOBS);
    let (queue, is_over) = (Mutex::new(queue), AtomicBool::new(false));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let _tag = PHYSICS.enter();
                let next = || queue.lock().unwrap().recv();
                while let Ok(seed) = next() {
                    results.send(job(seed, change)).unwrap();
                }
            });
        }
        if change == "racing" {
            scope.spawn(|| STREAMING.scope(|| stream(&is_over)));
        }
        let _world = load();
        // It is freed before the capture is written, so only its growth can give it away.
        let mut kept = Vec::with_capacity(FRAMES);
        for frame in 0..FRAMES {
            (0..JOBS).for_each(|job| orders.send((frame * JOBS + job) as u64).unwrap());
            done.iter().take(JOBS).for_each(drop);
            match (change, frame) {
                ("leak", _) => kept.push(LOADING.scope(|| xmalloc(4 * KIB))), // a leak under the spike
                ("short", 3) => break,
                ("abort", 40) => process::abort(),
                ("exit", 40) => process::exit(0),
                ("own_allocator", 0) => take_pages(48 * MIB),
                _ => {}
            }
            end_frame();
        }
        is_over.store(true, Relaxed);
        drop(orders);
    });
}

fn load() -> Vec<Vec<u8>> {
    let _tag = LOADING.enter();
    let _spike = xmalloc(8 * MIB);
    (0..3000).map(|_| xmalloc(100)).collect()
}

/// Five allocations, of which the main thread frees one.
fn job(seed: u64, change: &str) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let largest = if change == "racing" { 60 * KIB } else { KIB };
    let _scratch = [(); 4].map(|()| xmalloc(random.usize(16..largest)));
    if change == "churn" {
        for _ in 0..200 {
            xmalloc(32); // more allocations
        }
    }
    thread::yield_now();
    xmalloc(random.usize(16..largest))
}

fn stream(is_over: &AtomicBool) {
    let mut cache = VecDeque::new();
    while !is_over.load(Relaxed) {
        cache.push_back(xmalloc(fastrand::usize(KIB..200 * KIB)));
        if cache.len() > 8 {
            cache.pop_front();
        }
        thread::sleep(Duration::from_micros(300));
    }
}

/// Takes memory that no region or tag sees, and keeps it.
fn take_pages(bytes: usize) {
    let layout = alloc::Layout::array::<u8>(bytes).unwrap();
    // SAFETY: the size is not zero, and the block is written only if there is one.
    unsafe {
        let pages = alloc::GlobalAlloc::alloc(&alloc::System, layout);
        assert!(!pages.is_null());
        pages.write_bytes(1, bytes);
        std::hint::black_box(pages);
    }
}
