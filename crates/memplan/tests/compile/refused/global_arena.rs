// expect: only a heap can be the global allocator

memplan::memory_map! {
    struct Memory: 4096 {
        #[global_allocator]
        frame: memplan::Arena = 1024,
    }
}

fn main() {}
