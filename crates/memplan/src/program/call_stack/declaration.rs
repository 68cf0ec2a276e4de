//! What was declared, and who can see it.

use core::cell::Cell;

use super::paint::Paint;
use crate::base::report::Monitor;

#[derive(Clone, Copy)]
pub(super) struct Declaration {
    /// The address that depth counts down from.
    pub(super) top: usize,
    /// How far below `top` a pointer can be, and still be on this stack.
    pub(super) reach: usize,
    pub(super) paint: Option<Paint>,
    pub(super) map: Option<Monitor<'static>>,
    /// Whether C made it.
    pub(super) is_foreign: bool,
}

impl Declaration {
    /// Ask only while the figures are open.
    pub(super) fn current() -> Option<Self> {
        CURRENT.get()
    }

    /// Call it only while the figures are claimed, and not open.
    pub(super) fn set_current(declaration: Option<Self>) {
        CURRENT.set(declaration);
    }

    /// `None` if `pointer` is not on this stack.
    pub(super) fn depth_of(&self, pointer: usize) -> Option<usize> {
        let depth = self.top.checked_sub(pointer)?;
        (depth <= self.reach).then_some(depth)
    }
}

#[cfg(feature = "std")]
std::thread_local! {
    static CURRENT: Cell<Option<Declaration>> = const { Cell::new(None) };
}

#[cfg(not(feature = "std"))]
static CURRENT: Everywhere = Everywhere(Cell::new(None));

/// Without std there are no threads to tell apart.
#[cfg(not(feature = "std"))]
struct Everywhere(Cell<Option<Declaration>>);

#[cfg(not(feature = "std"))]
// SAFETY: only the one holder of the claim writes, and only while the figures are not open, when no
// read starts. Without std the holder is the caller of `CallStack::painted`, who promises that no
// read is part way through.
unsafe impl Sync for Everywhere {}

#[cfg(not(feature = "std"))]
impl core::ops::Deref for Everywhere {
    type Target = Cell<Option<Declaration>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
