//! The list of the tags that have been entered. It only grows, and only at its end.

use core::iter;

use memplan_engine::threads;

use super::payer::Payer;
use super::{Tag, context, unenforced};
use crate::base::hooks::{self, Listed};
use crate::base::sync::{Ordering::Relaxed, claim_once};

/// Pays for what is allocated under no tag, and heads the list.
pub(super) static UNTAGGED: Tag = Tag::new("untagged");

#[inline]
pub(super) fn enrol(tag: &'static Tag) {
    if !tag.is_enrolled.load(Relaxed) {
        append(tag);
    }
}

#[cold]
fn append(tag: &'static Tag) {
    publish_current_tag();
    if claim_once(&tag.is_enrolled) {
        // First, so that no report finds the tag while the global allocator is still unknown.
        if tag.foreign_number == 0 {
            unenforced::check_first_entry(tag);
        }
        UNTAGGED.next.append(tag, |tag| &tag.next);
    }
}

/// Lets the lower layers ask for the current tag.
pub(super) fn publish_current_tag() {
    hooks::CURRENT_TAG.set(Some(&(super::current as fn() -> _)));
}

impl Listed for Tag {
    fn next(&self) -> Option<&'static dyn Listed> {
        Some(self.next.get()?)
    }
}

/// The slot that `claim` gives, or a larger number, for a `Tagged` to count in. Until one has asked,
/// tags have no figures to show.
#[inline]
pub(super) fn own_slot(claim: fn() -> Option<usize>) -> usize {
    static FIRST: &dyn Listed = &UNTAGGED;
    if !are_counted() {
        threads::ON_VACATE.set(Some(&(vacate as fn(usize))));
        hooks::FIRST_TAG.set(Some(&FIRST));
    }
    let slot = claim().unwrap_or(threads::SLOTS);
    context::with(|context| context.renew_shortcut());
    slot
}

fn vacate(slot: usize) {
    context::with(|context| context.renew_shortcut());
    counted().for_each(|tag| tag.counts.vacate(slot));
    Payer::vacate(slot);
}

/// Whether any `Tagged` has had a request.
pub(super) fn are_counted() -> bool {
    hooks::FIRST_TAG.get().is_some()
}

pub(super) fn all() -> impl Iterator<Item = &'static Tag> + Clone {
    iter::successors(Some(&UNTAGGED), |tag| tag.next.get())
}

pub(super) fn counted() -> impl Iterator<Item = &'static Tag> {
    are_counted().then(all).into_iter().flatten()
}
