//! A build with backtraces. `untraced.rs` describes what the two have in common.

mod culprits;
mod heap;
mod process;
mod region;
pub(crate) mod settings;
pub(crate) mod tagged;

use core::ptr::NonNull;

use memplan_engine::owners::{Context, Row, Stamp, Tracer};

pub(crate) use self::culprits::{culprits, global_culprits};
pub(crate) use self::heap::HeapOwners;
use self::process::Process;
pub(crate) use self::process::namer;
pub use self::region::TracedRegion;
pub(crate) use self::settings::mode;
pub(crate) use self::tagged::total as tagged_total;
use super::place::Mode;
use super::store;
use crate::base::frame::frame_number;
use crate::base::hooks;
use crate::base::pages::note_own;
use crate::base::sync::{AtomicUsize, Ordering::Relaxed};

static TRACER: Tracer = Tracer::new();

/// The bytes of the tables that give heaps' blocks their stamps, as far as blocks have reached, and
/// in all.
static STAMP_BYTES: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// Counts a new block, if the mode picks it. `tag` gives the row of its tag.
#[inline(always)]
fn made(mode: Mode, region: Row, size: usize, tag: impl FnOnce() -> Row) -> Stamp {
    match mode {
        Mode::Sampled if TRACER.try_skip(size) => Stamp::NONE,
        Mode::Off => Stamp::NONE,
        _ => trace(region, tag(), size, mode == Mode::Sampled),
    }
}

#[inline(never)]
fn trace(region: Row, tag: Row, size: usize, is_sampled: bool) -> Stamp {
    let Some(store) = store::get().or_else(store::get_or_make) else {
        return Stamp::NONE;
    };
    let frame = frame_number();
    let context = Context { region, tag, frame };
    // SAFETY: the route starts in this function, which has not returned, and there is one store.
    let made = unsafe {
        TRACER.made(
            (store, &Process),
            process::route(),
            context,
            size,
            is_sampled,
        )
    };
    if let Some(record) = hooks::RECORD_TIME.get() {
        record(is_sampled);
    }
    made.map_or(Stamp::NONE, |(stamp, _)| stamp)
}

#[inline(always)]
fn freed(stamp: Stamp, size: usize) {
    #[inline(never)]
    fn count(stamp: Stamp, size: usize) {
        if let Some(store) = store::get() {
            store.freed(stamp, size);
        }
    }

    if stamp != Stamp::NONE {
        count(stamp, size);
    }
}

#[inline(always)]
pub(crate) fn note_level(row: Row, level: usize) {
    if let Some(store) = store::get() {
        store.peak(row).note(level, frame_number);
    }
}

/// Has the static tables count as the recording's. A large program touches all their pages.
pub(crate) fn note_tables() {
    note_own(NonNull::slice_from_raw_parts(
        NonNull::from(&TRACER).cast(),
        size_of::<Tracer>(),
    ));
    note_own(memplan_symbols::loaded::own_bytes());
}

pub(crate) fn other_memory() -> (usize, usize) {
    let [stamps, most_stamps] = STAMP_BYTES.each_ref().map(|it| it.load(Relaxed));
    let (tracer, most_tracer) = TRACER.memory();
    (stamps + tracer, most_stamps + most_tracer)
}
