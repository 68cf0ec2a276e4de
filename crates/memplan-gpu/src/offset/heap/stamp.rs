//! How a heap tells a live span from a stale or foreign one, in one word.

const NODE_BITS: u32 = 26;
pub(super) const MOST_NODES: usize = 1 << NODE_BITS;

const ISSUED: u64 = 1 << 63;
const SERIAL: u64 = !ISSUED >> NODE_BITS << NODE_BITS;

/// From the top: a bit that no pair of links has, a serial number of 37 bits, and the span's node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::offset) struct Stamp(pub(super) u64);

impl Stamp {
    /// Matches no node.
    pub(in crate::offset) const NONE: Self = Self(!ISSUED);

    #[inline(always)]
    pub(super) fn node(self) -> u32 {
        self.0 as u32 % MOST_NODES as u32
    }

    #[inline(always)]
    pub(super) fn is_issued(self) -> bool {
        self.0 >= ISSUED
    }

    pub(in crate::offset) const fn to_word(self) -> u64 {
        self.0
    }

    /// A word that no heap could have issued must not match a free range.
    pub(in crate::offset) fn from_word(word: u64) -> Self {
        (Some(Self(word)).filter(|stamp| stamp.is_issued())).unwrap_or(Self::NONE)
    }
}

/// One heap's serial numbers, kept where they lie in a stamp.
pub(super) struct Stamps {
    first: u64,
    next: u64,
}

impl Stamps {
    pub(super) fn new(identity: usize) -> Self {
        // Multiples of the golden ratio keep any number of heaps about as far apart as they can be.
        let first = (identity as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 1 & SERIAL;
        Self { first, next: first }
    }

    #[inline(always)]
    pub(super) fn issue(&mut self, node: u32) -> Stamp {
        let stamp = Stamp(ISSUED | self.next | u64::from(node));
        self.next = self.next.wrapping_add(1 << NODE_BITS);
        stamp
    }

    pub(super) fn has_issued(&self, stamp: Stamp) -> bool {
        let since_first = |serial: u64| serial.wrapping_sub(self.first) & SERIAL;
        stamp.is_issued() && since_first(stamp.0) < since_first(self.next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serial_numbers_go_round_without_touching_the_rest() {
        for first in [SERIAL, ISSUED | SERIAL] {
            let mut stamps = Stamps { first, next: first };
            let [last, wrapped] = [7, 7].map(|node| stamps.issue(node));
            assert!(last != wrapped && stamps.has_issued(last) && stamps.has_issued(wrapped));
            assert_eq!([last.node(), wrapped.node()], [7, 7]);
            assert!(!stamps.has_issued(Stamp(wrapped.0 + (1 << NODE_BITS))));
        }
    }
}
