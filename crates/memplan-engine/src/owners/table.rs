//! Gives each key a number.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use crate::sync::AtomicU8;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::steps::{self, FREE};

/// Finds a value by a key of two words. It takes no lock, and entries are never removed.
///
/// Two threads that add one key at once get an entry each if the first is held up meanwhile.
pub struct Table<V, const N: usize>([Entry<V>; N]);

struct Entry<V> {
    /// Free, being written, or `READY`, after which the rest never changes.
    state: AtomicU8,
    content: UnsafeCell<MaybeUninit<([usize; 2], V)>>,
}

const READY: u8 = 2;
/// A key that is not found in this many steps counts as one too many.
const MOST_PROBES: usize = 64;

// SAFETY: one thread writes an entry, before any can read it.
unsafe impl<V: Send + Sync, const N: usize> Sync for Table<V, N> {}

/// The one of `slots`, a power of two, that `bits` belong in.
#[inline(always)]
pub(super) fn scatter(bits: usize, slots: usize) -> usize {
    const SCATTER: usize = (0x9E37_79B9_7F4A_7C15_u64 >> (64 - usize::BITS)) as usize;
    bits.wrapping_mul(SCATTER) >> (usize::BITS - slots.ilog2())
}

impl<V> Entry<V> {
    #[inline(always)]
    fn get(&self) -> Option<&([usize; 2], V)> {
        // SAFETY: a ready entry has been written, with release ordering, and never is again.
        (self.state.load(Acquire) == READY)
            .then(|| unsafe { (*self.content.get()).assume_init_ref() })
    }

    /// Waits a little for an entry that is being written. Its writer may be gone, after a `fork`.
    fn value_for(&self, key: [usize; 2]) -> Option<&V> {
        let (found, value) = (0..1000).find_map(|_| self.get())?;
        (*found == key).then_some(value)
    }
}

impl<V, const N: usize> Table<V, N> {
    /// An empty table, which is all zeroes. `N` is a power of two.
    #[allow(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self(
            [const {
                Entry {
                    state: AtomicU8::new(FREE),
                    content: UnsafeCell::new(MaybeUninit::uninit()),
                }
            }; N],
        )
    }

    /// The index and value of `key`, which `make` gives if it is new. `None` if that gives none, or
    /// the table is too full.
    #[inline(always)]
    pub fn find(&self, key: [usize; 2], make: impl FnOnce() -> Option<V>) -> Option<(usize, &V)> {
        let at_home = self.at_home(key).map(|value| (Self::home(key), value));
        at_home.or_else(|| self.probe(Self::home(key), key, make))
    }

    /// The value of `key`, if that is in the first place that it could be, as most are.
    #[inline(always)]
    pub fn at_home(&self, key: [usize; 2]) -> Option<&V> {
        let (found, value) = self.0[Self::home(key)].get()?;
        (found[0] == key[0] && found[1] == key[1]).then_some(value)
    }

    #[inline(always)]
    fn home(key: [usize; 2]) -> usize {
        scatter(key[0] ^ key[1].rotate_left(13), N)
    }

    #[inline(never)]
    fn probe(
        &self,
        home: usize,
        key: [usize; 2],
        make: impl FnOnce() -> Option<V>,
    ) -> Option<(usize, &V)> {
        let mut indices = (home..home + MOST_PROBES).map(|index| index % N).peekable();
        while let Some(index) = indices.next_if(|&index| self.0[index].state.load(Relaxed) != FREE)
        {
            if let Some(value) = self.0[index].value_for(key) {
                return Some((index, value));
            }
        }
        indices.peek()?;
        let value = make()?;
        let index = loop {
            let index = indices.next()?;
            if steps::try_lock(&self.0[index].state) {
                break index;
            }
            if let Some(value) = self.0[index].value_for(key) {
                return Some((index, value));
            }
        };
        // SAFETY: this thread took the entry, and no other reads it before it is ready.
        unsafe { (*self.0[index].content.get()).write((key, value)) };
        self.0[index].state.store(READY, Release);
        Some((index, &self.0[index].get()?.1))
    }

    /// The value at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&V> {
        Some(&self.0.get(index)?.get()?.1)
    }

    /// Each value, with its index.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &V)> + Clone {
        let entries = self.0.iter().enumerate();
        entries.filter_map(|(index, entry)| Some((index, &entry.get()?.1)))
    }
}
