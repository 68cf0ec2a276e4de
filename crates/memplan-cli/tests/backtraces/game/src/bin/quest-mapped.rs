//! With a map, whose heap is the global allocator.

use memplan::{Arena, Heap, KIB, MIB, Pool, Recorder, memory_map};

memory_map! {
    struct Memory: 65 * MIB {
        frame: Arena = 64 * KIB,
        actors: Pool<[u64; 4]> = 100,
        #[global_allocator]
        heap: Heap = 64 * MIB,
    }
}

fn main() {
    let mut memory = Memory::take().unwrap();
    let recorder = Recorder::start("quest", memory.monitor()).unwrap();
    quest::play();
    memory.frame.alloc_slice(5000, 0_u8);
    memory.frame.reset();
    memplan::end_frame();
    memory.frame.alloc_slice(3001, 0_u8); // odd bytes
    memory.frame.alloc_slice(500, 0_u64); // aligned words
    memory.frame.reset();
    let actors = [(); 3].map(|()| memory.actors.insert([0; 4])); // actors
    memory.actors.remove(actors[0]);
    recorder.finish(&memory.regions()).unwrap();
}
