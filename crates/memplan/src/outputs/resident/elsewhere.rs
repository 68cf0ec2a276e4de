//! Other systems give the peak, and not its parts.

use super::{Known, Part, Status};

pub(super) fn status(process: Option<u32>) -> Option<Status> {
    Some(Status {
        resident: 0,
        peak: own_peak().filter(|&peak| process.is_none() && peak > 0)?,
        is_abandoned: false,
    })
}

pub(super) fn parts(
    _: Option<u32>,
    _: impl Iterator<Item = Known>,
) -> Option<[u64; Part::NAMES.len()]> {
    None
}

#[cfg(all(unix, not(target_os = "emscripten")))]
fn own_peak() -> Option<u64> {
    let unit = if cfg!(target_vendor = "apple") {
        1
    } else {
        1024
    };
    // SAFETY: the struct is all numbers, and the call only fills it.
    let usage = unsafe {
        let mut usage = core::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &mut usage) == 0).then_some(usage)?
    };
    Some(u64::try_from(usage.ru_maxrss).ok()? * unit)
}

#[cfg(windows)]
fn own_peak() -> Option<u64> {
    /// `PROCESS_MEMORY_COUNTERS`.
    #[repr(C)]
    #[derive(Default)]
    struct Counters {
        size_and_faults: [u32; 2],
        peak_working_set: usize,
        others: [usize; 7],
    }

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentProcess() -> isize;
        fn K32GetProcessMemoryInfo(process: isize, counters: &mut Counters, size: u32) -> i32;
    }
    let (mut counters, size) = (Counters::default(), size_of::<Counters>() as u32);
    // SAFETY: the call fills at most `size` bytes.
    let is_filled = unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) };
    (is_filled != 0).then_some(counters.peak_working_set as u64)
}

#[cfg(not(any(all(unix, not(target_os = "emscripten")), windows)))]
fn own_peak() -> Option<u64> {
    None
}
