//! The program's side of the inbox. It takes no lock, so a signal handler or a child of `vfork` may use it.

use core::ffi::CStr;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32};

use crate::inbox::{INBOX_OFFSET, Inbox, Notice, Slot};
use crate::ledger::{Mailbox, Spinner, Word};
use crate::set_once::SetOnce;
use crate::system::{self, Id};

/// The inbox, and the path of the file that has both it and this library.
static OPENED: SetOnce<(&'static Inbox, &'static CStr)> = SetOnce::new();
/// Set once this process has given up on the command.
static IS_CUT_OFF: AtomicBool = AtomicBool::new(false);

/// # Safety
///
/// It may be called once, before there is a second thread.
pub unsafe fn open() -> Option<()> {
    let path = system::own_path()?;
    let start = system::map_shared(path, INBOX_OFFSET, size_of::<Inbox>())?;
    // SAFETY: the caller's promise. The mapping is aligned, of an inbox's size and never unmapped,
    // and any bits are an inbox.
    unsafe { OPENED.set((start.cast().as_ref(), path)) };
    Some(())
}

pub fn addresses() -> Option<Range<usize>> {
    Some(system::addresses(
        NonNull::from(inbox()?).cast(),
        size_of::<Inbox>(),
    ))
}

fn inbox() -> Option<&'static Inbox> {
    let &(inbox, _) = OPENED.get()?;
    (inbox.is_closed.get() == 0 && !IS_CUT_OFF.load(Relaxed)).then_some(inbox)
}

pub fn follows_children() -> bool {
    inbox().is_some_and(|it| it.follows_children.get() != 0)
}

/// The path of this library and of the ledgers, unless a change of user or of root has put it out of reach.
pub fn shared_file() -> Option<&'static CStr> {
    let &(_, path) = OPENED.get()?;
    (inbox().is_some() && system::can_open(path)).then_some(path)
}

/// Waits for the command's answer; `None` if it has gone.
pub fn post(notice: Notice, text: &[u8]) -> Option<[u64; 2]> {
    let (inbox, sender) = (inbox()?, system::id(Id::Process) as u32);
    let parent = system::id(Id::Parent);
    if sender == 1 || parent == 0 {
        // In another namespace, its ID and those of its children would mean other processes.
        // A child of `vfork` sends only these, and must not cut off the parent whose memory it shares.
        let may_share_memory = matches!(
            notice,
            Notice::Vetting { .. }
                | Notice::Replacing
                | Notice::NotReplaced
                | Notice::Leaving { .. }
        );
        IS_CUT_OFF.fetch_or(!may_share_memory, Relaxed);
        return None;
    }
    // A handler that never returned would keep the slot.
    let _no_signals = system::Blocked::signals();
    let slot = take_slot(inbox, sender)?;
    slot.senders_parent.set(parent);
    slot.post(notice, text);
    ask(&slot.turn)?;
    let answer = slot.answer.each_ref().map(Word::get);
    slot.sender.store(0, Release);
    Some(answer)
}

fn take_slot(inbox: &Inbox, sender: u32) -> Option<&Slot> {
    loop {
        for (slot, count) in inbox.slots.iter().zip(1..) {
            if (slot.sender.compare_exchange(0, sender, Acquire, Relaxed)).is_ok() {
                inbox.slots_used.fetch_max(count, Relaxed);
                return Some(slot);
            }
        }
        system::sleep_briefly();
        check_on_command()?;
    }
}

/// Gives the command the turn, and waits to have it back.
pub fn ask(turn: &AtomicU32) -> Option<()> {
    let bell = &inbox()?.bell;
    turn.store(Mailbox::ASKED, Release);
    bell.fetch_add(1, Release);
    system::wake(bell);
    await_answer(turn)
}

pub fn await_answer(turn: &AtomicU32) -> Option<()> {
    static SPINNER: Spinner = Spinner::new();
    let is_answered = || turn.load(Acquire) != Mailbox::ASKED;
    inbox()?;
    if !is_answered() {
        SPINNER.until(is_answered);
    }
    while !is_answered() {
        if system::wait(turn, Mailbox::ASKED).is_none() && !is_answered() {
            check_on_command()?;
        }
    }
    Some(())
}

/// A command that was killed has not closed the inbox, but its file has gone with it.
fn check_on_command() -> Option<()> {
    let is_there = inbox()?.command.get() == system::id(Id::Parent) || shared_file().is_some();
    IS_CUT_OFF.fetch_or(!is_there, Relaxed);
    is_there.then_some(())
}
