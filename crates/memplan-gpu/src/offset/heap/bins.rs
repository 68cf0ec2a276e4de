//! The free ranges, in circular lists by size. The head of a bin's list is the node of its number.

use core::iter;
use core::num::NonZero;

use super::node::Node;

/// Each power of two is cut into `1 << FINENESS` bins.
const FINENESS: u32 = 5;
const WORDS: usize = 32;
const _: () = assert!(bin_of(u64::MAX) + 1 < 64 * WORDS as u32);

/// The bin of ranges of `size`: its exponent and first digits as a float. A larger size never has a
/// lower bin, and converting is quicker than counting zeros.
#[inline(always)]
pub(super) const fn bin_of(size: u64) -> u32 {
    // Halved, it is a signed number, which takes one instruction to convert.
    let float = ((size >> 1) as i64 | 1) as f32;
    (float.to_bits() - 1f32.to_bits()) >> (f32::MANTISSA_DIGITS - 1 - FINENESS)
}

/// Which bins hold a range.
#[derive(Default)]
pub(super) struct Bins {
    /// A bit for each bin.
    filled: [u64; WORDS],
    /// A bit for each word of `filled` that may not be 0. Only a search clears one.
    filled_words: u32,
}

impl Bins {
    /// Makes a node the first of `bin`.
    #[inline(always)]
    pub(super) fn push(&mut self, nodes: &mut [Node], index: u32, bin: u32) {
        let first = core::mem::replace(&mut nodes[bin as usize].next, index);
        nodes[first as usize].previous = index;
        let node = &mut nodes[index as usize];
        (node.previous, node.next) = (bin, first);
        let word = bin as usize / 64 % WORDS;
        self.filled[word] |= 1 << (bin % 64);
        self.filled_words |= 1 << word;
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, nodes: &mut [Node], range: &Node) {
        let (previous, next) = (range.previous, range.next);
        nodes[previous as usize].next = next;
        nodes[next as usize].previous = previous;
        // Both links of a bin's only range lead to the head, whose index is the bin's.
        self.filled[next as usize / 64 % WORDS] ^= u64::from(previous == next) << (next % 64);
    }

    /// The lowest bin from `bin` up that holds a range.
    #[inline(always)]
    pub(super) fn filled_from(&mut self, bin: u32) -> Option<u32> {
        let mut word = bin / 64 % WORDS as u32;
        let mut bits = self.filled[word as usize] & u64::MAX << (bin % 64);
        while bits == 0 {
            word = NonZero::new(self.filled_words & !1 << word)?.trailing_zeros();
            bits = self.filled[word as usize];
            if bits == 0 {
                self.filled_words ^= 1 << word;
            }
        }
        Some(word * 64 + bits.trailing_zeros())
    }

    pub(super) fn last_filled(&self) -> Option<u32> {
        let word = self.filled.iter().rposition(|&bits| bits != 0)?;
        Some(word as u32 * 64 + self.filled[word].ilog2())
    }

    /// How many ranges `bin` holds, or `None` if its list or its bits are wrong.
    pub(super) fn count(&self, nodes: &[Node], bin: u32) -> Option<usize> {
        let (mut last, mut count) = (bin, 0);
        for index in in_bin(nodes, bin) {
            (nodes.get(index as usize))
                .filter(|range| (range.previous, bin_of(range.size)) == (last, bin))?;
            (last, count) = (index, count + 1);
        }
        let word = self.filled[bin as usize / 64];
        let is_marked = word >> (bin % 64) & 1 == 1;
        let is_in_reach = word == 0 || self.filled_words >> (bin / 64) & 1 == 1;
        (is_marked == (count > 0) && is_in_reach && nodes[bin as usize].previous == last)
            .then_some(count)
    }
}

/// It ends even if the links have been damaged.
pub(super) fn in_bin(nodes: &[Node], bin: u32) -> impl Iterator<Item = u32> {
    let next =
        move |&index: &u32| Some(nodes.get(index as usize)?.next).filter(|&next| next != bin);
    iter::successors(next(&bin), next).take(nodes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_size_never_has_a_lower_bin() {
        let near_powers =
            (1..=64).flat_map(|bits| [0, 1].map(|less| (u64::MAX >> (64 - bits)) - less));
        for size in (0..5000).chain(near_powers) {
            assert!(bin_of(size) <= bin_of(size.saturating_add(1)), "{size}");
        }
    }
}
