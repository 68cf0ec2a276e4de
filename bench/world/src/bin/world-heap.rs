//! On a `GlobalHeap`.

use memplan::{GlobalHeap, MIB, Recorder, StaticBytes};

static BYTES: StaticBytes<{ 32 * MIB }> = StaticBytes::new();
#[global_allocator]
static HEAP: GlobalHeap = GlobalHeap::new("heap", &BYTES);

fn main() {
    let _recorder = Recorder::start("world", None);
    memplan_bench_world::play(memplan::end_frame);
}
