//! The levels that marks cut one end of a stack into.
//!
//! Each level has a serial number that changes when the level is emptied, and a handle is good while
//! its level has the number that it was made with.
//!
//! The first levels are in an array. Each later one is a record in the stack itself, just below its
//! own start. A handle cannot point to its record, because after a rewind those bytes may be
//! anyone's. So the records form a skew-binary list, which grows in constant time and is searched in
//! logarithmic time: they are perfect binary trees, each stored with its root last.
//!
//! ```text
//!       7             Every record links to the one before it,
//!   3       6    10   and to the one before its subtree:
//! 1   2   4   5  8 9  10 to 9 and 7, 6 to 5 and 3.
//! ```

use core::cell::Cell;
use core::iter;
use core::ptr::NonNull;

/// How many marks of one end cost no budget.
const FREE_MARKS: usize = 8;

/// The serial numbers of a level.
#[derive(Clone, Copy)]
pub(super) struct Serials {
    /// That of the mark that began it.
    pub(super) mark: u64,
    /// That of the handles in it.
    pub(super) contents: u64,
}

/// A level past the free ones.
pub(super) struct Record {
    serials: Serials,
    previous: Option<NonNull<Record>>,
    before_subtree: Option<NonNull<Record>>,
}

/// Where a level begins.
#[derive(Clone, Copy)]
pub(super) enum Start {
    At(usize),
    After(NonNull<Record>),
}

#[derive(Clone, Copy)]
pub(super) struct Level {
    pub(super) serials: Serials,
    pub(super) start: Start,
}

/// Level 0 lies below the first mark.
pub(super) struct Levels {
    inline: [(Serials, usize); FREE_MARKS + 1],
    /// The last of the records of levels `FREE_MARKS + 1..=depth`. Each is a live block that changes
    /// only through `&mut self`, and links only to earlier ones.
    newest: Option<NonNull<Record>>,
    depth: usize,
    /// Whether the top level may hold a handle. A zero-sized one does not move the cursor.
    pub(super) top_has_handles: Cell<bool>,
}

impl Levels {
    pub(super) fn new(start: usize, serial: u64) -> Self {
        let (mark, contents) = (serial, serial);
        Self {
            inline: [(Serials { mark, contents }, start); FREE_MARKS + 1],
            newest: None,
            depth: 0,
            top_has_handles: Cell::new(false),
        }
    }

    /// The number of the top level.
    #[inline]
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    #[inline]
    pub(super) fn top(&self) -> Serials {
        match self.newest {
            Some(record) => self.read(record).serials,
            None => self.inline[self.depth].0,
        }
    }

    #[inline]
    pub(super) fn get(&self, depth: usize) -> Option<Level> {
        if depth > self.depth {
            return None;
        }
        let (serials, start) = match self.inline.get(depth) {
            Some(&(serials, start)) => (serials, Start::At(start)),
            None => {
                let record = self.record_of(depth)?;
                (self.read(record).serials, Start::After(record))
            }
        };
        Some(Level { serials, start })
    }

    /// The record that one more level needs, if it is not a free one.
    pub(super) fn next_record(&self) -> Option<Record> {
        let number = (self.depth + 1).checked_sub(FREE_MARKS)?;
        let before_subtree = match tree_sizes(number).last()? {
            1 => self.newest,
            // It is the root over the last two trees.
            _ => self.before_subtree(self.before_subtree(self.newest)),
        };
        Some(Record {
            serials: self.top(),
            previous: self.newest,
            before_subtree,
        })
    }

    /// Makes `level` the top one, at `depth`.
    ///
    /// # Safety
    ///
    /// Its start must be what `get(depth)` gives. Or, for one more level, it must be after a new
    /// block that holds `next_record()`, if there is one. That must stay live while the level does.
    pub(super) unsafe fn set_top(&mut self, depth: usize, level: Level) {
        self.newest = match level.start {
            Start::At(start) => {
                self.inline[depth] = (level.serials, start);
                None
            }
            Start::After(mut record) => {
                // SAFETY: the record is live, and `self` is borrowed exclusively.
                unsafe { record.as_mut() }.serials = level.serials;
                Some(record)
            }
        };
        self.depth = depth;
        self.top_has_handles.set(false);
    }

    /// The record of a level that has one.
    fn record_of(&self, depth: usize) -> Option<NonNull<Record>> {
        if depth == self.depth {
            return self.newest;
        }
        let links = route(self.depth - FREE_MARKS, depth - FREE_MARKS);
        links.fold(self.newest, |record, link| match link {
            Link::Previous => self.read(record?).previous,
            Link::BeforeSubtree => self.before_subtree(record),
        })
    }

    fn before_subtree(&self, record: Option<NonNull<Record>>) -> Option<NonNull<Record>> {
        self.read(record?).before_subtree
    }

    #[inline]
    fn read(&self, record: NonNull<Record>) -> &Record {
        // SAFETY: callers reach it from `newest`, so it is live, and unchanged during this borrow.
        unsafe { record.as_ref() }
    }
}

#[derive(Clone, Copy)]
enum Link {
    Previous,
    BeforeSubtree,
}

/// The sizes of the trees that `records` records form, oldest and largest first.
fn tree_sizes(mut records: usize) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let size = (1 << (records + 1).ilog2()) - 1;
        records -= size;
        (size > 0).then_some(size)
    })
}

/// The links that lead from record `newest` to record `wanted`. Both count from 1.
fn route(newest: usize, wanted: usize) -> impl Iterator<Item = Link> {
    let (mut later_trees, mut root, mut size) = (tree_sizes(newest), 0, 0);
    while root < wanted
        && let Some(next) = later_trees.next()
    {
        (root, size) = (root + next, next);
    }
    // `root` is that of a subtree of `size` records. The search steps into one, or over it.
    let descent = iter::from_fn(move || {
        if root == wanted {
            None
        } else if root - size >= wanted {
            root -= size;
            Some(Link::BeforeSubtree)
        } else {
            (root, size) = (root - 1, size / 2);
            Some(Link::Previous)
        }
    });
    later_trees.map(|_| Link::BeforeSubtree).chain(descent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_two_serial_numbers_and_two_words() {
        assert_eq!(size_of::<Record>(), 16 + 2 * size_of::<usize>());
    }

    #[test]
    fn any_record_is_reached_in_three_steps_for_each_doubling() {
        let most = u32::MAX as usize - FREE_MARKS;
        for newest in (1..300).chain([10_000, 65_534, 65_535, 65_536, most]) {
            let near_ends = (1..=newest.min(300)).flat_map(|nth| [nth, newest + 1 - nth]);
            for wanted in near_ends {
                let (mut at, mut steps) = (newest, 0);
                for link in route(newest, wanted) {
                    at -= match link {
                        Link::Previous => 1,
                        Link::BeforeSubtree => tree_sizes(at).last().unwrap(),
                    };
                    steps += 1;
                }
                assert_eq!(at, wanted);
                assert!(steps <= 3 * newest.ilog2(), "{newest} {wanted}: {steps}");
            }
        }
    }
}
