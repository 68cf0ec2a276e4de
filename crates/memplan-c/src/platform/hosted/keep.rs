//! Keeps names and lines for the rest of the program, in a static and without `malloc`.
//!
//! Records and captures hold on to both, and outlast the caller's string: it may be a local, or be
//! in a library that is unloaded.

use core::mem::{self, MaybeUninit};
use core::{iter, slice};

use memplan::{CHECKED, KIB, StaticBytes};
use memplan_engine::fork::TABLES;
use memplan_engine::sync::{Guarded, Held};

use crate::status::{Outcome, Status};
use crate::text::{self, Lossy};

/// Only the pages in use cost anything.
static BYTES: StaticBytes<{ (if CHECKED { 1024 } else { 64 }) * KIB }> = StaticBytes::new();

static STORE: Guarded<Store> = Guarded::new(
    &TABLES,
    Store {
        free: &mut [],
        newest: None,
    },
);

struct Store {
    free: &'static mut [MaybeUninit<u8>],
    newest: Option<&'static KeptText>,
}

struct KeptText {
    text: &'static str,
    older: Option<&'static KeptText>,
}

fn store() -> Held<'static, Store> {
    let mut store = STORE.lock();
    if let Some(bytes) = BYTES.take() {
        store.free = bytes;
    }
    store
}

/// A copy of `name`, with a terminator after it.
pub(crate) fn keep_name(name: &str) -> Outcome<&'static str> {
    let kept = store().text(name.as_bytes());
    kept.ok_or_else(|| {
        Status::Unsupported.because(format_args!(
            "there is no room to keep the name `{name}`: the program has used too many different ones"
        ))
    })
}

pub(crate) fn keep_file(file: &[u8]) -> Option<&'static str> {
    store().text(file)
}

impl Store {
    /// A copy of `bytes`, with a terminator after it. Equal strings share one.
    fn text(&mut self, bytes: &[u8]) -> Option<&'static str> {
        let mut kept = iter::successors(self.newest, |kept| kept.older);
        if let Some(same) = kept.find(|kept| kept.text.as_bytes() == bytes) {
            return Some(same.text);
        }
        let copy = self.cut(text::fill(&mut [], Lossy(bytes)) + 1)?;
        let len = text::fill(copy, Lossy(bytes));
        // SAFETY: there was room for all of the text, so these bytes have been written.
        let written = unsafe { slice::from_raw_parts(copy[..len].as_ptr().cast(), len) };
        let text = str::from_utf8(written).ok()?;
        let older = self.newest;
        self.newest = Some(self.value(KeptText { text, older })?);
        Some(text)
    }

    fn value<T>(&mut self, value: T) -> Option<&'static T> {
        let bytes = self.cut(size_of::<T>() + align_of::<T>() - 1)?;
        // SAFETY: any bytes are a valid `MaybeUninit`.
        let (_, slots, _) = unsafe { bytes.align_to_mut::<MaybeUninit<T>>() };
        Some(slots.first_mut()?.write(value))
    }

    fn cut(&mut self, len: usize) -> Option<&'static mut [MaybeUninit<u8>]> {
        if len > self.free.len() {
            return None;
        }
        let (taken, rest) = mem::take(&mut self.free).split_at_mut(len);
        self.free = rest;
        Some(taken)
    }
}
