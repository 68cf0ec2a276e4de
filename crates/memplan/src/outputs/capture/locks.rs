//! The program's one recording, and who may touch it.
//!
//! Whoever has it may run the user's code: a writer, or a region of their own. That code may mark
//! a frame or raise a fault, so coming back in is refused rather than waited for.

use core::cell::UnsafeCell;

#[cfg(all(feature = "std", unix))]
pub(crate) use self::turn::adopt;
use super::recording::Recording;
use crate::base::sync::AtomicBool;
use crate::base::sync::Ordering::Relaxed;

struct Slot(UnsafeCell<Option<Recording>>);

// SAFETY: it is reached only by whoever holds a `Turn`, and a recording is `Send`.
unsafe impl Sync for Slot where Recording: Send {}

static SLOT: Slot = Slot(UnsafeCell::new(None));
/// Whether the slot's recording still has its recorder. It spares a program with none the lock.
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(super) fn is_installed() -> bool {
    IS_INSTALLED.load(Relaxed)
}

/// `None` if there is no recording, or waiting for it might never end.
#[inline]
pub(super) fn with<R>(body: impl FnOnce(&mut Recording) -> R) -> Option<R> {
    if !is_installed() {
        return None;
    }
    with_slot(|slot| slot.as_mut().filter(|_| is_installed()).map(body))?
}

/// `None` if there is one already.
pub(super) fn install(recording: Recording) -> Option<()> {
    with_slot(|slot| {
        (!is_installed()).then(|| {
            *slot = Some(recording);
            #[cfg(all(feature = "std", unix))]
            turn::note_process();
            IS_INSTALLED.store(true, Relaxed);
        })
    })?
}

/// A recording that is in use stays in the slot until the next one replaces it.
pub(super) fn remove() {
    IS_INSTALLED.store(false, Relaxed);
    with_slot(|slot| slot.take_if(|_| !is_installed()));
}

fn with_slot<R>(body: impl FnOnce(&mut Option<Recording>) -> R) -> Option<R> {
    let _turn = turn::Turn::take()?;
    // SAFETY: there is one turn at a time.
    Some(body(unsafe { &mut *SLOT.0.get() }))
}

/// Other threads wait for their turn. A forked child does not, as the holder may not exist there,
/// until `adopt` has ruled that out.
#[cfg(feature = "std")]
mod turn {
    use core::cell::Cell;
    use std::process;
    use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

    use crate::base::sync::AtomicUsize;
    use crate::base::sync::Ordering::Relaxed;

    static LOCK: Mutex<()> = Mutex::new(());
    /// The process that started or adopted the last recording, where there is `fork`. Otherwise 0.
    static PROCESS: AtomicUsize = AtomicUsize::new(0);

    #[cfg(unix)]
    pub(super) fn note_process() {
        PROCESS.store(process::id() as usize, Relaxed);
    }

    /// For a child that has just been forked. If the holder stayed behind, no thread of the child
    /// ever gets a turn, so none needs waiting for.
    #[cfg(unix)]
    pub(crate) fn adopt() {
        if IS_MINE.get() || !matches!(LOCK.try_lock(), Err(TryLockError::WouldBlock)) {
            note_process();
        }
    }

    #[cold]
    fn is_forked() -> bool {
        let noted = PROCESS.load(Relaxed);
        noted != 0 && noted != process::id() as usize
    }

    std::thread_local! {
        static IS_MINE: Cell<bool> = const { Cell::new(false) };
    }

    pub(super) struct Turn {
        _held: MutexGuard<'static, ()>,
    }

    impl Turn {
        pub(super) fn take() -> Option<Self> {
            if IS_MINE.replace(true) {
                return None;
            }
            let _held = match LOCK.try_lock() {
                Ok(held) => held,
                Err(TryLockError::Poisoned(held)) => held.into_inner(),
                Err(TryLockError::WouldBlock) if is_forked() => {
                    IS_MINE.set(false);
                    return None;
                }
                Err(TryLockError::WouldBlock) => {
                    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
                }
            };
            Some(Self { _held })
        }
    }

    impl Drop for Turn {
        fn drop(&mut self) {
            IS_MINE.set(false);
        }
    }
}

/// Another core cannot be told from an interrupt, which must not wait, so both are refused. A frame
/// that is missed leaves its peaks to the next.
#[cfg(not(feature = "std"))]
mod turn {
    use crate::base::sync::{AtomicBool, Ordering};

    static IS_TAKEN: AtomicBool = AtomicBool::new(false);

    pub(super) struct Turn(());

    impl Turn {
        pub(super) fn take() -> Option<Self> {
            (!IS_TAKEN.swap(true, Ordering::Acquire)).then(|| Self(()))
        }
    }

    impl Drop for Turn {
        fn drop(&mut self) {
            IS_TAKEN.store(false, Ordering::Release);
        }
    }
}
