//! A Windows console, which would read UTF-8 in its own code page. std converts for it, but under a
//! lock that a fault must not wait for.

use core::fmt::{self, Write};
use core::ptr;
use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetConsoleMode(console: RawHandle, mode: &mut u32) -> i32;
    fn WriteConsoleW(
        console: RawHandle,
        text: *const u16,
        len: u32,
        written: &mut u32,
        reserved: *const u8,
    ) -> i32;
}

pub(super) struct Console {
    handle: RawHandle,
    units: [u16; 1024],
    len: usize,
}

impl Console {
    /// `None` if standard error is a file or a pipe.
    pub(super) fn of_stderr() -> Option<Self> {
        let handle = io::stderr().as_raw_handle();
        // SAFETY: any code may ask about standard error, and a null handle only fails the call.
        (unsafe { GetConsoleMode(handle, &mut 0) } != 0).then_some(Self {
            handle,
            units: [0; 1024],
            len: 0,
        })
    }

    pub(super) fn line(mut self, text: &dyn fmt::Display) {
        // Nothing more can be done if the console has gone.
        let _ = writeln!(self, "{text}").and_then(|()| self.flush());
    }

    fn flush(&mut self) -> fmt::Result {
        let mut rest = &self.units[..core::mem::take(&mut self.len)];
        while !rest.is_empty() {
            let (text, len, mut written) = (rest.as_ptr(), rest.len() as u32, 0);
            // SAFETY: `text` has `len` units, which the call only reads.
            let status =
                unsafe { WriteConsoleW(self.handle, text, len, &mut written, ptr::null()) };
            if status == 0 || written == 0 {
                return Err(fmt::Error);
            }
            rest = rest.get(written as usize..).unwrap_or_default();
        }
        Ok(())
    }
}

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            if self.len + character.len_utf16() > self.units.len() {
                self.flush()?;
            }
            self.len += character.encode_utf16(&mut self.units[self.len..]).len();
        }
        Ok(())
    }
}
