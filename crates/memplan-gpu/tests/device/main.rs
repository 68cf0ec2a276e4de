//! The back ends, on a real driver. Run these with `cargo test -p memplan-gpu -- --ignored`; a
//! missing driver is then a failure.

#[path = "../../examples/sprites/art.rs"]
mod art;
#[path = "../../examples/sprites/egl.rs"]
mod egl;
#[path = "../../examples/sprites/game.rs"]
mod game;
#[path = "../../examples/sprites/on_gl.rs"]
mod on_gl;
#[path = "../../examples/sprites/on_wgpu.rs"]
mod on_wgpu;

mod atlases;
mod buffers;
mod fences;
mod mishaps;
mod recording;
mod rig;
mod sprites;
mod tiles;

/// Makes a test of each function for each back end.
macro_rules! on_every_back_end {
    ($($test:ident),* $(,)?) => {
        $crate::on_every_back_end!(@ wgpu, $crate::rig::OnWgpu::new(), $($test),*);
        $crate::on_every_back_end!(@ gl, $crate::rig::OnGl::new(khronos_egl::OPENGL_API), $($test),*);
        $crate::on_every_back_end!(@ gles, $crate::rig::OnGl::new(khronos_egl::OPENGL_ES_API), $($test),*);
    };
    (@ $module:ident, $rig:expr, $($test:ident),*) => {
        mod $module {$(
            #[test]
            #[ignore = "needs a graphics driver"]
            fn $test() {
                let rig = $rig;
                super::$test(&rig);
                $crate::rig::Rig::finish(rig);
            }
        )*}
    };
}

use on_every_back_end;

fn noise(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}
