//! A heap's calls as text, which the library writes and `memplan fit` replays.
//!
//! An entry is a few numbers. Each is written five bits to a character, lowest first: its last from
//! `0` to `O`, and any others from `_` to `~`. JSON escapes none of those. `docs/fit.md` has the
//! entries.

pub mod replay;

/// One call. A block goes by its place, the granule where it starts. Lengths are in granules too.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are as the summary says")]
pub enum Entry {
    /// A new block, aligned to `1 << align_log2` bytes.
    Alloc { at: u64, len: u64, align_log2: u64 },
    /// The end of a block.
    Free { at: u64 },
    /// A block has a new length, and perhaps a new place.
    Resize { from: u64, to: u64, len: u64 },
    /// A block could not grow where it is. If it is then moved, an `Alloc` and a `Free` follow.
    Stuck { at: u64, len: u64 },
    /// A slice that is being built needs this many bytes. The first for a block says what it has.
    Filling { at: u64, bytes: u64 },
    /// That slice is complete.
    Filled { at: u64 },
    /// All free blocks were merged.
    Merge,
}

/// The alignment that every block has.
pub const PLAIN_ALIGN_LOG2: u64 = crate::heap::GRANULE.ilog2() as u64;

/// Memory from the system starts at a multiple of this.
pub const PAGE: usize = 4096;

/// No entry has more characters.
pub const LONGEST_ENTRY: usize = 4 * u64::BITS.div_ceil(DIGIT_BITS) as usize;

const DIGIT_BITS: u32 = 5;
const BASE: u8 = 1 << DIGIT_BITS;
const LAST_DIGITS: u8 = b'0';
const OTHER_DIGITS: u8 = b'_';

/// An entry's first number has one of these in its lowest bits, and a value above them.
const KIND_BITS: u32 = 2;
const ALLOC: u64 = 0;
const FREE: u64 = 1;
const RESIZE: u64 = 2;
const RARE: u64 = 3;

/// The values of `RARE`. From `ALIGNED` up it is the logarithm of a new block's alignment.
const MERGE: u64 = 0;
const STUCK: u64 = 1;
const FILLING: u64 = 2;
const FILLED: u64 = 3;
const ALIGNED: u64 = PLAIN_ALIGN_LOG2 + 1;

/// The place last written, or the end of the block if that was new. Each place is written as its
/// distance from here, which is usually short.
#[derive(Clone, Copy, Default)]
pub struct Cursor(pub u64);

impl Cursor {
    /// Gives `put` each character of `entry`.
    #[inline]
    pub fn write(&mut self, entry: Entry, mut put: impl FnMut(u8)) {
        let mut numbers = |kind: u64, value: u64, rest: &[u64]| {
            write_number(value << KIND_BITS | kind, &mut put);
            rest.iter().for_each(|&it| write_number(it, &mut put));
        };
        match entry {
            Entry::Alloc {
                at,
                len,
                align_log2,
            } => {
                match align_log2 < ALIGNED {
                    true => numbers(ALLOC, len, &[self.step_to(at)]),
                    false => numbers(RARE, align_log2, &[len, self.step_to(at)]),
                }
                self.0 = at.wrapping_add(len);
            }
            Entry::Free { at } => numbers(FREE, self.step_to(at), &[]),
            Entry::Resize { from, to, len } => {
                numbers(RESIZE, len, &[self.step_to(from), self.step_to(to)]);
            }
            Entry::Stuck { at, len } => numbers(RARE, STUCK, &[len, self.step_to(at)]),
            Entry::Filling { at, bytes } => numbers(RARE, FILLING, &[bytes, self.step_to(at)]),
            Entry::Filled { at } => numbers(RARE, FILLED, &[self.step_to(at)]),
            Entry::Merge => numbers(RARE, MERGE, &[]),
        }
    }

    /// Takes an entry off the front of `text`. `None` if it does not start with a whole one.
    pub fn read(&mut self, text: &mut &[u8]) -> Option<Entry> {
        let mut next = || read_number(text);
        let first = next()?;
        let entry = match (first % (1 << KIND_BITS), first >> KIND_BITS) {
            (ALLOC, len) => self.read_alloc(len, next()?, PLAIN_ALIGN_LOG2),
            (RARE, align_log2 @ ALIGNED..) => self.read_alloc(next()?, next()?, align_log2),
            (FREE, step) => Entry::Free { at: self.go(step) },
            (RESIZE, len) => Entry::Resize {
                from: self.go(next()?),
                to: self.go(next()?),
                len,
            },
            (RARE, STUCK) => Entry::Stuck {
                len: next()?,
                at: self.go(next()?),
            },
            (RARE, FILLING) => Entry::Filling {
                bytes: next()?,
                at: self.go(next()?),
            },
            (RARE, FILLED) => Entry::Filled {
                at: self.go(next()?),
            },
            (RARE, MERGE) => Entry::Merge,
            _ => return None,
        };
        Some(entry)
    }

    fn read_alloc(&mut self, len: u64, step: u64, align_log2: u64) -> Entry {
        let at = self.go(step);
        self.0 = at.wrapping_add(len);
        Entry::Alloc {
            at,
            len,
            align_log2,
        }
    }

    /// Moves to `place`. Steps of 0, -1, 1, -2 and so on are numbered from 0.
    #[inline]
    fn step_to(&mut self, place: u64) -> u64 {
        let step = place.wrapping_sub(core::mem::replace(&mut self.0, place)) as i64;
        ((step << 1) ^ (step >> 63)) as u64
    }

    fn go(&mut self, step: u64) -> u64 {
        self.0 = (self.0).wrapping_add((step >> 1) ^ (step & 1).wrapping_neg());
        self.0
    }
}

#[inline]
fn write_number(mut number: u64, put: &mut impl FnMut(u8)) {
    while number >= BASE.into() {
        put(OTHER_DIGITS + number as u8 % BASE);
        number >>= DIGIT_BITS;
    }
    put(LAST_DIGITS + number as u8);
}

fn read_number(text: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(DIGIT_BITS as usize) {
        let character = *text.split_off_first()?;
        let digit = |first| Some(character.wrapping_sub(first)).filter(|&it| it < BASE);
        if let Some(last) = digit(LAST_DIGITS) {
            return Some(number | u64::from(last) << shift);
        }
        number |= u64::from(digit(OTHER_DIGITS)?) << shift;
    }
    None
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;

    fn text_of(entries: &[Entry]) -> Vec<u8> {
        let (mut text, mut cursor) = (Vec::new(), Cursor::default());
        for &entry in entries {
            cursor.write(entry, |it| text.push(it));
        }
        text
    }

    #[test]
    fn every_entry_is_read_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut entries = Vec::new();
        for _ in 0..1000 {
            let [at, to, len] = [(); 3].map(|()| random.u64(..) >> random.u32(4..64));
            let align_log2 = random.u64(PLAIN_ALIGN_LOG2..16);
            entries.extend([
                Entry::Alloc {
                    at,
                    len,
                    align_log2,
                },
                Entry::Free { at: to },
                Entry::Resize { from: at, to, len },
                Entry::Stuck { at, len },
                Entry::Filling { at: to, bytes: len },
                Entry::Filled { at },
                Entry::Merge,
            ]);
        }
        let text = text_of(&entries);
        assert!((text.iter()).all(|it| it.is_ascii_graphic() && !b"\"\\".contains(it)));
        let (mut rest, mut cursor) = (&text[..], Cursor::default());
        assert!(core::iter::from_fn(|| cursor.read(&mut rest)).eq(entries));
    }

    /// Captures keep this text, so it must never change its meaning.
    #[test]
    fn the_text_is_as_the_manual_says() {
        let entries = [
            Entry::Alloc {
                at: 40,
                len: 3,
                align_log2: 4,
            },
            Entry::Alloc {
                at: 44,
                len: 1,
                align_log2: 6,
            },
            Entry::Stuck { at: 40, len: 5 },
            Entry::Resize {
                from: 44,
                to: 44,
                len: 2,
            },
            Entry::Filling { at: 44, bytes: 30 },
            Entry::Filled { at: 44 },
            Entry::Free { at: 40 },
            Entry::Merge,
        ];
        assert_eq!(text_of(&entries), b"<o2K12759:80;N0?0M3");
    }
}
