//! The GPU's regions, and the one draw call of a frame.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use dungeon::Lamp;
use memplan::KIB;
use memplan_gpu::{Atlas, Gpu, RingBuffer, Sprite, TexelFormat, TileStore, Wgpu};
use wgpu::BindingResource::TextureView;
use winit::window::Window;

use super::quads::{self, Quad, Quads, Stage};
use super::swapchain::Swapchain;
use super::{PAGE, Result};

const STAGING_BYTES: usize = 512 * KIB;
/// Three frames, with the inspector and every menu open.
const RING_BYTES: usize = 192 * KIB;
/// The font, and the error screen below it.
const ATLAS_SIZE: [u32; 2] = [768, 400];

const BACKGROUND: wgpu::Color = wgpu::Color {
    r: 12.0 / 255.0,
    g: 10.0 / 255.0,
    b: 18.0 / 255.0,
    a: 1.0,
};

/// As in `quads.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct View {
    stage: Stage,
    rings: [[f32; 4]; 5],
    window: [f32; 2],
    corner: [f32; 2],
    scale: f32,
}

impl View {
    /// The page is as large as the window allows, and in its middle.
    fn new(stage: Stage, window: [f32; 2]) -> Self {
        let page = PAGE.map(f32::from);
        let scale = (window[0] / page[0]).min(window[1] / page[1]);
        Self {
            stage,
            rings: Lamp::RINGS.map(|[r, g, b]| [r, g, b, 255].map(|byte| f32::from(byte) / 255.0)),
            window,
            corner: [0, 1].map(|axis| ((window[axis] - page[axis] * scale) / 2.0).round()),
            scale,
        }
    }
}

pub struct Renderer {
    pub gpu: Gpu<Wgpu>,
    pub ring: RingBuffer<Wgpu>,
    pub pictures: Atlas<Wgpu>,
    pub font: Sprite,
    pipeline: wgpu::RenderPipeline,
    swapchain: Swapchain,
}

impl Renderer {
    pub fn new(window: Arc<Window>) -> Result<Self> {
        let swapchain = Swapchain::new(window)?;
        let Swapchain { device, queue, .. } = &swapchain;
        let gpu = Gpu::wgpu(device, queue, "staging", STAGING_BYTES as u64)?;
        let ring = RingBuffer::new(&gpu, "quads", RING_BYTES as u64)?;
        let mut pictures = Atlas::new(&gpu, "pictures", ATLAS_SIZE, TexelFormat::Rgba8)?;
        Ok(Self {
            font: quads::font().upload(&mut pictures)?,
            pipeline: pipeline(device, swapchain.config.format),
            gpu,
            ring,
            pictures,
            swapchain,
        })
    }

    /// Draws `quads` in a window of `size` pixels.
    pub fn draw(&mut self, quads: &Quads, tiles: &TileStore<Wgpu>, size: [u32; 2]) -> Result<()> {
        let Some(image) = self.swapchain.next_image(size)? else {
            return Ok(());
        };
        let size = [image.texture.width(), image.texture.height()].map(|side| side as f32);
        let view = self
            .ring
            .try_upload_uniform(&View::new(quads.stage, size))?;
        let instances = self.ring.try_upload_vertices(quads.as_slice())?;

        let [target, tiles, pictures] = [&image.texture, tiles.raw(), self.pictures.raw()]
            .map(|texture| texture.create_view(&Default::default()));
        let resources = [
            (0, view.resource(self.ring.raw())),
            (1, TextureView(&tiles)),
            (2, TextureView(&pictures)),
        ];
        let bindings = (self.swapchain.device).create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &resources
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
        });

        let mut frame = self.gpu.begin_frame();
        let mut pass = frame.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(BACKGROUND),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.set_vertex_buffer(0, self.ring.raw().slice(..));
        pass.draw(0..4, instances.range());
        drop(pass);
        frame.submit()?;
        self.swapchain.queue.present(image);
        Ok(())
    }
}

fn pipeline(device: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("quads.wgsl"));
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("quads"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: size_of::<Quad>() as u64,
                step_mode: wgpu::VertexStepMode::Instance,
                attributes: &Quad::ATTRIBUTES,
            })],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(wgpu::ColorTargetState {
                blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
                ..format.into()
            })],
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}
