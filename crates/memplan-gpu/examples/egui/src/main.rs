//! egui makes the device and draws, and memplan keeps the images and the frame's data on it.
//!
//! It needs a driver but no display, and checks every picture that it draws.

use std::error::Error;

use egui_wgpu::{RenderState, RendererOptions, ScreenDescriptor, WgpuConfiguration};
use epaint::{ClippedPrimitive, Color32, Mesh, Primitive, Rect, TextureId, pos2, vec2};
use memplan_gpu::wgpu_30::{Frame, Wgpu};
use memplan_gpu::{Atlas, Gpu, RingBuffer, Sprite, TexelFormat};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A row of the picture has 256 bytes, so it is copied out with no padding.
const SIDE: u32 = 64;
const PICTURE_BYTES: u64 = (SIDE * SIDE * 4) as u64;

fn main() -> Outcome<()> {
    // Under eframe, this is `creation_context.wgpu_render_state`.
    let config = WgpuConfiguration::default();
    let instance = pollster::block_on(config.wgpu_setup.new_instance());
    let options = RendererOptions::PREDICTABLE;
    let egui = pollster::block_on(RenderState::create(&config, &instance, None, options))?;
    println!("egui-wgpu on {}", egui.adapter.get_info().name);

    let gpu = Gpu::wgpu_30(&egui.device, &egui.queue, "staging", 16 << 10)?;
    let mut icons = Atlas::new(&gpu, "icons", [128, 128], TexelFormat::Rgba8)?;
    let mut per_frame = RingBuffer::new(&gpu, "per frame", 1 << 10)?;
    let view = icons.raw().create_view(&Default::default());
    let nearest = wgpu::FilterMode::Nearest;
    let texture = (egui.renderer.write()).register_native_texture(&egui.device, &view, nearest);

    icons.upload([8, 128], &[255; 8 * 128 * 4]);
    let after_ui = icons.mark();
    let frames = 12u8;
    for number in 0..frames {
        let portrait: Vec<u8> = (0..SIDE * SIDE)
            .flat_map(|at| {
                [
                    (at % SIDE * 4) as u8,
                    (at / SIDE * 4) as u8,
                    number * 20,
                    255,
                ]
            })
            .collect();
        icons.rewind(after_ui)?;
        let sprite = icons.upload([SIDE; 2], &portrait);
        let stamp = per_frame.upload_uniform(&[number; 16]).span();

        let mut frame = gpu.begin_frame();
        let (picture, buffers) = draw(&egui, &mut frame, texture, sprite);
        let readback = copy_out(&egui, &mut frame, &picture, &per_frame, stamp.offset());
        egui.queue.submit(buffers);
        frame.submit()?;

        readback.map_async(wgpu::MapMode::Read, .., drop);
        egui.device.poll(wgpu::PollType::wait_indefinitely())?;
        if *readback.get_mapped_range(..)? != [&portrait[..], &[number; 16]].concat() {
            return Err(format!("frame {number} differs from what was uploaded").into());
        }
    }
    println!("{}", memplan::Unmapped);
    println!("the atlas is {:.0}% full", icons.fullness() * 100.0);
    println!("{frames} frames showed what was uploaded");

    // A device can be lost at any time, even with an upload unsent. That is an error, not a panic.
    per_frame.upload_uniform(&0u32);
    egui.device.destroy();
    _ = egui.device.poll(wgpu::PollType::wait_indefinitely());
    gpu.flush().err().ok_or("a lost device took an upload")?;
    Ok(())
}

/// Has egui fill a new picture with `sprite`. The commands that it gives must be submitted first.
fn draw(
    egui: &RenderState,
    frame: &mut Frame,
    texture: TextureId,
    sprite: Sprite,
) -> (wgpu::Texture, Vec<wgpu::CommandBuffer>) {
    let whole = Rect::from_min_size(pos2(0.0, 0.0), vec2(SIDE as f32, SIDE as f32));
    let [left, top, right, bottom] = sprite.uv;
    let uv = Rect::from_min_max(pos2(left, top), pos2(right, bottom));
    let mut image = Mesh::with_texture(texture);
    image.add_rect_with_uv(whole, uv, Color32::WHITE);
    let jobs = [ClippedPrimitive {
        clip_rect: whole,
        primitive: Primitive::Mesh(image),
    }];
    let screen = ScreenDescriptor {
        size_in_pixels: [SIDE; 2],
        pixels_per_point: 1.0,
    };
    let picture = egui.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("picture"),
        size: wgpu::Extent3d {
            width: SIDE,
            height: SIDE,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: egui.target_format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });

    let mut renderer = egui.renderer.write();
    let buffers = renderer.update_buffers(&egui.device, &egui.queue, frame, &jobs, &screen);
    let pass = frame.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &picture.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        ..Default::default()
    });
    renderer.render(&mut pass.forget_lifetime(), &jobs, &screen);
    (picture, buffers)
}

/// A buffer that will hold the picture, and then 16 bytes of the ring from `offset`.
fn copy_out(
    egui: &RenderState,
    frame: &mut Frame,
    picture: &wgpu::Texture,
    ring: &RingBuffer<Wgpu>,
    offset: u64,
) -> wgpu::Buffer {
    let buffer = egui.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("readback"),
        size: PICTURE_BYTES + 16,
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let rows = wgpu::TexelCopyBufferInfo {
        buffer: &buffer,
        layout: wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(SIDE * 4),
            ..Default::default()
        },
    };
    frame.copy_texture_to_buffer(picture.as_image_copy(), rows, picture.size());
    frame.copy_buffer_to_buffer(ring.raw(), offset, &buffer, PICTURE_BYTES, 16);
    buffer
}
