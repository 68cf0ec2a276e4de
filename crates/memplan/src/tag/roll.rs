//! The list of the tags that have been entered. It only grows, and only at its end.

use core::iter;

use super::Tag;
use crate::sync::{AtomicBool, Ordering::Relaxed, claim_once};

/// Pays for what is allocated under no tag, and heads the list.
pub(super) static UNTAGGED: Tag = Tag::new("untagged");

static IS_COUNTING: AtomicBool = AtomicBool::new(false);

#[inline]
pub(super) fn enrol(tag: &'static Tag) {
    if !tag.is_enrolled.load(Relaxed) {
        append(tag);
    }
}

#[cold]
fn append(tag: &'static Tag) {
    if claim_once(&tag.is_enrolled) {
        let mut last = &UNTAGGED;
        while !last.next.fill(tag) {
            last = last.next.get().unwrap_or(last);
        }
    }
}

/// Takes note that a `Tagged` is in use. Until then the tags have no figures to show.
pub(super) fn start_counting() {
    if !IS_COUNTING.load(Relaxed) {
        IS_COUNTING.store(true, Relaxed);
    }
}

pub(super) fn counted() -> impl Iterator<Item = &'static Tag> + Clone {
    let first = IS_COUNTING.load(Relaxed).then_some(&UNTAGGED);
    iter::successors(first, |tag| tag.next.get())
}
