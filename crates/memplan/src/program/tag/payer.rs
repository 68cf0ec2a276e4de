//! Who pays for a block of a `Tagged`, in one word.

use core::ptr;

use super::Tag;
#[cfg(feature = "std")]
use super::runtime::Counter;

/// Set in every word, other than a stamp, that is not a `&'static Tag`.
const NOT_STATIC: usize = 2;

/// A `&'static Tag`; or with [`NOT_STATIC`] set, a `&'static Counter`, or null if the system served
/// the block; or with its lowest bit set, a stamp whose account knows the tag.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Payer(*const ());

/// What a [`Payer`] leads to.
#[derive(Clone, Copy)]
pub(super) enum Charged {
    Static(&'static Tag),
    #[cfg(feature = "std")]
    Runtime(&'static Counter),
    System,
}

/// A tag of either sort.
pub(super) trait Pays: 'static {
    /// Its word, which is no stamp.
    fn payer(&'static self) -> Payer;

    /// Its name, and its number in the store of owners.
    #[cfg(feature = "backtraces")]
    fn row(&self) -> (&&'static str, &crate::base::sync::AtomicUsize);
}

impl Pays for Tag {
    #[inline(always)]
    fn payer(&'static self) -> Payer {
        Payer(ptr::from_ref(self).cast())
    }

    #[cfg(feature = "backtraces")]
    #[inline(always)]
    fn row(&self) -> (&&'static str, &crate::base::sync::AtomicUsize) {
        (&self.name, &self.row)
    }
}

#[cfg(feature = "std")]
impl Pays for Counter {
    #[inline(always)]
    fn payer(&'static self) -> Payer {
        Payer(ptr::from_ref(self).map_addr(|it| it | NOT_STATIC).cast())
    }

    #[cfg(feature = "backtraces")]
    #[inline(always)]
    fn row(&self) -> (&&'static str, &crate::base::sync::AtomicUsize) {
        (&self.name, &self.row)
    }
}

impl Payer {
    pub(super) const SYSTEM: Self = Self(ptr::without_provenance(NOT_STATIC));

    #[inline(always)]
    pub(super) fn charged(self) -> Charged {
        let word = self.unstamped().0;
        if word.addr() & NOT_STATIC == 0 {
            // SAFETY: such a word is a `&'static Tag`, which is aligned to leave the bit clear.
            return Charged::Static(unsafe { &*word.cast() });
        }
        #[cfg(feature = "std")]
        // SAFETY: without the bit, such a word is null or a `&'static Counter`.
        if let Some(tag) = unsafe {
            word.map_addr(|it| it ^ NOT_STATIC)
                .cast::<Counter>()
                .as_ref()
        } {
            return Charged::Runtime(tag);
        }
        Charged::System
    }
}

#[cfg(not(feature = "backtraces"))]
#[allow(clippy::unused_self, reason = "the twin needs it")]
impl Payer {
    /// For a new block. With backtraces, this counts it for its owner.
    #[inline(always)]
    pub(super) fn of_new(tag: &'static impl Pays, _size: usize) -> Self {
        tag.payer()
    }

    /// Its block has been freed or resized.
    #[inline(always)]
    pub(super) fn release(self, _size: usize) {}

    /// A block that has been counted has taken `tag` to this level.
    #[inline(always)]
    pub(super) fn note_level(_tag: &'static impl Pays, _level: usize) {}

    /// The thread in `slot` has ended.
    pub(super) fn vacate(_slot: usize) {}

    /// For a stamp, the word of its tag.
    #[inline(always)]
    fn unstamped(self) -> Self {
        self
    }
}

#[cfg(feature = "backtraces")]
mod traced {
    use core::ptr;

    use memplan_engine::owners::{ROWS, Row, Stamp};

    use super::{Payer, Pays};
    use crate::base::holders::place::Mode;
    use crate::base::holders::{self, rows, store, tagged};
    use crate::base::sync::AtomicPtr;
    use crate::base::sync::Ordering::{Acquire, Relaxed, Release};
    use crate::program::tag::entered::UNTAGGED;

    /// By row, null or a tag's word.
    static TAGS: [AtomicPtr<()>; ROWS] = [const { AtomicPtr::new(ptr::null_mut()) }; ROWS];

    /// 0 if there are too many.
    #[inline(always)]
    fn row_of(tag: &'static impl Pays) -> Row {
        #[cold]
        fn first_row_of(tag: &'static impl Pays) -> Row {
            let (name, own) = tag.row();
            rows::of_tag(name).map_or(0, |row| {
                TAGS[usize::from(row)].store(tag.payer().0.cast_mut(), Release);
                own.store(row.into(), Release);
                row
            })
        }

        match tag.row().1.load(Acquire) {
            0 => first_row_of(tag),
            row => row as Row,
        }
    }

    impl Payer {
        #[inline(always)]
        pub(in super::super) fn of_new(tag: &'static impl Pays, size: usize) -> Self {
            let stamp = tagged::made(size, || row_of(tag));
            if stamp == Stamp::NONE {
                return tag.payer();
            }
            if tag.row().1.load(Relaxed) == 0 {
                // With no row its account would not lead back to the tag.
                store::get().inspect(|store| _ = store.freed(stamp, size));
                return tag.payer();
            }
            Self(ptr::without_provenance((stamp.0 as usize) << 1 | 1))
        }

        #[inline(always)]
        pub(in super::super) fn release(self, size: usize) {
            tagged::freed(self.stamp().unwrap_or(Stamp::NONE), size);
        }

        pub(in super::super) fn note_level(tag: &'static impl Pays, level: usize) {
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

        #[inline(always)]
        pub(super) fn unstamped(self) -> Self {
            let Some(stamp) = self.stamp() else {
                return self;
            };
            let word = || {
                let row = store::get()?.owner(stamp.account())?.0.tag;
                Some(TAGS.get(usize::from(row))?.load(Acquire)).filter(|it| !it.is_null())
            };
            word().map_or(UNTAGGED.payer(), |word| Self(word))
        }
    }
}
