//! The block cache, through which every byte of a pack is read and checked.

use memplan::Arena;

use super::format::{BLOCK_BYTES, CHECKSUM_BYTES, block_checksum};
use super::{PackError, Storage};

/// How well a pack's block cache has served.
///
/// ```
#[doc = include_str!("example.txt")]
/// pack.group("cave")?;
/// assert_eq!(pack.cache_stats().misses, 1);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// How often a block was wanted and was there.
    pub hits: u64,
    /// How often a block had to be read from the storage.
    pub misses: u64,
}

#[derive(Clone, Copy)]
struct Line {
    block: Option<u32>,
    last_use: u64,
    bytes: [u8; BLOCK_BYTES],
}

pub(super) struct Cache<'m, S> {
    pub storage: S,
    pub stats: CacheStats,
    /// The size of the pack without its table of checksums, which starts here.
    pub body_len: u32,
    lines: &'m mut [Line],
    newest: usize,
}

impl<'m, S: Storage> Cache<'m, S> {
    pub fn new(
        mut storage: S,
        body_len: u32,
        arena: &'m Arena<'_>,
        blocks: usize,
    ) -> Result<Self, PackError> {
        let checksums = u64::from(body_len.div_ceil(BLOCK_BYTES as u32)) * CHECKSUM_BYTES as u64;
        let (expected, found) = (u64::from(body_len) + checksums, storage.size()?);
        if expected > u32::MAX.into() {
            return Err(PackError::Damaged("the header"));
        }
        if found < expected {
            return Err(PackError::Truncated { expected, found });
        }
        let blocks = blocks.max(1);
        let empty = Line {
            block: None,
            last_use: 0,
            bytes: [0; BLOCK_BYTES],
        };
        let lines = (arena.try_alloc_slice(blocks, empty)).map_err(|full| PackError::Full {
            region: full.region,
            requested: full.requested,
            free: full.free,
        })?;
        Ok(Self {
            storage,
            stats: CacheStats::default(),
            body_len,
            lines,
            newest: 0,
        })
    }

    /// Refuses a span that leaves the pack.
    pub fn bound(&self, offset: u64, len: u64) -> Result<(), PackError> {
        let inside = offset + len <= self.body_len.into();
        inside.then_some(()).ok_or(PackError::Damaged("an offset"))
    }

    /// Shows `visit` the bytes of a span, a block's share at a time.
    pub fn scan(
        &mut self,
        offset: u64,
        mut len: usize,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<(), PackError> {
        self.bound(offset, len as u64)?;
        let mut offset = offset as u32;
        while len > 0 {
            let block = self.block(offset / BLOCK_BYTES as u32)?;
            let rest = &block[offset as usize % BLOCK_BYTES..];
            let share = rest.len().min(len);
            visit(&rest[..share]);
            offset += share as u32;
            len -= share;
        }
        Ok(())
    }

    pub fn read(&mut self, offset: u64, out: &mut [u8]) -> Result<(), PackError> {
        let mut done = 0;
        self.scan(offset, out.len(), |share| {
            out[done..][..share.len()].copy_from_slice(share);
            done += share.len();
        })
    }

    pub fn array<const N: usize>(&mut self, offset: u64) -> Result<[u8; N], PackError> {
        let mut bytes = [0; N];
        self.read(offset, &mut bytes).map(|()| bytes)
    }

    fn block(&mut self, number: u32) -> Result<&[u8; BLOCK_BYTES], PackError> {
        let holds_it = |line: &Line| line.block == Some(number);
        if holds_it(&self.lines[self.newest]) {
            self.stats.hits += 1;
        } else if let Some(index) = self.lines.iter().position(holds_it) {
            self.stats.hits += 1;
            self.newest = index;
        } else {
            self.stats.misses += 1;
            let oldest = (0..self.lines.len()).min_by_key(|&index| self.lines[index].last_use);
            self.newest = oldest.unwrap_or(0);
            self.fill_newest(number)?;
        }
        let line = &mut self.lines[self.newest];
        line.last_use = self.stats.hits + self.stats.misses;
        Ok(&line.bytes)
    }

    fn fill_newest(&mut self, number: u32) -> Result<(), PackError> {
        let line = &mut self.lines[self.newest];
        line.block = None;
        let offset = number * BLOCK_BYTES as u32;
        let bytes = &mut line.bytes[..BLOCK_BYTES.min((self.body_len - offset) as usize)];
        self.storage.read_at(offset, bytes)?;
        let mut checksum = [0; CHECKSUM_BYTES];
        let in_table = self.body_len + number * CHECKSUM_BYTES as u32;
        self.storage.read_at(in_table, &mut checksum)?;
        if checksum != block_checksum(number, bytes) {
            return Err(PackError::Checksum { offset });
        }
        line.block = Some(number);
        Ok(())
    }
}
