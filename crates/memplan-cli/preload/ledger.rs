//! The memory that one measured process shares with the command, which outlives any way of dying.
//!
//! Both sides compile this file. Every field is atomic and any bits are valid, since the program
//! may write over all of it.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use memplan_engine::level::{Level, Padded};
use memplan_engine::owners::{AccountId, FIRST_PLACE, MOST_PLACES, NodeId, Row, SiteCounts};
use memplan_engine::threads::SLOTS;

/// The size of the largest heap.
pub const LARGEST_BUDGET: u64 = 16 << 30;

/// How many refused requests are described. The rest are only counted.
pub const DESCRIBED_REFUSALS: u64 = 8;

/// The store of owners follows its ledger, at this distance.
pub const STORE_OFFSET: usize = size_of::<Ledger>().next_multiple_of(1 << 16);

/// The one region in the store.
pub const MALLOC: Row = 1;

/// Every place is below this.
pub const PLACES: usize = FIRST_PLACE as usize + MOST_PLACES;

/// Values of [`Settings::backtraces`].
pub const OFF: u64 = 0;
pub const SAMPLED: u64 = 1;
pub const ALL: u64 = 2;

#[repr(C)]
pub struct Ledger {
    pub settings: Settings,
    pub totals: Totals,
    pub mailbox: Mailbox,
    pub clock: Clock,
    pub own_pages: OwnPages,
    /// The bytes asked for and not yet freed, in all and by call site.
    pub used: Level<Padded, SLOTS>,
    pub sites: SiteCounts<PLACES, SLOTS>,
    pub event_count: Word,
    pub events: [Event; 1 << 15],
}

/// Written by the command before the program starts.
#[repr(C)]
pub struct Settings {
    pub budget: Word,
    pub checked: Word,
    pub traced: Word,
    pub backtraces: Word,
    pub store_len: Word,
}

#[repr(C, align(64))]
pub struct Totals {
    /// The least budget that holds every block so far where it was put.
    pub footprint: Word,
    pub refusals: Word,
    /// The heap lies from this address up.
    pub heap_start: Word,
    /// Set from an `exec` until the library starts in the new program.
    pub between_programs: Word,
    /// What the library takes for finding backtraces, and the most that it could.
    pub tracer_memory: [Word; 2],
}

/// The command keeps the current frame here.
#[repr(C, align(64))]
pub struct Clock(pub AtomicU32);

/// The addresses that the library takes for itself, which are not the program's resident memory.
#[repr(C)]
pub struct OwnPages {
    count: AtomicU32,
    /// Room for each thread's tracer, and some more.
    ranges: [[Word; 2]; SLOTS + 64],
}

impl OwnPages {
    pub fn add(&self, range: Range<usize>) {
        if let Some([start, end]) = self.ranges.get(self.count.fetch_add(1, Relaxed) as usize) {
            start.set(range.start as u64);
            end.set(range.end as u64);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        let ranges = self.ranges.iter().take(self.count.load(Relaxed) as usize);
        ranges.map(|[start, end]| start.get() as usize..end.get() as usize)
    }

    pub fn clear(&self) {
        self.count.store(0, Relaxed);
    }
}

/// One call, for the trace. `old` is 0 in an allocation, and `new` is 0 in a free.
#[repr(C)]
pub struct Event {
    pub old: Word,
    pub new: Word,
    pub size: Word,
    pub align: Word,
}

/// The program asks one question at a time, and sleeps on `turn` until it has the answer.
#[repr(C, align(64))]
pub struct Mailbox {
    pub turn: AtomicU32,
    question: [Word; 6],
    pub answer: Word,
}

impl Mailbox {
    pub const IDLE: u32 = 0;
    pub const ASKED: u32 = 1;

    pub fn post(&self, question: Question) {
        let words: &[u64] = match question {
            Question::Started => &[1],
            Question::Unloaded => &[2],
            Question::EventsFull => &[3],
            Question::Frame { address, thread } => &[4, address, thread],
            Question::Fault(it) => &[
                5,
                it.kind as u64,
                it.path.into(),
                it.owner.into(),
                it.size,
                it.at,
            ],
            Question::Exiting(it) => &[6, it.thread, it.sp, it.path.into(), it.heap[0], it.heap[1]],
        };
        for (word, value) in self.question.iter().zip(words) {
            word.set(*value);
        }
    }

    pub fn question(&self) -> Option<Question> {
        Some(match self.question.each_ref().map(Word::get) {
            [1, ..] => Question::Started,
            [2, ..] => Question::Unloaded,
            [3, ..] => Question::EventsFull,
            [4, address, thread, ..] => Question::Frame { address, thread },
            [5, kind, path, owner, size, at] => Question::Fault(Fault {
                kind: *FaultKind::ALL.get(kind as usize)?,
                path: path as NodeId,
                owner: owner as AccountId,
                size,
                at,
            }),
            [6, thread, sp, path, start, end] => Question::Exiting(Exit {
                thread,
                sp,
                path: path as NodeId,
                heap: [start, end],
            }),
            _ => return None,
        })
    }
}

/// Questions come in bursts, and most take less time than sleeping and being woken would. So each side
/// first spins for some microseconds, unless that has just failed, as it does on a busy machine.
pub struct Spinner {
    rest: Word,
}

impl Spinner {
    pub const fn new() -> Self {
        Self { rest: Word::new() }
    }

    pub fn until(&self, is_done: impl Fn() -> bool) {
        const SPINS: usize = 2000;
        const REST: u64 = 4;
        let spin = |_| {
            core::hint::spin_loop();
            is_done()
        };
        match self.rest.get() {
            0 if (0..SPINS).any(spin) => {}
            0 => self.rest.set(REST),
            rest => self.rest.set(rest - 1),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Question {
    /// A program has started, perhaps in place of another.
    Started,
    /// A library has been closed, so addresses may change their meaning.
    Unloaded,
    /// The command must empty [`Ledger::events`].
    EventsFull,
    /// What is at this return address? The answer is the engine's `Frame`.
    Frame {
        address: u64,
        thread: u64,
    },
    Fault(Fault),
    /// The command may look for lost blocks, while this thread waits.
    Exiting(Exit),
}

#[derive(Clone, Copy)]
pub struct Exit {
    pub thread: u64,
    /// Its stack is in use from here up, where its registers have been put too.
    pub sp: u64,
    /// Its backtrace.
    pub path: NodeId,
    /// The addresses that blocks may have covered.
    pub heap: [u64; 2],
}

#[derive(Clone, Copy)]
pub struct Fault {
    pub kind: FaultKind,
    /// The backtrace of the call that failed, or that found the damage.
    pub path: NodeId,
    /// That of the damaged block, or 0.
    pub owner: AccountId,
    /// Of the request, or of the damaged block.
    pub size: u64,
    /// The byte of that block that a write after free has changed.
    pub at: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FaultKind {
    OverBudget,
    /// The system, or the size of the largest heap, did not allow the request.
    NoMemory,
    DoubleFree,
    NotABlock,
    Overrun,
    OverrunAtExit,
    WriteAfterFree,
    WriteAfterFreeAtExit,
}

impl FaultKind {
    const ALL: [Self; 8] = [
        Self::OverBudget,
        Self::NoMemory,
        Self::DoubleFree,
        Self::NotABlock,
        Self::Overrun,
        Self::OverrunAtExit,
        Self::WriteAfterFree,
        Self::WriteAfterFreeAtExit,
    ];

    pub fn is_refusal(self) -> bool {
        matches!(self, Self::OverBudget | Self::NoMemory)
    }

    pub fn is_found_at_exit(self) -> bool {
        matches!(self, Self::OverrunAtExit | Self::WriteAfterFreeAtExit)
    }
}

/// A number with one writer at a time, so that changing it needs no locked instruction.
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// Returns the sum.
    #[inline]
    pub fn add(&self, amount: u64) -> u64 {
        let sum = self.get().wrapping_add(amount);
        self.set(sum);
        sum
    }

    #[inline]
    pub fn raise_to(&self, value: u64) {
        if value > self.get() {
            self.set(value);
        }
    }

    /// Resets it. A racing [`raise_to`](Self::raise_to) shows in this result or in the next.
    pub fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }
}
