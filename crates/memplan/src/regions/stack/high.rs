//! The second end of a stack.

use super::Stack;
use crate::base::address::Way;
use crate::base::region::{region_by_field, region_methods};
use crate::regions::bump::{ArenaBox, Epoch, High, Keeper, Side};
use crate::regions::verbs::{alloc_verbs, box_verbs, keep_verbs};

/// Allocates downwards from the last byte of a [`Stack`], out of the same budget. Its figures, such
/// as [`used`](Self::used), are those of the whole stack.
///
/// A block cannot grow in place here. Text, or an iterator of unknown length, is moved each time it
/// doubles, and can take up to four times its size until the next rewind. An iterator that knows
/// its length takes no more than its items.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let mut stack = memplan::Stack::new("level", &mut buffer);
/// let before_loading = stack.mark_high();
/// let file = stack.high().alloc_slice(2000, 3u8);
/// let tiles = stack.keep_iter(file.iter().copied().step_by(20));
/// stack.rewind(before_loading)?;
/// assert_eq!((stack[tiles].len(), stack.used()), (100, 100));
/// # Ok::<(), memplan::BadMark>(())
/// ```
#[derive(Clone, Copy)]
pub struct HighEnd<'a> {
    pub(super) stack: &'a Stack<'a>,
}

impl<'a> HighEnd<'a> {
    /// The bytes that are still free between the two ends.
    pub fn remaining(&self) -> usize {
        self.stack.remaining()
    }

    alloc_verbs!('a);
    box_verbs!(ArenaBox<'a, High>);
    keep_verbs!();

    #[inline(always)]
    pub(crate) fn source(&self) -> &'a Side<'a, High> {
        self.stack.bump.side()
    }
}

impl Keeper for HighEnd<'_> {
    #[inline]
    fn epoch_for_new_block(&self) -> Epoch {
        self.stack.epoch_on_top(Way::Down)
    }
}

region_by_field!([] HighEnd<'_>, stack);
region_methods!([] HighEnd<'_>);
