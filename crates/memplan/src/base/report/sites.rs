//! What a region holds, summed by the line that allocated it.

use core::cmp::Reverse;
use core::fmt;

use super::number::{Commas, width_of};
use crate::base::region::{Block, Blocks, Region};
use crate::base::site::Site;

/// How many sites one walk of the region can sum, and how many results are kept from a search.
const BATCH: usize = 16;

/// The blocks that one line has in a region.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let room = memplan::Arena::new("room", &mut buffer);
/// for _ in 0..3 {
///     room.alloc([0u8; 100]);
/// }
/// if let Some(largest) = room.leaks().next() {
///     assert_eq!((largest.bytes, largest.blocks), (300, 3));
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SiteTotal {
    /// `None` for blocks that came through an allocator trait under no tag.
    pub site: Option<Site>,
    /// The sum of their sizes.
    pub bytes: u64,
    /// How many there are.
    pub blocks: u64,
}

type Line = Option<(u32, &'static str)>;

impl SiteTotal {
    fn line(&self) -> Line {
        self.site.map(|site| (site.line(), site.file()))
    }

    fn rank(&self) -> (Reverse<u64>, Line) {
        (Reverse(self.bytes), self.line())
    }
}

/// The live blocks of a region, summed by call site, largest first. It allocates nothing.
///
/// Where everything should have been freed, these are the leaks. It displays as a list, a line for
/// each site. A release build knows no owners, so there it is empty.
///
/// ```
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 4096];
/// let heap = memplan::Heap::new("scripts", &mut buffer);
/// for _ in 0..3 {
///     core::mem::forget(heap.boxed([0u8; 100]));
/// }
/// if memplan::CHECKED {
///     assert!(heap.leaks().to_string().starts_with("  300 B in 3 blocks  "));
/// }
/// ```
#[derive(Clone)]
pub struct Sites<'a> {
    region: &'a dyn Region,
    /// The best of those that rank after the last batch, and how many have been given out.
    batch: Smallest,
    given: usize,
    has_more: bool,
}

impl<'a> Sites<'a> {
    /// The call sites of `region`.
    pub fn of(region: &'a dyn Region) -> Self {
        Self {
            region,
            batch: Smallest::default(),
            given: 0,
            has_more: crate::base::CHECKED,
        }
    }

    /// With no heap to sum in, it walks the region once for every `BATCH` sites, in line order.
    fn refill(&mut self) {
        let last_given = self.batch.items().last().map(SiteTotal::rank);
        let (mut best, mut summed_to) = (Smallest::default(), None);
        loop {
            let sums = sum_lines_after(self.region, summed_to);
            for total in sums
                .items()
                .iter()
                .filter(|total| Some(total.rank()) > last_given)
            {
                best.entry(*total, SiteTotal::rank);
            }
            match sums.items() {
                [.., last] if sums.len == BATCH => summed_to = Some(last.line()),
                _ => break,
            }
        }
        (self.has_more, self.given, self.batch) = (best.len == BATCH, 0, best);
    }
}

fn sum_lines_after(region: &dyn Region, after: Option<Line>) -> Smallest {
    let mut sums = Smallest::default();
    for Block { site, size, .. } in Blocks::of(region) {
        let empty = SiteTotal {
            site,
            ..SiteTotal::default()
        };
        if Some(empty.line()) > after
            && let Some(total) = sums.entry(empty, SiteTotal::line)
        {
            total.bytes += size;
            total.blocks += 1;
        }
    }
    sums
}

impl Iterator for Sites<'_> {
    type Item = SiteTotal;

    fn next(&mut self) -> Option<SiteTotal> {
        if self.given == self.batch.len && self.has_more {
            self.refill();
        }
        let total = *self.batch.items().get(self.given)?;
        self.given += 1;
        Some(total)
    }
}

impl fmt::Display for Sites<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_sites(f, self.clone())
    }
}

impl fmt::Debug for Sites<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// An indented line for each, in columns.
pub(crate) fn write_sites(
    f: &mut fmt::Formatter<'_>,
    totals: impl Iterator<Item = SiteTotal> + Clone,
) -> fmt::Result {
    let most = totals.clone().fold([0, 0], |[bytes, blocks], total| {
        [total.bytes.max(bytes), total.blocks.max(blocks)]
    });
    let [bytes_width, blocks_width] = most.map(|most| width_of(Commas(most)));
    for (index, total) in totals.enumerate() {
        let (bytes, blocks) = (Commas(total.bytes), Commas(total.blocks));
        let noun = if total.blocks == 1 {
            "block "
        } else {
            "blocks"
        };
        let separator = if index == 0 { "" } else { "\n" };
        write!(
            f,
            "{separator}  {bytes:bytes_width$} B in {blocks:blocks_width$} {noun}  "
        )?;
        match total.site {
            Some(site) => write!(f, "{site}")?,
            None => f.write_str("(collections under no tag)")?,
        }
    }
    Ok(())
}

/// The `BATCH` items with the smallest keys seen so far, in order.
#[derive(Clone, Default)]
struct Smallest {
    slots: [SiteTotal; BATCH],
    len: usize,
}

impl Smallest {
    fn items(&self) -> &[SiteTotal] {
        &self.slots[..self.len]
    }

    /// The item with the key of `new`, which is put in if there is none. `None` if it is too large.
    fn entry<K: Ord>(
        &mut self,
        new: SiteTotal,
        key: impl Fn(&SiteTotal) -> K,
    ) -> Option<&mut SiteTotal> {
        let index = match self.items().binary_search_by_key(&key(&new), &key) {
            Ok(index) => index,
            Err(BATCH) => return None,
            Err(index) => {
                self.len = BATCH.min(self.len + 1);
                self.slots[index..self.len].rotate_right(1);
                self.slots[index] = new;
                index
            }
        };
        Some(&mut self.slots[index])
    }
}
