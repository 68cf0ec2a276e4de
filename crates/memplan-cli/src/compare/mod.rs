//! What changed between two captures.

mod sites;

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use serde::Serialize;

pub use self::sites::{SiteChange, write_site_changes};
use crate::capture::{Capture, Region};

/// One region in two captures. It is missing from at most one.
#[derive(Serialize)]
pub struct RegionChange<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub status: Status,
    pub old: Option<Figures>,
    pub new: Option<Figures>,
    /// Those that changed, the one that grew most first.
    pub sites: Vec<SiteChange<'a>>,
    #[serde(skip)]
    pub can_leak: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Figures {
    pub budget: Option<u64>,
    pub peak: u64,
    pub used: u64,
    pub failures: u64,
}

/// What became of a peak.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    New,
    Grew,
    Same,
    Shrank,
    Gone,
}

/// Every region of either capture, the one that grew most first.
pub fn regions<'a>(old: &'a Capture, new: &'a Capture) -> Vec<RegionChange<'a>> {
    let mut pairs = Pairing::new(old.regions.iter().collect(), new.regions.iter().collect());
    pairs.pair_by(Region::id);
    let mut changes: Vec<_> = (pairs.finish())
        .filter_map(|(before, after)| {
            let region = after.or(before)?;
            let sites_are_known =
                (old.checked || before.is_none()) && (new.checked || after.is_none());
            let [old_sites, new_sites] = [before, after].map(|it| {
                it.filter(|_| sites_are_known)
                    .map_or(&[][..], Region::sites)
            });
            Some(RegionChange {
                name: &region.name,
                kind: &region.kind,
                status: Status::of(before.map(|it| it.peak), after.map(|it| it.peak)),
                old: before.map(Figures::of),
                new: after.map(Figures::of),
                sites: sites::changes(old_sites, new_sites, region.can_leak()),
                can_leak: region.can_leak(),
            })
        })
        .collect();
    changes.sort_by_key(|change| Reverse(growth(change.both(|it| it.peak))));
    changes
}

/// What a reader should know before trusting a comparison of these two.
pub fn caveats(old: &Capture, new: &Capture) -> Vec<String> {
    let mut caveats = Vec::new();
    let release = match (old.checked, new.checked) {
        (true, true) => None,
        (true, false) => Some("the new capture is of a release build"),
        (false, true) => Some("the old capture is of a release build"),
        (false, false) => Some("both captures are of release builds"),
    };
    caveats.extend(release.map(|reason| {
        format!(
            "call sites are missing because {reason}; use debug builds or the `checked` feature"
        )
    }));
    if old.program != new.program {
        let (old, new) = (&old.program, &new.program);
        caveats.push(format!(
            "the captures are of different programs, `{old}` and `{new}`"
        ));
    }
    if old.frames != new.frames {
        let [old, new] = [old.frames, new.frames].map(crate::text::number);
        caveats.push(format!(
            "the runs differ in length: {old} frames then, {new} now"
        ));
    }
    if old.was_cut_short() {
        caveats.push("the old run ended early, so its peaks may be low".to_owned());
    }
    caveats
}

impl RegionChange<'_> {
    /// One figure, then and now; zero where the region is missing.
    pub fn both(&self, figure: fn(Figures) -> u64) -> [u64; 2] {
        [self.old, self.new].map(|figures| figures.map_or(0, figure))
    }
}

impl Figures {
    fn of(region: &Region) -> Self {
        Self {
            budget: region.budget,
            peak: region.peak,
            used: region.used,
            failures: region.failures,
        }
    }
}

impl Status {
    fn of(old: Option<u64>, new: Option<u64>) -> Self {
        match (old, new) {
            (None, _) => Self::New,
            (_, None) => Self::Gone,
            _ if new > old => Self::Grew,
            _ if new < old => Self::Shrank,
            _ => Self::Same,
        }
    }
}

fn growth([old, new]: [u64; 2]) -> i128 {
    i128::from(new) - i128::from(old)
}

/// Matches old items with new ones, by a series of ever weaker likenesses.
struct Pairing<'a, T> {
    pairs: Vec<(&'a T, &'a T)>,
    old: Vec<&'a T>,
    new: Vec<&'a T>,
}

impl<'a, T> Pairing<'a, T> {
    fn new(old: Vec<&'a T>, new: Vec<&'a T>) -> Self {
        let pairs = Vec::new();
        Self { pairs, old, new }
    }

    /// Pairs, in order, the items still single whose keys are equal. Returns whether there were any.
    fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(&'a T) -> K) -> bool {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, old) in self.old.iter().enumerate() {
            waiting.entry(key(old)).or_default().push_back(index);
        }
        let mut single: Vec<_> = self.old.drain(..).map(Some).collect();
        let pairs_before = self.pairs.len();
        self.new.retain(|&new| {
            let index = waiting.get_mut(&key(new)).and_then(VecDeque::pop_front);
            let old = index.and_then(|index| single[index].take());
            self.pairs.extend(old.map(|old| (old, new)));
            old.is_none()
        });
        self.old.extend(single.into_iter().flatten());
        self.pairs.len() > pairs_before
    }

    fn finish(self) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)> {
        (self
            .pairs
            .into_iter()
            .map(|(old, new)| (Some(old), Some(new))))
        .chain(self.new.into_iter().map(|new| (None, Some(new))))
        .chain(self.old.into_iter().map(|old| (Some(old), None)))
    }
}
