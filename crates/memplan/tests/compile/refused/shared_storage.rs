// expect: no rules expected `cfg`

use memplan::__private::{A4K, Storage};

memplan::memory_map! {
    struct Memory: 4096 {
        music: memplan::Reserved = 64,
    }
}

// With the map's own static configured away, any number of maps could lie over this one.
static BYTES: Storage<8192, A4K> = Storage::uninit();
memplan::__memory_map! { @static Memory (Memory::PLAN) #[cfg(any())] }

fn main() {}
