//! Writes a heap's calls down, so that `memplan fit` can play them in a release heap of any size.
//!
//! The calls are the same in both builds, since this lies above the checks. A heap decides at its
//! first call whether to keep a journal, and does if a capture is going to be written. Its watcher
//! is then that journal's number, and its lists are hidden between calls, which sends each one here.

mod callers;
mod table;

use core::alloc::Layout;
use core::ptr::NonNull;

use memplan_engine::caches::Caches;
use memplan_engine::heap::GRANULE;
use memplan_engine::journal::{Entry, PAGE};

pub(crate) use self::table::Journal;
pub(super) use self::table::is_any_open;
use crate::base::CHECKED;
use crate::base::fault::{Corruption, Trouble};
use crate::base::site::Call;
use crate::base::sync::AtomicBool;
use crate::base::sync::Ordering::{Acquire, Relaxed, Release};
use crate::base::system::environment;
use crate::checks::RecordedHeap;
use crate::checks::meter::Meter;

/// The watchers that are not a journal's number.
const NOBODY: u8 = 0;
const UNDECIDED: u8 = u8::MAX;
const UNDECIDED_ON_PAGE: u8 = UNDECIDED - 1;

/// How much a global heap writes before it must know that a capture is wanted: some 8,000 calls.
const TRIAL_BYTES: usize = 32 * crate::base::KIB;

static HAS_READ_VARIABLE: AtomicBool = AtomicBool::new(false);
static VARIABLE_NAMES_PATH: AtomicBool = AtomicBool::new(false);
static RECORDER_HAS_PATH: AtomicBool = AtomicBool::new(false);

/// Says whether there is a recorder with a file to write.
pub(crate) fn expect_capture(has_path: bool) {
    RECORDER_HAS_PATH.store(has_path, Relaxed);
}

fn read_variable() {
    let names_path = environment::variable(c"MEMPLAN_CAPTURE", |path| !path.is_empty());
    VARIABLE_NAMES_PATH.store(names_path == Some(true), Relaxed);
    HAS_READ_VARIABLE.store(true, Release);
}

fn is_wanted() -> bool {
    VARIABLE_NAMES_PATH.load(Relaxed) || RECORDER_HAS_PATH.load(Relaxed)
}

/// Sends a new heap's first call here. `start` is its address in a release build.
pub(super) fn offer(heap: &mut RecordedHeap, start: usize) {
    if !HAS_READ_VARIABLE.load(Acquire) {
        read_variable();
    }
    let is_on_page = start.is_multiple_of(PAGE);
    heap.raw().set_watcher(if is_on_page {
        UNDECIDED_ON_PAGE
    } else {
        UNDECIDED
    });
    heap.raw().set_lists_hidden(true);
}

/// The heap is being dropped.
pub(super) fn close(heap: &mut RecordedHeap) {
    if let Some(journal) = Journal::numbered(heap.raw().watcher()) {
        journal.close();
    }
}

/// Throws away a journal that nobody wants, and gives the heap its speed back.
#[cold]
fn abandon(heap: &mut RecordedHeap, journal: &Journal) {
    journal.discard();
    heap.raw().set_watcher(NOBODY);
    heap.raw().set_lists_hidden(false);
}

/// A heap that its caller has to itself. Its changes are those of a [`RecordedHeap`], with the same
/// contracts.
pub(super) struct Journaled<'a> {
    heap: &'a mut RecordedHeap,
    meter: &'a Meter<'a>,
    is_shared: bool,
}

impl<'a> Journaled<'a> {
    #[inline(always)]
    pub(super) fn new(heap: &'a mut RecordedHeap, meter: &'a Meter<'a>, is_shared: bool) -> Self {
        Self {
            heap,
            meter,
            is_shared,
        }
    }

    #[inline(always)]
    pub(super) fn alloc(self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        if CHECKED {
            return self.alloc_noted(layout, call);
        }
        match self.heap.raw().alloc_unwatched(layout) {
            Some(block) => block,
            None => alloc_out_of_line(self.heap, self.meter, self.is_shared, layout),
        }
        .ok_or(Trouble::FULL)
    }

    #[inline(always)]
    pub(super) unsafe fn free(self, block: NonNull<u8>, size: usize) -> Result<(), Corruption> {
        // SAFETY: the caller's promise, and without the checks a block is the algorithm's own.
        unsafe {
            if CHECKED {
                return self.free_noted(block, size);
            }
            if let Some((block, size)) = self.heap.raw().free_unwatched(block, size) {
                free_out_of_line(self.heap, self.meter, self.is_shared, block, size);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) unsafe fn resize_in_place(
        mut self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        let journal = self.before();
        // SAFETY: the caller's promise.
        let outcome = unsafe { self.heap.resize_in_place(block, size, new_size, owner) };
        match (journal, &outcome) {
            (Some(journal), &Ok(resized)) => {
                after_resize(self.heap, journal, block, resized, new_size)
            }
            // The block may be none of the heap's.
            (Some(journal), Err(_)) => after(self.heap, journal, None),
            (None, _) => {}
        }
        outcome
    }

    #[inline(always)]
    pub(super) unsafe fn resize(
        mut self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
    ) -> Option<NonNull<u8>> {
        // Declining leaves a watched heap to the separate steps, which place the block in the same way.
        (!self.is_watched()).then_some(())?;
        // SAFETY: the caller's promise.
        unsafe { self.heap.resize(block, size, new_size) }
    }

    pub(super) unsafe fn grow_downwards(
        mut self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
        call: Call,
    ) -> Option<NonNull<u8>> {
        let journal = self.before();
        // SAFETY: the caller's promise.
        let grown = unsafe { self.heap.grow_downwards(block, old, new, call) };
        if let Some(journal) = journal {
            after_resize(self.heap, journal, block, grown, new.size());
        }
        grown
    }

    /// Lets a global heap start before `main`, when no recorder can have been given a path yet.
    pub(super) fn begin_on_trial(mut self) {
        if self.is_undecided() {
            self.begin(true);
        }
    }

    /// All free blocks are about to be merged.
    pub(super) fn note_merge(mut self) {
        // A heap that is large enough would have had no such report.
        if let Some(journal) = self.journal()
            && !self.meter.checks.is_reporting_overflow()
        {
            after(self.heap, journal, Some(Entry::Merge));
        }
    }

    /// As for [`Source::note_filling`](crate::regions::source::Source::note_filling).
    pub(super) fn note_filling(mut self, block: NonNull<u8>, needed: Option<usize>) -> bool {
        let Some(journal) = self.journal().filter(|it| !it.is_cut()) else {
            return false;
        };
        let at = place_of(self.heap, block);
        let entry = needed.map_or(Entry::Filled { at }, |bytes| Entry::Filling {
            at,
            bytes: bytes as u64,
        });
        after(self.heap, journal, Some(entry));
        true
    }

    /// The caches have used the heap. Once threads share it, most calls no longer come here.
    #[inline(always)]
    pub(super) fn note_caches(mut self, caches: Option<&Caches>) {
        if self.is_watched()
            && let Some(caches) = caches.filter(|it| it.is_shared())
            && let Some(journal) = self.before()
        {
            if !is_wanted() {
                return abandon(self.heap, journal);
            }
            journal.cut();
            journal.callers.note_caches(caches.group());
            journal.note_reach(self.heap.raw().high_water());
        }
    }

    #[inline(always)]
    fn alloc_noted(mut self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        let journal = self.before();
        let outcome = self.heap.alloc(layout, call);
        if let Some(journal) = journal {
            let entry = outcome.as_ref().ok().map(|&block| Entry::Alloc {
                at: place_of(self.heap, block),
                len: len_of(layout.size()),
                align_log2: layout.align().ilog2().into(),
            });
            after(self.heap, journal, entry);
        }
        outcome
    }

    #[inline(always)]
    unsafe fn free_noted(mut self, block: NonNull<u8>, size: usize) -> Result<(), Corruption> {
        let journal = self.before();
        // SAFETY: the caller's promise.
        let outcome = unsafe { self.heap.free(block, size) };
        if let Some(journal) = journal {
            let entry = outcome.is_ok().then(|| Entry::Free {
                at: place_of(self.heap, block),
            });
            after(self.heap, journal, entry);
        }
        outcome
    }

    #[inline(always)]
    fn is_watched(&mut self) -> bool {
        self.heap.raw().watcher() != NOBODY
    }

    #[inline(always)]
    fn is_undecided(&mut self) -> bool {
        matches!(self.heap.raw().watcher(), UNDECIDED | UNDECIDED_ON_PAGE)
    }

    #[inline(always)]
    fn journal(&mut self) -> Option<&'static Journal> {
        Journal::numbered(self.heap.raw().watcher())
    }

    /// Gets the heap ready for a change, after which any journal must be given to `after`.
    #[inline(always)]
    fn before(&mut self) -> Option<&'static Journal> {
        self.is_watched().then_some(())?;
        self.heap.raw().set_lists_hidden(false);
        if self.is_undecided() {
            self.begin(is_wanted());
        }
        self.journal()
    }

    #[inline(always)]
    fn begin(&mut self, is_wanted: bool) {
        let raw = self.heap.raw();
        let is_on_page = raw.watcher() == UNDECIDED_ON_PAGE;
        let number =
            is_wanted.then(|| Journal::open(self.meter, raw.skew(), is_on_page, self.is_shared));
        raw.set_watcher(number.flatten().unwrap_or(NOBODY));
        if raw.watcher() == NOBODY {
            raw.set_lists_hidden(false);
        }
    }
}

/// Notes a change, and makes sure that the next comes here if it should.
#[inline(never)]
fn after(heap: &mut RecordedHeap, journal: &Journal, entry: Option<Entry>) {
    if journal.len() > TRIAL_BYTES && !is_wanted() {
        return abandon(heap, journal);
    }
    if let Some(entry) = entry {
        journal.add(entry);
    }
    if !journal.callers.has_caches() && entry != Some(Entry::Merge) {
        journal.callers.note_call(heap.used());
    }
    // A checked heap's own extent includes its records, so it is worked out afresh after each call.
    let reach = match CHECKED {
        true => heap.used() + heap.raw().holes(),
        false => heap.raw().high_water(),
    };
    journal.note_reach(reach);
    // Even a full journal goes on hearing of calls, for its reach.
    heap.raw().set_lists_hidden(!journal.callers.has_caches());
}

#[cold]
#[inline(never)]
fn after_resize(
    heap: &mut RecordedHeap,
    journal: &Journal,
    old: NonNull<u8>,
    new: Option<NonNull<u8>>,
    size: usize,
) {
    let (from, len) = (place_of(heap, old), len_of(size));
    let entry = new.map_or(Entry::Stuck { at: from, len }, |new| Entry::Resize {
        from,
        to: place_of(heap, new),
        len,
    });
    after(heap, journal, Some(entry));
}

/// The arguments and the result fit in registers, so a caller's fast path needs no stack for them.
#[cold]
#[inline(never)]
fn alloc_out_of_line(
    heap: &mut RecordedHeap,
    meter: &Meter<'_>,
    is_shared: bool,
    layout: Layout,
) -> Option<NonNull<u8>> {
    (Journaled::new(heap, meter, is_shared).alloc_noted(layout, Call::Trait)).ok()
}

/// Like [`alloc_out_of_line`]. Without the checks a free cannot fail.
#[cold]
#[inline(never)]
unsafe fn free_out_of_line(
    heap: &mut RecordedHeap,
    meter: &Meter<'_>,
    is_shared: bool,
    block: NonNull<u8>,
    size: usize,
) {
    // SAFETY: the caller's promise.
    let _ = unsafe { Journaled::new(heap, meter, is_shared).free_noted(block, size) };
}

#[inline(always)]
fn place_of(heap: &mut RecordedHeap, block: NonNull<u8>) -> u64 {
    heap.raw().place_of(block) as u64
}

fn len_of(size: usize) -> u64 {
    size.div_ceil(GRANULE) as u64
}
