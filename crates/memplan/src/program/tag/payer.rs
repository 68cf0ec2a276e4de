//! Who pays for a block of a `Tagged`, in one word.

use core::ptr;

use super::Tag;

/// Null if the system served the block, apart from the tags. Otherwise a `&'static Tag` or, with its
/// lowest bit set, a stamp whose account knows the tag.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Payer(*const Tag);

impl Payer {
    pub(super) const SYSTEM: Self = Self(ptr::null());

    /// `None` for the system.
    #[inline(always)]
    pub(super) fn tag(self) -> Option<&'static Tag> {
        match self.stamped_tag() {
            // SAFETY: a word that is no stamp is null or a `&'static Tag`.
            None => unsafe { self.0.as_ref() },
            stamped => stamped,
        }
    }
}

#[cfg(not(feature = "backtraces"))]
#[allow(clippy::unused_self, reason = "the twin needs it")]
impl Payer {
    /// For a new block. With backtraces, this counts it for its owner.
    #[inline(always)]
    pub(super) fn of_new(tag: &'static Tag, _size: usize) -> Self {
        Self(tag)
    }

    /// Its block has been freed or resized.
    #[inline(always)]
    pub(super) fn release(self, _size: usize) {}

    /// A block that has been counted has taken `tag` to this level.
    #[inline(always)]
    pub(super) fn note_level(_tag: &'static Tag, _level: usize) {}

    /// The thread in `slot` has ended.
    pub(super) fn vacate(_slot: usize) {}

    #[inline(always)]
    fn stamped_tag(self) -> Option<&'static Tag> {
        None
    }
}

#[cfg(feature = "backtraces")]
mod traced {
    use core::ptr;

    use memplan_engine::owners::{ROWS, Row, Stamp};

    use super::{Payer, Tag};
    use crate::base::holders::place::Mode;
    use crate::base::holders::{self, rows, store, tagged};
    use crate::base::sync::{
        Link,
        Ordering::{Acquire, Relaxed, Release},
    };
    use crate::program::tag::entered::UNTAGGED;

    /// By row.
    static TAGS: [Link<Tag>; ROWS] = [const { Link::empty() }; ROWS];

    /// 0 if there are too many.
    #[inline(always)]
    fn row_of(tag: &'static Tag) -> Row {
        #[cold]
        fn first_row_of(tag: &'static Tag) -> Row {
            rows::of_tag(&tag.name).map_or(0, |row| {
                TAGS[usize::from(row)].set(Some(tag));
                tag.row.store(row.into(), Release);
                row
            })
        }

        match tag.row.load(Acquire) {
            0 => first_row_of(tag),
            row => row as Row,
        }
    }

    impl Payer {
        #[inline(always)]
        pub(in super::super) fn of_new(tag: &'static Tag, size: usize) -> Self {
            let stamp = tagged::made(size, || row_of(tag));
            if stamp == Stamp::NONE {
                return Self(tag);
            }
            if tag.row.load(Relaxed) == 0 {
                // With no row its account would not lead back to the tag.
                store::get().inspect(|store| _ = store.freed(stamp, size));
                return Self(tag);
            }
            Self(ptr::without_provenance((stamp.0 as usize) << 1 | 1))
        }

        #[inline(always)]
        pub(in super::super) fn release(self, size: usize) {
            tagged::freed(self.stamp().unwrap_or(Stamp::NONE), size);
        }

        pub(in super::super) fn note_level(tag: &'static Tag, level: usize) {
            if holders::mode() != Mode::Off
                && let row @ 1.. = row_of(tag)
            {
                holders::note_level(row, level);
            }
        }

        pub(in super::super) fn vacate(slot: usize) {
            tagged::vacate(slot);
        }

        #[inline(always)]
        fn stamp(self) -> Option<Stamp> {
            (self.0.addr() & 1 != 0).then(|| Stamp((self.0.addr() >> 1) as u32))
        }

        /// It is some tag whenever the word is a stamp.
        #[inline(always)]
        pub(super) fn stamped_tag(self) -> Option<&'static Tag> {
            let account = self.stamp()?.account();
            let tag = || {
                TAGS.get(usize::from(store::get()?.owner(account)?.0.tag))?
                    .get()
            };
            Some(tag().unwrap_or(&UNTAGGED))
        }
    }
}
