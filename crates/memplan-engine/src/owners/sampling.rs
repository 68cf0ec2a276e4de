//! Picks blocks by their bytes, and says what each stands for.
//!
//! A thread's small blocks are one long row of bytes. One byte is picked at random in each
//! [`SAMPLE_BYTES`] of it, and its block stands for that many. So every byte has the same chance,
//! whatever the pattern of the sizes.

use core::ptr;

use super::account::Amount;
use super::store::AccountId;
use crate::optimiser::apart;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

/// The bytes that one sample stands for. A block of this size or more is always counted, exactly.
pub const SAMPLE_BYTES: usize = 128 << 10;

/// What a block remembers: its account, and its weight as a sample. It is below 2²³.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub u32);

impl Stamp {
    /// That of a block which is in no account.
    pub const NONE: Self = Self(0);
    /// How many of its bits are used.
    pub const BITS: u32 = 23;

    pub(super) const ACCOUNT_BITS: u32 = 20;
    /// Two bits above the account say how many picked bytes the block has, or 0 if it is exact. This
    /// one says that the number of blocks it stands for is rounded up.
    const ROUNDS_UP: u32 = 1 << 22;

    /// Its account.
    #[inline(always)]
    pub fn account(self) -> AccountId {
        self.0 & ((1 << Self::ACCOUNT_BITS) - 1)
    }

    /// What its block stands for, which has `size` bytes.
    #[inline(always)]
    pub fn amount(self, size: usize) -> Amount {
        let bytes = (self.0 >> Self::ACCOUNT_BITS & 3) as usize * SAMPLE_BYTES;
        match bytes {
            0 => Amount {
                bytes: size,
                blocks: 1,
            },
            _ => {
                let blocks = bytes / size.max(1) + usize::from(self.0 & Self::ROUNDS_UP != 0);
                Amount { bytes, blocks }
            }
        }
    }
}

/// One thread's place in its row of bytes. Zeroes are one that has not begun.
#[repr(C, align(64))]
pub(super) struct Countdown {
    /// The bytes up to and with the next picked one, and those after it in its part of the row.
    until: AtomicUsize,
    rest: AtomicUsize,
    random: AtomicUsize,
}

impl Countdown {
    pub(super) const fn new() -> Self {
        Self {
            until: AtomicUsize::new(0),
            rest: AtomicUsize::new(0),
            random: AtomicUsize::new(0),
        }
    }

    /// Passes over a block if it is not picked, and returns whether it did.
    #[inline(always)]
    pub(super) fn try_skip(&self, size: usize) -> bool {
        let until = apart(self.until.load(Relaxed));
        let is_skipped = size < SAMPLE_BYTES && size < until;
        if is_skipped {
            self.until.store(until - size, Relaxed);
        }
        is_skipped
    }

    /// A stamp with the weight of the next block and no account, or `None` if it is not picked.
    pub(super) fn weigh(&self, size: usize) -> Option<Stamp> {
        if size >= SAMPLE_BYTES {
            return Some(Stamp::NONE);
        }
        let mut until = match self.until.load(Relaxed) {
            0 => self.next_gap(),
            until => until,
        };
        let mut picked = 0;
        while until <= size {
            until += self.next_gap();
            picked += 1;
        }
        self.until.store(until - size, Relaxed);
        (picked > 0).then(|| {
            let rounds_up = self.random_below(size) < picked * SAMPLE_BYTES % size;
            let rounding = if rounds_up { Stamp::ROUNDS_UP } else { 0 };
            Stamp((picked.min(2) as u32) << Stamp::ACCOUNT_BITS | rounding)
        })
    }

    fn next_gap(&self) -> usize {
        let point = 1 + self.random_below(SAMPLE_BYTES);
        let gap = self.rest.load(Relaxed) + point;
        self.rest.store(SAMPLE_BYTES - point, Relaxed);
        gap
    }

    /// A hash of a count and of an address, which differs from one thread and one run to the next.
    fn random_below(&self, limit: usize) -> usize {
        let count = self.random.load(Relaxed).wrapping_add(1);
        self.random.store(count, Relaxed);
        let scramble = |bits: u64| (bits ^ bits >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let seed = scramble(ptr::from_ref(self).addr() as u64);
        let bits = scramble(scramble(scramble(seed.wrapping_add(count as u64))));
        (((bits >> 32) * limit as u64) >> 32) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_are_unbiased_even_for_sizes_that_keep_step_with_the_samples() {
        const ROUNDS: usize = 200_000;
        let sizes = [24, 4072, 90_000, 36_976, SAMPLE_BYTES + 1];
        let (countdown, mut sums) = (Countdown::new(), [[0.0; 2]; 5]);
        for (index, &size) in (0..ROUNDS).flat_map(|_| sizes.iter().enumerate()) {
            if !countdown.try_skip(size)
                && let Some(stamp) = countdown.weigh(size)
            {
                sums[index][0] += stamp.amount(size).bytes as f64 / (size as f64 * ROUNDS as f64);
                sums[index][1] += stamp.amount(size).blocks as f64 / ROUNDS as f64;
            }
        }
        for (size, ratios) in sizes.into_iter().zip(sums) {
            let deviation = (SAMPLE_BYTES as f64 / (size as f64 * ROUNDS as f64)).sqrt();
            let is_close = |ratio: &f64| (ratio - 1.0).abs() < 6.0 * deviation;
            assert!(ratios.iter().all(is_close), "{size}: {ratios:?}");
        }
    }
}
