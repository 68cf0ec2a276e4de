//! Times three ways to upload 10,000 small meshes, for the benchmark's section `uploads`.
//!
//! It prints the adapter, and then each way with its milliseconds; with no adapter, nothing. A time
//! runs from making the buffers until the GPU holds all the data.

#[path = "../src/harness.rs"]
#[allow(dead_code, reason = "the main benchmark uses the rest")]
mod harness;

use std::time::Duration;

use anyhow::Result;
use bytemuck::cast_slice;
use memplan_gpu::{Gpu, HeapBuffer, Wgpu};
use pollster::block_on;
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use crate::harness::{Round, race, time};

const MESHES: usize = 10_000;
const STAGING: u64 = 4 << 20;

struct Mesh {
    vertices: Vec<[f32; 5]>,
    indices: Vec<u16>,
    /// Both end to end, ready for the ways that take them in one piece.
    bytes: Vec<u8>,
}

impl Mesh {
    /// From 2 to 12 quads.
    fn random(rng: &mut fastrand::Rng) -> Self {
        let quads = rng.u16(2..=12);
        let vertices: Vec<_> = (0..4 * quads).map(|_| [rng.f32(); 5]).collect();
        let indices: Vec<_> = (0..6 * quads).map(|_| rng.u16(..4 * quads)).collect();
        let bytes = [cast_slice(&vertices), cast_slice(&indices)].concat();
        Self {
            vertices,
            indices,
            bytes,
        }
    }
}

struct Bench {
    device: wgpu::Device,
    queue: wgpu::Queue,
    gpu: Gpu<Wgpu>,
    meshes: Vec<Mesh>,
    /// Enough for all of them, with their padding.
    size: u64,
}

impl Bench {
    /// Times `upload` and the GPU's share of it, but not the freeing of what it made.
    fn round<'a, T>(&'a self, upload: impl Fn(&Self) -> T + 'a) -> Round<'a> {
        Box::new(move || {
            let mut made = None;
            let elapsed = time(|| {
                made = Some(upload(self));
                self.finish();
            });
            drop(made);
            self.finish();
            elapsed
        })
    }

    fn finish(&self) {
        self.queue.submit([]);
        let idle = self.device.poll(wgpu::PollType::wait_indefinitely());
        idle.expect("the device works");
    }

    fn heap_buffer(&self) -> impl Sized + use<> {
        let mut heap = HeapBuffer::new(&self.gpu, "meshes", self.size).expect("the device works");
        let upload = |mesh: &Mesh| {
            (
                heap.upload_vertices(&mesh.vertices),
                heap.upload_indices(&mesh.indices),
            )
        };
        let placed: Vec<_> = self.meshes.iter().map(upload).collect();
        self.gpu.flush().expect("the device works");
        (heap, placed)
    }

    fn buffer_each(&self) -> Vec<wgpu::Buffer> {
        let upload = |mesh: &Mesh| {
            self.device.create_buffer_init(&BufferInitDescriptor {
                label: None,
                contents: &mesh.bytes,
                usage: BufferUsages::VERTEX | BufferUsages::INDEX,
            })
        };
        self.meshes.iter().map(upload).collect()
    }

    fn write_buffer(&self) -> wgpu::Buffer {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: self.size,
            usage: BufferUsages::VERTEX | BufferUsages::INDEX | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut offset = 0;
        for mesh in &self.meshes {
            self.queue.write_buffer(&buffer, offset, &mesh.bytes);
            offset += mesh.bytes.len() as u64;
        }
        buffer
    }
}

fn main() -> Result<()> {
    let Ok(adapter) = block_on(wgpu::Instance::default().request_adapter(&Default::default()))
    else {
        return Ok(());
    };
    let (device, queue) = block_on(adapter.request_device(&Default::default()))?;
    let mut rng = fastrand::Rng::with_seed(1);
    let meshes: Vec<_> = (0..MESHES).map(|_| Mesh::random(&mut rng)).collect();
    let bench = Bench {
        gpu: Gpu::wgpu(&device, &queue, "staging", STAGING)?,
        size: meshes.iter().map(|mesh| mesh.bytes.len() as u64 + 20).sum(),
        device,
        queue,
        meshes,
    };
    let ways = [
        ("memplan HeapBuffer", bench.round(Bench::heap_buffer)),
        ("one wgpu buffer each", bench.round(Bench::buffer_each)),
        (
            "write_buffer into one buffer",
            bench.round(Bench::write_buffer),
        ),
    ];
    let (names, rounds): (Vec<_>, Vec<_>) = ways.into_iter().unzip();

    let info = adapter.get_info();
    println!("{}, through {}", info.name, info.backend);
    for (name, fastest) in names.iter().zip(race(Duration::from_secs(3), rounds)) {
        println!("{name}\t{}", fastest.as_secs_f64() * 1e3);
    }
    Ok(())
}
