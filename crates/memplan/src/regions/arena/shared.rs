//! An arena that threads share.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use crate::base::address::Way;
use crate::base::address::fit_up;
use crate::base::fault::Corruption;
use crate::base::fault::NotChecked;
use crate::base::fault::Trouble;
use crate::base::region::{Block, Kind, Region, Usage, region_methods};
use crate::base::site::Call;
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{self, AtomicUsize};
use crate::checks::grant::Grant;
use crate::checks::meter::Meter;
use crate::checks::meter::Metered;
use crate::checks::raise;
use crate::checks::{BumpRecords, RecordsLock};
use crate::regions::bump::{Epoch, Keeper, Kept, SharedIdentity, kept_access};
use crate::regions::owned::Owned;
use crate::regions::source::Source;
use crate::regions::verbs::{alloc_verbs, box_verbs, keep_verbs};

/// A value in a [`SharedArena`], whose destructor runs when the box is dropped. Its bytes wait
/// for the reset. Unlike an [`ArenaBox`](crate::ArenaBox), it can go to another thread.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let jobs = memplan::SharedArena::new("jobs", &mut buffer);
/// let path: memplan::SharedArenaBox<String> = jobs.boxed("cave.png".into());
/// std::thread::scope(|threads| drop(threads.spawn(move || assert_eq!(*path, "cave.png"))));
/// ```
pub type SharedArenaBox<'a, T> = Owned<'a, T, SharedArena<'a>>;

/// An arena that any number of threads allocate from at once, through one atomic cursor.
///
/// The cursor only rises until [`reset`](Self::reset). Where each thread allocates a lot,
/// [`Arena::split`](crate::Arena::split) is faster.
///
/// ```
/// use core::mem::MaybeUninit;
///
/// let mut buffer = [MaybeUninit::uninit(); 1024];
/// let mut jobs = memplan::SharedArena::new("jobs", &mut buffer);
/// let names = std::thread::scope(|threads| {
///     ["left", "right"].map(|name| threads.spawn(|| jobs.alloc_str(name)).join().unwrap())
/// });
/// assert_eq!(names.map(|name| name.len()), [4, 5]);
/// jobs.reset();
/// ```
///
/// The `keep` verbs give a [`Kept`] handle, which borrows nothing. Any thread that is given one
/// can read the value until the reset, with no lock.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let mut frame = memplan::SharedArena::new("frame", &mut buffer);
/// let path = std::thread::scope(|threads| threads.spawn(|| frame.keep_iter(1..4)).join().unwrap());
/// assert_eq!(frame[path], [1, 2, 3]);
/// frame.reset();
/// assert_eq!(frame.get(path), None);
/// ```
pub struct SharedArena<'m> {
    cursor: AtomicUsize,
    start: usize,
    end: usize,
    /// Changed only under `records_lock` or through `&mut self`.
    records: BumpRecords,
    records_lock: RecordsLock,
    meter: Meter<'m>,
    identity: SharedIdentity,
    resets: u64,
}

// SAFETY: it has its bytes to itself, and values in them are reached only through a borrow of it.
unsafe impl Send for SharedArena<'_> {}
// SAFETY: the cursor gives each byte one owner, and the records are locked. A kept value is lent
// through `&self` only if it is `Sync`.
unsafe impl Sync for SharedArena<'_> {}

impl<'m> SharedArena<'m> {
    /// An arena over `buffer`, whose length is the budget.
    pub fn new(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::from_grant(Grant::over(name, buffer))
    }

    pub(crate) fn from_grant(mut grant: Grant<'m>) -> Self {
        let meter = Meter::new(&Kind::Arena, &mut grant);
        Self {
            cursor: AtomicUsize::new(grant.start),
            start: grant.start,
            end: grant.start + grant.budget,
            records: BumpRecords::new(&grant),
            records_lock: RecordsLock::new(),
            meter,
            identity: SharedIdentity::default(),
            resets: 0,
        }
    }

    /// Frees everything, and makes every [`Kept`] handle stale.
    #[track_caller]
    pub fn reset(&mut self) {
        self.resets += 1;
        self.meter.record(self.taken(), 0);
        *self.cursor.get_mut() = self.start;
        let outcome = self.records.rewind(Way::Up, self.start);
        raise::expect_intact(self, outcome, Call::direct());
    }

    /// The bytes that are still free.
    pub fn remaining(&self) -> usize {
        self.end.saturating_sub(self.cursor.load(Relaxed))
    }

    /// The value, unless the handle is stale or of another region.
    #[inline]
    pub fn get<T: ?Sized + Sync>(&self, handle: Kept<T>) -> Option<&T> {
        let value = handle.value_in(Some(self.epoch_for_new_block()))?;
        // SAFETY: the epoch lasts, so the value does, and threads may share it. It was written
        // before its handle was made, so whatever brought the handle here ordered that write too.
        Some(unsafe { value.as_ref() })
    }

    /// The value, unless the handle is stale or of another region.
    #[inline]
    pub fn get_mut<T: ?Sized>(&mut self, handle: Kept<T>) -> Option<&mut T> {
        let mut value = handle.value_in(Some(self.epoch_for_new_block()))?;
        // SAFETY: the epoch lasts, so the value does. Every other way to it borrows `self`.
        Some(unsafe { value.as_mut() })
    }

    alloc_verbs!('_);
    box_verbs!(SharedArenaBox<'_>);
    keep_verbs!();

    #[inline(always)]
    pub(crate) fn source(&self) -> &SharedArena<'_> {
        self
    }

    fn taken(&self) -> usize {
        self.cursor.load(Relaxed) - self.start
    }

    #[inline(always)]
    fn limit(&self) -> usize {
        self.end + self.meter.checks.overdraft()
    }
}

impl Keeper for SharedArena<'_> {
    #[inline]
    fn epoch_for_new_block(&self) -> Epoch {
        Epoch::of_arena(self.identity.get(), self.resets)
    }
}

impl Drop for SharedArena<'_> {
    fn drop(&mut self) {
        self.publish();
    }
}

// SAFETY: `sync::advance` gives each range of addresses to one caller, and the cursor falls only in
// `reset`, which ends every borrow. (A checked build also takes back a claim that it could not
// place, under the lock that every claim then holds.)
unsafe impl Source for SharedArena<'_> {
    #[inline]
    fn take(&self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        self.records_lock.with(|| {
            let (before, end) = sync::advance(&self.cursor, |cursor| {
                Some(fit_up(cursor, self.limit(), layout)? + layout.size())
            })
            .ok_or(Trouble::FULL)?;
            self.records
                .place(Way::Up, end - layout.size(), layout, call)
                .inspect_err(|_| self.cursor.store(before, Relaxed))
        })
    }

    #[inline]
    unsafe fn give_back(&self, block: NonNull<u8>, size: usize) -> Result<(), Corruption> {
        self.records_lock.with(|| {
            self.records.locate(block, size)?;
            self.records.retire(block);
            Ok(())
        })
    }

    #[inline]
    unsafe fn resize_in_place(
        &self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        self.records_lock.with(|| {
            let start = self.records.locate(block, size)?;
            if new_size <= size {
                return self.records.resize(block, new_size, owner);
            }
            let fits = new_size <= self.limit() - start;
            let grow_if_last = |cursor| (fits && cursor == start + size).then(|| start + new_size);
            if sync::advance(&self.cursor, grow_if_last).is_none() {
                return Ok(None);
            }
            let resized = self.records.resize(block, new_size, owner);
            if !matches!(resized, Ok(Some(_))) {
                self.cursor.store(start + size, Relaxed);
            }
            resized
        })
    }
}

impl Metered for SharedArena<'_> {
    #[inline(always)]
    fn meter(&self) -> &Meter<'_> {
        &self.meter
    }
}

impl Region for SharedArena<'_> {
    fn usage(&self) -> Usage<'static> {
        self.meter.usage(self.records_lock.with(|| self.taken()))
    }

    fn publish(&self) {
        self.meter.record_shared(self.used());
    }

    fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.meter.checks.fail_allocation(nth)
    }

    fn verify(&self) -> Result<(), Corruption> {
        self.records_lock.with(|| self.records.verify())?;
        self.meter.checks.verify()
    }

    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        self.records_lock
            .with(|| self.records.next_block(after, [0..self.taken(), 0..0]))
    }
}

kept_access!(SharedArena<'_>, Sync);
region_methods!([] SharedArena<'_>);
