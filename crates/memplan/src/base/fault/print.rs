//! Faults on standard error.

use core::cell::Cell;
use core::fmt;
use std::io::{self, Write};

use memplan_engine::fork;

use super::throttle::{FIRST_FEW, Throttle};
use super::{Fault, Problem};
use crate::base::report::Commas;

std::thread_local! {
    /// This thread's last fault, if it was only counted.
    static UNSAID: Cell<Option<Problem>> = const { Cell::new(None) };
}

pub(super) fn fault(fault: &Fault<'_>) {
    static THROTTLE: Throttle = Throttle::new();
    // A thread that prints nothing waits too. It may abort next, which would cut another's text short.
    let _output = fork::Output::lock();
    // A budget overflows only once.
    let number = if fault.is_fatal || matches!(fault.problem, Problem::Overflow(_)) {
        Some(1)
    } else {
        THROTTLE.admit(fault)
    };
    UNSAID.set(number.is_none().then_some(fault.problem));
    let Some(number) = number else { return };
    let fault = fault.with_largest_sites();
    match number {
        1 => line(fault),
        ..FIRST_FEW => line(fault.problem),
        _ => line(format_args!(
            "{}\n  that makes {} for `{}`; most further ones are only counted",
            fault.problem,
            Commas(number as u64),
            fault.region.usage().name
        )),
    }
}

/// Prints this thread's last fault, if it was only counted.
pub(super) fn unsaid() {
    let _output = fork::Output::lock();
    UNSAID.take().into_iter().for_each(line);
}

/// Prints `text` and a newline. It allocates nothing, and a short text goes out in one piece.
pub(crate) fn line(text: impl fmt::Display) {
    #[cfg(windows)]
    if let Some(console) = super::console::Console::of_stderr() {
        return console.line(&text);
    }
    let mut out = Buffered {
        bytes: [0; 1024],
        len: 0,
    };
    // Nothing more can be done if standard error is closed.
    let _ = writeln!(out, "{text}").and_then(|()| out.flush());
}

struct Buffered {
    bytes: [u8; 1024],
    len: usize,
}

impl Write for Buffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.len == self.bytes.len() {
            self.flush()?;
        }
        let taken = (&mut self.bytes[self.len..]).write(bytes)?;
        self.len += taken;
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        unlocked_stderr().write_all(&self.bytes[..core::mem::take(&mut self.len)])
    }
}

/// std's lock on the stream may belong to a thread that a forked child lacks, or to one that is
/// waiting to report a fault.
#[cfg(any(unix, windows, target_os = "wasi"))]
fn unlocked_stderr() -> core::mem::ManuallyDrop<std::fs::File> {
    #[cfg(not(windows))]
    use std::os::fd::{AsRawFd, FromRawFd};
    #[cfg(windows)]
    use std::os::windows::io::{AsRawHandle, FromRawHandle};

    // SAFETY: any code may write to standard error, and this file is never closed.
    core::mem::ManuallyDrop::new(unsafe {
        #[cfg(not(windows))]
        let file = std::fs::File::from_raw_fd(io::stderr().as_raw_fd());
        #[cfg(windows)]
        let file = std::fs::File::from_raw_handle(io::stderr().as_raw_handle());
        file
    })
}

/// A browser has no standard error, and its main thread may not wait for std's lock.
#[cfg(not(any(unix, windows, target_os = "wasi")))]
fn unlocked_stderr() -> impl Write {
    #[cfg(target_family = "wasm")]
    return io::sink();
    #[cfg(not(target_family = "wasm"))]
    io::stderr()
}
