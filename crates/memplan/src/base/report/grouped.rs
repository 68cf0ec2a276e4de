//! The table's lines for tags whose names are paths, of which a game may have thousands: a line for
//! each crate, and under it those of its tags that are among the largest of all.

use core::cmp::Reverse;
use core::fmt;

use super::Commas;
use crate::base::region::{Kind, Usage};

const MOST_CRATES: usize = 32;
const MOST_TAGS: usize = 24;
/// Stands for the crates that there is no room for.
const OTHER_CRATES: &str = "(other crates)";

/// The crate in a tag's name: the word before the first `::`.
pub fn crate_in(name: &str) -> Option<&str> {
    let (before, _) = name.split_once("::")?;
    let mut words = before.rsplit(|it: char| !it.is_alphanumeric() && it != '_');
    words.next().filter(|word| !word.is_empty())
}

/// The crate that a row is listed under. Firmware is spared the code.
pub(super) fn crate_of<'a>(usage: &Usage<'a>) -> Option<&'a str> {
    (cfg!(feature = "std") && usage.kind == Kind::Tag).then(|| crate_in(usage.name))?
}

/// The sums of a crate's tags.
#[derive(Clone, Copy, Default)]
pub(super) struct Crate<'a> {
    pub(super) name: &'a str,
    pub(super) tags: u64,
    pub(super) used: u64,
    /// The tags need not have peaked together.
    pub(super) peaks: u64,
    pub(super) failures: u64,
    pub(super) allocations: u64,
}

pub(super) struct Grouped<'a> {
    /// Largest first, like `tags`.
    crates: [Option<Crate<'a>>; MOST_CRATES],
    tags: [Option<Usage<'a>>; MOST_TAGS],
}

impl<'a> Grouped<'a> {
    pub(super) fn of(usages: impl Iterator<Item = Usage<'a>>) -> Self {
        let (mut crates, mut tags) = ([None::<Crate<'a>>; MOST_CRATES], [None; MOST_TAGS]);
        for (name, usage) in usages.filter_map(|it| Some((crate_of(&it)?, it))) {
            let own = (crates[..MOST_CRATES - 1].iter())
                .position(|it| it.is_none_or(|it| it.name == name));
            let (index, name) = own.map_or((MOST_CRATES - 1, OTHER_CRATES), |it| (it, name));
            let sums = crates[index].get_or_insert_default();
            (sums.name, sums.tags) = (name, sums.tags + 1);
            for (sum, figure) in [
                (&mut sums.used, usage.used),
                (&mut sums.peaks, usage.peak),
                (&mut sums.failures, usage.failures),
                (
                    &mut sums.allocations,
                    usage.last_frame_allocations.unwrap_or(0),
                ),
            ] {
                *sum = sum.saturating_add(figure);
            }
            let place = tags.partition_point(|it: &Option<_>| it.map(rank) >= Some(rank(usage)));
            if place < MOST_TAGS && (usage.peak > 0 || has_budget(&usage)) {
                tags[place..].rotate_right(1);
                tags[place] = Some(usage);
            }
        }
        crates.sort_unstable_by_key(|it| Reverse(it.map(|it| (it.peaks, Reverse(it.name)))));
        tags.sort_unstable_by_key(|it| Reverse(it.map(|it| (it.peak, Reverse(it.name)))));
        Self { crates, tags }
    }

    /// Each crate, and the tags to show under it.
    pub(super) fn crates(
        &self,
    ) -> impl Iterator<Item = (&Crate<'a>, impl Iterator<Item = &Usage<'a>> + Clone)> + Clone {
        let crates = self.crates.iter().flatten();
        crates.clone().map(move |group| {
            let crates = crates.clone();
            let tags = self.tags.iter().flatten().filter(move |tag| {
                let own = crates.clone().find(|it| Some(it.name) == crate_of(tag));
                own.map_or(OTHER_CRATES, |it| it.name) == group.name
            });
            (group, tags)
        })
    }

    /// Says what the lines leave out, after a newline.
    pub(super) fn write_note(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all: u64 = self.crates.iter().flatten().map(|it| it.tags).sum();
        let shown = self.tags.iter().flatten().count() as u64;
        f.write_str("\nA crate's row adds up its tags, which may have peaked at different times.")?;
        if shown < all {
            write!(f, " {} of {} tags are shown.", Commas(shown), Commas(all))?;
        }
        Ok(())
    }
}

fn has_budget(usage: &Usage<'_>) -> bool {
    usage.budget != Usage::NO_BUDGET || usage.soft_budget.is_some()
}

/// A tag that has met its budget is shown however small it is.
fn rank(usage: Usage<'_>) -> (bool, u64, Reverse<&str>) {
    let is_over = usage.failures > 0 || usage.soft_budget.is_some_and(|it| usage.peak > it);
    (is_over, usage.peak, Reverse(usage.name))
}
