//! Under dhat, with its default of ten frames.

#[global_allocator]
static ALLOCATOR: dhat::Alloc = dhat::Alloc;

fn main() {
    let _profiler = dhat::Profiler::new_heap();
    memplan_bench_world::play(|| ());
}
