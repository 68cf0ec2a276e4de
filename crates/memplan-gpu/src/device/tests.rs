//! What is asked of a device, which a real one does not show: how many copies, and which waits.

use alloc::vec::Vec;

use super::backend::{BindingLimits, Buffer, Limits, Put, Sealed, Texture, Transfer};
use crate::{Atlas, Backend, Gpu, GpuError, HeapBuffer, RingBuffer, TexelFormat};

#[derive(Default)]
struct Log {
    transfers: usize,
    fences: u64,
    waited_for: Vec<u64>,
}

impl Sealed for Log {}

impl Backend for Log {
    type Buffer = ();
    type Texture = ();
    type Keeper = ();
    type Fence = u64;

    fn new_buffer(&mut self, _: &str, _: u64) -> Result<Buffer<Self>, GpuError> {
        Ok(Buffer {
            raw: (),
            keeper: (),
        })
    }

    fn new_texture(
        &mut self,
        _: &str,
        _: [u32; 2],
        format: TexelFormat,
    ) -> Result<Texture<Self>, GpuError> {
        Ok(Texture {
            raw: (),
            format,
            keeper: (),
        })
    }

    fn open_page(&mut self, _: usize) -> Result<(), GpuError> {
        Ok(())
    }

    fn write(&mut self, _: impl FnOnce(Put<'_>)) -> Result<(), GpuError> {
        Ok(())
    }

    fn send_page(&mut self, _: usize, transfers: &[Transfer<Self>]) -> Result<(), GpuError> {
        self.transfers += transfers.len();
        Ok(())
    }

    fn fence(&mut self) -> Result<u64, GpuError> {
        self.fences += 1;
        Ok(self.fences - 1)
    }

    fn wait(&mut self, &fence: &u64) -> Result<(), GpuError> {
        self.waited_for.push(fence);
        Ok(())
    }

    fn read_tile(&mut self, _: &Texture<Self>, _: [u32; 2], _: &mut [u8]) -> Result<(), GpuError> {
        Err(GpuError::Unsupported("texels"))
    }
}

fn gpu() -> Gpu<Log> {
    let limits = Limits {
        buffer_size: 1 << 20,
        texture_side: 1024,
        uniform: BindingLimits {
            align: 256,
            size: 1024,
        },
        storage: None,
    };
    Gpu::new(Log::default(), limits, "staging", 8 << 16, 1 << 16)
}

#[test]
fn a_ring_waits_for_each_frame_that_it_takes_back_and_for_no_later_one() {
    for (budget, frames_held) in [(100, 1), (200, 2), (300, 3), (5000, 3)] {
        let gpu = gpu();
        let mut ring = RingBuffer::new(&gpu, "ring", budget).unwrap();
        for frame in 0..10u64 {
            ring.upload_vertices(&[0u8; 100]);
            let expected: Vec<_> = (0..(frame + 1).saturating_sub(frames_held)).collect();
            gpu.with_state(|state| assert_eq!(state.backend.waited_for, expected));
            gpu.end_frame().unwrap();
        }
    }
}

#[test]
fn a_ring_that_was_idle_waits_for_the_oldest_fence_that_is_left() {
    let gpu = gpu();
    let mut ring = RingBuffer::new(&gpu, "ring", 1000).unwrap();
    ring.upload_vertices(&[0u8; 100]);
    (0..10).for_each(|_| gpu.end_frame().unwrap());
    ring.upload_vertices(&[0u8; 100]);
    gpu.with_state(|state| assert_eq!(state.backend.waited_for, [7]));
    assert_eq!(ring.used(), 100);
}

#[test]
fn neighbours_share_a_transfer() {
    let gpu = gpu();
    let mut heap = HeapBuffer::new(&gpu, "meshes", 1 << 16).unwrap();
    for _ in 0..100 {
        heap.upload_vertices(&[[0u32; 5]; 8]);
        heap.upload_indices(&[0u16; 36]);
    }
    let mut atlas = Atlas::new(&gpu, "tiles", [256, 8], TexelFormat::Rgba8).unwrap();
    for _ in 0..16 {
        atlas.upload([8, 8], &[0; 256]);
    }
    gpu.flush().unwrap();
    assert_eq!(gpu.with_state(|state| state.backend.transfers), 1 + 2);
}

#[test]
fn an_atlas_fills_up_beside_a_tall_image_and_says_how_full_it_is() {
    let mut atlas = Atlas::new(&gpu(), "pillar", [100, 70], TexelFormat::R16Uint).unwrap();
    let empty = atlas.mark();
    for _ in 0..2 {
        atlas.set_border(0);
        atlas.upload([10, 70], &[0; 1400]);
        let after_pillar = atlas.mark();
        assert_eq!((atlas.fullness(), atlas.used()), (0.1, 1400));
        atlas.set_border(1);
        assert!(atlas.has_room_for([88, 68]) && !atlas.has_room_for([89, 1]));
        for _ in 0..2 {
            atlas.rewind(after_pillar).unwrap();
            (0..63).for_each(|_| _ = atlas.upload([8, 8], &[0; 128]));
            assert_eq!((atlas.fullness(), atlas.remaining()), (1.0, 0));
            assert!(!atlas.has_room_for([1, 1]) && atlas.has_room_for([0, 9]));
        }
        atlas.rewind(empty).unwrap();
    }
    assert_eq!((atlas.fullness(), atlas.failures()), (0.0, 0));
}

#[test]
fn marks_tell_images_apart_that_lie_in_room_counted_as_wasted() {
    let mut atlas = Atlas::new(&gpu(), "slivers", [8, 8], TexelFormat::R8).unwrap();
    let rows = [(); 8].map(|()| (atlas.mark(), atlas.upload([8, 1], &[0; 8])));
    assert_eq!((atlas.used(), atlas.mark()), (64, atlas.mark()));
    for (count, (mark, row)) in rows.into_iter().enumerate().rev() {
        atlas.rewind(mark).unwrap();
        assert_eq!(atlas.fullness(), count as f64 / 8.0);
        assert_eq!(atlas.upload([8, 1], &[0; 8]), row);
    }
}

#[test]
fn storage_is_refused_on_a_device_that_has_none() {
    let refusal = HeapBuffer::new(&gpu(), "heap", 64)
        .unwrap()
        .try_upload_storage(&[1u32]);
    assert_eq!(refusal, Err(GpuError::Unsupported("storage buffers")));
}
