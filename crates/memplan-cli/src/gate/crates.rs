//! Shortens a list in which a game's thousand systems may each have a line.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use memplan::foreign::output::crate_in;

use crate::text::{count, number, plain};

const TAGS_SHOWN: usize = 8;

/// The crate of a tag whose name is a path.
pub fn crate_of<'a>((name, kind): (&'a str, &str)) -> Option<&'a str> {
    crate_in(name).filter(|_| kind == "tag")
}

/// The items, of which only the first few may be in a crate, and how many of the rest each crate has.
pub fn shorten<'a, T>(
    items: impl IntoIterator<Item = T>,
    crate_of: impl Fn(&T) -> Option<&'a str>,
) -> (Vec<T>, Option<String>) {
    let (mut seen, mut rest) = (0, BTreeMap::<_, u64>::new());
    let mut items = Vec::from_iter(items);
    items.retain(|item| {
        let name = crate_of(item);
        seen += usize::from(name.is_some());
        let left_out = name.filter(|_| seen > TAGS_SHOWN);
        left_out
            .inspect(|&name| *rest.entry(name).or_default() += 1)
            .is_none()
    });
    let mut rest = Vec::from_iter(rest);
    rest.sort_by_key(|&(_, tags)| Reverse(tags));
    let all = count(rest.iter().map(|it| it.1).sum(), "more tag");
    let crates = rest.iter().take(TAGS_SHOWN);
    let crates = crates.map(|&(name, tags)| format!("{} in `{}`", number(tags), plain(name)));
    let crates = Vec::from_iter(crates).join(", ");
    let others = if rest.len() > TAGS_SHOWN { ", ..." } else { "" };
    let summary = format!("{all}, which --json lists: {crates}{others}");
    (items, (!rest.is_empty()).then_some(summary))
}
