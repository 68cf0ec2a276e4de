//! wgpu alone has commands that are recorded and not yet submitted.

use memplan::Shortage;
use memplan_assets::slots::{Geometry, Store};
use memplan_gpu::{
    Atlas, BadSpan, GpuError, HeapBuffer, RingBuffer, StackBuffer, TexelFormat, TileStore,
};

use crate::rig::{LEAST_STAGING, OnWgpu, Rig};

#[test]
#[ignore = "needs a graphics driver"]
fn nothing_is_rewound_under_an_open_frame() {
    let gpu = OnWgpu::new().gpu(LEAST_STAGING);
    let mut stack = StackBuffer::new(&gpu, "stack", 64).unwrap();
    let mut atlas = Atlas::new(&gpu, "atlas", [8, 8], TexelFormat::R8).unwrap();
    let mut tiles = TileStore::new(&gpu, "tiles", Geometry::SIFTEO).unwrap();
    let marks = (stack.mark(), atlas.mark());
    let mut try_all = || {
        let outcomes = [
            stack.rewind(marks.0),
            stack.reset(),
            atlas.rewind(marks.1),
            atlas.reset(),
            gpu.end_frame(),
        ];
        (outcomes, tiles.erase(0, 128).is_ok())
    };
    let [first, second] = [gpu.begin_frame(), gpu.begin_frame()];
    first.submit().unwrap();
    assert_eq!(try_all(), ([const { Err(GpuError::Recording) }; 5], false));
    drop(second);
    assert_eq!(try_all(), ([const { Ok(()) }; 5], true));
}

#[test]
#[ignore = "needs a graphics driver"]
fn what_is_freed_under_an_open_frame_lasts_until_it_is_submitted() {
    let rig = OnWgpu::new();
    let gpu = rig.gpu(LEAST_STAGING);
    let [mut heap, mut copies] = [(); 2].map(|()| HeapBuffer::new(&gpu, "heap", 64).unwrap());
    let (old, copy) = (
        heap.upload_vertices(&[1u8; 64]).span(),
        copies.upload_vertices(&[0u8; 64]).span(),
    );

    let mut frame = gpu.begin_frame();
    frame.copy_buffer_to_buffer(heap.raw(), old.offset(), copies.raw(), copy.offset(), 64);
    heap.free(old).unwrap();
    assert_eq!(heap.free(old), Err(GpuError::BadSpan(BadSpan::Stale)));
    let refusal = heap.try_upload_vertices(&[2u8; 64]);
    assert!(matches!(refusal, Err(GpuError::Full(full)) if full.shortage == Shortage::InFlight));
    frame.submit().unwrap();

    let next = gpu.begin_frame();
    let new = heap.upload_vertices(&[2u8; 64]).span();
    next.submit().unwrap();
    assert_eq!(
        [rig.bytes(copies.raw(), copy), rig.bytes(heap.raw(), new)],
        [[1; 64], [2; 64]]
    );
}

#[test]
#[ignore = "needs a graphics driver"]
fn threads_share_one_gpu() {
    let rig = OnWgpu::new();
    let gpu = rig.gpu(LEAST_STAGING);
    std::thread::scope(|threads| {
        for thread in 1..4u8 {
            let (rig, gpu) = (&rig, &gpu);
            let mut ring = RingBuffer::new(gpu, "threads", 30_000).unwrap();
            threads.spawn(move || {
                let spans: Vec<_> = (0..30)
                    .map(|_| ring.upload_vertices(&[thread; 1000]).span())
                    .collect();
                gpu.flush().unwrap();
                assert!(
                    spans
                        .into_iter()
                        .all(|span| rig.bytes(ring.raw(), span) == [thread; 1000])
                );
            });
        }
    });
}

#[test]
#[ignore = "needs a graphics driver"]
fn commands_that_are_recorded_lazily_see_their_uploads() {
    let rig = OnWgpu::new();
    let gpu = rig.gpu(LEAST_STAGING);
    let [mut from, mut to] = [(); 2].map(|()| StackBuffer::new(&gpu, "lazy", 4).unwrap());
    let copy = to.upload_vertices(&[0u8; 4]).span();
    let passes = std::iter::once_with(|| {
        from.upload_vertices(&[9u8; 4]);
        let mut encoder = rig.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(from.raw(), 0, to.raw(), 0, 4);
        encoder.finish()
    });
    gpu.begin_frame().submit_with(passes).unwrap();
    assert_eq!(rig.bytes(to.raw(), copy), [9; 4]);
}

#[test]
#[ignore = "needs a graphics driver"]
fn of_frames_submitted_together_one_ends_the_frame() {
    let gpu = OnWgpu::new().gpu(LEAST_STAGING);
    let mut ring = RingBuffer::new(&gpu, "together", 1000).unwrap();
    for frame in 1..100 {
        ring.upload_vertices(&[0u8; 4]);
        assert_eq!(ring.used(), 4 * frame.min(3));
        std::thread::scope(|threads| {
            for part in [(); 3].map(|()| gpu.begin_frame()) {
                threads.spawn(|| part.submit().unwrap());
            }
        });
    }
}
