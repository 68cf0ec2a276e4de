//! Text on its way from C and to it. Nothing here allocates.

use core::ffi::{CStr, c_char, c_void};
use core::fmt::{self, Write};
use core::mem::MaybeUninit;
use core::ptr;

use crate::cause::Cause;
use crate::status::{Outcome, Status, required};

/// A `const char *` that is null, or a string that lasts for the call that it was passed to.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// No string.
    pub const NULL: Self = Self(ptr::null());

    /// A string that always lasts.
    pub const fn new(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn address(self) -> usize {
        self.0.addr()
    }

    #[cfg_attr(bare, inline(never))]
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: this type's invariant.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    /// The argument called `name`, which must be UTF-8.
    pub(crate) fn required(&self, name: &'static str) -> Outcome<&str> {
        str::from_utf8(required(self.bytes(), name)?)
            .map_err(|_| Status::BadArgument.because_of(Cause::NotUtf8(name)))
    }
}

/// Takes `size` bytes of text, which have no terminator. Returns false to stop the writing.
pub type WriteFn =
    Option<unsafe extern "C" fn(user: *mut c_void, text: *const c_char, size: usize) -> bool>;

/// Lets `body` write to a callback.
///
/// # Safety
///
/// `write` must accept `user`.
pub(crate) unsafe fn write_with(
    write: WriteFn,
    user: *mut c_void,
    body: impl FnOnce(&mut dyn Write) -> fmt::Result,
) -> Outcome {
    struct Callback<F>(F);

    impl<F: FnMut(&str) -> bool> Write for Callback<F> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            (text.is_empty() || self.0(text))
                .then_some(())
                .ok_or(fmt::Error)
        }
    }

    let write = required(write, "write")?;
    // SAFETY: the caller's promise, and the text has this many bytes.
    let call = |text: &str| unsafe { write(user, text.as_ptr().cast(), text.len()) };
    body(&mut Callback(call))
        .map_err(|_| Status::WriteFailed.because("the write callback returned false"))
}

/// A `memplan_write_fn` whose `user` is a `FILE *`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_write_stream(
    user: *mut c_void,
    text: *const c_char,
    size: usize,
) -> bool {
    // SAFETY: by the crate's contract these are a stream and `size` bytes.
    !user.is_null()
        && !text.is_null()
        && unsafe { crate::platform::fwrite(text.cast(), 1, size, user.cast()) } == size
}

/// Writes as many whole characters of `text` as fit, and a terminator if there is any room. Returns
/// the length of all of `text`.
pub(crate) fn fill(buffer: &mut [MaybeUninit<u8>], text: impl fmt::Display) -> usize {
    struct Filler<'a> {
        room: &'a mut [MaybeUninit<u8>],
        written: usize,
        wanted: usize,
    }

    impl Write for Filler<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            if self.written == self.wanted {
                let room = &mut self.room[self.written..];
                let most = room.len().min(text.len());
                let len = (0..=most).rfind(|&at| text.is_char_boundary(at));
                let len = len.unwrap_or(0);
                for (place, byte) in room[..len].iter_mut().zip(text.bytes()) {
                    place.write(byte);
                }
                self.written += len;
            }
            self.wanted += text.len();
            Ok(())
        }
    }

    let last = buffer.len().saturating_sub(1);
    let mut filler = Filler {
        room: &mut buffer[..last],
        written: 0,
        wanted: 0,
    };
    // The filler never fails.
    let _ = write!(filler, "{text}");
    let Filler {
        written, wanted, ..
    } = filler;
    if let Some(end) = buffer.get_mut(written) {
        end.write(0);
    }
    wanted
}

/// A C string of fewer than `LEN` bytes.
#[repr(transparent)]
pub(crate) struct Buffer<const LEN: usize>([MaybeUninit<u8>; LEN]);

impl<const LEN: usize> Buffer<LEN> {
    pub(crate) const fn new() -> Self {
        Self([MaybeUninit::new(0); LEN])
    }

    /// As much of `text` as fits.
    pub(crate) fn of(text: impl fmt::Display) -> Self {
        let mut buffer = Self::new();
        fill(&mut buffer.0, text);
        buffer
    }

    pub(crate) fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}

/// Bytes as text, with U+FFFD for what is not UTF-8.
pub(crate) struct Lossy<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            let mark = if chunk.invalid().is_empty() {
                ""
            } else {
                "\u{FFFD}"
            };
            write!(f, "{}{mark}", chunk.valid())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_characters_and_never_resumed() {
        let buffer = Buffer::<4>::of(format_args!("{}{}", Lossy(b"ab\xFF"), Lossy(b"c")));
        assert_eq!(Text(buffer.as_ptr()).bytes(), Some(&b"ab"[..]));
        assert_eq!(fill(&mut [], Lossy(b"ab\xFFc")), 6);
    }
}
