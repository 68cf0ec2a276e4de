//! Reads another process's memory, and passes over the pages that it has never touched.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

const PAGE: u64 = 4096;
const WORD: u64 = 8;
/// The most pages that are read at once, and the most whose state is.
const PIECE_PAGES: usize = 64;
const BATCH_PAGES: u64 = 1 << 15;
/// The bits of a page's entry that say that it is in memory or swapped out.
const IS_TOUCHED: u64 = 3 << 62;

pub struct Memory {
    bytes: File,
    pages: File,
    piece: Vec<u64>,
}

impl Memory {
    pub fn of(thread: i32) -> io::Result<Self> {
        Ok(Self {
            bytes: File::open(format!("/proc/{thread}/mem"))?,
            pages: File::open(format!("/proc/{thread}/pagemap"))?,
            piece: vec![0; PIECE_PAGES * (PAGE / WORD) as usize],
        })
    }

    /// Gives `visit` the address and the words of each piece of `range`, in order. The range must
    /// start at a word.
    pub fn each_piece(
        &mut self,
        range: Range<u64>,
        mut visit: impl FnMut(u64, &[u64]),
    ) -> io::Result<()> {
        let pages = range.start / PAGE..range.end.div_ceil(PAGE);
        for first in pages.clone().step_by(BATCH_PAGES as usize) {
            let mut entries = vec![0_u64; BATCH_PAGES.min(pages.end - first) as usize];
            (self.pages).read_exact_at(bytemuck::cast_slice_mut(&mut entries), first * WORD)?;
            let runs = entries.chunk_by(|a, b| (a & IS_TOUCHED == 0) == (b & IS_TOUCHED == 0));
            let mut next = first * PAGE;
            for piece in runs.flat_map(|run| run.chunks(PIECE_PAGES)) {
                let start = next.max(range.start);
                next += piece.len() as u64 * PAGE;
                if piece[0] & IS_TOUCHED != 0 {
                    let words = &mut self.piece[..((next.min(range.end) - start) / WORD) as usize];
                    self.bytes
                        .read_exact_at(bytemuck::cast_slice_mut(words), start)?;
                    visit(start, words);
                }
            }
        }
        Ok(())
    }
}
