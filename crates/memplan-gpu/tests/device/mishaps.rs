//! wgpu runs a program's callbacks and error handler from inside our calls, and can lose its device.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use memplan_gpu::{Atlas, Gpu, GpuError, HeapBuffer, StackBuffer, TexelFormat, Wgpu};

use crate::on_wgpu;
use crate::rig::{LEAST_STAGING, OnWgpu, Rig};

/// Runs `test` on a thread of its own, so that a deadlock is a failure.
fn without_hanging(test: fn(&OnWgpu, &Gpu<Wgpu>)) {
    let (done, outcome) = mpsc::channel();
    std::thread::spawn(move || {
        let rig = OnWgpu::new();
        test(&rig, &rig.gpu(LEAST_STAGING));
        done.send(())
    });
    assert_eq!(outcome.recv_timeout(Duration::from_secs(60)), Ok(()));
}

/// Has wgpu run `callback` from inside the next submission.
fn call_back(rig: &OnWgpu, callback: impl FnOnce() + Send + 'static) {
    let idle = wgpu::PollType::wait_indefinitely();
    rig.device.poll(idle).unwrap();
    rig.queue.on_submitted_work_done(callback);
}

/// It goes round the staging pages several times.
fn assert_still_uploads(rig: &OnWgpu, gpu: &Gpu<Wgpu>) {
    let mut stack = StackBuffer::new(gpu, "afterwards", 8000).unwrap();
    let span = stack.upload_vertices(&[7u8; 8000]).span();
    gpu.flush().unwrap();
    assert!(rig.bytes(stack.raw(), span) == [7; 8000]);
}

#[test]
#[ignore = "needs a graphics driver"]
fn a_device_that_is_lost_with_uploads_unsent_gives_errors() {
    without_hanging(|rig, gpu| {
        let mut stack = StackBuffer::new(gpu, "lost", 8000).unwrap();
        let mut atlas = Atlas::new(gpu, "lost", [8, 8], TexelFormat::R8).unwrap();
        stack.upload_vertices(&[1u8; 4]);
        rig.device.destroy();
        _ = rig.device.poll(wgpu::PollType::wait_indefinitely());
        let outcomes = [
            stack.try_upload_vertices(&[1u8; 4]).map(drop),
            gpu.flush(),
            atlas.try_upload([1, 1], &[1]).map(drop),
            gpu.begin_frame().submit().map(drop),
        ];
        for outcome in outcomes {
            assert!(matches!(outcome, Err(GpuError::Device(_))), "{outcome:?}");
        }
    });
}

#[test]
#[ignore = "needs a graphics driver"]
fn a_callback_may_free_and_rewind() {
    without_hanging(|rig, gpu| {
        let mut heap = HeapBuffer::new(gpu, "called back", 64).unwrap();
        let mut stack = StackBuffer::new(gpu, "called back", 64).unwrap();
        let span = heap.upload_vertices(&[1u8; 64]).span();
        let (sender, outcome) = mpsc::channel();
        call_back(rig, move || {
            _ = sender.send((heap.free(span), stack.reset(), heap.used()));
        });
        gpu.flush().unwrap();
        assert_eq!(outcome.try_recv(), Ok((Ok(()), Ok(()), 0)));
    });
}

#[test]
#[ignore = "needs a graphics driver"]
fn a_callback_that_uploads_is_told_why_it_may_not() {
    without_hanging(|rig, gpu| {
        let mut stack = StackBuffer::new(gpu, "called back", 64).unwrap();
        stack.upload_vertices(&[1u8; 4]);
        call_back(rig, move || _ = stack.upload_vertices(&[2u8; 4]));
        let panic = catch_unwind(AssertUnwindSafe(|| gpu.flush())).unwrap_err();
        assert!(panic.downcast::<&str>().unwrap().contains("callback"));
        assert_still_uploads(rig, gpu);
    });
}

#[test]
#[ignore = "needs a graphics driver"]
fn an_upload_to_a_destroyed_buffer_fails_once() {
    without_hanging(|rig, gpu| {
        let mut stack = StackBuffer::new(gpu, "destroyed", 64).unwrap();
        stack.upload_vertices(&[1u8; 4]);
        stack.raw().destroy();
        // wgpu's own error handler panics.
        assert!(catch_unwind(AssertUnwindSafe(|| gpu.flush())).is_err());
        assert_still_uploads(rig, gpu);
    });
}

/// Mesa's software driver has no room for the largest buffer that it allows.
#[test]
#[ignore = "needs a graphics driver"]
fn a_device_that_is_out_of_memory_gives_an_error_and_no_panic() {
    let max_buffer_size = i32::MAX as u64;
    let limits = wgpu::Limits {
        max_buffer_size,
        ..Default::default()
    };
    let (_, device, queue) = on_wgpu::open(limits).unwrap();
    let rig = OnWgpu { device, queue };
    let gpu = rig.gpu(LEAST_STAGING);
    let outcome = StackBuffer::new(&gpu, "too much", max_buffer_size);
    assert!(matches!(outcome, Ok(_) | Err(GpuError::Device(_))));
    assert_still_uploads(&rig, &gpu);
}
