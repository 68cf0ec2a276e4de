//! Matches old items with new ones, by a series of ever weaker likenesses.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

pub struct Pairing<'a, T> {
    pairs: Vec<(&'a T, &'a T)>,
    pub old: Vec<&'a T>,
    new: Vec<&'a T>,
}

impl<'a, T> Pairing<'a, T> {
    pub fn new(old: Vec<&'a T>, new: Vec<&'a T>) -> Self {
        let pairs = Vec::new();
        Self { pairs, old, new }
    }

    /// Pairs, in order, the items still single whose keys are equal. Returns whether there were any.
    pub fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(&'a T) -> K) -> bool {
        if self.old.is_empty() || self.new.is_empty() {
            return false;
        }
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

    /// Pairs items that are in the order of their lines, which an edit may have shifted. The last
    /// of the `figures` is the likeliest to change.
    ///
    /// Equal figures say more than an equal line, since an edit can move one item to another's line.
    pub fn pair_moved<L: Eq + Hash>(
        &mut self,
        line: impl Fn(&T) -> L + Copy,
        figures: impl Fn(&T) -> [u64; 3],
    ) {
        if self.old.len() > 1 || self.new.len() > 1 {
            let sizes = |it: &T| (figures(it)[0], figures(it)[1]);
            self.pair_by(|it| (line(it), figures(it)));
            let lines_shifted = self.pair_by(&figures);
            self.pair_by(|it| (line(it), sizes(it)));
            self.pair_by(sizes);
            if !lines_shifted {
                self.pair_by(line);
            }
        }
        if self.old.len() == self.new.len() {
            // As many came as went, so they are the same items, moved and changed.
            self.pairs
                .extend(self.old.drain(..).zip(self.new.drain(..)));
        }
        self.pair_by(line);
    }

    pub fn append(&mut self, other: Self) {
        self.pairs.extend(other.pairs);
        self.old.extend(other.old);
        self.new.extend(other.new);
    }

    pub fn finish(self) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)> {
        (self
            .pairs
            .into_iter()
            .map(|(old, new)| (Some(old), Some(new))))
        .chain(self.new.into_iter().map(|new| (None, Some(new))))
        .chain(self.old.into_iter().map(|old| (Some(old), None)))
    }
}
