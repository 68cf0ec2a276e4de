//! The program's side of the ledger. In a child process all of this does nothing.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::block::Block;
use crate::ledger::{
    DESCRIBED_REFUSALS, Fault, FaultKind, LEDGER_OFFSET, Ledger, Mailbox, Question, SiteId,
    UNKNOWN_SITE, Word,
};
use crate::system::{self, Id};

/// Zeroed memory is a valid one that watches nothing.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Watch(Option<&'static Ledger>);

impl Watch {
    pub const NONE: Self = Self(None);

    /// Joins the command, if it is this process's parent.
    pub fn join() -> Self {
        let start = system::own_path()
            .and_then(|path| system::map_shared(path, LEDGER_OFFSET, size_of::<Ledger>()));
        // SAFETY: the mapping is aligned, of a ledger's size and never unmapped, and any bits are
        // a ledger.
        let ledger = start.map(|start| unsafe { start.cast::<Ledger>().as_ref() });
        let watch = Self(ledger.filter(|ledger| is_parent(ledger)));
        watch.ask(Question::Started);
        watch
    }

    #[inline]
    pub fn is_on(self) -> bool {
        self.0.is_some()
    }

    pub fn is_checked(self) -> bool {
        self.0.is_some_and(|it| it.settings.checked.get() != 0)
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
        let Some(ledger) = self.0 else { return };
        let totals = &ledger.totals;
        if let Some(Block { header, .. }) = old {
            let site = &ledger.sites[usize::from(header.site)];
            site.bytes.subtract(header.size as u64);
            site.frees.add(1);
            totals.used.subtract(header.size as u64);
        }
        if let Some(Block { header, .. }) = new {
            let site = &ledger.sites[usize::from(header.site)];
            site.peak.raise_to(site.bytes.add(header.size as u64));
            site.allocations.add(1);
            totals
                .recent_peak
                .raise_to(totals.used.add(header.size as u64));
        }
        if ledger.settings.traced.get() != 0 {
            let address = |block: Option<Block>| block.map_or(0, |it| it.payload.addr().get());
            let (size, align) = new.map_or((0, 0), |it| (it.header.size, it.align()));
            self.trace(ledger, [address(old), address(new), size, align]);
        }
    }

    #[cold]
    pub fn refuse(self, kind: FaultKind, site: SiteId, size: usize) {
        if self
            .0
            .is_some_and(|it| it.totals.refusals.add(1) <= DESCRIBED_REFUSALS)
        {
            self.ask(Question::Fault(Fault {
                kind,
                site,
                owner: UNKNOWN_SITE,
                size: size as u64,
            }));
        }
    }

    /// Waits for the command's answer; `None` if it has gone. Needs the allocator's lock.
    #[cold]
    pub fn ask(self, question: Question) -> Option<u64> {
        let ledger = self.0?;
        let Ledger { mailbox, .. } = ledger;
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

    #[inline(never)]
    fn trace(self, ledger: &Ledger, values: [usize; 4]) {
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
