//! Draws a scene with wgpu, whose default error handler panics on any validation error.

use memplan_gpu::{Gpu, Wgpu};
use pollster::block_on;
use wgpu::BindingResource::{Sampler, TextureView};

use super::art::{BACKGROUND, SCREEN};
use super::game::{Instance, Outcome, Renderer, Scene};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

pub fn open(limits: wgpu::Limits) -> Outcome<(wgpu::AdapterInfo, wgpu::Device, wgpu::Queue)> {
    let instance = wgpu::Instance::default();
    let adapter = block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_limits: limits,
        ..Default::default()
    }))?;
    Ok((adapter.get_info(), device, queue))
}

pub struct Sprites {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::RenderPipeline,
    nearest: wgpu::Sampler,
}

impl Sprites {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let module = &device.create_shader_module(wgpu::include_wgsl!("sprites.wgsl"));
        let corners = wgpu::VertexBufferLayout {
            array_stride: 8,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x2],
        };
        let instances = wgpu::VertexBufferLayout {
            array_stride: size_of::<Instance>() as u64,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &wgpu::vertex_attr_array![1 => Sint16x4, 2 => Float32x4],
        };
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("sprites"),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(corners), Some(instances)],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(FORMAT.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        Self {
            device: device.clone(),
            queue: queue.clone(),
            pipeline,
            nearest: device.create_sampler(&Default::default()),
        }
    }

    fn bindings(&self, scene: &Scene<'_, Wgpu>) -> wgpu::BindGroup {
        let (atlas, (uniforms, view)) =
            (scene.atlas.create_view(&Default::default()), scene.uniform);
        let resources = [
            (0, view.resource(uniforms)),
            (1, TextureView(&atlas)),
            (2, Sampler(&self.nearest)),
        ];
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &resources
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
        })
    }
}

impl Renderer<Wgpu> for Sprites {
    type Picture = wgpu::Texture;

    fn new_picture(&self) -> Outcome<Self::Picture> {
        Ok(self.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("picture"),
            size: wgpu::Extent3d {
                width: SCREEN[0],
                height: SCREEN[1],
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        }))
    }

    fn draw(
        &self,
        gpu: &Gpu<Wgpu>,
        scene: &Scene<'_, Wgpu>,
        picture: &Self::Picture,
    ) -> Outcome<()> {
        let [r, g, b, a] = BACKGROUND.map(|channel| f64::from(channel) / 255.0);
        let mut frame = gpu.begin_frame();
        let mut pass = frame.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &picture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color { r, g, b, a }),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings(scene), &[]);
        pass.set_vertex_buffer(0, scene.meshes.slice(..));
        pass.set_index_buffer(scene.meshes.slice(..), scene.quad.format());
        for (buffer, instances) in scene.batches {
            pass.set_vertex_buffer(1, buffer.slice(..));
            pass.draw_indexed(
                scene.quad.range(),
                scene.corners.base_vertex(),
                instances.range(),
            );
        }
        drop(pass);
        frame.submit()?;
        Ok(())
    }

    fn read(&self, picture: &Self::Picture) -> Outcome<Vec<u8>> {
        read_texture(&self.device, &self.queue, picture)
    }
}

/// The texels, in rows with no padding.
pub fn read_texture(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    texture: &wgpu::Texture,
) -> Outcome<Vec<u8>> {
    let texel = texture
        .format()
        .block_copy_size(None)
        .ok_or("the texture has no colour")?;
    let row = texture.width() * texel;
    let pitch = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(pitch),
        ..Default::default()
    };
    let padded = read_back(
        device,
        queue,
        (pitch * texture.height()).into(),
        |encoder, buffer| {
            let rows = wgpu::TexelCopyBufferInfo { buffer, layout };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), rows, texture.size());
        },
    )?;
    let rows = padded
        .chunks(pitch as usize)
        .map(|padded| &padded[..row as usize]);
    Ok(rows.flatten().copied().collect())
}

/// The `size` bytes that `copy` puts in a new buffer.
pub fn read_back(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    size: u64,
    copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
) -> Outcome<Vec<u8>> {
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("readback"),
        size,
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    copy(&mut encoder, &buffer);
    queue.submit([encoder.finish()]);
    // If this fails, so does getting the range.
    buffer.map_async(wgpu::MapMode::Read, .., drop);
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(buffer.get_mapped_range(..)?.to_vec())
}
