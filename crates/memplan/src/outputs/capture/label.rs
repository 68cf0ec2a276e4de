//! A short text, kept inline.

use core::fmt::{self, Write};

const CAPACITY: usize = 59;

#[derive(Clone, Copy)]
pub(crate) struct Label {
    /// The first `len` are whole characters.
    bytes: [u8; CAPACITY],
    len: u8,
}

impl Label {
    /// As much of `text` as fits.
    pub(crate) fn new(text: impl fmt::Display) -> Self {
        let mut label = Self {
            bytes: [0; CAPACITY],
            len: 0,
        };
        // An error only means that it is full.
        let _ = write!(label, "{text}");
        label
    }

    /// Whether it is what `text` would give.
    #[cfg(feature = "std")]
    pub(crate) fn stands_for(&self, text: &str) -> bool {
        self.bytes == Self::new(text).bytes
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.bytes[..self.len.into()]).unwrap_or_default())
    }
}

impl Write for Label {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|character| {
            let start = usize::from(self.len);
            let room = self.bytes.get_mut(start..start + character.len_utf8());
            self.len += character.encode_utf8(room.ok_or(fmt::Error)?).len() as u8;
            Ok(())
        })
    }
}
