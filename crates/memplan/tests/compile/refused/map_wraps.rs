// expect: too big for the target architecture

memplan::memory_map! {
    struct Memory: usize::MAX {
        #[align(8192)]
        frame: memplan::Arena = 1024,
    }
}

fn main() {
    Memory::take().unwrap().frame.alloc(1);
}
