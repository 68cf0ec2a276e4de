//! From a heap's journal to the calls that the program made, whatever became of them in that run.

use foldhash::HashMap;
use memplan_engine::heap::{GRANULE, MAX_BYTES};
use memplan_engine::journal::replay::{Call, Calls, Request};
use memplan_engine::journal::{Cursor, Entry, PLAIN_ALIGN_LOG2};
use memplan_engine::malloc::Format;

use crate::capture::Journal;

/// Twice what the library writes. It bounds the time that a replay takes.
const LONGEST_TEXT: usize = 16 << 20;

#[derive(Clone, Copy)]
struct Live {
    number: u32,
    request: Request,
    /// Whether a slice is being built in it. Its moves then follow from the `Fill`s.
    is_filling: bool,
    /// Its bytes in the run that was recorded.
    held: u64,
}

#[derive(Default)]
struct Reader {
    calls: Calls,
    /// By their places in the run that was recorded.
    live: HashMap<u64, Live>,
    spare_numbers: Vec<u32>,
    used: u64,
    /// The bytes that the recorded heap held, and the most, counting both places of a block that moves.
    held: u64,
    most_held: u64,
}

/// `None` if it is damaged, or is said to be complete and does not reach its heap's `peak`.
pub fn read(journal: &Journal, peak: u64) -> Option<Calls> {
    let (mut text, mut cursor) = (journal.calls.as_bytes(), Cursor::default());
    (text.len() <= LONGEST_TEXT).then_some(())?;
    let mut reader = Reader::default();
    reader.calls.is_skewed = journal.skewed;
    while !text.is_empty() {
        match cursor.read(&mut text)? {
            Entry::Stuck { at, len } => {
                // The block moved in that run, but may grow where it is in another.
                let (mut rest, mut ahead) = (text, cursor);
                if let Some(Entry::Alloc {
                    at: to,
                    len: new,
                    align_log2,
                }) = ahead.read(&mut rest)
                    && new == len
                    && ahead.read(&mut rest) == Some(Entry::Free { at })
                {
                    (text, cursor) = (rest, ahead);
                    reader.note_held(bytes_in(len)?);
                    reader.resize(at, to, len, Some(align_log2))?;
                }
            }
            entry => reader.add(entry)?,
        }
    }
    (!journal.complete || reader.most_held >= peak).then_some(reader.calls)
}

/// `None` if no heap could hold them.
fn bytes_in(granules: u64) -> Option<u64> {
    (granules.checked_mul(GRANULE as u64)).filter(|&bytes| bytes <= MAX_BYTES)
}

impl Reader {
    fn add(&mut self, entry: Entry) -> Option<()> {
        match entry {
            Entry::Alloc {
                at,
                len,
                align_log2,
            } => {
                let held = bytes_in(len)?;
                let request = self.request(held, align_log2)?;
                let number = self.spare_numbers.pop().unwrap_or(self.calls.blocks as u32);
                self.calls.blocks = self.calls.blocks.max(number as usize + 1);
                let mut block = Live {
                    number,
                    request,
                    is_filling: false,
                    held,
                };
                if self.calls.is_skewed && !Format::skewed_keeps_alignment(request.size) {
                    block.request.align_log2 = PLAIN_ALIGN_LOG2 as u8;
                }
                self.put(at, block, Some(Call::Alloc(number, request)))
            }
            Entry::Free { at } => {
                let number = self.take(at)?.number;
                self.spare_numbers.push(number);
                self.calls.list.push(Call::Free(number));
                Some(())
            }
            Entry::Resize { from, to, len } => self.resize(from, to, len, None),
            Entry::Filling { at, bytes } => {
                let mut block = self.take(at)?;
                block.request = self.request(bytes, block.request.align_log2.into())?;
                let call = if block.is_filling {
                    Call::Fill
                } else {
                    Call::Resize
                };
                block.is_filling = true;
                self.put(at, block, Some(call(block.number, block.request)))
            }
            Entry::Filled { at } => {
                let mut block = self.take(at)?;
                block.is_filling = false;
                self.put(at, block, Some(Call::Resize(block.number, block.request)))
            }
            Entry::Merge => {
                self.calls.list.push(Call::Merge);
                Some(())
            }
            Entry::Stuck { .. } => Some(()),
        }
    }

    fn resize(&mut self, from: u64, to: u64, len: u64, align_log2: Option<u64>) -> Option<()> {
        let mut block = self.take(from)?;
        block.held = bytes_in(len)?;
        if block.is_filling {
            return self.put(to, block, None);
        }
        let align_log2 = align_log2.unwrap_or(block.request.align_log2.into());
        block.request = self.request(block.held, align_log2)?;
        self.put(to, block, Some(Call::Resize(block.number, block.request)))
    }

    /// `None` if no heap could meet it.
    fn request(&mut self, size: u64, align_log2: u64) -> Option<Request> {
        ((1..=MAX_BYTES).contains(&size) && align_log2 < 31).then_some(())?;
        self.calls.largest_align = self.calls.largest_align.max(1 << align_log2);
        Some(Request {
            size: size.try_into().ok()?,
            align_log2: align_log2 as u8,
        })
    }

    fn take(&mut self, at: u64) -> Option<Live> {
        let block = self.live.remove(&at)?;
        self.used -= block.charge();
        self.held -= block.held;
        Some(block)
    }

    fn note_held(&mut self, more: u64) {
        self.most_held = self.most_held.max(self.held + more);
    }

    fn put(&mut self, at: u64, block: Live, call: Option<Call>) -> Option<()> {
        self.note_held(block.held);
        self.held += block.held;
        self.used += block.charge();
        self.calls.peak = self.calls.peak.max(self.used);
        self.calls.list.extend(call);
        (self.used <= MAX_BYTES && self.live.insert(at, block).is_none()).then_some(())
    }
}

impl Live {
    fn charge(&self) -> u64 {
        (self.request.size as u64).next_multiple_of(GRANULE as u64)
    }
}
