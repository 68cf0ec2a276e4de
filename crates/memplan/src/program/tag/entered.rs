//! The list of the tags that have been entered. It only grows, and only at its end.

use core::iter;

use memplan_engine::threads;

use super::payer::Payer;
use super::{Tag, context};
use crate::base::hooks::{self, CurrentTag, Listed};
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
    hooks::CURRENT_TAG.set(Some(&(current as fn() -> _)));
    if claim_once(&tag.is_enrolled) {
        UNTAGGED.next.append(tag, |tag| &tag.next);
    }
}

fn current() -> CurrentTag {
    super::current().map(|(tag, site)| (&tag.name, site))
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
    if hooks::FIRST_TAG.get().is_none() {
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

pub(super) fn counted() -> impl Iterator<Item = &'static Tag> + Clone {
    let first = hooks::FIRST_TAG.get().map(|_| &UNTAGGED);
    iter::successors(first, |tag| tag.next.get())
}
