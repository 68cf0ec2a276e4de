//! The sink that keeps a capture in a file. Whatever it allocates is the system's, not the program's.

use core::mem::MaybeUninit;
use core::time::Duration;
use core::{fmt, ptr};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;
use std::{env, format, thread};

use super::format::Ending;
use super::locks::{self, Reader, Sinks};
use super::sampler::Sampler;
pub(super) use super::snapshots::stop as stop_snapshots;
use super::stream::{self, Detail, Occasion};
use super::{Recorder, RecorderError, snapshots};
use crate::base::MIB;
use crate::base::fault::throttle::Throttle;
use crate::base::fault::{Fault, Problem, print};
use crate::base::holders::store;
use crate::base::region::Region;
use crate::base::report::Monitor;
use crate::base::system::{uncounted, with_system_allocator};
use crate::outputs::file::write_file;
use crate::regions::heap::journal;

/// Enough for the longest timelines and about 500,000 blocks. Only the pages in use cost anything.
const BUFFER_BYTES: usize = 32 * MIB;
/// A thread that has not aborted this long after a refusal is taken to have survived it.
const TIME_TO_ABORT: Duration = Duration::from_secs(1);
/// A region's first fault is always written, but gives such a thread this long first.
const USUAL_TIME_TO_ABORT: Duration = Duration::from_millis(100);

pub(super) struct FileSink {
    /// Absolute, since a program may change its directory.
    path: Option<PathBuf>,
    /// The file that `path` led to at the start, if it is a link. `/dev/stdout` leads nowhere once that
    /// file has been replaced.
    target: Option<PathBuf>,
    throttle: Throttle,
    /// Whether there has been a fault that the file lacks.
    is_stale: bool,
    is_aborting: bool,
    /// The thread that had the last fault, and when.
    last_thread: usize,
    last_time: SystemTime,
    /// When any other thread last had one.
    other_time: SystemTime,
}

impl FileSink {
    pub(super) fn new() -> Self {
        Self {
            path: None,
            target: None,
            throttle: Throttle::new(),
            is_stale: false,
            is_aborting: false,
            last_thread: 0,
            last_time: SystemTime::UNIX_EPOCH,
            other_time: SystemTime::UNIX_EPOCH,
        }
    }

    fn target(&self) -> Option<&Path> {
        self.target.as_deref().or(self.path.as_deref())
    }

    /// Takes note of `fault`, and says whether to write the file now, as the program may not
    /// outlive it.
    pub(super) fn is_due(&mut self, fault: &Fault<'_>) -> bool {
        if self.path.is_none() || matches!(fault.problem, Problem::Overflow(_)) {
            return false;
        }
        self.is_stale = true;
        let is_risky = self.may_another_thread_abort();
        if fault.is_fatal || self.is_aborting {
            return fault.is_fatal;
        }
        // An abort in the middle of the writing would leave a draft behind.
        match self.throttle.admit(fault) {
            Some(1) if is_risky => {
                thread::sleep(USUAL_TIME_TO_ABORT);
                true
            }
            number => number.is_some() && !is_risky,
        }
    }

    fn may_another_thread_abort(&mut self) -> bool {
        std::thread_local! {
            static OWN_ADDRESS: u8 = const { 0 };
        }
        let thread = OWN_ADDRESS.with(|it| ptr::from_ref(it).addr());
        if self.last_thread != thread {
            (self.last_thread, self.other_time) = (thread, self.last_time);
        }
        self.last_time = SystemTime::now();
        let passed = self.last_time.duration_since(self.other_time);
        passed.is_ok_and(|passed| passed < TIME_TO_ABORT)
    }
}

impl Recorder {
    /// Starts recording `map`, or with `None` only tags and the call stack.
    ///
    /// The recorder keeps 32 MiB of address space for the rest of the program, and touches about
    /// 16 KiB of it for each region.
    pub fn start(
        program: &'static str,
        map: impl Into<Option<Monitor<'static>>>,
    ) -> Result<Self, RecorderError> {
        Self::start_maps(program, map.into().as_slice())
    }

    /// Like [`start`](Self::start), for up to eight maps. No two of them, and no two of their
    /// regions, may have the same name.
    pub fn start_maps(
        program: &'static str,
        maps: &[Monitor<'static>],
    ) -> Result<Self, RecorderError> {
        if locks::is_installed() {
            return Err(RecorderError::AlreadyRecording);
        }
        let pages = store::zeroed(BUFFER_BYTES).ok_or(RecorderError::OsRefused)?;
        // SAFETY: the pages are never unmapped, and nothing else reaches them.
        let buffer = unsafe { &mut *(pages.as_ptr() as *mut [MaybeUninit<u8>]) };
        Self::start_maps_in(program, maps, buffer)
    }

    /// Writes the capture to `path` if `MEMPLAN_CAPTURE` names none. An earlier file is replaced at once.
    pub fn or_path(self, path: impl AsRef<Path>) -> Self {
        with_system_allocator(|| open(path.as_ref()));
        self
    }

    /// Ends the recording and writes the capture, if it has a path, which it returns.
    ///
    /// The capture has the blocks of `regions`, which need not be in the map. The file is
    /// replaced in one step. If writing fails, it goes on saying that the run is unfinished.
    pub fn finish(self, regions: &[&dyn Region]) -> io::Result<Option<PathBuf>> {
        stop_snapshots();
        let saved = locks::with_sinks(|reader, sinks| {
            let saved = save(reader, sinks, Ending::Finished, regions);
            let path = reader.change(|_| sinks.file.path.take());
            saved.map(|()| path)
        });
        self.stop();
        saved.unwrap_or(Ok(None))
    }
}

pub(super) fn open_from_environment() {
    // On Windows, even looking for a variable allocates.
    if let Some(path) = uncounted(|| env::var_os("MEMPLAN_CAPTURE")) {
        with_system_allocator(|| open(path.as_ref()));
        uncounted(|| drop(path));
    }
}

/// Gives the capture its file, unless it has one, and replaces what an earlier run left there.
fn open(path: &Path) {
    let Ok(path) = path::absolute(path) else {
        return;
    };
    let target = (path.is_symlink() && path.is_file()).then(|| path.canonicalize().ok());
    let mut paths = (Some(path), target.flatten());
    let opened = locks::with_sinks(|reader, Sinks { file, .. }| {
        // Under the sampler's lock, so that a fork sees all of the path or none.
        file.path.is_none().then(|| {
            reader.change(|_| (file.path, file.target) = core::mem::take(&mut paths));
            uncounted(|| file.target().map(Path::to_path_buf))
        })?
    });
    let Some(target) = opened.flatten() else {
        return;
    };
    journal::expect_capture(true);
    // A pipe or a device gets only whole captures.
    let start = || (target.is_file() || !target.exists()).then(|| snapshots::start(&target));
    if let Some(Err(error)) = uncounted(start) {
        print::line(format_args!("memplan: {}", cannot_write(&target, &error)));
    }
    uncounted(|| drop(target));
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    let message = format!("cannot write the capture to {}: {error}", path.display());
    io::Error::new(error.kind(), message)
}

/// The first thread that is known to be aborting writes the file for the last time, unless another
/// may be too: std aborts a second one at once.
pub(super) fn save_before_abort() {
    locks::with_sinks(|reader, sinks| {
        let file = &mut sinks.file;
        let is_first = !core::mem::replace(&mut file.is_aborting, true);
        if is_first && file.is_stale && !file.may_another_thread_abort() {
            save_or_complain(reader, sinks, Ending::Fault);
        }
    });
}

/// For the paths that cannot return an error.
pub(super) fn save_or_complain(reader: &Reader<'_>, sinks: &mut Sinks, ending: Ending) {
    if let Err(error) = save(reader, sinks, ending, &[]) {
        with_system_allocator(|| print::line(format_args!("memplan: {error}")));
    }
}

fn save(
    reader: &Reader<'_>,
    Sinks { file: sink, blocks }: &mut Sinks,
    ending: Ending,
    regions: &[&dyn Region],
) -> io::Result<()> {
    let Some((path, target)) = sink.path.as_ref().zip(sink.target()) else {
        return Ok(());
    };
    let fill = |file: &mut File| {
        let mut out = TextFile {
            file: BufWriter::new(file),
            error: None,
        };
        stream::write(
            &mut out,
            reader,
            blocks,
            Occasion::of(ending, Detail::Names),
            regions,
        )
        .map_err(|error| out.error.take().unwrap_or_else(|| io::Error::other(error)))?;
        let file = out.file.into_inner()?;
        // A pipe or a device cannot be synchronised.
        if file.metadata()?.is_file() {
            file.sync_all()
        } else {
            Ok(())
        }
    };
    let saved = with_system_allocator(|| {
        write_file(target, fill).map_err(|error| cannot_write(path, &error))
    });
    // The thread that had the fault can only abort from now on.
    (sink.is_stale, sink.last_time) = (false, SystemTime::now());
    if matches!(ending, Ending::Fault) {
        snapshots::note_fault(reader.read(Sampler::has_just_faulted));
    }
    saved
}

struct TextFile<'a> {
    file: BufWriter<&'a mut File>,
    /// Kept here, as a formatting error carries no cause.
    error: Option<io::Error>,
}

impl fmt::Write for TextFile<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.error = self.file.write_all(text.as_bytes()).err();
        self.error.is_none().then_some(()).ok_or(fmt::Error)
    }
}
