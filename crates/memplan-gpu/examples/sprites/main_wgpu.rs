//! Draws two levels of sprites off-screen with wgpu. `game.rs` has the use of memory.

mod art;
mod game;
mod on_wgpu;
mod save;

use memplan_gpu::Gpu;

fn main() -> game::Outcome<()> {
    let (adapter, device, queue) = on_wgpu::open(wgpu::Limits::default())?;
    println!("{}", adapter.name);
    let gpu = Gpu::wgpu(&device, &queue, "staging", 512 << 10)?;
    save::save(&game::play(&gpu, &on_wgpu::Sprites::new(&device, &queue))?)
}
