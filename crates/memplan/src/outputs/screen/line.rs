//! A line of text that the fonts can draw.

use core::fmt::{self, Display, Write};
use core::ops::Deref;

/// Stands for text that was left out.
pub(super) const ELLIPSIS: &str = "..";

/// Printable ASCII, so that one byte is one column. What does not fit is dropped.
pub(super) struct Line {
    bytes: [u8; Self::CAPACITY],
    len: usize,
}

impl Line {
    pub(super) const CAPACITY: usize = 100;

    pub(super) fn of(text: impl Display) -> Self {
        let mut line = Self {
            bytes: [0; Self::CAPACITY],
            len: 0,
        };
        line.append(text);
        line
    }

    pub(super) fn append(&mut self, text: impl Display) {
        // Only `text` itself can fail, and then what it wrote is all there is to show.
        let _ = write!(self, "{text}");
    }

    pub(super) fn push(&mut self, character: char) {
        if let Some(byte) = self.bytes.get_mut(self.len) {
            *byte = match character {
                ' '..='~' => character as u8,
                _ => b'?',
            };
            self.len += 1;
        }
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Ends in an ellipsis, within `columns`.
    pub(super) fn trail_off(&mut self, columns: usize) {
        self.truncate(columns.saturating_sub(ELLIPSIS.len()));
        self.append(ELLIPSIS);
        self.truncate(columns);
    }
}

impl Deref for Line {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len]).unwrap_or_default()
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().for_each(|character| self.push(character));
        Ok(())
    }
}
