//! The name of an object in a pool.

use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::num::NonZeroU32;

/// Names one object of a [`Pool`](crate::Pool), and goes stale for good when that is removed.
///
/// It is eight bytes, also in an `Option`. A handle from another pool is always memory-safe. Each
/// pool starts its generations at a different number, so such a handle almost always gives `None`.
/// A pool that is [copied](crate::Pool::copy_from) or restored takes on the handles of the original,
/// and one that is [restarted](crate::Pool::restart) begins them again.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let mut monsters = memplan::Pool::new("monsters", &mut buffer);
/// let rat = monsters.insert("rat");
/// monsters.remove(rat);
/// let bat = monsters.insert("bat");
/// assert_eq!((bat.index(), monsters.get(rat)), (rat.index(), None));
/// assert_eq!(memplan::Handle::from_bits(bat.to_bits()), Some(bat));
/// ```
pub struct Handle<T> {
    index: u32,
    /// Odd.
    pub(super) generation: NonZeroU32,
    names: PhantomData<fn() -> T>,
}

impl<T> Handle<T> {
    #[inline(always)]
    pub(super) fn new(index: usize, generation: u32) -> Self {
        Self {
            index: index as u32,
            generation: NonZeroU32::MIN | generation,
            names: PhantomData,
        }
    }

    /// The object's slot, for arrays that run parallel to the pool. Later objects reuse it.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The handle as a number other than zero, for a script or a physics engine to hold.
    #[inline]
    pub fn to_bits(self) -> u64 {
        u64::from(self.index) << 32 | u64::from(self.generation.get())
    }

    /// The reverse of [`to_bits`](Self::to_bits). `None` if no handle has these bits.
    #[inline]
    pub fn from_bits(bits: u64) -> Option<Self> {
        (bits % 2 == 1).then(|| Self::new((bits >> 32) as usize, bits as u32))
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.to_bits() == other.to_bits()
    }
}

impl<T> Eq for Handle<T> {}

impl<T> PartialOrd for Handle<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Handle<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.to_bits().cmp(&other.to_bits())
    }
}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_bits().hash(state);
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Handle({}, generation {:x})",
            self.index, self.generation
        )
    }
}
