//! Sizes and victims at a few instructions each, and the same ones as `threads/play.c` draws.

const SIZE_BITS: u32 = 12;

/// 8 to 128 B, but 8% up to 900 B and 0.4% up to 12,000 B. A table needs no branch, which the
/// processor would guess wrong at the same cost to every allocator.
static SIZES: [u16; 1 << SIZE_BITS] = {
    let (mut sizes, mut next) = ([0; 1 << SIZE_BITS], 0);
    next = spread(&mut sizes, next, 3752, 8, 128);
    next = spread(&mut sizes, next, 328, 129, 900);
    assert!(spread(&mut sizes, next, 16, 901, 12_000) == sizes.len());
    sizes
};

/// Writes `count` evenly spaced sizes from `start` on, and gives the index after them.
const fn spread(sizes: &mut [u16], start: usize, count: usize, least: usize, most: usize) -> usize {
    let mut index = 0;
    while index < count {
        sizes[start + index] = (least + (most - least) * index / (count - 1)) as u16;
        index += 1;
    }
    start + count
}

/// A linear congruential generator, of which only the high bits are used.
#[derive(Clone, Copy)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: usize) -> Self {
        Self(seed as u64)
    }

    /// Never zero.
    #[inline(always)]
    pub fn size(&mut self) -> usize {
        SIZES[(self.next() >> (32 - SIZE_BITS)) as usize].into()
    }

    #[inline(always)]
    pub fn below(&mut self, limit: usize) -> usize {
        ((self.next() * limit as u64) >> 32) as usize
    }

    /// 32 random bits.
    #[inline(always)]
    fn next(&mut self) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        self.0 >> 32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_come_in_the_stated_mix() {
        let mut random = Random::new(0);
        let sizes = Vec::from_iter((0..100_000).map(|_| random.size()));
        let above = |limit| sizes.iter().filter(|&&size| size > limit).count();
        assert_eq!([above(7), above(12_000)], [sizes.len(), 0]);
        assert!((8_000..8_800).contains(&above(128)) && (320..480).contains(&above(900)));
    }
}
