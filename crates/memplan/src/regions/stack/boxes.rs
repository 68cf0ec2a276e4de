//! Boxes, which are popped in reverse order.
//!
//! Blocks have no headers, so popping one finds its start, but not the end of the block below if
//! padding lies between them. Such padding is therefore widened into a *gap*: a block of its own,
//! which holds a link to the gap before it and is popped along with the block that it aligns.

use core::alloc::Layout;
use core::ptr::NonNull;

use super::Stack;
use crate::base::address::Way;
use crate::base::address::padding;
use crate::base::fault::{Corruption, Full, Shortage};
use crate::base::fault::{Trouble, Unmet};
use crate::base::site::Call;
use crate::checks::meter::Meter;
use crate::checks::meter::Metered;
use crate::checks::raise;
use crate::regions::owned::Owned;
use crate::regions::place;
use crate::regions::source::Source;

/// A value on a [`Stack`]. Dropping it pops it, if it is on top; otherwise its destructor runs and
/// its bytes wait for the next rewind.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let stack = memplan::Stack::new("search", &mut buffer);
/// let moves: memplan::StackBox<'_, [u8]> = stack.boxed_iter(0..20);
/// assert_eq!(stack.used(), 20);
/// drop(moves);
/// assert_eq!(stack.used(), 0);
/// ```
pub type StackBox<'a, T> = Owned<'a, T, Stack<'a>>;

/// A live block that begins with the `Option<Gap>` below it, unaligned.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    block: NonNull<u8>,
    size: usize,
    /// Where the cursor is when the gap is on top.
    end: usize,
}

impl Stack<'_> {
    /// Moves `value` into a box on the low end, to [`pop`](Self::pop) or drop.
    ///
    /// A block that needs padding gets at least three words of it, so that popping it restores the
    /// cursor exactly.
    ///
    /// ```
    /// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
    /// let stack = memplan::Stack::new("menus", &mut buffer);
    /// let main = stack.boxed(1u8);
    /// let options = stack.boxed(2u64);
    /// assert_eq!((stack.pop(options), stack.pop(main)), (2, 1));
    /// assert_eq!(stack.used(), 0);
    /// ```
    ///
    /// # Panics
    ///
    /// Raises a [`Fault`](crate::Fault) if the stack is full.
    #[inline]
    #[track_caller]
    pub fn boxed<T>(&self, value: T) -> StackBox<'_, T> {
        self.own_or_raise(place::value(self, Call::direct(), value))
    }

    /// Like [`boxed`](Self::boxed), but returns an error if the region is full.
    #[inline]
    #[track_caller]
    pub fn try_boxed<T>(&self, value: T) -> Result<StackBox<'_, T>, Full> {
        self.own_or_refuse(place::value(self, Call::direct(), value))
    }

    /// Collects `items` into a boxed slice, which is popped by dropping it.
    ///
    /// # Panics
    ///
    /// Raises a [`Fault`](crate::Fault) if the stack is full.
    #[inline]
    #[track_caller]
    pub fn boxed_iter<T>(&self, items: impl IntoIterator<Item = T>) -> StackBox<'_, [T]> {
        self.own_or_raise(place::iter(self, Call::direct(), items))
    }

    /// Like [`boxed_iter`](Self::boxed_iter), but returns an error if the region is full.
    #[inline]
    #[track_caller]
    pub fn try_boxed_iter<T>(
        &self,
        items: impl IntoIterator<Item = T>,
    ) -> Result<StackBox<'_, [T]>, Full> {
        self.own_or_refuse(place::iter(self, Call::direct(), items))
    }

    /// Takes the value of the top block back.
    ///
    /// # Panics
    ///
    /// Raises a [`Fault`](crate::Fault), in every build, if `block` is not on top of this stack.
    /// No memory is harmed.
    #[inline]
    #[track_caller]
    pub fn pop<T>(&self, block: StackBox<'_, T>) -> T {
        match self.try_pop(block) {
            Ok(value) => value,
            Err(block) => {
                let misuse = self.bump.out_of_order(Owned::block(&block), size_of::<T>());
                raise::corruption(self, misuse, Call::direct())
            }
        }
    }

    /// Like [`pop`](Self::pop), but gives the box back if it is not on top.
    #[inline]
    #[track_caller]
    pub fn try_pop<'a, T>(&self, block: StackBox<'a, T>) -> Result<T, StackBox<'a, T>> {
        let is_top = match size_of::<T>() {
            0 => Ok(true),
            _ if !Owned::is_from(&block, self) => Ok(false),
            size => self.bump.is_top(Owned::block(&block), size),
        };
        match is_top {
            Ok(true) => Ok(Owned::into_inner(block)),
            Ok(false) => Err(block),
            Err(corruption) => raise::corruption(self, corruption, Call::direct()),
        }
    }

    #[inline(always)]
    #[track_caller]
    fn own_or_raise<T: ?Sized>(&self, placed: Result<NonNull<T>, Unmet>) -> StackBox<'_, T> {
        match placed {
            // SAFETY: the callers pass what `place` has just made on this stack.
            Ok(value) => unsafe { Owned::from_raw(value, self) },
            Err(unmet) => raise::full(self, unmet),
        }
    }

    #[inline(always)]
    #[track_caller]
    fn own_or_refuse<T: ?Sized>(
        &self,
        placed: Result<NonNull<T>, Unmet>,
    ) -> Result<StackBox<'_, T>, Full> {
        match placed {
            Ok(_) => Ok(self.own_or_raise(placed)),
            Err(unmet) => Err(raise::refuse(self, unmet, Call::direct())),
        }
    }

    /// Its error fits in a register, which keeps the usual path's result out of memory.
    #[inline(never)]
    fn take_misaligned(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Shortage> {
        self.take_above_gap(layout, call)
            .map_err(|trouble| match trouble {
                Trouble::Short(shortage) => shortage,
                Trouble::Corrupt(corruption) => raise::corruption(self, corruption, call),
            })
    }

    fn take_above_gap(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        let link_end = self
            .bump
            .cursor(Way::Up)
            .wrapping_add(size_of::<Option<Gap>>());
        let size = size_of::<Option<Gap>>() + padding(link_end, layout.align());
        if size.saturating_add(layout.size()) > self.bump.room() {
            return Err(Trouble::FULL);
        }
        let gap_layout = Layout::from_size_align(size, 1).map_err(|_| Trouble::FULL)?;
        // The real size that a chunk's call carries is the block's, not the gap's.
        let gap_call = call.site().map_or(Call::Trait, Call::Direct);
        let gap = self.bump.take(Way::Up, gap_layout, gap_call)?;
        let end = self.bump.cursor(Way::Up);
        match self.bump.take(Way::Up, layout, call) {
            Ok(block) => {
                let below = self.top_gap.replace(Some(Gap {
                    block: gap,
                    size,
                    end,
                }));
                // SAFETY: the gap is new, and large enough for the link.
                unsafe { gap.cast().write_unaligned(below) };
                Ok(block)
            }
            Err(trouble) => {
                // SAFETY: the gap is on top, and nothing knows of it.
                unsafe { self.bump.undo_take(end - size) }?;
                Err(trouble)
            }
        }
    }

    /// # Safety
    ///
    /// `gap` must be `top_gap`.
    #[cold]
    #[inline(never)]
    unsafe fn pop_gap(&self, gap: Gap) -> Result<(), Corruption> {
        self.top_gap.set(gap.below());
        // SAFETY: the gap is a live block of the low end, and is off the chain now.
        unsafe { self.bump.give_back(Way::Up, gap.block, gap.size) }
    }

    pub(super) fn forget_gaps_above(&self, cursor: usize) {
        while let Some(gap) = self.top_gap.get().filter(|gap| gap.end > cursor) {
            self.top_gap.set(gap.below());
        }
    }
}

impl Gap {
    fn below(self) -> Option<Self> {
        // SAFETY: a gap on the chain is live, and begins with this link.
        unsafe { self.block.cast::<Option<Self>>().read_unaligned() }
    }
}

impl Metered for Stack<'_> {
    #[inline(always)]
    fn meter(&self) -> &Meter<'_> {
        self.bump.meter()
    }
}

// SAFETY: the blocks are those of the low end, which is a `Source` itself.
unsafe impl Source for Stack<'_> {
    #[inline(always)]
    fn take(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        if padding(self.bump.cursor(Way::Up), layout.align()) == 0 {
            self.bump.take(Way::Up, layout, call)
        } else {
            self.take_misaligned(layout, call).map_err(Trouble::Short)
        }
    }

    #[inline(always)]
    unsafe fn give_back(&self, block: NonNull<u8>, size: usize) -> Result<(), Corruption> {
        // SAFETY: the caller's promise.
        unsafe { self.bump.give_back(Way::Up, block, size) }?;
        if let Some(gap) = self.top_gap.get()
            && gap.end == self.bump.cursor(Way::Up)
        {
            // SAFETY: it is the top gap.
            unsafe { self.pop_gap(gap) }?;
        }
        Ok(())
    }

    #[inline]
    unsafe fn resize_in_place(
        &self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        // SAFETY: the caller's promise.
        unsafe {
            self.bump
                .resize_in_place(Way::Up, block, size, new_size, owner)
        }
    }
}
