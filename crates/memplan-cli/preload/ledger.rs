//! The memory that the program shares with the command, which outlives any way of dying.
//!
//! Both sides compile this file. Every field is atomic and any bits are valid, since the program
//! may write over all of it.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use memplan_engine::level::{Level, Share};
use memplan_engine::owners::Owners;
use memplan_engine::threads::SLOTS;

/// One file holds the library and, from this offset, the ledger.
pub const LEDGER_OFFSET: usize = 1 << 20;

/// The size of the largest heap.
pub const LARGEST_BUDGET: u64 = 16 << 30;

/// How many refused requests are described. The rest are only counted.
pub const DESCRIBED_REFUSALS: u64 = 8;

/// An index into [`Ledger::sites`].
pub type SiteId = u16;

/// Stands for every call site that could not be told apart.
pub const UNKNOWN_SITE: SiteId = 0;

#[repr(C)]
pub struct Ledger {
    pub settings: Settings,
    pub totals: Totals,
    pub mailbox: Mailbox,
    /// The bytes asked for and not yet freed, in all and by call site.
    pub used: Level<Padded, SLOTS>,
    pub sites: Owners<{ 1 << SiteId::BITS }, SLOTS>,
    pub event_count: Word,
    pub events: [Event; 1 << 15],
}

/// Written by the command before the program starts.
#[repr(C)]
pub struct Settings {
    /// The command's process ID. Only its child is measured.
    pub command: Word,
    pub budget: Word,
    pub checked: Word,
    pub traced: Word,
    pub finds_sites: Word,
}

#[repr(C, align(64))]
pub struct Totals {
    /// The least budget that holds every block so far where it was put.
    pub footprint: Word,
    pub refusals: Word,
    /// Set from an `exec` until the library starts in the new program.
    pub between_programs: Word,
}

/// A share with a pair of cache lines to itself.
#[repr(C, align(128))]
pub struct Padded(pub Share);

impl AsRef<Share> for Padded {
    #[inline(always)]
    fn as_ref(&self) -> &Share {
        &self.0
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
    question: [Word; 4],
    pub answer: Word,
}

impl Mailbox {
    pub const IDLE: u32 = 0;
    pub const ASKED: u32 = 1;
    /// No more answers will come.
    pub const CLOSED: u32 = 2;

    pub fn post(&self, question: Question) {
        let words = match question {
            Question::Started => [1, 0, 0, 0],
            Question::Unloaded => [2, 0, 0, 0],
            Question::EventsFull => [3, 0, 0, 0],
            Question::Frame { address, thread } => [4, address, thread, 0],
            Question::Fault(it) => {
                let sites = u64::from(it.site) << SiteId::BITS | u64::from(it.owner);
                [5, it.kind as u64, sites, it.size]
            }
        };
        for (word, value) in self.question.iter().zip(words) {
            word.set(value);
        }
    }

    pub fn question(&self) -> Option<Question> {
        Some(match self.question.each_ref().map(Word::get) {
            [1, ..] => Question::Started,
            [2, ..] => Question::Unloaded,
            [3, ..] => Question::EventsFull,
            [4, address, thread, _] => Question::Frame { address, thread },
            [5, kind, sites, size] => Question::Fault(Fault {
                kind: *FaultKind::ALL.get(kind as usize)?,
                site: (sites >> SiteId::BITS) as SiteId,
                owner: sites as SiteId,
                size,
            }),
            _ => return None,
        })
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
    /// What is at this return address? The answer is a [`Frame`].
    Frame {
        address: u64,
        thread: u64,
    },
    Fault(Fault),
}

#[derive(Clone, Copy)]
pub struct Fault {
    pub kind: FaultKind,
    /// The call that failed, or that found the damage.
    pub site: SiteId,
    /// The call that made the damaged block.
    pub owner: SiteId,
    /// Of the request, or of the damaged block.
    pub size: u64,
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
}

impl FaultKind {
    const ALL: [Self; 6] = [
        Self::OverBudget,
        Self::NoMemory,
        Self::DoubleFree,
        Self::NotABlock,
        Self::Overrun,
        Self::OverrunAtExit,
    ];
}

/// What is known of the function that a return address is in.
///
/// Its frame ends `size` words above the stack pointer or, with `from_bp`, above `rbp`. The last
/// of those words is the next return address.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub site: SiteId,
    pub role: Role,
    pub from_bp: bool,
    pub size: u16,
    /// How many words below the end it keeps its caller's `rbp`; 0 if that is still in place.
    pub saved_bp: u16,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    /// Worth reporting.
    #[default]
    Site,
    /// It allocates for its caller, like `xmalloc`.
    Wrapper,
    /// It is in the C or C++ runtime.
    Runtime,
    /// Not worth reporting, and its caller cannot be found.
    DeadEnd,
}

impl Frame {
    pub fn to_bits(self) -> u64 {
        let flags = self.role as u16 | u16::from(self.from_bp) << 2;
        let fields = [self.saved_bp, self.size, flags, self.site];
        (fields.into_iter()).fold(0, |bits, field| bits << 16 | u64::from(field))
    }

    /// The site of the frame with these bits, if it is worth reporting.
    #[inline(always)]
    pub fn site_in(bits: u64) -> Option<SiteId> {
        (bits >> 16 & 3 == Role::Site as u64).then_some(bits as SiteId)
    }

    pub fn from_bits(bits: u64) -> Self {
        let [site, flags, size, saved_bp] = [0, 16, 32, 48].map(|shift| (bits >> shift) as u16);
        Self {
            site,
            role: [Role::Site, Role::Wrapper, Role::Runtime, Role::DeadEnd][flags as usize & 3],
            from_bp: flags & 4 != 0,
            size,
            saved_bp,
        }
    }
}

/// A number with one writer at a time, so that changing it needs no locked instruction.
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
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
