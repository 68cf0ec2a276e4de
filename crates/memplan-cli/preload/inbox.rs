//! The memory that all the processes of a run share with the command, where they say who starts and
//! who ends. A process that is measured has a [ledger](super::ledger) besides.
//!
//! Both sides compile this file. As in a ledger, any bits are valid.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32};

use super::ledger::Word;

/// One file holds the library, then from this offset the inbox, and then the ledgers.
pub const INBOX_OFFSET: usize = 1 << 20;

/// The room for a notice's text, with its terminator.
pub const TEXT_BYTES: usize = 1024;

#[repr(C)]
pub struct Inbox {
    /// The size of the inbox, by which another release's is told apart.
    pub signature: Word,
    /// The command's process ID.
    pub command: Word,
    pub follows_children: Word,
    /// Set once no more answers will come, here or in any ledger.
    pub is_closed: Word,
    /// The command sleeps on this, so whoever asks it anything changes it.
    pub bell: AtomicU32,
    pub moment: MomentRequest,
    /// How many of the slots have ever been taken. The pages of the rest are never touched.
    pub slots_used: AtomicU32,
    /// There are many, since a process that is stopped while it has one keeps it.
    pub slots: [Slot; 1024],
}

impl Inbox {
    pub fn used_slots(&self) -> impl Iterator<Item = &Slot> {
        (self.slots.iter()).take(self.slots_used.load(Relaxed) as usize)
    }
}

/// Where `memplan moment` leaves a name, and learns the outcome.
#[repr(C, align(64))]
pub struct MomentRequest {
    pub state: AtomicU32,
    /// It ends at the first zero.
    pub name: [AtomicU8; 64],
}

/// Room for one notice. Every sender waits for its answer, so the command hears of things in the
/// order in which they happen.
#[repr(C, align(64))]
pub struct Slot {
    /// The process that has taken it, or 0. The command frees the slot of one that has died.
    pub sender: AtomicU32,
    /// As in a [`Mailbox`](super::ledger::Mailbox).
    pub turn: AtomicU32,
    pub senders_parent: Word,
    notice: [Word; 3],
    pub answer: [Word; 2],
    /// It ends at the first zero.
    pub text: [AtomicU8; TEXT_BYTES],
}

/// A status is as `wait` gives it. Where an answer is the offset of a ledger, 0 is none.
#[derive(Clone, Copy)]
pub enum Notice {
    /// The library has been loaded into the program that the text names. The answer is a ledger.
    Starting,
    /// The answer is a ledger for the child, and a number for it to give back.
    Forking,
    Forked {
        number: u64,
        has_ledger: bool,
    },
    /// Should the program that the text names get the library? The answer is 0 if not. It is for a
    /// new child, or else to replace the sender.
    Vetting {
        is_for_child: bool,
    },
    /// The sender is about to become the program that the text names.
    Replacing,
    NotReplaced,
    /// The text names the child's program, if it has one of its own.
    Spawned {
        child: u64,
    },
    /// The text is about to be given to `system` or `popen`, which do not tell the child's ID.
    /// The answer is 0 unless the shell should get the library.
    ShellStarting,
    ShellEnded {
        status: u64,
    },
    Reaped {
        child: u64,
        status: u64,
    },
    /// The sender is about to exit. A child of `vfork` shares its parent's heap.
    Leaving {
        shares_heap: bool,
    },
}

impl Slot {
    pub fn post(&self, notice: Notice, text: &[u8]) {
        let words = match notice {
            Notice::Starting => [1, 0, 0],
            Notice::Forking => [2, 0, 0],
            Notice::Forked { number, has_ledger } => [3, number, has_ledger.into()],
            Notice::Vetting { is_for_child } => [4, is_for_child.into(), 0],
            Notice::Replacing => [5, 0, 0],
            Notice::NotReplaced => [6, 0, 0],
            Notice::Spawned { child } => [7, child, 0],
            Notice::ShellStarting => [8, 0, 0],
            Notice::ShellEnded { status } => [9, status, 0],
            Notice::Reaped { child, status } => [10, child, status],
            Notice::Leaving { shares_heap } => [11, shares_heap.into(), 0],
        };
        (self.notice.iter().zip(words)).for_each(|(word, value)| word.set(value));
        let text = text.iter().take(TEXT_BYTES - 1).chain(&[0]);
        (self.text.iter().zip(text)).for_each(|(byte, &value)| byte.store(value, Relaxed));
    }

    pub fn notice(&self) -> Option<Notice> {
        Some(match self.notice.each_ref().map(Word::get) {
            [1, ..] => Notice::Starting,
            [2, ..] => Notice::Forking,
            [3, number, flag] => Notice::Forked {
                number,
                has_ledger: flag != 0,
            },
            [4, flag, _] => Notice::Vetting {
                is_for_child: flag != 0,
            },
            [5, ..] => Notice::Replacing,
            [6, ..] => Notice::NotReplaced,
            [7, child, _] => Notice::Spawned { child },
            [8, ..] => Notice::ShellStarting,
            [9, status, _] => Notice::ShellEnded { status },
            [10, child, status] => Notice::Reaped { child, status },
            [11, flag, _] => Notice::Leaving {
                shares_heap: flag != 0,
            },
            _ => return None,
        })
    }
}
