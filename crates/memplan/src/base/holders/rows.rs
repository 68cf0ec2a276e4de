//! The numbers that the store knows regions and tags by.

use core::hash::{BuildHasher, BuildHasherDefault};
use std::hash::DefaultHasher;

use memplan_engine::caches::Group;
use memplan_engine::owners::{ROWS, Row, Table};

use crate::base::hooks::TagName;
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicBool, AtomicUsize, Link};

/// Row 0 is none, and this one is all that a `Tagged` serves.
pub(crate) const TAGGED: Row = 1;
const FIRST_LISTED: usize = 2;

static ENTRIES: Table<Entry, { ROWS / 2 }> = Table::new();

pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(crate) sort: Sort,
    /// Whether it is the global allocator, or serves `malloc`.
    pub(crate) is_global: AtomicBool,
    pub(crate) is_dropped: AtomicBool,
    /// A traced region's use is in its caches if it has any, and otherwise here.
    pub(crate) used: AtomicUsize,
    pub(crate) caches: Link<Group>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sort {
    Tag,
    /// All the regions of this name, by the plain sites of a checked build.
    Plain,
    /// One region, by backtraces.
    #[cfg_attr(not(feature = "backtraces"), allow(dead_code))]
    Traced(crate::base::region::Kind),
}

impl Entry {
    /// What its region uses, if that is known.
    pub(crate) fn total(&self) -> Option<usize> {
        let cached = || self.caches.get().map(|it| it.level().used());
        matches!(self.sort, Sort::Traced(_))
            .then(|| cached().unwrap_or_else(|| self.used.load(Relaxed)))
    }
}

/// `None` if there are too many.
#[inline]
pub(crate) fn find(
    key: [usize; 2],
    name: &'static str,
    sort: Sort,
) -> Option<(Row, &'static Entry)> {
    let entry = || Entry {
        name,
        sort,
        is_global: AtomicBool::new(false),
        is_dropped: AtomicBool::new(false),
        used: AtomicUsize::new(0),
        caches: Link::empty(),
    };
    let (index, entry) = ENTRIES.find(key, || Some(entry()))?;
    Some(((FIRST_LISTED + index) as Row, entry))
}

#[inline]
#[allow(dead_code, reason = "a release build without backtraces has no owners")]
pub(crate) fn of_tag(name: TagName) -> Option<Row> {
    Some(find([core::ptr::from_ref(name).addr(), 0], name, Sort::Tag)?.0)
}

/// The row of the tag that this thread is under, or 0.
#[inline]
#[allow(dead_code, reason = "a release build without backtraces has no owners")]
pub(crate) fn current_tag() -> Row {
    (crate::base::hooks::current_tag().and_then(|(name, _)| of_tag(name))).unwrap_or(0)
}

#[allow(dead_code, reason = "a release build has no plain sites")]
pub(crate) fn of_plain(region: &'static str) -> Option<Row> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(region);
    Some(find([hash as usize, 1], region, Sort::Plain)?.0)
}

/// Those that have not been dropped.
pub(crate) fn all() -> impl Iterator<Item = (Row, &'static Entry)> + Clone {
    let entries = ENTRIES
        .iter()
        .filter(|(_, it)| !it.is_dropped.load(Relaxed));
    entries.map(|(index, entry)| ((FIRST_LISTED + index) as Row, entry))
}

/// What the region of `row` uses, if that is known.
pub(crate) fn total(row: Row) -> Option<usize> {
    match row {
        TAGGED => super::tagged_total(),
        _ => ENTRIES
            .get(usize::from(row).checked_sub(FIRST_LISTED)?)?
            .total(),
    }
}
