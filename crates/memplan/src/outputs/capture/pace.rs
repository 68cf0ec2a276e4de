//! How often the capture of a run that is going on is written.

use core::time::Duration;
use std::fs::File;
use std::path::Path;
use std::time::Instant;

const FIRST: Duration = Duration::from_millis(100);
const USUAL: Duration = Duration::from_secs(1);
/// Between two snapshots pass at least this many times as long as one takes.
const REST: u32 = 50;
const REST_WHEN_WATCHED: u32 = 4;
/// A watcher needs a moment to lock each new file.
const WATCHER_LAG: Duration = Duration::from_secs(3);

/// Times the snapshots of one run: the first few quickly, and then one a second if they are cheap.
pub struct Pace {
    interval: Duration,
    /// When the last began or ended, and how long it took.
    last: Instant,
    cost: Duration,
    last_look: Instant,
    last_watched: Option<Instant>,
}

impl Pace {
    /// One whose first snapshot has just been written.
    #[allow(clippy::new_without_default, reason = "nothing would call it")]
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            interval: FIRST,
            last: now,
            cost: Duration::ZERO,
            last_look: now,
            last_watched: None,
        }
    }

    /// If a snapshot is due, whether `memplan watch` is waiting for it. Call `end` once it is written.
    pub fn begin(&mut self, path: &Path) -> Option<bool> {
        let now = Instant::now();
        if now - self.last < self.interval || now - self.last_look < FIRST {
            return None;
        }
        self.last_look = now;
        if is_watched(path) {
            self.last_watched = Some(now);
        }
        let is_watched = self.last_watched.is_some_and(|it| now - it < WATCHER_LAG);
        let rest = if is_watched { REST_WHEN_WATCHED } else { REST };
        (now - self.last >= self.cost * rest).then(|| {
            self.last = now;
            is_watched
        })
    }

    /// The snapshot has been written.
    pub fn end(&mut self) {
        (self.cost, self.last) = (self.last.elapsed(), Instant::now());
        self.interval = USUAL.min(self.interval * 2);
    }
}

/// Whether `memplan watch` follows the file. It says so by holding a shared lock, which ends with it.
fn is_watched(path: &Path) -> bool {
    let open = || path.is_file().then(|| File::open(path).ok())?;
    open().is_some_and(|file| is_locked(&file))
}

#[cfg(not(windows))]
fn is_locked(file: &File) -> bool {
    matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock))
}

/// There a lock keeps others from its bytes, so both sides lock only the one at 2^62.
#[cfg(windows)]
fn is_locked(file: &File) -> bool {
    use std::os::windows::io::{AsHandle, BorrowedHandle};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn LockFile(
            file: BorrowedHandle<'_>,
            at: u32,
            at_high: u32,
            len: u32,
            len_high: u32,
        ) -> i32;
        safe fn UnlockFile(
            file: BorrowedHandle<'_>,
            at: u32,
            at_high: u32,
            len: u32,
            len_high: u32,
        ) -> i32;
    }
    const AT_HIGH: u32 = 1 << 30;
    const ERROR_LOCK_VIOLATION: i32 = 33;
    if LockFile(file.as_handle(), 0, AT_HIGH, 1, 0) == 0 {
        return std::io::Error::last_os_error().raw_os_error() == Some(ERROR_LOCK_VIOLATION);
    }
    // Closing the file may not end the lock at once.
    UnlockFile(file.as_handle(), 0, AT_HIGH, 1, 0);
    false
}
