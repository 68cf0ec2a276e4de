//! A steady frame allocates on no thread, and the count would show it if it did.

use std::alloc::System;
use std::hint::black_box;

use collide::memory::{Arenas, Bodies, Memory, plan};
use collide::{Scene, World, start_threads};
use memplan::{Map, Tagged, Unmapped};
use rayon::ThreadPool;

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

const BODIES: usize = 300;
/// Enough for rayon's queues to go through several of their blocks, were they used.
const FRAMES: u64 = 150;

fn allocations_on_any_thread(body: impl FnOnce()) -> u64 {
    memplan::end_frame();
    body();
    memplan::end_frame();
    (Unmapped.rows())
        .filter_map(|row| row.usage.last_frame_allocations)
        .sum()
}

fn allocations_in_frames(memory: Memory<impl Bodies, impl Arenas>, threads: &ThreadPool) -> u64 {
    let mut world = World::new(Scene::random(BODIES, 1), memory);
    threads.install(|| {
        world.step(|_| {});
        allocations_on_any_thread(|| (0..FRAMES).for_each(|_| world.step(|_| {})))
    })
}

fn main() {
    // The pools stay, since a thread that ends allocates.
    let pools = [1, 2, 8].map(|count| start_threads(count).unwrap());
    for threads in &pools {
        let count = threads.current_num_threads();
        let map = Map::from_os(&plan(BODIES, count)).unwrap();
        let memory = Memory::from_map(&map).unwrap();
        assert_eq!(allocations_in_frames(memory, threads), 0, "{count} threads");
    }

    let [_, two, eight] = &pools;
    assert!(allocations_in_frames(Memory::system(), two) >= FRAMES);
    let [idle, busy] = [0, 100].map(|boxes| {
        let allocate = || (0..boxes).for_each(|number| drop(black_box(Box::new(number))));
        allocations_on_any_thread(|| drop(eight.broadcast(|_| allocate())))
    });
    assert!(idle < 100 && busy >= 8 * 100, "{idle} and {busy}");
}
