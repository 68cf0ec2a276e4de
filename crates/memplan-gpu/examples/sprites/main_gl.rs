//! Draws two levels of sprites off-screen with OpenGL. `game.rs` has the use of memory.

mod art;
mod egl;
mod game;
mod on_gl;
mod save;

use glow::HasContext;
use memplan_gpu::Gpu;

fn main() -> game::Outcome<()> {
    let gl = egl::open(khronos_egl::OPENGL_API)?;
    // SAFETY: the context stays current on this thread for good.
    let (renderer, gpu, sprites) = unsafe {
        (
            gl.get_parameter_string(glow::RENDERER),
            Gpu::gl(gl.clone(), "staging", 512 << 10)?,
            on_gl::Sprites::new(gl)?,
        )
    };
    println!("{renderer}");
    save::save(&game::play(&gpu, &sprites)?)
}
