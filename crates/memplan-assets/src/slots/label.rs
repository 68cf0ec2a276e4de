//! Short names that need no heap.

use core::fmt;
use core::ops::Deref;

/// A game's name, or the start of a group's. It dereferences to `str`.
///
/// ```
#[doc = include_str!("example.txt")]
/// devices[0].bind("dungeon", 1)?;
/// let game = devices[0].slots().find_map(|slot| slot.game);
/// assert_eq!(game.as_deref(), Some("dungeon"));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label {
    len: u8,
    bytes: [u8; Self::MAX],
}

impl Label {
    /// The most bytes in a label.
    pub const MAX: usize = 28;

    /// As much of `name` as fits.
    pub(super) fn new(name: &str) -> Self {
        let cut = (0..=Self::MAX).rfind(|&at| name.is_char_boundary(at));
        let len = cut.unwrap_or(0);
        let mut bytes = [0; Self::MAX];
        bytes[..len].copy_from_slice(&name.as_bytes()[..len]);
        Self {
            len: len as u8,
            bytes,
        }
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len.into()]).unwrap_or_default()
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}
