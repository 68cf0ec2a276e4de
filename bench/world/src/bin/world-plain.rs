//! On the system's allocator.

fn main() {
    memplan_bench_world::play(|| ());
}
