// expect: write `#[global_allocator]` or `#[global_allocator(tagged)]`

memplan::memory_map! {
    struct Memory: 4096 {
        #[global_allocator(tags)]
        heap: memplan::Heap = 1024,
    }
}

fn main() {}
