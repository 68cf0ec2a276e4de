//! On the system's allocator, inside `Tagged`.

use std::alloc::System;

use memplan::{Recorder, Tagged};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

fn main() {
    let _recorder = Recorder::start("world", None);
    memplan_bench_world::play(memplan::end_frame);
}
