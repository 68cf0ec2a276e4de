//! The three things that the game asks of a frame's memory.

use std::fmt;

use memplan::Arena;

/// Memory that lasts until the frame ends: an [`Arena`], or the rival that `--compare` times.
#[allow(clippy::mut_from_ref, reason = "each call gives new bytes")]
pub trait Scratch {
    /// A slice of `len` copies of `value`.
    fn alloc_slice<T: Copy>(&self, len: usize, value: T) -> &mut [T];

    /// Collects `items`.
    fn alloc_iter<T: Copy>(&self, items: impl Iterator<Item = T>) -> &mut [T];

    /// Formats the result of `format_args!`.
    fn alloc_fmt(&self, text: fmt::Arguments) -> &str;
}

// With `track_caller`, reports name the game's lines and not these.
impl Scratch for Arena<'_> {
    #[track_caller]
    fn alloc_slice<T: Copy>(&self, len: usize, value: T) -> &mut [T] {
        Arena::alloc_slice(self, len, value)
    }

    #[track_caller]
    fn alloc_iter<T: Copy>(&self, items: impl Iterator<Item = T>) -> &mut [T] {
        Arena::alloc_iter(self, items)
    }

    #[track_caller]
    fn alloc_fmt(&self, text: fmt::Arguments) -> &str {
        Arena::alloc_fmt(self, text)
    }
}
