//! Frames, moments and captures.

use core::ffi::c_void;
use core::mem::{self, ManuallyDrop};
use core::slice;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32};

use memplan::{Recorder, RecorderError, Region, Reserved, foreign};

use crate::keep;
use crate::map::Map;
use crate::plan::MEMPLAN_MAX_REGIONS;
use crate::status::{Outcome, Status, required, status_of};
use crate::text::{Lossy, Text, WriteFn, write_with};

/// Lends `body` the regions whose blocks a capture may list.
fn with_regions<R>(map: &Map, body: impl FnOnce(&[&dyn Region]) -> R) -> R {
    let filler = Reserved::new("", &mut []);
    let mut regions = [&filler as &dyn Region; MEMPLAN_MAX_REGIONS];
    let slots = regions.iter_mut().zip(map.common_regions());
    let count = slots.map(|(slot, region)| *slot = region).count();
    body(&regions[..count])
}

/// Whether a map has the program's recording. Threads may share a map whose regions are all shared
/// heaps or have their own thread, so one call at a time claims this.
#[derive(Default)]
pub(crate) struct Capture {
    is_recording: AtomicBool,
    /// The process of the call that has claimed it, or 0. A forked child ignores its parent's claim.
    claimant: AtomicU32,
}

struct Claim<'a>(&'a Capture);

impl Capture {
    /// It does not wait, since a write callback may be the caller.
    fn claim(&self) -> Outcome<Claim<'_>> {
        let process = std::process::id();
        if self.claimant.swap(process, Acquire) == process {
            return Err(Status::InUse.because("the capture is being written"));
        }
        Ok(Claim(self))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claimant.store(0, Release);
    }
}

fn not_started() -> Status {
    Status::BadArgument.because("the map has no capture: call `memplan_capture_start` first")
}

/// Ends the map's capture. Returns whether it had one. It waits for every other thread that is in
/// the buffer, as C takes that back.
pub(crate) fn finish(map: &Map) -> Outcome<bool> {
    let _claim = map.capture.claim()?;
    if !map.capture.is_recording.load(Relaxed) {
        return Ok(false);
    }
    let recorder = ManuallyDrop::into_inner(foreign::recorder());
    let finished = with_regions(map, |regions| recorder.finish(regions));
    // Only now, so that a child that was forked meanwhile still ends its copy.
    map.capture.is_recording.store(false, Relaxed);
    finished
        .map(|_| true)
        .map_err(|error| Status::WriteFailed.because(error))
}

/// Marks the end of a frame, for the whole program. A capture takes each region's peak in it. With
/// a null map it touches no region, as if all were `MEMPLAN_OWN_THREAD`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_end_frame(map: Option<&Map>) {
    if let Some(map) = map {
        map.publish();
    }
    memplan::end_frame();
}

/// Names the current frame in the capture, if there is one. It keeps the first 59 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_moment(name: Text) -> Status {
    status_of(|| required(name.bytes(), "name").map(|name| memplan::moment(Lossy(name))))
}

/// Starts recording the map, for the `memplan` command to report on. A program has one capture at a
/// time.
///
/// It is written on a fault and at its end, to the file that the variable `MEMPLAN_CAPTURE` names,
/// or else to `path`, unless that is null. It is kept in the `size` bytes at `buffer`, or if that is
/// null, in address space from the system.
///
/// The file is replaced at once, and a thread keeps it up to date, so a run that exits, crashes or is
/// killed leaves a capture that says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_capture_start(
    map: Option<&Map>,
    program: Text,
    path: Text,
    buffer: *mut c_void,
    size: usize,
) -> Status {
    status_of(|| {
        let (map, program) = (
            required(map, "map")?,
            keep::name(program.required("program")?)?,
        );
        let path = path.bytes().map(|_| path.required("path")).transpose()?;
        let _claim = map.capture.claim()?;
        foreign::record_for_c();
        let started = if buffer.is_null() {
            Recorder::start(program, map.monitor)
        } else {
            // SAFETY: by the crate's contract the buffer is the capture's until that ends.
            let buffer =
                unsafe { slice::from_raw_parts_mut(buffer.cast(), size.min(isize::MAX as usize)) };
            Recorder::start_in(program, map.monitor, buffer)
        };
        let recorder = started.map_err(|error| match error {
            RecorderError::AlreadyRecording => Status::InUse.because(error),
            RecorderError::BufferTooSmall { .. } => Status::BadArgument.because(error),
            _ => Status::Unsupported.because(error),
        })?;
        mem::forget(path.into_iter().fold(recorder, Recorder::or_path));
        map.capture.is_recording.store(true, Relaxed);
        Ok(())
    })
}

/// Writes the capture so far, in pieces, and goes on recording. A fault handler may call it. While
/// another call is writing, it returns `MEMPLAN_IN_USE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_capture_write(
    map: Option<&Map>,
    write: WriteFn,
    user: *mut c_void,
) -> Status {
    status_of(|| {
        let map = required(map, "map")?;
        let _claim = map.capture.claim()?;
        let is_recording = map.capture.is_recording.load(Relaxed);
        let recorder = is_recording
            .then(foreign::recorder)
            .ok_or_else(not_started)?;
        // SAFETY: the crate's contract.
        with_regions(map, |regions| unsafe {
            write_with(write, user, |mut out| recorder.write_to(&mut out, regions))
        })
    })
}

/// Ends the capture, and writes it to its file if it has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_capture_finish(map: Option<&Map>) -> Status {
    status_of(|| {
        finish(required(map, "map")?)?
            .then_some(())
            .ok_or_else(not_started)
    })
}
