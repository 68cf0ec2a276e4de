//! Plays the scene that the first argument names. A test finds a line by its comment.

mod jobs;
mod maze;

use std::hint::black_box;
use std::sync::{Barrier, Mutex, mpsc};
use std::time::Duration;
use std::{env, mem, thread};

use corosensei::Coroutine;
use indexmap::IndexMap;
use memplan::{KIB, MIB, Tag, end_frame, moment};

static AUDIO: Tag = Tag::new("audio").with_budget(MIB);

/// Plays it.
pub fn play() {
    match env::args().nth(1).as_deref().unwrap_or_default() {
        "frames" => game(end_frame),
        "no_frames" => game(|| thread::sleep(Duration::from_micros(200))),
        "phases" => phases(),
        "levels" => levels(),
        "threads" => threads(),
        "jobs" => jobs::play(),
        "tags" => tags(),
        "refused" => refused(),
        "forbidden" => forbidden(),
        "coroutines" => coroutines(),
        "crowd" => crowd(),
        "maze" => maze::wander(20_000, 5),
        "wide" => wide(),
        "deep" => [(300, 3001), (2000, 3002)].into_iter().for_each(maze::dive),
        other => panic!("there is no scene called {other}"),
    }
}

/// The compiler cannot remove it, and its name makes it a wrapper.
#[inline(never)]
fn xmalloc(size: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(size))
}

fn game(end_frame: fn()) {
    let _world = xmalloc(150_000); // meant to stay
    for frame in 0..400 {
        mem::forget(xmalloc(4096)); // the leak
        for _ in 0..20 {
            xmalloc(64); // the churn
        }
        if frame == 100 {
            let mut visited = IndexMap::new();
            for cell in 0..100_000_u64 {
                visited.insert(cell, cell); // the spike
            }
        }
        end_frame();
    }
}

fn phases() {
    xmalloc(8 * MIB);
    let first = xmalloc(5 * MIB); // first half
    let mut second = Vec::new();
    for _ in 0..3 * MIB / 8 {
        black_box(&mut second).push(0_u64); // second half
    }
    drop((first, second));
    xmalloc(7 * MIB);
}

fn levels() {
    mem::forget(xmalloc(1001));
    moment("level 1");
    let level = xmalloc(1002);
    mem::forget(xmalloc(1003)); // outlives its level
    drop(level);
    moment("unloaded");
    mem::forget(xmalloc(1004));
}

/// More threads than have slots. Each frees a block of the main thread's, which frees half of theirs.
fn threads() {
    const THREADS: usize = 300;
    let (sender, blocks) = mpsc::channel();
    let barrier = Barrier::new(THREADS);
    let turn = Mutex::new(());
    thread::scope(|scope| {
        for _ in 0..THREADS {
            let gift = xmalloc(777); // given away
            let (sender, barrier, turn) = (sender.clone(), &barrier, &turn);
            scope.spawn(move || {
                for _ in 0..2 {
                    let _turn = turn.lock();
                    let block = xmalloc(40_000); // from a worker
                    sender.send(block).unwrap();
                }
                drop(gift);
                barrier.wait();
            });
        }
    });
    blocks.try_iter().step_by(2).for_each(mem::forget);
}

fn tags() {
    AUDIO.scope(|| xmalloc(600 * KIB)); // the tag's peak
    let _music = AUDIO.scope(|| xmalloc(100 * KIB));
    xmalloc(2 * MIB);
}

fn refused() {
    let _tag = AUDIO.enter();
    let _music = xmalloc(700_000); // holds the most
    let _effects = [(); 2].map(|()| xmalloc(100_000)); // holds the rest
    let mut more = Vec::<u8>::new();
    let outcome = black_box(&mut more).try_reserve_exact(64 * MIB); // asks too much
    assert!(outcome.is_err());
}

fn forbidden() {
    let _music = xmalloc(700_001); // held meanwhile
    memplan::assert_no_allocation(|| {
        xmalloc(5); // must not
    });
}

/// Each runs once while the stack above its own is mapped, and once after that has gone.
fn coroutines() {
    let new = |_| {
        Coroutine::<(), (), ()>::new(|outer, ()| {
            for _ in 0..2 {
                mem::forget(xmalloc(90)); // in a coroutine
                outer.suspend(());
            }
        })
    };
    let mut all: Vec<_> = (0..32).map(new).collect();
    all.iter_mut().for_each(|it| _ = it.resume(()));
    all.into_iter().for_each(|mut it| _ = it.resume(()));
}

fn crowd() {
    let _small: Vec<_> = (0..100_000).map(|_| xmalloc(300)).collect(); // many small
    let _large = xmalloc(MIB + 1); // one large
}

fn wide() {
    maze::wander(30_000, 14);
    let _late = xmalloc(MIB + 2); // comes late
}
