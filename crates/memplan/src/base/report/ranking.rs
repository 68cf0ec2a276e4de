//! All of a region's sites in order, summed in one walk. They are kept in fresh pages, since the
//! heap may be the thing that is full.

use core::{mem, slice};

use memmap2::MmapMut;

use super::sites::{Rank, SiteTotal};
use crate::base::region::{Blocks, Region};

/// What the first pages have room for.
const FIRST_ROOM: usize = 1024;

#[derive(Default)]
pub(super) enum Ranking {
    #[default]
    NotMade,
    Made(Sums),
    /// The system had no pages.
    Refused,
}

/// A copy makes its own when it needs one.
impl Clone for Ranking {
    fn clone(&self) -> Self {
        Self::NotMade
    }
}

impl Ranking {
    /// The sites that rank after `last`, in order. `None` if there are no pages to sum them in.
    pub(super) fn after(
        &mut self,
        region: &dyn Region,
        last: Option<Rank>,
    ) -> Option<impl Iterator<Item = SiteTotal>> {
        if let Self::NotMade = self {
            *self = Sums::ranked(region).map_or(Self::Refused, Self::Made);
        }
        let Self::Made(sums) = self else { return None };
        let sums = sums.items();
        let given = sums.partition_point(|sum| Some(sum.total.rank()) <= last);
        Some(sums[given..].iter().map(|sum| sum.total))
    }
}

#[derive(Clone, Copy)]
struct Sum {
    total: SiteTotal,
    /// Where in the walk its first block came. Of the sites on one line, that block's is reported.
    first: usize,
}

pub(super) struct Sums {
    /// They start with `len` initialised sums.
    pages: MmapMut,
    len: usize,
}

impl Sums {
    fn ranked(region: &dyn Region) -> Option<Self> {
        let mut sums = Self::with_room(FIRST_ROOM)?;
        for (first, block) in Blocks::of(region).enumerate() {
            if sums.len == sums.room() {
                sums.make_room()?;
            }
            let total = SiteTotal {
                site: block.site,
                bytes: block.size,
                blocks: 1,
            };
            sums.push(Sum { total, first });
        }
        sums.merge_lines();
        sums.items().sort_unstable_by_key(|sum| sum.total.rank());
        Some(sums)
    }

    fn with_room(room: usize) -> Option<Self> {
        let pages = MmapMut::map_anon(room.checked_mul(size_of::<Sum>())?).ok()?;
        Some(Self { pages, len: 0 })
    }

    fn room(&self) -> usize {
        self.pages.len() / size_of::<Sum>()
    }

    fn items(&mut self) -> &mut [Sum] {
        // SAFETY: the invariant of `pages`, which are aligned for any type.
        unsafe { slice::from_raw_parts_mut(self.pages.as_mut_ptr().cast(), self.len) }
    }

    fn push(&mut self, sum: Sum) {
        let slot = &mut self.pages[self.len * size_of::<Sum>()..][..size_of::<Sum>()];
        // SAFETY: the slot has a sum's size, and lies a whole number of sums into aligned pages.
        unsafe { slot.as_mut_ptr().cast::<Sum>().write(sum) };
        self.len += 1;
    }

    /// Leaves at least half of the room free, so that many blocks share the cost of each sort.
    fn make_room(&mut self) -> Option<()> {
        self.merge_lines();
        if self.len > self.room() / 2 {
            let larger = Self::with_room(self.room() * 2)?;
            let mut old = mem::replace(self, larger);
            old.items().iter().for_each(|&sum| self.push(sum));
        }
        Some(())
    }

    /// Leaves one sum for each line.
    fn merge_lines(&mut self) {
        let sums = self.items();
        sums.sort_unstable_by_key(|sum| (sum.total.line(), sum.first));
        let mut kept = 0;
        for index in 0..sums.len() {
            let sum = sums[index];
            match sums[..kept].last_mut() {
                Some(same) if same.total.line() == sum.total.line() => {
                    same.total.bytes += sum.total.bytes;
                    same.total.blocks += sum.total.blocks;
                }
                _ => (sums[kept], kept) = (sum, kept + 1),
            }
        }
        self.len = kept;
    }
}
