//! The program's one recording, and who may touch it.
//!
//! The [`Sampler`] is behind a lock that is held briefly, and never while the user's code runs, so a
//! frame does not wait for a sink. Sinks take turns under a second lock, for as long as they need,
//! and read the sampler a piece at a time.

use core::cell::UnsafeCell;

use self::turn::Turn;
use super::file::FileSink;
use super::layout::BlockList;
use super::sampler::Sampler;
use crate::base::sync::AtomicBool;
use crate::base::sync::Ordering::Relaxed;

/// The part of a recording that frames and moments never touch.
pub(super) struct Sinks {
    pub(super) file: FileSink,
    /// The layouts of the sampler's faults.
    pub(super) blocks: BlockList<'static>,
}

/// A fork does not wait for a turn. So all that a child will read here changes only while the
/// sampler is locked too, apart from plain counters.
struct SinkSlot(UnsafeCell<Option<Sinks>>);

// SAFETY: only the holder of the `Turn` reaches it, and its contents are `Send`.
unsafe impl Sync for SinkSlot where Sinks: Send {}

static SINKS: SinkSlot = SinkSlot(UnsafeCell::new(None));
/// Whether the recording still has its recorder. It spares a program with none the locks.
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(super) fn is_installed() -> bool {
    IS_INSTALLED.load(Relaxed)
}

/// Lends the sampler to `body`, which must be brief and must not allocate.
#[inline]
pub(crate) fn sample(body: impl FnOnce(&mut Sampler)) {
    if is_installed() {
        turn::try_sampler(|sampler| sampler.as_mut().map(body));
    }
}

/// A sink's access to the sampler. The closures must be brief and must not allocate.
pub(crate) struct Reader<'a>(&'a mut Turn);

impl Reader<'_> {
    pub(crate) fn read<R>(&self, body: impl FnOnce(&Sampler) -> R) -> R {
        self.0
            .read(|it| body(it.as_ref().expect("sinks have a sampler")))
    }

    pub(super) fn change<R>(&mut self, body: impl FnOnce(&mut Sampler) -> R) -> R {
        self.0
            .change(|it| body(it.as_mut().expect("sinks have a sampler")))
    }
}

/// Waits for the sinks. `None` if there is no recording, or waiting might never end.
pub(super) fn with_sinks<R>(body: impl FnOnce(&mut Reader<'_>, &mut Sinks) -> R) -> Option<R> {
    if !is_installed() {
        return None;
    }
    with_turn(|turn, sinks| {
        let sinks = sinks.as_mut().filter(|_| is_installed())?;
        Some(body(&mut Reader(turn), sinks))
    })?
}

/// Returns `false` if there is a recording already.
pub(super) fn install(sampler: Sampler, sinks: Sinks) -> bool {
    swap_if_unowned(Some((sampler, sinks)))
}

/// Waits for every reader, after which nothing touches the recording's buffer. If this thread is
/// itself one, the recording stays until the next replaces it.
pub(super) fn remove() {
    IS_INSTALLED.store(false, Relaxed);
    swap_if_unowned(None);
}

fn swap_if_unowned(new: Option<(Sampler, Sinks)>) -> bool {
    let (sampler, mut sinks) = new.unzip();
    // The old sinks free their path as this function ends, with no lock held.
    let swapped = with_turn(|turn, slot| {
        (!is_installed()).then(|| {
            turn.change(|old| {
                IS_INSTALLED.store(sampler.is_some(), Relaxed);
                *old = sampler;
                core::mem::swap(slot, &mut sinks);
            })
        })
    });
    swapped.flatten().is_some()
}

fn with_turn<R>(body: impl FnOnce(&mut Turn, &mut Option<Sinks>) -> R) -> Option<R> {
    let mut turn = Turn::take()?;
    // SAFETY: there is one turn at a time.
    Some(body(&mut turn, unsafe { &mut *SINKS.0.get() }))
}

/// Threads wait for each other. One that comes back in, from a writer or a signal handler, is refused.
#[cfg(feature = "std")]
mod turn {
    use core::cell::Cell;

    use memplan_engine::fork;

    use super::Sampler;
    use crate::base::sync::Guarded;

    static SAMPLER: Guarded<Option<Sampler>> = Guarded::new(&fork::RECORDING, None);

    std::thread_local! {
        static IS_SAMPLING: Cell<bool> = const { Cell::new(false) };
    }

    pub(super) fn try_sampler<R>(body: impl FnOnce(&mut Option<Sampler>) -> R) -> Option<R> {
        (!IS_SAMPLING.get()).then(|| with_sampler(body))
    }

    fn with_sampler<R>(body: impl FnOnce(&mut Option<Sampler>) -> R) -> R {
        IS_SAMPLING.set(true);
        let result = body(&mut SAMPLER.lock());
        IS_SAMPLING.set(false);
        result
    }

    pub(super) struct Turn {
        _held: fork::Output,
    }

    impl Turn {
        pub(super) fn take() -> Option<Self> {
            let held = (!IS_SAMPLING.get()).then(fork::Output::lock)?;
            held.map(|_held| Self { _held })
        }

        pub(super) fn read<R>(&self, body: impl FnOnce(&Option<Sampler>) -> R) -> R {
            with_sampler(|sampler| body(sampler))
        }

        pub(super) fn change<R>(&mut self, body: impl FnOnce(&mut Option<Sampler>) -> R) -> R {
            with_sampler(body)
        }
    }
}

/// Another core cannot be told from an interrupt, which must not wait. So there is one lock, and
/// whoever finds it held is refused. A frame that is missed leaves its peaks to the next.
#[cfg(not(feature = "std"))]
mod turn {
    use super::Sampler;
    use crate::base::sync::{Guarded, Held, Mutex};

    static LOCK: Mutex = Mutex::new();
    static SAMPLER: Guarded<Option<Sampler>> = Guarded::new(&LOCK, None);

    pub(super) fn try_sampler<R>(body: impl FnOnce(&mut Option<Sampler>) -> R) -> Option<R> {
        Some(Turn::take()?.change(body))
    }

    pub(super) struct Turn(Held<'static, Option<Sampler>>);

    impl Turn {
        pub(super) fn take() -> Option<Self> {
            SAMPLER.try_lock().map(Self)
        }

        pub(super) fn read<R>(&self, body: impl FnOnce(&Option<Sampler>) -> R) -> R {
            body(&self.0)
        }

        pub(super) fn change<R>(&mut self, body: impl FnOnce(&mut Option<Sampler>) -> R) -> R {
            body(&mut self.0)
        }
    }
}
