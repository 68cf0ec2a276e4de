//! Records a run, for the `memplan` command to report on.
//!
//! There is one recording for the whole program, since frame marks and faults must reach it from
//! anywhere. It lives in one buffer that never grows. The [`sampler`] fills it, and never waits for
//! a sink. A sink is whatever reads it: the [`file`], or a writer of the user's. Both get their text
//! from [`stream`], in the [`format`].

#[cfg_attr(feature = "std", path = "file.rs")]
#[cfg_attr(not(feature = "std"), path = "no_file.rs")]
mod file;
pub(super) mod fixed_vec;
pub(crate) mod format;
#[cfg(feature = "std")]
mod journal;
pub(super) mod label;
mod layout;
pub(super) mod locks;
pub(crate) mod maps;
pub(crate) mod opening;
#[cfg(feature = "std")]
pub(crate) mod pace;
pub(crate) mod process;
#[cfg(feature = "std")]
mod runtime_tracks;
pub(super) mod sampler;
#[cfg(feature = "std")]
mod snapshots;
pub(super) mod stream;
pub(crate) mod timeline;
mod track;
#[cfg(feature = "std")]
pub(crate) mod watcher;

use core::error::Error;
use core::fmt;
use core::mem::{ManuallyDrop, MaybeUninit};

use self::file::FileSink;
use self::format::Ending;
use self::layout::Layout;
use self::locks::Sinks;
use self::maps::{MOST_MAPS, Maps};
use self::sampler::{PastFault, Sampler};
use self::stream::{Detail, Occasion};
use crate::base::fault::{Fault, postponed};
use crate::base::holders;
use crate::base::hooks;
use crate::base::region::Region;
use crate::base::report::{Commas, Monitor};
use crate::base::sync::{AtomicBool, Ordering::Relaxed};
use crate::base::system;
use crate::checks;

/// Whether the recording was started through the C API.
pub(crate) static IS_FOR_C: AtomicBool = AtomicBool::new(false);

/// Records each region's peak in every frame, the [`moment`]s and the faults, until it is dropped.
///
/// Its memory is fixed and lies outside the map. As the run gets longer, neighbouring frames share
/// a sample, which keeps the highest of their peaks.
///
/// ```standalone_crate
/// use memplan::{Arena, KIB, Recorder, memory_map};
///
/// memory_map! {
///     struct Memory: 64 * KIB {
///         frame: Arena = 16 * KIB,
///     }
/// }
///
/// let mut memory = Memory::take()?;
/// let recorder = Recorder::start("game", memory.monitor())?;
/// memplan::moment("entered crypt");
/// for _ in 0..60 {
///     memory.frame.alloc_slice(100, 0u8);
///     memory.frame.reset();
///     memplan::end_frame();
/// }
/// recorder.finish(&memory.regions())?; // writes to the path in MEMPLAN_CAPTURE
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Under std the capture is also written when a fault is raised, and when the recorder is dropped,
/// by a panic for instance. Until then a thread of the recorder's keeps the file up to date, so a run
/// that exits, crashes or is killed leaves one that says so. A frame sees what its regions have [published](crate::Monitor).
#[derive(Debug)]
#[must_use = "recording stops when the recorder is dropped"]
pub struct Recorder(pub(crate) ());

/// Why a [`Recorder`] could not start.
///
/// ```standalone_crate
/// use memplan::{Recorder, RecorderError};
///
/// let Err(RecorderError::BufferTooSmall { needed }) = Recorder::start_in("game", None, &mut []) else {
///     unreachable!()
/// };
/// assert!(Recorder::start_in("game", None, Box::leak(Box::new_uninit_slice(needed))).is_ok());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecorderError {
    /// The program has a recorder already.
    AlreadyRecording,
    /// The buffer is too small for this map.
    BufferTooSmall {
        /// The fewest bytes that would do.
        needed: usize,
    },
    /// The operating system refused the recorder's memory.
    OsRefused,
    /// There are more than eight maps.
    TooManyMaps,
    /// Two of the maps, or two of their regions, have the same name.
    DuplicateName {
        /// That name.
        name: &'static str,
    },
}

impl fmt::Display for RecorderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::AlreadyRecording => f.write_str("the program has a recorder already"),
            Self::BufferTooSmall { needed } => {
                write!(
                    f,
                    "the recorder needs at least {} B for this map",
                    Commas(needed as u64)
                )
            }
            Self::OsRefused => f.write_str("the operating system refused the recorder's memory"),
            Self::TooManyMaps => write!(f, "a capture holds at most {MOST_MAPS} maps"),
            Self::DuplicateName { name } => write!(
                f,
                "two maps or two regions are called `{name}`: give each a name of its own"
            ),
        }
    }
}

impl Error for RecorderError {}

impl Recorder {
    /// Starts recording `map`, or with `None` only tags and the call stack, in the caller's bytes.
    ///
    /// About 1 KiB a region and 6 KiB more is the least. More bytes give finer samples, and room
    /// for more moments and blocks.
    pub fn start_in(
        program: &'static str,
        map: impl Into<Option<Monitor<'static>>>,
        buffer: &'static mut [MaybeUninit<u8>],
    ) -> Result<Self, RecorderError> {
        Self::start_maps_in(program, map.into().as_slice(), buffer)
    }

    /// Like [`start_in`](Self::start_in), for up to eight maps, such as one for each bank of RAM.
    /// No two of them, and no two of their regions, may have the same name.
    pub fn start_maps_in(
        program: &'static str,
        maps: &[Monitor<'static>],
        buffer: &'static mut [MaybeUninit<u8>],
    ) -> Result<Self, RecorderError> {
        // C may offer the running recorder's buffer again, and making a recording writes to it.
        if locks::is_installed() {
            return Err(RecorderError::AlreadyRecording);
        }
        let (sampler, blocks) = Sampler::new(program, Maps::of(maps)?, buffer)?;
        let file = FileSink::new();
        if !locks::install(sampler, Sinks { file, blocks }) {
            return Err(RecorderError::AlreadyRecording);
        }
        #[cfg(feature = "std")]
        hooks::RECORD_ABORT.set(Some(&(file::save_before_abort as fn())));
        hooks::RECORD_FRAME.set(Some(&(record_frame as fn())));
        hooks::RECORD_FAULT.set(Some(&(record_fault as fn(&Fault<'_>))));
        checks::count_sites(true);
        file::open_from_environment();
        Ok(Self(()))
    }

    /// Streams a capture of the run so far, and goes on recording. It allocates nothing, and under
    /// std other threads go on marking frames meanwhile.
    ///
    /// The capture has the blocks of `regions`, which need not be in the map. It says who held the
    /// memory only with the feature `backtraces`, and that part is made with the system's allocator.
    pub fn write_to(&self, out: &mut impl fmt::Write, regions: &[&dyn Region]) -> fmt::Result {
        stream(out, Ending::Running, regions)
    }

    /// Like [`write_to`](Self::write_to), for the end of the run. A capture with a path is
    /// written there too.
    pub fn finish_to(self, out: &mut impl fmt::Write, regions: &[&dyn Region]) -> fmt::Result {
        file::stop_snapshots();
        let written = stream(out, Ending::Finished, regions);
        locks::with_sinks(|reader, sinks| file::save_or_complain(reader, sinks, Ending::Finished));
        self.stop();
        written
    }

    /// Ends the recording, and writes nothing more.
    fn stop(self) {
        let _ = ManuallyDrop::new(self);
        checks::count_sites(false);
        #[cfg(feature = "std")]
        crate::regions::heap::journal::expect_capture(false);
        locks::remove();
        IS_FOR_C.store(false, Relaxed);
        postponed::tell_all();
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        file::stop_snapshots();
        locks::with_sinks(|reader, sinks| {
            let ending = match (
                system::is_panicking(),
                reader.read(Sampler::has_just_faulted),
            ) {
                (false, _) => Ending::Finished,
                (true, false) => Ending::Panic,
                (true, true) => Ending::Fault,
            };
            file::save_or_complain(reader, sinks, ending);
        });
        Self(()).stop();
    }
}

impl Fault<'_> {
    /// Streams the capture, with this fault in it, from a fault handler that has no file system.
    /// It fails if there is no [`Recorder`].
    pub fn write_capture(&self, out: &mut impl fmt::Write) -> fmt::Result {
        stream(out, Ending::Fault, &[])
    }
}

fn stream(out: &mut dyn fmt::Write, ending: Ending, regions: &[&dyn Region]) -> fmt::Result {
    let holders = match holders::has_backtraces() {
        true => Detail::Names,
        false => Detail::Nothing,
    };
    let occasion = Occasion::of(ending, holders);
    locks::with_sinks(|reader, sinks| {
        stream::write(out, reader, &mut sinks.blocks, occasion, regions)
    })
    .unwrap_or(Err(fmt::Error))
}

/// Names the current frame in the capture, and takes a census of who holds the memory. Without a [`Recorder`] it does nothing.
///
/// It allocates nothing, and keeps the first 59 bytes of the name.
///
/// ```
/// let level = 3;
/// memplan::moment(format_args!("loaded level {level}"));
/// ```
pub fn moment(name: impl fmt::Display) {
    if locks::is_installed() {
        let name = label::Label::new(name);
        locks::sample(|sampler| sampler.add_moment(name));
    }
}

fn record_frame() {
    locks::sample(Sampler::end_frame);
}

/// It waits for any sink, since the caller may abort next.
fn record_fault(fault: &Fault<'_>) {
    locks::with_sinks(|reader, sinks| {
        let (is_due, region) = (sinks.file.is_due(fault), fault.region.usage().name);
        let fault = if is_due {
            fault.with_largest_sites()
        } else {
            *fault
        };
        let (wants_layout, kept, frame) = reader.change(|sampler| {
            let wants_layout = fault.is_fatal || sampler.wants_layout(region);
            (
                wants_layout,
                sampler.make_room_for_fault(),
                sampler.timelines.frame,
            )
        });
        sinks.blocks.truncate(kept);
        // Half of the room stays, for later faults and for the end.
        let most = sinks.blocks.room() / 2;
        let past = PastFault {
            frame,
            region,
            problem: fault.problem,
            is_fatal: fault.is_fatal,
            layout: wants_layout.then(|| Layout::take(&mut sinks.blocks, fault.region, most)),
        };
        reader.change(|sampler| sampler.add_fault(past));
        if is_due {
            file::save_or_complain(reader, sinks, Ending::Fault);
        }
    });
}
