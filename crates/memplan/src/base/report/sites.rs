//! What a region holds, summed by the line that allocated it.

use core::cmp::Reverse;
use core::fmt;

use super::number::{Commas, width_of};
#[cfg(feature = "std")]
use super::ranking::Ranking;
use crate::base::CHECKED;
use crate::base::region::{Block, Blocks, Region};
use crate::base::site::Site;

/// How many results are kept from a search.
const BATCH: usize = 16;
/// How many sites one walk of the region can sum on the stack.
const WINDOW: usize = 32;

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
pub(super) type Rank = (Reverse<u64>, Line);

impl SiteTotal {
    pub(super) fn line(&self) -> Line {
        self.site.map(|site| (site.line(), site.file()))
    }

    pub(super) fn rank(&self) -> Rank {
        (Reverse(self.bytes), self.line())
    }
}

/// The live blocks of a region, summed by call site, largest first. It allocates nothing.
///
/// Where everything should have been freed, these are the leaks. It displays as a list, a line for
/// each site. A release build knows no owners, so there it is empty.
///
/// With std it walks the region twice at most, and sums many sites in pages that it borrows from
/// the system. Without std, or if there are no pages, it has only the stack: for `n` sites it
/// walks the region `n / 32 + 1` times for every 16 that it gives. Displaying it goes through twice.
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
    batch: Smallest<BATCH>,
    given: usize,
    has_more: bool,
    #[cfg(feature = "std")]
    ranking: Ranking,
}

impl<'a> Sites<'a> {
    /// The call sites of `region`.
    pub fn of(region: &'a dyn Region) -> Self {
        Self {
            region,
            batch: Smallest::new(),
            given: 0,
            has_more: CHECKED,
            #[cfg(feature = "std")]
            ranking: Ranking::default(),
        }
    }

    fn refill(&mut self) {
        let last_given = self.batch.items().last().map(SiteTotal::rank);
        (self.batch.len, self.given) = (0, 0);
        self.search(last_given);
        self.has_more = self.batch.len == BATCH;
    }

    /// Puts the best sites after `last_given` in the batch. With nothing but the stack to sum in, it
    /// walks the region once for every `WINDOW` sites, in line order.
    fn search(&mut self, last_given: Option<Rank>) {
        // The first batch tries the stack first, since a region with few sites needs no pages.
        #[cfg(feature = "std")]
        if last_given.is_some() && self.take_ranked(last_given) {
            return;
        }
        let mut summed_to = None;
        loop {
            let sums = sum_lines_after(self.region, summed_to);
            #[cfg(feature = "std")]
            if sums.len == WINDOW && self.take_ranked(last_given) {
                return;
            }
            for total in sums.items() {
                if Some(total.rank()) > last_given {
                    self.batch.entry(*total, SiteTotal::rank);
                }
            }
            match sums.items() {
                [.., last] if sums.len == WINDOW => summed_to = Some(last.line()),
                _ => break,
            }
        }
    }

    /// Fills the batch from the ranking, and returns whether there is one.
    #[cfg(feature = "std")]
    fn take_ranked(&mut self, last_given: Option<Rank>) -> bool {
        let Some(ranked) = self.ranking.after(self.region, last_given) else {
            return false;
        };
        for total in ranked.take(BATCH) {
            self.batch.entry(total, SiteTotal::rank);
        }
        true
    }
}

fn sum_lines_after(region: &dyn Region, after: Option<Line>) -> Smallest<WINDOW> {
    let mut sums = Smallest::new();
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
        if CHECKED && self.given == self.batch.len && self.has_more {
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

/// The `N` items with the smallest keys seen so far, in order.
#[derive(Clone)]
struct Smallest<const N: usize> {
    slots: [SiteTotal; N],
    len: usize,
}

impl<const N: usize> Smallest<N> {
    fn new() -> Self {
        Self {
            slots: [SiteTotal::default(); N],
            len: 0,
        }
    }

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
            Err(index) if index == N => return None,
            Err(index) => {
                self.len = N.min(self.len + 1);
                self.slots[index..self.len].rotate_right(1);
                self.slots[index] = new;
                index
            }
        };
        Some(&mut self.slots[index])
    }
}

#[cfg(all(test, feature = "std", any(debug_assertions, feature = "checked")))]
mod tests {
    use core::cell::Cell;
    use std::boxed::Box;
    use std::collections::BTreeMap;
    use std::string::ToString;
    use std::vec::Vec;

    use super::*;
    use crate::base::fault::Full;
    use crate::base::region::{Kind, Usage};
    use crate::base::site::ForeignLine;

    /// More than the ranking's first pages hold, except where that would take minutes.
    const MANY: u32 = if cfg!(miri) { 70 } else { 3000 };

    struct Listed {
        blocks: Vec<Block>,
        steps: Cell<usize>,
    }

    impl Listed {
        /// Three scattered blocks from each of `count` sites, with many ties, and one from none.
        fn of_sites(count: u32) -> Self {
            static KEPT: std::sync::Mutex<Vec<Site>> = std::sync::Mutex::new(Vec::new());
            let mut sites = KEPT.lock().unwrap();
            for index in sites.len() as u32..count {
                let (file, line) = (["a.rs", "b.rs"][index as usize % 2], index / 2 + 1);
                sites.push(Box::leak(Box::new(ForeignLine { file, line })).site());
            }
            let blocks = (0..3 * u64::from(count)).map(|index| Block {
                site: Some(sites[(index * 7919 % u64::from(count)) as usize]),
                ..Block::new(0, 1 + index % 11)
            });
            Self::new(blocks.chain([Block::new(0, 20)]).collect())
        }

        fn new(blocks: Vec<Block>) -> Self {
            let steps = Cell::new(0);
            Self { blocks, steps }
        }

        fn expected(&self) -> Vec<SiteTotal> {
            let mut sums = BTreeMap::<_, SiteTotal>::new();
            for block in &self.blocks {
                let line = block.site.map(|site| (site.line(), site.file()));
                let sum = sums.entry(line).or_default();
                sum.site = sum.site.or(block.site);
                sum.bytes += block.size;
                sum.blocks += 1;
            }
            let mut sums: Vec<_> = sums.into_values().collect();
            sums.sort_by_key(|sum| Reverse(sum.bytes));
            sums
        }

        /// Since it was last asked.
        fn walks(&self) -> usize {
            self.steps.take().div_ceil(self.blocks.len() + 1)
        }
    }

    impl Region for Listed {
        fn usage(&self) -> Usage<'static> {
            Usage::new("listed", Kind::Other("test"), 0)
        }

        fn next_block(&self, after: Option<&Block>) -> Option<Block> {
            self.steps.set(self.steps.get() + 1);
            let position = after.map_or(0, |block| block.position + 1);
            let block = *self.blocks.get(position as usize)?;
            Some(Block { position, ..block })
        }
    }

    #[test]
    fn any_number_of_sites_takes_two_walks() {
        for count in [0, 14, 15, 16, 30, 31, 32, 63, MANY] {
            let region = Listed::of_sites(count);
            let expected = region.expected();
            assert_eq!(Vec::from_iter(Sites::of(&region)), expected);
            assert!(region.walks() <= 2, "{count} sites");
            let text = Sites::of(&region).to_string();
            assert_eq!(text.lines().count(), expected.len());
            assert!(region.walks() <= 4, "{count} sites");
        }
    }

    #[test]
    fn a_refusal_takes_two_walks() {
        let region = Listed::of_sites(MANY);
        let largest = Vec::from_iter(Full::new(&region, 1).largest_sites());
        assert_eq!(largest, region.expected()[..3]);
        assert_eq!(region.walks(), 2);
    }

    #[test]
    fn a_clone_goes_on_from_the_same_place() {
        let region = Listed::of_sites(70);
        let mut sites = Sites::of(&region);
        sites.nth(20);
        assert_eq!(Vec::from_iter(sites.clone()), region.expected()[21..]);
        assert_eq!(Vec::from_iter(sites), region.expected()[21..]);
    }

    #[test]
    fn a_line_with_two_sites_goes_by_that_of_its_first_block() {
        let mut blocks = Listed::of_sites(MANY).blocks;
        let columns = [Site::caller(), Site::caller()];
        for (index, block) in blocks.iter_mut().step_by(3).enumerate() {
            block.site = Some(columns[usize::from(index == 0)]);
        }
        let largest = Sites::of(&Listed::new(blocks)).next().unwrap();
        assert_eq!(largest.site, Some(columns[1]));
    }

    #[test]
    fn without_pages_the_order_is_the_same_and_the_walks_are_as_documented() {
        for count in [15, 31, 32, 100] {
            let region = Listed::of_sites(count);
            let sites = Sites {
                ranking: Ranking::Refused,
                ..Sites::of(&region)
            };
            let expected = region.expected();
            assert_eq!(Vec::from_iter(sites), expected);
            let count = expected.len();
            assert_eq!(region.walks(), (count / 32 + 1) * (count / 16 + 1));
        }
    }
}
