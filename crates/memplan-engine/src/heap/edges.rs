//! One bit a granule, set on the first and last granule of each free span.
//!
//! Blocks have no headers, so this is how a freed block learns whether its neighbours are free.
//!
//! Zeroing the bits up front would touch 8 MiB of a 1 GiB heap, and zeroing them as the top rises
//! would make a huge allocation slow. So they come in sheets. A sheet is zeroed when its first bit
//! is set, and reads as clear until then. Only the sheets' flags are zeroed as the top rises.

use super::Damage;
use super::words::Words;

const BITS: usize = u32::BITS as usize;
const SHEET_WORDS: usize = 256;
const SHEET_GRANULES: usize = SHEET_WORDS * BITS;

const BLANK: usize = 0;
/// Any value but `BLANK` would do; an unlikely one lets `verify` notice a stray write.
const IN_USE: usize = 0x5EE7_ED6E;

pub(super) struct Edges {
    /// The word of the first flag. The flags of the first `sheets` sheets are initialised.
    flags: usize,
    sheets: usize,
    /// The words of the bits. The last sheet may be short.
    bits: usize,
    end: usize,
}

impl Edges {
    /// Places the bitmap for `granules` granules at word `at`.
    pub(super) fn new(at: usize, granules: usize) -> Self {
        let bits = at + granules.div_ceil(SHEET_GRANULES);
        Self {
            flags: at,
            sheets: 0,
            bits,
            end: bits + granules.div_ceil(BITS),
        }
    }

    /// The word after the bitmap.
    pub(super) fn end(&self) -> usize {
        self.end
    }

    /// Clears every bit, and covers no granule.
    pub(super) fn clear_all(&mut self) {
        self.sheets = 0;
    }

    /// Makes the bits of all granules below `limit` usable.
    #[inline]
    pub(super) fn cover(&mut self, words: Words, limit: usize) {
        if limit > self.sheets * SHEET_GRANULES {
            self.add_sheets(words, limit.div_ceil(SHEET_GRANULES) - self.sheets);
        }
    }

    #[cfg_attr(not(for_flash), inline)]
    #[cfg_attr(for_flash, inline(never))]
    pub(super) fn is_set(&self, words: Words, granule: usize) -> bool {
        !self.is_blank(words, granule / SHEET_GRANULES)
            && words.get(self.word_of(granule)) & bit(granule) != 0
    }

    #[cfg_attr(not(for_size), inline(always))]
    pub(super) fn set(&self, words: Words, granule: usize) {
        if self.is_blank(words, granule / SHEET_GRANULES) {
            self.open_sheet(words, granule / SHEET_GRANULES);
        }
        let word = self.word_of(granule);
        words.set(word, words.get(word) | bit(granule));
    }

    /// Clears a bit that has been set before, so that its sheet is in use.
    #[inline]
    pub(super) fn clear(&self, words: Words, granule: usize) {
        let word = self.word_of(granule);
        words.set(word, words.get(word) & !bit(granule));
    }

    /// The first granule in `from..limit` whose bit is set.
    pub(super) fn next(&self, words: Words, mut from: usize, limit: usize) -> Option<usize> {
        let limit = limit.min(self.covered());
        while from < limit {
            if self.is_blank(words, from / SHEET_GRANULES) {
                from = (from + 1).next_multiple_of(SHEET_GRANULES);
                continue;
            }
            let ahead = words.get(self.word_of(from)) >> (from % BITS);
            if ahead != 0 {
                return Some(from + ahead.trailing_zeros() as usize).filter(|&edge| edge < limit);
            }
            from = (from + 1).next_multiple_of(BITS);
        }
        None
    }

    /// The word that holds the bit of `granule`.
    #[inline]
    pub(super) fn word_of(&self, granule: usize) -> usize {
        self.bits + granule / BITS
    }

    pub(super) fn verify_flags(&self, words: Words) -> Result<(), Damage> {
        (self.flags..self.flags + self.sheets)
            .try_for_each(|flag| Damage::unless(matches!(words.get(flag), BLANK | IN_USE), flag))
    }

    fn covered(&self) -> usize {
        (self.sheets * SHEET_GRANULES).min((self.end - self.bits) * BITS)
    }

    #[inline]
    fn is_blank(&self, words: Words, sheet: usize) -> bool {
        words.get(self.flags + sheet) == BLANK
    }

    #[cold]
    #[inline(never)]
    fn add_sheets(&mut self, words: Words, count: usize) {
        words.zero(self.flags + self.sheets, count);
        self.sheets += count;
    }

    #[cold]
    #[inline(never)]
    fn open_sheet(&self, words: Words, sheet: usize) {
        let first = self.bits + sheet * SHEET_WORDS;
        words.zero(first, SHEET_WORDS.min(self.end - first));
        words.set(self.flags + sheet, IN_USE);
    }
}

#[inline]
fn bit(granule: usize) -> usize {
    1 << (granule % BITS)
}
