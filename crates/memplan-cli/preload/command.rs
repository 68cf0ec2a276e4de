//! The program's side of the ledger. In a process that is not measured, all of this does nothing.

use core::ptr::NonNull;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, Release};

use memplan_engine::malloc::{Block, State};
use memplan_engine::{fork, level, threads};

use crate::callers::{self, Caller};
use crate::inbox::Notice;
use crate::ledger::{ALL, DESCRIBED_REFUSALS, Fault, FaultKind, Ledger, Question, Word};
use crate::notices;
use crate::system::{self, Id};

/// The ID of the measured process. A child of `vfork` shares this memory, but not the ID.
static MEASURED: AtomicU64 = AtomicU64::new(0);

/// Zeroed memory is a valid one that stands for no command.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Command(Option<&'static Ledger>);

impl Command {
    pub const NONE: Self = Self(None);

    /// Joins the command, if it wants this process measured.
    ///
    /// # Safety
    ///
    /// It may be called once, before there is a second thread.
    pub unsafe fn join() -> Self {
        // SAFETY: the caller's promise.
        let answer = unsafe { notices::open() }
            .and_then(|()| notices::post(Notice::Starting, system::program_path().to_bytes()));
        // SAFETY: the caller's promise.
        let command = unsafe { Self::with_ledger_at(answer.map_or(0, |[offset, _]| offset)) };
        if let Some(ledger) = command.0 {
            let ranges = [Some(system::own_addresses()), notices::addresses()];
            (ranges.into_iter().flatten()).for_each(|it| ledger.own_pages.add(it));
        }
        command.ask(Question::Started);
        threads::ON_VACATE.set(Some(&(vacate as fn(usize))));
        command
    }

    /// # Safety
    ///
    /// The process must have one thread. `offset` must be 0, or the command's answer to its start or
    /// to the `fork` that made it.
    pub unsafe fn with_ledger_at(offset: u64) -> Self {
        let open = || {
            let (file, offset) = (notices::shared_file()?, offset as usize);
            let start = system::map_shared(file, offset, size_of::<Ledger>())?;
            // SAFETY: the mapping is aligned, of a ledger's size and never unmapped, and any bits are
            // a ledger.
            let ledger = unsafe { start.cast::<Ledger>().as_ref() };
            // SAFETY: the caller's promise. For a `fork`, the command copies the parent's store.
            unsafe { callers::open_store(ledger, file, offset) }?;
            ledger
                .own_pages
                .add(system::addresses(start, size_of::<Ledger>()));
            MEASURED.store(system::id(Id::Process), Relaxed);
            Some(ledger)
        };
        Self((offset != 0).then(open).flatten())
    }

    /// Whether the ledger is that of the parent, whose memory this process shares.
    pub fn is_borrowed(self) -> bool {
        self.is_joined() && MEASURED.load(Relaxed) != system::id(Id::Process)
    }

    pub fn is_joined(self) -> bool {
        self.0.is_some()
    }

    pub fn has_all_backtraces(self) -> bool {
        self.0.is_some_and(|it| it.settings.backtraces.get() == ALL)
    }

    pub fn note_tracer_memory(self, (used, most): (usize, usize)) {
        if let Some([used_word, most_word]) = self.0.map(|it| &it.totals.tracer_memory) {
            used_word.set(used as u64);
            most_word.set(most as u64);
        }
    }

    pub fn note_own_pages(self, start: NonNull<u8>, len: usize) {
        if let Some(ledger) = self.0 {
            ledger.own_pages.add(system::addresses(start, len));
        }
    }

    pub fn note_heap(self, start: usize) {
        if let Some(ledger) = self.0 {
            ledger.totals.heap_start.set(start as u64);
        }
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

    /// `None` unless this very process is measured.
    pub fn between_programs(self) -> Option<&'static Word> {
        Some(
            &self
                .0
                .filter(|_| !self.is_borrowed())?
                .totals
                .between_programs,
        )
    }

    /// Counts a new block. It returns the payload, so that a caller can end in a jump to the slow
    /// paths and save no register.
    ///
    /// # Safety
    ///
    /// `caller` must be of a call that this thread is still in, and the block must be live.
    #[inline(always)]
    pub unsafe fn count_made(self, block: Block, caller: Caller) -> NonNull<u8> {
        let Block { payload, size, .. } = block;
        match self.0 {
            None => payload,
            Some(ledger) if callers::try_skip(ledger, size) => rise(payload, size, ledger),
            // SAFETY: the caller's promise.
            Some(ledger) => unsafe { count_owned(payload, caller, ledger) },
        }
    }

    /// Counts a block that has been freed or resized.
    #[inline(always)]
    pub fn count_freed(self, block: Block) {
        match self.0 {
            None => {}
            Some(ledger) if block.owner == 0 => fall(block.size, ledger),
            Some(ledger) => count_owned_freed(block, ledger),
        }
    }

    /// # Safety
    ///
    /// `caller` must be of a call that this thread is still in.
    #[cold]
    pub unsafe fn refuse(self, kind: FaultKind, caller: Caller, size: usize) {
        let count = self
            .0
            .map(|it| fork::TABLES.with(|| it.totals.refusals.add(1)));
        if count.is_some_and(|count| count <= DESCRIBED_REFUSALS) {
            self.ask(Question::Fault(Fault {
                kind,
                // SAFETY: the caller's promise.
                path: unsafe { caller.path(self) },
                owner: 0,
                size: size as u64,
                at: 0,
            }));
        }
    }

    /// Waits for the command's answer; `None` if it has gone.
    #[cold]
    pub fn ask(self, question: Question) -> Option<u64> {
        let mailbox = &self.0?.mailbox;
        // A handler that allocates or exits would have to ask too.
        let _no_signals = system::Blocked::signals();
        let _one_at_a_time = fork::TABLES.lock();
        // A thread that an `exec` ended may have left a question.
        notices::await_answer(&mailbox.turn)?;
        mailbox.post(question);
        notices::ask(&mailbox.turn)?;
        Some(mailbox.answer.get())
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

/// # Safety
///
/// As for [`Command::count_made`], with the block's payload.
#[inline(never)]
unsafe fn count_owned(
    payload: NonNull<u8>,
    caller: Caller,
    ledger: &'static Ledger,
) -> NonNull<u8> {
    // SAFETY: the caller's promise.
    unsafe {
        let Some(block) = Block::find(payload, State::Live) else {
            return payload;
        };
        caller.count_made(Command(Some(ledger)), ledger, block);
        rise(payload, block.size, ledger)
    }
}

#[inline(always)]
fn count_owned_freed(block: Block, ledger: &Ledger) {
    #[inline(never)]
    fn count(owner: u32, size: usize, ledger: &Ledger) {
        callers::count_freed(ledger, owner, size);
        fall(size, ledger);
    }

    count(block.owner, block.size, ledger);
}

#[inline(always)]
fn rise(payload: NonNull<u8>, size: usize, ledger: &Ledger) -> NonNull<u8> {
    #[inline(never)]
    fn slowly(payload: NonNull<u8>, size: usize, ledger: &Ledger) -> NonNull<u8> {
        let (slot, used) = (threads::slot(), &ledger.used);
        let level = match used
            .get(slot)
            .is_some_and(|share| used.try_rise(&share.0, size))
        {
            true => used.seen_by(slot),
            false => used.add(threads::claim().unwrap_or(threads::SLOTS), size),
        };
        callers::note_level(ledger, level);
        // The optimiser must not see that this is the argument, or it would undo the jump.
        core::hint::black_box(payload)
    }

    match (ledger.used.get(threads::slot())).is_some_and(|share| share.0.try_add(size)) {
        true => payload,
        false => slowly(payload, size, ledger),
    }
}

#[inline(always)]
fn fall(size: usize, ledger: &Ledger) {
    #[inline(never)]
    fn slowly(size: usize, ledger: &Ledger) {
        let slot = threads::claim_eventually().unwrap_or(threads::SLOTS);
        ledger.used.subtract(slot, size, level::MAX_SLACK);
    }

    if !(ledger.used.get(threads::slot())).is_some_and(|share| share.0.try_subtract(size)) {
        slowly(size, ledger);
    }
}

fn vacate(slot: usize) {
    if let Some(ledger) = crate::allocator::get().command().0 {
        ledger.used.vacate(slot);
    }
}
