//! How `memplan watch` makes itself known to a game: by a shared lock on the capture, which ends with it.

use std::fs::File;
use std::path::Path;

/// It holds while `file` is open. It fails only for the instant in which the game looks, or where
/// there are no locks.
pub fn mark_as_watched(file: &File) {
    lock::share(file);
}

pub(super) fn is_watched(path: &Path) -> bool {
    let open = || path.is_file().then(|| File::open(path).ok())?;
    open().is_some_and(|file| lock::is_held(&file))
}

#[cfg(not(windows))]
mod lock {
    use std::fs::{File, TryLockError};

    pub(super) fn share(file: &File) {
        let _ = file.try_lock_shared();
    }

    pub(super) fn is_held(file: &File) -> bool {
        matches!(file.try_lock(), Err(TryLockError::WouldBlock))
    }
}

/// There a lock keeps others from its bytes, so it is on one byte far past the end.
#[cfg(windows)]
mod lock {
    use std::fs::File;
    use std::io;
    use std::os::windows::io::{AsHandle, BorrowedHandle};

    /// The high half of that byte's offset.
    const FAR: u32 = 1 << 30;
    const LOCKFILE_FAIL_IMMEDIATELY: u32 = 1;
    const ERROR_LOCK_VIOLATION: i32 = 33;

    #[repr(C)]
    #[derive(Default)]
    struct Overlapped {
        internal: [usize; 2],
        offset: [u32; 2],
        event: usize,
    }

    type Handle<'a> = BorrowedHandle<'a>;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn LockFile(file: Handle<'_>, at: u32, at_high: u32, len: u32, len_high: u32) -> i32;
        safe fn UnlockFile(file: Handle<'_>, at: u32, at_high: u32, len: u32, len_high: u32)
        -> i32;
        fn LockFileEx(
            file: Handle<'_>,
            flags: u32,
            reserved: u32,
            len: u32,
            len_high: u32,
            at: &mut Overlapped,
        ) -> i32;
    }

    pub(super) fn share(file: &File) {
        let mut at = Overlapped {
            offset: [0, FAR],
            ..Overlapped::default()
        };
        // SAFETY: the call does not wait for the lock, so it is done with `at` when it returns.
        unsafe {
            LockFileEx(
                file.as_handle(),
                LOCKFILE_FAIL_IMMEDIATELY,
                0,
                1,
                0,
                &mut at,
            )
        };
    }

    pub(super) fn is_held(file: &File) -> bool {
        if LockFile(file.as_handle(), 0, FAR, 1, 0) == 0 {
            return io::Error::last_os_error().raw_os_error() == Some(ERROR_LOCK_VIOLATION);
        }
        // Closing the file may not end the lock at once.
        UnlockFile(file.as_handle(), 0, FAR, 1, 0);
        false
    }
}
