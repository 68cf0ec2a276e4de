//! Tags for C, whose `malloc` keeps a tag's number in each block's header and so needs no `Tagged`.

#![allow(missing_docs, reason = "the module is hidden")]

use memplan_engine::threads;

use super::{Tag, TagGuard, budgets, context, entered};
use crate::base::fault::{Full, Shortage, Unmet};
use crate::base::site::{Call, Site};

/// Gives `tag` a number, which is not 0.
pub fn numbered(tag: Tag, foreign_number: u8) -> Tag {
    Tag {
        foreign_number,
        ..tag
    }
}

/// From now on, reports have a row for `tag` and one for what is under no tag.
pub fn list(tag: &'static Tag) {
    entered::enrol(tag);
    entered::own_slot(threads::claim);
}

pub fn untagged() -> &'static Tag {
    &entered::UNTAGGED
}

/// The number of this thread's current tag, or 0.
pub fn current_number() -> u8 {
    context::with(|context| context.payer().foreign_number)
}

/// The tag must have been [`list`]ed.
pub fn enter(tag: &'static Tag, site: Site) -> TagGuard {
    TagGuard::enter(tag, None, site)
}

/// Lets `get` take a block of `tag` from `old_size` to `size` bytes, if the budget allows. If not, the
/// request must go to [`refuse`].
pub fn charge<T, E>(
    tag: &'static Tag,
    (old_size, size): (usize, usize),
    get: impl FnOnce() -> Result<T, E>,
) -> Option<Result<T, E>> {
    let decide = |growth| budgets::decide_in_silence(tag, growth);
    budgets::charge(tag, (old_size, size), decide, get)
}

/// A block of `tag` has been freed.
pub fn credit(tag: &'static Tag, size: usize) {
    tag.counts.credit(size);
}

/// Tells the fault handler of a request that [`charge`] did not allow, and describes it.
pub fn refuse(tag: &'static Tag, size: usize, site: Option<Site>) -> Full {
    let shortage = Shortage::Tag;
    let full = Full::for_handler(tag, Unmet { size, shortage }, Call::Foreign(site));
    full.report(tag);
    full
}
