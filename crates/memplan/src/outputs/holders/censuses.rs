//! The censuses that are taken while a program runs: at moments, at faults, and for the history.
//!
//! They lie in a fixed amount of address space. Taking one allocates nothing.

use core::cmp::Reverse;
use core::fmt::Display;
use core::mem::MaybeUninit;
use std::vec::Vec;

use memplan_engine::owners::{AccountId, ROWS, Row, Store};

use crate::base::holders::store::zeroed;
use crate::outputs::capture::fixed_vec::FixedVec;
use crate::outputs::capture::label::Label;

const MOST_MOMENTS: usize = 256;
const MOST_FAULTS: usize = 8;
/// For all of those together.
const MOST_ITEMS: usize = 1 << 20;
const MOST_SAMPLES: usize = 32;
/// A sample has this many of the largest accounts, and the totals of some regions.
const SAMPLE_ACCOUNTS: usize = 4096;
const SAMPLE_ITEMS: usize = SAMPLE_ACCOUNTS + 256;
const FIRST_MICROSECONDS: u64 = 100;

/// What a history is measured in.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Clock {
    Frames,
    Microseconds,
}

#[derive(Clone, Copy)]
pub(super) enum Item {
    Held {
        account: AccountId,
        blocks: u32,
        bytes: u64,
    },
    Total {
        region: Row,
        bytes: u64,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Census {
    /// A frame, or for a sample a time by the clock.
    pub(super) at: u64,
    /// A moment's name, or that of a fault's region or tag.
    pub(super) name: Label,
    start: usize,
    len: usize,
}

/// All that have been taken.
pub struct Censuses {
    store: Store<'static>,
    items: FixedVec<'static, Item>,
    moments: FixedVec<'static, Census>,
    moment_count: u64,
    faults: FixedVec<'static, Census>,
    /// Each sample has `SAMPLE_ITEMS` of `sample_items` to itself. Those after `sample_count` are spare.
    samples: FixedVec<'static, Census>,
    sample_count: usize,
    sample_items: FixedVec<'static, Item>,
    scratch: FixedVec<'static, Item>,
    sums: FixedVec<'static, u64>,
    clock: Clock,
    stride: u64,
    due: u64,
    first_stretch: u16,
}

/// A copy, which a capture can be written from while more are taken.
#[derive(Clone)]
pub struct Taken {
    pub(super) items: Vec<Item>,
    pub(super) moments: Vec<Census>,
    pub(super) moment_count: u64,
    pub(super) faults: Vec<Census>,
    pub(super) samples: Vec<Census>,
    pub(super) clock: Clock,
    pub(super) first_stretch: u16,
}

/// Gives what a region uses, if it knows.
pub type Totals<'a> = &'a dyn Fn(Row) -> Option<usize>;

impl Censuses {
    /// The address space that it takes.
    pub const BYTES: usize =
        (MOST_ITEMS + (MOST_SAMPLES + 3) * SAMPLE_ITEMS) * size_of::<Item>() + (128 << 10);

    /// `None` if the system refuses the memory, which is never given back.
    pub fn new(store: Store<'static>) -> Option<Self> {
        // SAFETY: the pages are fresh, and are never unmapped.
        let buffer =
            &mut unsafe { &mut *(zeroed(Self::BYTES)?.as_ptr() as *mut [MaybeUninit<u8>]) };
        Some(Self {
            store,
            items: FixedVec::cut_from(buffer, MOST_ITEMS),
            moments: FixedVec::cut_from(buffer, MOST_MOMENTS),
            moment_count: 0,
            faults: FixedVec::cut_from(buffer, MOST_FAULTS),
            samples: FixedVec::cut_from(buffer, MOST_SAMPLES),
            sample_count: 0,
            sample_items: FixedVec::cut_from(buffer, MOST_SAMPLES * SAMPLE_ITEMS),
            scratch: FixedVec::cut_from(buffer, 2 * SAMPLE_ACCOUNTS + 256),
            sums: FixedVec::cut_from(buffer, ROWS),
            clock: Clock::Microseconds,
            stride: FIRST_MICROSECONDS,
            due: 0,
            first_stretch: store.stretch(),
        })
    }

    /// The same memory with no censuses, for a store that is empty.
    pub fn restarted(mut self, store: Store<'static>) -> Self {
        self.items.truncate(0);
        self.moments.truncate(0);
        self.faults.truncate(0);
        Self {
            store,
            moment_count: 0,
            sample_count: 0,
            stride: FIRST_MICROSECONDS,
            due: 0,
            ..self
        }
    }

    /// Takes a census, and gives later blocks owners of their own. Returns whether there was room.
    pub fn add_moment(&mut self, frame: u64, name: impl Display, totals: Totals<'_>) -> bool {
        self.moment_count += 1;
        let before = self.items.len();
        // A quarter of the room is kept for faults.
        let census = (self.moments.room() > 0)
            .then(|| self.take(frame, name, totals))
            .flatten();
        let census =
            census.filter(|_| self.items.room() > MOST_ITEMS / 4 && self.store.begin_stretch());
        if census.is_none() {
            self.items.truncate(before);
        }
        census.and_then(|it| self.moments.push(it)).is_some()
    }

    /// Takes a census for a fault in the region or tag of this name, if there is room.
    pub fn add_fault(&mut self, frame: u64, name: &str, totals: Totals<'_>) {
        if self.faults.room() > 0
            && let Some(census) = self.take(frame, name, totals)
        {
            self.faults.push(census);
        }
    }

    fn take(&mut self, at: u64, name: impl Display, totals: Totals<'_>) -> Option<Census> {
        let (start, items) = (self.items.len(), &mut self.items);
        let is_whole =
            visit(&self.store, &mut self.sums, totals, |item| items.push(item)).is_some();
        let len = if is_whole { items.len() - start } else { 0 };
        items.truncate(start + len);
        is_whole.then(|| Census {
            at,
            name: Label::new(name),
            start,
            len,
        })
    }

    /// The time from which the next sample is wanted.
    pub fn due(&self) -> u64 {
        self.due
    }

    /// Adds a sample to the history, if one is due. Once there are frames, it forgets the microseconds.
    #[inline]
    pub fn tick(&mut self, clock: Clock, at: u64, totals: Totals<'_>) {
        if (self.clock, clock) == (Clock::Microseconds, Clock::Frames) {
            (self.clock, self.sample_count, self.stride, self.due) = (clock, 0, 1, 0);
        }
        if clock == self.clock && at >= self.due {
            self.add_sample(at, totals);
        }
    }

    #[inline(never)]
    fn add_sample(&mut self, at: u64, totals: Totals<'_>) {
        let (scratch, mut least) = (&mut self.scratch, 0);
        let size = |item: &Item| match *item {
            Item::Held { bytes, .. } => bytes,
            Item::Total { .. } => u64::MAX,
        };
        let keep_largest = |items: &mut FixedVec<'_, Item>, most: usize| {
            let least = (items.len() > most).then(|| {
                size(
                    items
                        .select_nth_unstable_by_key(most, |it| Reverse(size(it)))
                        .1,
                )
            });
            items.truncate(most);
            least.unwrap_or(0)
        };
        scratch.truncate(0);
        let mut regions = 0;
        visit(&self.store, &mut self.sums, totals, |item| {
            regions += usize::from(matches!(item, Item::Total { .. }));
            if scratch.room() == 0 {
                least = keep_largest(scratch, SAMPLE_ITEMS);
            }
            (size(&item) > least).then(|| scratch.push(item));
            Some(())
        });
        keep_largest(scratch, SAMPLE_ITEMS.min(SAMPLE_ACCOUNTS + regions));

        if self.sample_count == self.samples.len() {
            let start = self.sample_items.len();
            let filler = Item::Total {
                region: 0,
                bytes: 0,
            };
            (0..SAMPLE_ITEMS).for_each(|_| _ = self.sample_items.push(filler));
            self.samples.push(Census {
                at,
                name: Label::new(""),
                start,
                len: 0,
            });
        }
        let sample = &mut self.samples[self.sample_count];
        (sample.at, sample.len) = (at, scratch.len());
        self.sample_items[sample.start..][..sample.len].copy_from_slice(scratch);
        self.sample_count += 1;
        if self.sample_count == MOST_SAMPLES {
            self.sample_count /= 2;
            (0..self.sample_count).for_each(|index| self.samples.swap(index, 2 * index + 1));
            self.stride = (2 * self.stride).max(at / self.sample_count as u64);
        }
        self.due = at + self.stride;
    }

    /// The bytes that are in use.
    pub fn memory(&self) -> usize {
        (self.items.len() + self.sample_items.len()) * size_of::<Item>()
    }

    /// An empty copy with room for all that there is now, and for what may be added meanwhile to the
    /// history. It is apart from `copy_to`, so that the caller need hold no lock while it allocates.
    pub fn room_for_copy(&self) -> impl FnOnce() -> Taken + use<> {
        let (items, clock, first_stretch) = (self.items.len(), self.clock, self.first_stretch);
        move || Taken {
            items: Vec::with_capacity(items + MOST_SAMPLES * SAMPLE_ITEMS),
            moments: Vec::with_capacity(MOST_MOMENTS),
            moment_count: 0,
            faults: Vec::with_capacity(MOST_FAULTS),
            samples: Vec::with_capacity(MOST_SAMPLES),
            clock,
            first_stretch,
        }
    }

    /// Fills an empty copy as far as it has room, and allocates nothing.
    pub fn copy_to(&self, copy: &mut Taken) {
        let lists = [
            (
                &self.samples[..self.sample_count],
                &self.sample_items,
                &mut copy.samples,
            ),
            (&self.moments[..], &self.items, &mut copy.moments),
            (&self.faults[..], &self.items, &mut copy.faults),
        ];
        for (censuses, items, copies) in lists {
            for census in censuses {
                if census.len > copy.items.capacity() - copy.items.len() {
                    break;
                }
                copies.push(Census {
                    start: copy.items.len(),
                    ..*census
                });
                copy.items.extend(&items[census.start..][..census.len]);
            }
        }
        (copy.moment_count, copy.clock) = (self.moment_count, self.clock);
    }
}

impl Taken {
    /// For one of several processes: gives its faults the name of its region, and its history the
    /// time at which it started.
    pub fn adapt(&mut self, region: &str, start: u64) {
        (self.faults.iter_mut()).for_each(|fault| fault.name = Label::new(region));
        (self.samples.iter_mut()).for_each(|sample| sample.at += start);
    }

    pub(super) fn items_of(&self, census: &Census) -> &[Item] {
        &self.items[census.start..][..census.len]
    }
}

/// Gives `add` each account that holds anything, and then each region's total.
fn visit(
    store: &Store<'_>,
    sums: &mut FixedVec<'_, u64>,
    totals: Totals<'_>,
    mut add: impl FnMut(Item) -> Option<()>,
) -> Option<()> {
    const UNSEEN: u64 = u64::MAX;
    sums.truncate(0);
    for account in store.ids() {
        let (region, held) = (
            usize::from(store.owner(account)?.0.region) % ROWS,
            store.held(account),
        );
        (sums.len()..=region).try_for_each(|_| sums.push(UNSEEN))?;
        let (bytes, blocks) = (
            held.bytes as u64,
            held.blocks.try_into().unwrap_or(u32::MAX),
        );
        sums[region] = bytes.saturating_add(if sums[region] == UNSEEN {
            0
        } else {
            sums[region]
        });
        if blocks > 0 {
            add(Item::Held {
                account,
                blocks,
                bytes,
            })?;
        }
    }
    let seen = (0..).zip(sums.iter()).filter(|&(_, &sum)| sum != UNSEEN);
    seen.into_iter().try_for_each(|(region, &sum)| {
        let bytes = totals(region).map_or(sum, |total| total as u64);
        add(Item::Total { region, bytes })
    })
}
