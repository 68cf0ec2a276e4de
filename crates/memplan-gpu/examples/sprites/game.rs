//! The use of memory, which is the same for both back ends.

use std::error::Error;

use bytemuck::NoUninit;
use memplan_gpu::{
    Atlas, Backend, Binding, Gpu, GpuError, Indices, RingBuffer, Sprite, StackBuffer, TexelFormat,
    Vertices,
};

use super::art::{Layer, Placement, SCREEN};

pub const FRAMES_A_LEVEL: i32 = 8;

pub type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub struct Instance {
    /// Left, top, width and height, in pixels.
    rectangle: [i16; 4],
    uv: [f32; 4],
}

/// All that a frame's draw calls need.
pub struct Scene<'a, B: Backend> {
    pub atlas: &'a B::Texture,
    /// Holds `corners` and `quad`.
    pub meshes: &'a B::Buffer,
    pub corners: Vertices,
    pub quad: Indices<u16>,
    /// The screen's size, and the buffer that it is in.
    pub uniform: (&'a B::Buffer, Binding),
    /// Instances and the buffers that they are in, back to front.
    pub batches: [(&'a B::Buffer, Vertices); 3],
}

pub trait Renderer<B: Backend> {
    type Picture;

    fn new_picture(&self) -> Outcome<Self::Picture>;

    /// Submits the frame and ends it, without waiting for it.
    fn draw(&self, gpu: &Gpu<B>, scene: &Scene<'_, B>, picture: &Self::Picture) -> Outcome<()>;

    /// RGBA, top row first.
    fn read(&self, picture: &Self::Picture) -> Outcome<Vec<u8>>;
}

/// Plays the cave and then the forest, and gives the last frame of each.
pub fn play<B: Backend>(gpu: &Gpu<B>, renderer: &impl Renderer<B>) -> Outcome<Vec<Vec<u8>>> {
    // The stack has no room for both levels at once.
    let mut meshes = StackBuffer::new(gpu, "meshes", 8 << 10)?;
    let mut atlas = Atlas::new(gpu, "sprites", [320, 32], TexelFormat::Rgba8)?;
    let mut per_frame = RingBuffer::new(gpu, "per frame", 160 << 10)?;

    let (_, ui) = load(&Layer::ui(), &mut atlas, &mut meshes)?;
    let corners = meshes.upload_vertices(&[[0f32, 0.], [1., 0.], [0., 1.], [1., 1.]]);
    let quad = meshes.upload_indices(&[0u16, 1, 2, 2, 1, 3]);
    let after_ui = (meshes.mark(), atlas.mark());

    let mut pictures = Vec::new();
    for level in [Layer::cave(), Layer::forest()] {
        // The GPU may still be drawing the last level, and will not notice.
        meshes.rewind(after_ui.0)?;
        atlas.rewind(after_ui.1)?;
        let (sprites, floor) = load(&level, &mut atlas, &mut meshes)?;

        let picture = renderer.new_picture()?;
        for frame in 0..FRAMES_A_LEVEL {
            let screen = per_frame.upload_uniform(&SCREEN.map(|side| side as f32));
            let sparks = per_frame.upload_vertices(&instances(&sprites, level.moving(frame)));
            let scene = Scene {
                atlas: atlas.raw(),
                meshes: meshes.raw(),
                corners,
                quad,
                uniform: (per_frame.raw(), screen),
                batches: [
                    (meshes.raw(), floor),
                    (per_frame.raw(), sparks),
                    (meshes.raw(), ui),
                ],
            };
            renderer.draw(gpu, &scene, &picture)?;
            memplan::end_frame();
        }
        pictures.push(picture);
    }
    println!("{}", memplan::Unmapped);
    pictures
        .iter()
        .map(|picture| renderer.read(picture))
        .collect()
}

/// Uploads a layer's images, and the instances that never move.
fn load<B: Backend>(
    layer: &Layer,
    atlas: &mut Atlas<B>,
    meshes: &mut StackBuffer<B>,
) -> Result<(Vec<Sprite>, Vertices), GpuError> {
    let sprites = layer
        .images
        .iter()
        .map(|image| atlas.try_upload(image.size, &image.rgba));
    let sprites = sprites.collect::<Result<Vec<_>, _>>()?;
    let fixed = meshes.try_upload_vertices(&instances(&sprites, layer.fixed.iter().copied()))?;
    Ok((sprites, fixed))
}

fn instances(sprites: &[Sprite], placements: impl Iterator<Item = Placement>) -> Vec<Instance> {
    let instance = |(image, [x, y]): Placement| {
        let Sprite { size, uv, .. } = sprites[image];
        let rectangle = [x, y, size[0] as i16, size[1] as i16];
        Instance { rectangle, uv }
    };
    placements.map(instance).collect()
}
