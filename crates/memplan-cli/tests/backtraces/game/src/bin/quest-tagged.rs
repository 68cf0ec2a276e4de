//! With no map, on the system's allocator.

use std::alloc::System;

use memplan::{Recorder, Tagged};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

fn main() {
    let _recorder = Recorder::start("quest", None);
    quest::play();
}
