//! The program's side of the ledger. In a child process all of this does nothing.

use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memplan_engine::malloc::Block;
use memplan_engine::{fork, level, threads};

use crate::ledger::{
    DESCRIBED_REFUSALS, Fault, FaultKind, LEDGER_OFFSET, Ledger, Mailbox, Question, SiteId,
    UNKNOWN_SITE, Word,
};
use crate::system::{self, Id};

/// Zeroed memory is a valid one that stands for no command.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Command(Option<&'static Ledger>);

impl Command {
    pub const NONE: Self = Self(None);

    /// Joins the command, if it is this process's parent.
    pub fn join() -> Self {
        let start = system::own_path()
            .and_then(|path| system::map_shared(path, LEDGER_OFFSET, size_of::<Ledger>()));
        // SAFETY: the mapping is aligned, of a ledger's size and never unmapped, and any bits are
        // a ledger.
        let ledger = start.map(|start| unsafe { start.cast::<Ledger>().as_ref() });
        let command = Self(ledger.filter(|ledger| is_parent(ledger)));
        command.ask(Question::Started);
        threads::ON_VACATE.set(Some(&(vacate as fn(usize))));
        command
    }

    #[inline(always)]
    pub fn finds_sites(self) -> bool {
        self.0.is_some_and(|it| it.settings.finds_sites.get() != 0)
    }

    pub fn is_checked(self) -> bool {
        self.0.is_some_and(|it| it.settings.checked.get() != 0)
    }

    pub fn is_traced(self) -> bool {
        self.0.is_some_and(|it| it.settings.traced.get() != 0)
    }

    pub fn budget(self) -> u64 {
        self.0.map_or(u64::MAX, |it| it.settings.budget.get())
    }

    pub fn reached(self, footprint: u64) {
        if let Some(ledger) = self.0 {
            ledger.totals.footprint.raise_to(footprint);
        }
    }

    pub fn between_programs(self) -> Option<&'static Word> {
        Some(&self.0?.totals.between_programs)
    }

    /// Counts an allocation, a free or, with both blocks, a resize.
    #[inline(always)]
    pub fn count(self, old: Option<Block>, new: Option<Block>) {
        if let Some(block) = old {
            self.count_one(block, false);
        }
        if let Some(block) = new {
            self.count_one(block, true);
        }
    }

    /// Returns the payload, so that a caller can end in a jump to the slow paths and save no register.
    #[inline(always)]
    pub fn count_one(self, block: Block, is_new: bool) -> NonNull<u8> {
        let Block { payload, size, .. } = block;
        let Some(ledger) = self.0 else { return payload };
        let (slot, used, site) = (threads::slot(), &ledger.used, block.owner as SiteId);
        let is_routine = used.get(slot).is_some_and(|share| match is_new {
            true => used.try_rise(&share.0, size),
            false => share.0.try_subtract(size),
        });
        if !is_routine {
            return count_slowly(payload, ledger, site, size, is_new);
        }
        if self.finds_sites() && !ledger.sites.try_record(slot, (site.into(), size), is_new) {
            return count_site(payload, ledger, site, size, is_new);
        }
        payload
    }

    #[cold]
    pub fn refuse(self, kind: FaultKind, site: SiteId, size: usize) {
        let count = self
            .0
            .map(|it| fork::TABLES.with(|| it.totals.refusals.add(1)));
        if count.is_some_and(|count| count <= DESCRIBED_REFUSALS) {
            self.ask(Question::Fault(Fault {
                kind,
                site,
                owner: UNKNOWN_SITE,
                size: size as u64,
            }));
        }
    }

    /// Waits for the command's answer; `None` if it has gone.
    #[cold]
    pub fn ask(self, question: Question) -> Option<u64> {
        let ledger = self.0?;
        let Ledger { mailbox, .. } = ledger;
        let _one_at_a_time = fork::TABLES.lock();
        // A thread that an `exec` ended may have left a question.
        await_answer(ledger)?;
        mailbox.post(question);
        (mailbox
            .turn
            .compare_exchange(Mailbox::IDLE, Mailbox::ASKED, Release, Relaxed))
        .ok()?;
        system::wake(&mailbox.turn);
        await_answer(ledger)
    }

    /// Writes a call to the trace, if there is one. Such calls must be made one at a time.
    pub fn trace(self, old: Option<Block>, new: Option<Block>, align: usize) {
        let Some(ledger) = self.0.filter(|_| self.is_traced()) else {
            return;
        };
        let address = |block: Option<Block>| block.map_or(0, |it| it.payload.addr().get());
        let values = [
            address(old),
            address(new),
            new.map_or(0, |it| it.size),
            align,
        ];
        if ledger.event_count.get() >= ledger.events.len() as u64 {
            self.ask(Question::EventsFull);
        }
        if let Some(event) = ledger.events.get(ledger.event_count.get() as usize) {
            let words = [&event.old, &event.new, &event.size, &event.align];
            for (word, value) in words.into_iter().zip(values) {
                word.set(value as u64);
            }
            // A kill at any instruction must leave only whole events counted.
            core::sync::atomic::fence(Release);
            ledger.event_count.add(1);
        }
    }
}

#[inline(never)]
fn count_slowly(
    payload: NonNull<u8>,
    ledger: &Ledger,
    site: SiteId,
    size: usize,
    is_new: bool,
) -> NonNull<u8> {
    if is_new {
        (ledger.used).add(threads::claim().unwrap_or(threads::SLOTS), size);
    } else {
        let slot = threads::claim_eventually().unwrap_or(threads::SLOTS);
        ledger.used.subtract(slot, size, level::MAX_SLACK);
    }
    count_site(payload, ledger, site, size, is_new)
}

#[inline(never)]
fn count_site(
    payload: NonNull<u8>,
    ledger: &Ledger,
    site: SiteId,
    size: usize,
    is_new: bool,
) -> NonNull<u8> {
    if ledger.settings.finds_sites.get() != 0 {
        let block = Some((site.into(), size));
        (ledger.sites).record(
            threads::slot(),
            block.filter(|_| !is_new),
            block.filter(|_| is_new),
        );
    }
    // The optimiser must not see that this is the argument, or it would undo the jump.
    core::hint::black_box(payload)
}

fn vacate(slot: usize) {
    if let Some(ledger) = crate::allocator::get().command().0 {
        ledger.used.vacate(slot);
    }
}

fn await_answer(ledger: &Ledger) -> Option<u64> {
    let Ledger { mailbox, .. } = ledger;
    loop {
        match mailbox.turn.load(Acquire) {
            Mailbox::IDLE => return Some(mailbox.answer.get()),
            Mailbox::ASKED if is_parent(ledger) => system::wait(&mailbox.turn, Mailbox::ASKED),
            _ => return None,
        }
    }
}

fn is_parent(ledger: &Ledger) -> bool {
    ledger.settings.command.get() == system::id(Id::Parent)
}
