//! Two arenas that take turns.

use core::mem::MaybeUninit;
use core::ops::Deref;

use super::Arena;
use crate::base::address::{bytes_for_shares, share_of};
use crate::base::fault::Corruption;
use crate::base::fault::NotChecked;
use crate::base::gauge::Gauge;
use crate::base::region::{Block, Region, Usage, region_methods};
use crate::base::sync::Ordering::Relaxed;
use crate::checks::grant::{Grant, part_of};
use crate::checks::meter::Outlet;
use crate::regions::bump::{Kept, Scope, kept_access};

/// Keeps each frame's data for one frame more.
///
/// It is two arenas with half of the budget each, and dereferences to the current one. A half is a
/// multiple of 16 bytes, and the pair's peak is the budget whose halves would hold its fullest
/// frame. A [`Full`](crate::Full) gives the figures of the half that refused.
///
/// ```
/// use core::mem::MaybeUninit;
///
/// let mut buffer = [MaybeUninit::uninit(); 1024];
/// let mut frames = memplan::ArenaPair::new("frames", &mut buffer);
/// let contacts = frames.keep_slice(3, 7u32);
/// frames.swap();
/// assert_eq!(frames[contacts], [7, 7, 7]);
/// frames.swap();
/// assert_eq!(frames.get(contacts), None);
/// ```
pub struct ArenaPair<'m> {
    halves: [Arena<'m>; 2],
    current: usize,
    budget: usize,
    gauge: Option<&'m Gauge>,
}

impl<'m> ArenaPair<'m> {
    /// A pair over the two halves of `buffer`.
    pub fn new(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::from_grant(Grant::over(name, buffer))
    }

    pub(crate) fn from_grant(whole: Grant<'m>) -> Self {
        let gauge = match whole.outlet {
            Outlet::Map(gauge) => Some(gauge),
            _ => None,
        };
        let share = share_of(whole.budget, 2);
        let halves = [0, 1].map(|index| {
            Arena::from_grant(Grant {
                bytes: part_of(whole.bytes, index, share_of(whole.bytes.len(), 2)),
                start: whole.start + index * share,
                budget: share,
                outlet: gauge.map_or(Outlet::Nowhere, Outlet::Half),
                ..whole
            })
        });
        Self {
            halves,
            current: 0,
            budget: whole.budget,
            gauge,
        }
    }

    /// Starts a frame: frees what was allocated before the last swap, and allocates there.
    #[track_caller]
    pub fn swap(&mut self) {
        self.current ^= 1;
        self.halves[self.current].reset();
        self.publish();
    }

    /// The value, if it was kept in this frame or the one before.
    pub fn get<T: ?Sized>(&self, handle: Kept<T>) -> Option<&T> {
        self.halves.iter().find_map(|half| half.get(handle))
    }

    /// The value, if it was kept in this frame or the one before.
    pub fn get_mut<T: ?Sized>(&mut self, handle: Kept<T>) -> Option<&mut T> {
        self.halves.iter_mut().find_map(|half| half.get_mut(handle))
    }

    /// Runs `body` in a scope of the current arena. See [`Scope`].
    pub fn scope<'env, R>(&'env mut self, body: impl FnOnce(&mut Scope<'_, 'env>) -> R) -> R {
        self.halves[self.current].scope(body)
    }
}

impl<'m> Deref for ArenaPair<'m> {
    type Target = Arena<'m>;

    #[inline]
    fn deref(&self) -> &Arena<'m> {
        &self.halves[self.current & 1]
    }
}

impl Region for ArenaPair<'_> {
    fn usage(&self) -> Usage<'static> {
        let [first, second] = self.halves.each_ref().map(Region::usage);
        Usage {
            budget: self.budget as u64,
            used: first.used + second.used,
            peak: bytes_for_shares(first.peak.max(second.peak) as usize, 2) as u64,
            failures: first.failures + second.failures,
            ..first
        }
    }

    fn publish(&self) {
        self.halves.iter().for_each(Arena::publish);
        if let Some(gauge) = self.gauge {
            gauge.used.store(self.used(), Relaxed);
        }
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.halves[self.current].fail_allocation(nth)
    }

    fn verify(&self) -> Result<(), Corruption> {
        self.halves.iter().try_for_each(Arena::verify)
    }

    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        let [first, second] = &self.halves;
        let middle = first.budget() as u64;
        let after_in_second = after.and_then(|block| {
            let offset = block.offset.checked_sub(middle)?;
            Some(Block { offset, ..*block })
        });
        if after_in_second.is_none()
            && let Some(block) = first
                .next_block(after)
                .filter(|block| block.offset < middle)
        {
            return Some(block);
        }
        let block = second.next_block(after_in_second.as_ref())?;
        Some(Block {
            offset: block.offset + middle,
            ..block
        })
    }
}

kept_access!(ArenaPair<'_>);
region_methods!([] ArenaPair<'_>);
