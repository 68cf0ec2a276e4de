use bytemuck::cast_slice;
use fastrand::Rng;
use memplan::{Region, Shortage};
use memplan_gpu::{BadSpan, GpuError, HeapBuffer, RingBuffer, Span, StackBuffer};

use crate::noise;
use crate::rig::{LEAST_STAGING, Rig};

crate::on_every_back_end! {
    uploads_give_the_numbers_of_a_draw_call,
    random_uploads_and_frees_leave_every_live_byte_right,
    a_copy_is_not_stretched_into_another_buffer,
    ever_larger_uploads_keep_staging_within_its_budget,
    a_submitted_frame_reads_the_data_from_before_a_rewind,
    a_ring_holds_three_frames_or_waits,
    a_ring_needs_one_frame_and_its_largest_upload,
    what_the_device_cannot_take_is_refused_with_the_reason,
    a_blown_budget_names_the_callers_line,
}

/// Whether `seen` is `bytes` and then only the zeros of padding.
fn is_padded(seen: &[u8], bytes: &[u8]) -> bool {
    seen.strip_prefix(bytes)
        .is_some_and(|rest| rest.len() < 16 && rest.iter().all(|&byte| byte == 0))
}

fn uploads_give_the_numbers_of_a_draw_call(rig: &impl Rig) {
    let gpu = rig.gpu(1 << 16);
    let mut stack = StackBuffer::new(&gpu, "typed", 10_001).unwrap();
    let short = stack.upload_indices(&[1u16, 2, 3]);
    let twelve = stack.upload_vertices(&[[1u32, 2, 3]; 2]);
    let twenty = stack.upload_vertices(&[[7u32; 5]; 3]);
    let six = stack.upload_vertices(&[[9u16; 3]; 3]);
    let long = stack.upload_indices(&[4u32, 5]);
    let uniform = stack.upload_uniform(&[0.5f32; 5]);
    let storage = stack.upload_storage(&[3u8; 7]);
    let high = stack.high().upload_vertices(&[[8u32; 5]; 2]);
    let none = stack.upload_vertices::<[f32; 3]>(&[]);
    gpu.flush().unwrap();

    let ranges = [
        short.range(),
        twelve.range(),
        twenty.range(),
        six.range(),
        long.range(),
        high.range(),
        none.range(),
    ];
    assert_eq!(ranges, [0..3, 1..3, 2..5, 18..21, 32..34, 498..500, 0..0]);
    let [uniform_align, storage_align] = rig.alignments();
    assert_eq!(
        uniform.span().offset(),
        136u64.next_multiple_of(uniform_align)
    );
    assert_eq!(
        storage.span().offset(),
        uniform.span().end().next_multiple_of(storage_align)
    );
    assert_eq!([uniform.span().size(), storage.span().size()], [32, 8]);
    let contents: [(Span, &[u8]); 8] = [
        (short.span(), cast_slice(&[1u16, 2, 3])),
        (twelve.span(), cast_slice(&[[1u32, 2, 3]; 2])),
        (twenty.span(), cast_slice(&[7u32; 15])),
        (six.span(), cast_slice(&[9u16; 9])),
        (long.span(), cast_slice(&[4u32, 5])),
        (uniform.span(), cast_slice(&[0.5f32; 5])),
        (storage.span(), &[3; 7]),
        (high.span(), cast_slice(&[8u32; 10])),
    ];
    for (span, bytes) in contents {
        assert!(is_padded(&rig.bytes(stack.raw(), span), bytes), "{span:?}");
    }
}

/// Small uploads land in the padding of earlier ones, which a merged copy must not run over.
fn random_uploads_and_frees_leave_every_live_byte_right(rig: &impl Rig) {
    for (seed, staging) in [(1, LEAST_STAGING), (2, 1 << 16)] {
        let (gpu, mut rng) = (rig.gpu(staging), Rng::with_seed(seed));
        let mut heaps = [(); 2].map(|()| HeapBuffer::new(&gpu, "random", 20_000).unwrap());
        let mut live: Vec<(usize, Span, Vec<u8>)> = Vec::new();
        for _ in 0..1500 {
            if rng.u8(..5) < 2 && !live.is_empty() {
                let (which, span, _) = live.swap_remove(rng.usize(..live.len()));
                heaps[which].free(span).unwrap();
                assert_eq!(
                    heaps[which].free(span),
                    Err(GpuError::BadSpan(BadSpan::Stale))
                );
                continue;
            }
            let which = usize::from(rng.u8(..8) == 0);
            let (heap, kind) = (&mut heaps[which], rng.usize(..4));
            let len = [1, 12, 20, 1][kind] * rng.usize(1..[9, 30, 4, 99][kind]);
            let bytes = noise(&mut rng, len);
            let placed = match kind {
                0 => heap.try_upload_vertices(&bytes).map(|it| it.span()),
                1 => heap
                    .try_upload_vertices(bytes.as_chunks::<12>().0)
                    .map(|it| it.span()),
                2 => heap
                    .try_upload_vertices(bytes.as_chunks::<20>().0)
                    .map(|it| it.span()),
                _ => heap.try_upload_storage(&bytes).map(|it| it.span()),
            };
            match placed {
                Ok(span) => live.push((which, span, bytes)),
                Err(error) => assert!(matches!(error, GpuError::Full(_)), "{error}"),
            }
        }
        gpu.flush().unwrap();
        assert!(live.len() > 100);
        for (which, span, bytes) in live {
            assert!(
                is_padded(&rig.bytes(heaps[which].raw(), span), &bytes),
                "{span:?}"
            );
        }
    }
}

fn a_copy_is_not_stretched_into_another_buffer(rig: &impl Rig) {
    let gpu = rig.gpu(1 << 16);
    let mut stacks = [(); 2].map(|()| StackBuffer::new(&gpu, "in turn", 16).unwrap());
    // The third starts at the offset where the second ended.
    let uploads = [(0, 1u8), (1, 2), (0, 3), (1, 4)]
        .map(|(which, byte)| (which, byte, stacks[which].upload_vertices(&[byte; 4])));
    gpu.flush().unwrap();
    for (which, byte, placed) in uploads {
        assert_eq!(rig.bytes(stacks[which].raw(), placed.span()), [byte; 4]);
    }
}

fn ever_larger_uploads_keep_staging_within_its_budget(rig: &impl Rig) {
    let (gpu, mut rng) = (rig.gpu(40_000), Rng::with_seed(3));
    let mut stack = StackBuffer::new(&gpu, "growing", 1 << 20).unwrap();
    for len in (0..=10).map(|doublings| 1001 << doublings) {
        let bytes = noise(&mut rng, len);
        stack.reset().unwrap();
        let span = stack.upload_vertices(&bytes).span();
        gpu.end_frame().unwrap();
        assert!(is_padded(&rig.bytes(stack.raw(), span), &bytes), "{len}");
    }
    let staging = gpu.usage();
    assert!((30_000..=40_000).contains(&staging.peak), "{staging:?}");
}

fn a_submitted_frame_reads_the_data_from_before_a_rewind(rig: &impl Rig) {
    let gpu = rig.gpu(1 << 16);
    let mut stack = StackBuffer::new(&gpu, "levels", 1 << 16).unwrap();
    let bottom = stack.mark();
    let frames: Vec<_> = (0..30u8)
        .map(|level| {
            stack.rewind(bottom).unwrap();
            let span = stack.upload_vertices(&[level; 1 << 16]).span();
            gpu.flush().unwrap();
            let read = rig.snapshot(stack.raw(), span);
            gpu.end_frame().unwrap();
            (level, read)
        })
        .collect();
    for (level, read) in frames {
        assert!(read() == [level; 1 << 16], "level {level}");
    }
}

fn a_ring_holds_three_frames_or_waits(rig: &impl Rig) {
    for (budget, peak) in [(1000, 1000), (2000, 2000), (10_000, 3000)] {
        let gpu = rig.gpu(1 << 16);
        let mut ring = RingBuffer::new(&gpu, "frames", budget).unwrap();
        let frames: Vec<_> = (0..40u8)
            .map(|frame| {
                let span = ring.upload_vertices(&[frame; 1000]).span();
                gpu.flush().unwrap();
                let read = rig.snapshot(ring.raw(), span);
                gpu.end_frame().unwrap();
                (frame, read)
            })
            .collect();
        assert!(
            frames
                .into_iter()
                .all(|(frame, read)| read() == [frame; 1000])
        );
        assert_eq!((ring.peak(), ring.failures()), (peak, 0));

        ring.upload_vertices(&vec![0u8; budget as usize]);
        let refusal = ring.try_upload_vertices(&[0u8]);
        assert!(matches!(refusal, Err(GpuError::Full(full)) if full.shortage == Shortage::Budget));
    }
}

fn a_ring_needs_one_frame_and_its_largest_upload(rig: &impl Rig) {
    let (gpu, mut rng) = (rig.gpu(1 << 16), Rng::with_seed(4));
    let mut ring = RingBuffer::new(&gpu, "least", 700 + 400).unwrap();
    for _ in 0..100 {
        for most in [75, 100] {
            ring.upload_vertices(&vec![0u32; rng.usize(1..=most)]);
        }
        gpu.end_frame().unwrap();
    }
}

fn what_the_device_cannot_take_is_refused_with_the_reason(rig: &impl Rig) {
    let refusal = rig.try_gpu(LEAST_STAGING - 1).unwrap_err().to_string();
    assert!(
        refusal.starts_with("the bytes of staging memory must be from 2,048 to "),
        "{refusal}"
    );
    let gpu = rig.gpu(LEAST_STAGING);
    let refusal = HeapBuffer::new(&gpu, "huge", 1 << 31)
        .unwrap_err()
        .to_string();
    assert!(refusal.ends_with("and 2,147,483,648 is not"), "{refusal}");

    let mut heap = HeapBuffer::new(&gpu, "bindings", 1 << 20).unwrap();
    let refusals = [
        heap.try_upload_uniform(&[0u8; 1 << 17]),
        heap.try_upload_storage::<u32>(&[]),
    ];
    assert!(matches!(
        refusals[0],
        Err(GpuError::OutOfRange { given: 131_072, .. })
    ));
    assert!(matches!(
        refusals[1],
        Err(GpuError::OutOfRange { given: 0, .. })
    ));
    assert_eq!(heap.used(), 0);
}

fn a_blown_budget_names_the_callers_line(rig: &impl Rig) {
    let gpu = rig.gpu(LEAST_STAGING);
    let mut stack = StackBuffer::new(&gpu, "tiny", 0).unwrap();
    let mut ring = RingBuffer::new(&gpu, "tiny", 8).unwrap();
    let mut heap = HeapBuffer::new(&gpu, "tiny", 8).unwrap();
    let refusals = [
        (stack.try_upload_uniform(&1u32).err(), line!()),
        (stack.high().try_upload_indices(&[1u32]).err(), line!()),
        (ring.try_upload_vertices(&[1u32; 3]).err(), line!()),
        (heap.try_upload_storage(&[1u32; 3]).err(), line!()),
    ];
    for (refusal, line) in refusals {
        let text = refusal.unwrap().to_string();
        assert!(
            text.starts_with(&format!("region `tiny` is full: {}:{line} ", file!())),
            "{text}"
        );
    }
}
