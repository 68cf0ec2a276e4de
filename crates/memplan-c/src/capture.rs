//! Frames, moments and captures.

use core::ffi::c_void;
use core::mem::{self, ManuallyDrop};
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::{array, iter, ptr, slice};

use memplan::foreign::MOST_MAPS;
use memplan::{Recorder, RecorderError, Region, Reserved, foreign};
use memplan_engine::sync::{AtomicPtr, AtomicU32};

use crate::map::Map;
use crate::plan::MEMPLAN_MAX_REGIONS;
use crate::platform::{self, Shared};
use crate::status::{Outcome, Status, required, status_of};
use crate::text::{Lossy, Text, WriteFn, write_with};

/// Lends `body` the regions whose blocks a capture may list.
fn with_regions<R>(map: &Map, body: impl FnOnce(&[&dyn Region]) -> R) -> R {
    let filler = Reserved::new("", &mut []);
    let mut regions = [&filler as &dyn Region; MEMPLAN_MAX_REGIONS];
    let slots = regions
        .iter_mut()
        .zip(together_with(map).flat_map(Map::common_regions));
    let count = slots.map(|(slot, region)| *slot = region).count();
    body(&regions[..count])
}

/// A map's part in the program's recording. Threads may share a map whose regions are all shared
/// heaps or have their own thread, so one call at a time claims that of the first map.
#[derive(Default)]
pub(crate) struct Capture {
    /// The list of the recording's maps, if this is one. `finish` clears the links of them all, and
    /// destroying any of them calls it first.
    first: AtomicPtr<Map>,
    next: AtomicPtr<Map>,
    /// The process of the call that has claimed it, or 0. A forked child ignores its parent's claim.
    claimant: AtomicU32,
}

struct Claim<'a>(&'a Capture);

fn follow(link: &AtomicPtr<Map>) -> Option<&Map> {
    // SAFETY: by the invariant of the links, a map is linked only until it is destroyed.
    unsafe { link.load(Acquire).as_ref() }
}

fn first_of(map: &Map) -> &Map {
    follow(&map.capture.first).unwrap_or(map)
}

/// The maps of the recording that `map` is in, or else itself. Each one's link is read before it is given.
fn together_with(map: &Map) -> impl Iterator<Item = &Map> {
    iter::successors(Some(first_of(map)), |it| follow(&it.capture.next))
}

/// In a firmware, the recording's first map.
/// The lock keeps its maps from being destroyed during a search by a region that has its own thread.
static RECORDED: Shared<AtomicPtr<Map>> = Shared::new(AtomicPtr::new(ptr::null_mut()));

/// The recorded region whose state has this address in it. It reads no other's state.
fn region_at(address: usize) -> Option<&'static dyn Region> {
    RECORDED.with(|first| {
        // SAFETY: no map of the recording ends while the lock is held. After that the only one used
        // is the one whose region is in a call.
        let first: &'static Map = unsafe { first.load(Acquire).as_ref() }?;
        let regions = together_with(first).flat_map(Map::regions);
        regions
            .map(|it| it.described())
            .find(|&it| address.wrapping_sub(ptr::from_ref(it).addr()) < size_of_val(it))
    })
}

impl Capture {
    fn is_recording(&self) -> bool {
        !self.first.load(Relaxed).is_null()
    }

    /// It does not wait, since a write callback may be the caller.
    fn claim(&self) -> Outcome<Claim<'_>> {
        let process = platform::process_id();
        if self.claimant.swap(process, Acquire) == process {
            return Err(Status::InUse.because("the capture is being written"));
        }
        Ok(Claim(self))
    }
}

/// Claims the recording that `map` is in, if it is in one.
fn claim_recording(map: &Map) -> Outcome<Option<Claim<'_>>> {
    let first = first_of(map);
    let claim = first.capture.claim()?;
    match follow(&map.capture.first) {
        None => Ok(None),
        Some(now) if ptr::eq(now, first) => Ok(Some(claim)),
        Some(_) => Err(Status::InUse.because("the capture is being started")),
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
    #[cfg(bare)]
    return finish_with(map, |_dropped_recorder, _| Ok(()));
    #[cfg(not(bare))]
    finish_with(map, |recorder, regions| {
        (recorder.finish(regions).map(drop)).map_err(|error| Status::WriteFailed.because(error))
    })
}

fn finish_with(map: &Map, end: impl FnOnce(Recorder, &[&dyn Region]) -> Outcome) -> Outcome<bool> {
    let Some(_claim) = claim_recording(map)? else {
        return Ok(false);
    };
    let recorder = ManuallyDrop::into_inner(foreign::recorder());
    let finished = with_regions(map, |regions| end(recorder, regions));
    if cfg!(bare) {
        RECORDED.with(|first| first.store(ptr::null_mut(), Relaxed));
    }
    // Only now, so that a child that was forked meanwhile still ends its copy.
    for map in together_with(map) {
        map.capture.first.store(ptr::null_mut(), Relaxed);
        map.capture.next.store(ptr::null_mut(), Relaxed);
    }
    finished.map(|()| true)
}

/// Marks the end of a frame, for the whole program. A capture takes each region's peak in it. With
/// a null map it touches no region, as if all were `MEMPLAN_OWN_THREAD`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_end_frame(map: Option<&Map>) {
    map.into_iter()
        .flat_map(together_with)
        .for_each(Map::publish);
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
/// killed leaves a capture that says so. A firmware has no files, and must give a buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_capture_start(
    map: Option<&Map>,
    program: Text,
    path: Text,
    buffer: *mut c_void,
    size: usize,
) -> Status {
    // SAFETY: there is one map at that address, and the rest is the caller's.
    unsafe { memplan_capture_start_maps(&map, 1, program, path, buffer, size) }
}

/// Like `memplan_capture_start`, for the `count` maps at `maps`, such as one for each bank of RAM.
///
/// It takes up to 8 maps, with up to `MEMPLAN_MAX_REGIONS` regions in all. No two maps, and no two
/// regions, may have the same name. Until the capture ends, a call that marks a frame, writes or ends
/// the capture, or destroys a map may take any one of them, and uses them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_capture_start_maps(
    maps: *const Option<&Map>,
    count: usize,
    program: Text,
    path: Text,
    buffer: *mut c_void,
    size: usize,
) -> Status {
    status_of(|| {
        // SAFETY: by the crate's contract there are `count` maps there.
        let maps = &unsafe { recordable(maps, count) }?[..count];
        let program = platform::keep_name(program.required("program")?)?;
        let path = path.bytes().map(|_| path.required("path")).transpose()?;
        if cfg!(bare) && path.is_some() {
            return Err(Status::Unsupported.because("a firmware has no files: `path` must be null"));
        }
        let _claim = first_of(maps[0]).capture.claim()?;
        if maps.iter().any(|it| it.capture.is_recording()) {
            return Err(Status::InUse.because(RecorderError::AlreadyRecording));
        }
        let monitors: [_; MOST_MAPS] = array::from_fn(|index| maps[index % count].monitor);
        if cfg!(bare) {
            required(NonNull::new(buffer), "buffer")?;
        }
        let was_for_c = foreign::record_for_c(true);
        let started = match buffer.is_null() {
            #[cfg(not(bare))]
            true => Recorder::start_maps(program, &monitors[..count]),
            _ => {
                // SAFETY: by the crate's contract the buffer is the capture's until that ends.
                let buffer = unsafe {
                    slice::from_raw_parts_mut(buffer.cast(), size.min(isize::MAX as usize))
                };
                Recorder::start_maps_in(program, &monitors[..count], buffer)
            }
        };
        let started = started.inspect_err(|_| _ = foreign::record_for_c(was_for_c));
        let recorder = started.map_err(|error| match error {
            RecorderError::AlreadyRecording => Status::InUse.because(error),
            RecorderError::BufferTooSmall { .. } | RecorderError::DuplicateName { .. } => {
                Status::BadArgument.because(error)
            }
            _ => Status::Unsupported.because(error),
        })?;
        #[cfg(not(bare))]
        let recorder = path.into_iter().fold(recorder, Recorder::or_path);
        mem::forget(recorder);
        let link_to = |map: &Map| ptr::from_ref(map).cast_mut();
        for pair in maps.windows(2) {
            pair[0].capture.next.store(link_to(pair[1]), Release);
        }
        (maps.iter()).for_each(|it| it.capture.first.store(link_to(maps[0]), Release));
        if cfg!(bare) {
            RECORDED.with(|first| first.store(link_to(maps[0]), Release));
            foreign::find_regions_with(&(region_at as fn(_) -> _));
        }
        Ok(())
    })
}

/// The maps, of which the first is repeated to fill the array.
///
/// # Safety
///
/// Unless it is null, `maps` must lead to `count` of them.
unsafe fn recordable(maps: *const Option<&Map>, count: usize) -> Outcome<[&Map; MOST_MAPS]> {
    if count > MOST_MAPS {
        return Err(Status::BadArgument.because(RecorderError::TooManyMaps));
    }
    if count == 0 || maps.is_null() {
        return Err(Status::BadArgument.because("`maps` is null or empty"));
    }
    // SAFETY: the caller's promise, and it is not null.
    let given = unsafe { slice::from_raw_parts(maps, count) };
    let mut maps = [required(given[0], "map")?; MOST_MAPS];
    for (slot, &map) in maps.iter_mut().zip(given) {
        *slot = required(map, "map")?;
    }
    let regions: usize = maps[..count].iter().map(|it| it.regions().len()).sum();
    if regions > MEMPLAN_MAX_REGIONS {
        return Err(Status::BadArgument.because(format_args!(
            "the maps have {regions} regions, and a capture holds {MEMPLAN_MAX_REGIONS}"
        )));
    }
    Ok(maps)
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
        let _claim = claim_recording(map)?.ok_or_else(not_started)?;
        let recorder = foreign::recorder();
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

/// Ends the capture, and writes it in pieces, as that of a run that finished. If it has a file, it
/// goes there too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_capture_finish_to(
    map: Option<&Map>,
    write: WriteFn,
    user: *mut c_void,
) -> Status {
    status_of(|| {
        let (map, _) = (required(map, "map")?, required(write, "write")?);
        // SAFETY: the crate's contract.
        let stream = |recorder: Recorder, regions: &[&dyn Region]| unsafe {
            write_with(write, user, |mut out| recorder.finish_to(&mut out, regions))
        };
        finish_with(map, stream)?
            .then_some(())
            .ok_or_else(not_started)
    })
}
