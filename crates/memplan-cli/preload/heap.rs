//! The heap's memory, and the budget.
//!
//! A heap of another size would put blocks in other places. So the heap is always as large as it
//! can be, and the budget limits how far into it a block may end. A run that was only measured then
//! repeats exactly under any budget that covers its footprint, unless it has threads.
//!
//! No address space is reserved: the heap lies far from other mappings and grows like a `brk`.

use core::alloc::Layout;
use core::cell::{Cell, UnsafeCell};
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use memplan_engine::caches::{Caches, Central};
use memplan_engine::fork::{self, HeapLock};
use memplan_engine::heap::{GRANULE, MAX_BYTES, RawHeap, SKEW, tables_for};
use memplan_engine::malloc::glibc::Statistics;
use memplan_engine::malloc::{Backing, Format};
use memplan_engine::os;

use crate::allocator;
use crate::command::Command;
use crate::ledger::{FaultKind, LARGEST_BUDGET};
use crate::quarantine::{Extent, LateWrite, Quarantine};
use crate::set_once::SetOnce;
use crate::system::{self, PAGE};

const _: () = assert!(LARGEST_BUDGET <= MAX_BYTES);

/// Above the addresses that language runtimes pick for themselves, and below the kernel's.
const FIRST_ADDRESS: usize = 0x4800_0000_0000;
const ADDRESSES_TRIED: usize = 64;
const GROWTH: usize = 1 << 20;
/// A longer block is resized in steps, so that the lock is not held for the copy.
const LONGEST_LOCKED_COPY: usize = 1 << 10;

/// Apart from the heap, so that one test shows both that the library has started and that it caches.
static CACHES: SetOnce<Caches> = SetOnce::new();

#[inline(always)]
pub fn ready_caches() -> Option<&'static Caches> {
    CACHES.get()
}

/// The tables are mapped, and so is everything up to a granule past `reach`.
pub struct Heap {
    /// The address of the first block, and the furthest that the heap has been permitted to go.
    first: usize,
    reach: AtomicUsize,
    format: Format,
    /// Set once `CACHES` has its last value. Until the program starts a thread there are none, and
    /// blocks lie exactly where a `Heap` would put them.
    has_chosen: AtomicBool,
    lock: HeapLock,
    /// These are used under the lock.
    raw: UnsafeCell<RawHeap>,
    quarantine: UnsafeCell<Quarantine>,
    mapped_to: Cell<usize>,
    /// How often it has been permitted to grow, and the thread that last asked.
    growths: Cell<usize>,
    grower: Cell<usize>,
    /// Why the heap was last stopped from growing.
    stopped_by: Cell<FaultKind>,
}

impl Heap {
    /// A guarded heap must not cache.
    pub fn new(format: Format, may_cache: bool, command: Command) -> Option<Self> {
        let size = system::address_space_limit().min(LARGEST_BUDGET);
        let len = (tables_for(size) as usize + GROWTH).next_multiple_of(PAGE);
        let start = (0..ADDRESSES_TRIED)
            .find_map(|index| system::map_at(FIRST_ADDRESS + index * MAX_BYTES as usize, len))?;
        command.note_heap(start.addr().get());
        let skew = if format == Format::Skewed { SKEW } else { 0 };
        // SAFETY: the heap has this memory to itself, and `permit` maps each part before the heap or
        // the program touches it.
        let mut raw = unsafe {
            RawHeap::with_skew(NonNull::slice_from_raw_parts(start, size as usize), skew)
        };
        raw.set_permit(|needed, wanted| {
            let allocator = allocator::get();
            allocator.heap.permit(needed, wanted, allocator.command())
        });
        let first = start.addr().get() + raw.blocks_start();
        Some(Self {
            first,
            reach: AtomicUsize::new(first),
            format,
            has_chosen: AtomicBool::new(!may_cache),
            lock: HeapLock::lease(),
            raw: UnsafeCell::new(raw),
            quarantine: UnsafeCell::new(Quarantine::new()),
            mapped_to: Cell::new(start.addr().get() + len),
            growths: Cell::new(0),
            grower: Cell::new(0),
            stopped_by: Cell::new(FaultKind::NoMemory),
        })
    }

    /// The addresses that blocks may have covered, all of which can be read.
    #[inline(always)]
    pub fn extent(&self) -> Range<usize> {
        self.first..self.reach.load(Relaxed)
    }

    pub fn statistics(&self) -> Statistics {
        let used = self.caches().map(|caches| caches.group().level().used());
        self.with(|raw| {
            // SAFETY: the lock is held, and nothing else refers to it.
            let quarantined = unsafe { &*self.quarantine.get() }.bytes();
            Statistics {
                reached: raw.high_water(),
                used: used.unwrap_or_else(|| raw.used() - quarantined),
            }
        })
    }

    /// Runs `allocate`, which makes one large block. Returns it, and the address from which it is as
    /// the system gave it, and so all zeroes.
    pub fn with_untouched<T>(&self, allocate: impl FnOnce() -> T) -> (T, usize) {
        let before = self.with(|raw| (raw.high_water(), self.growths.get()));
        let block = allocate();
        // If it grew twice, another thread may have used the first part and freed it again.
        let is_ours = self
            .with(|_| self.growths.get() == before.1 + 1 && self.grower.get() == system::thread());
        (
            block,
            if is_ours {
                self.first + before.0
            } else {
                usize::MAX
            },
        )
    }

    #[inline(always)]
    fn caches(&self) -> Option<&Caches> {
        if !self.has_chosen.load(Acquire) && !os::is_single_threaded() {
            self.set_up_caches();
        }
        ready_caches()
    }

    #[cold]
    fn set_up_caches(&self) {
        // Leasing takes a lock that comes before the heap's, and after this one.
        fork::RECORDING.with(|| {
            if !self.has_chosen.load(Acquire) {
                let command = allocator::get().command();
                let budget = command.budget().try_into().unwrap_or(usize::MAX);
                // SAFETY: every thread comes here before it uses the heap, and only the first gets this far.
                unsafe {
                    if let Some(caches) = Caches::lease(&*self.raw.get(), &self.lock, budget, true)
                    {
                        CACHES.set(caches);
                    }
                }
                self.has_chosen.store(true, Release);
            }
        });
    }

    /// The heap's [`Permit`](memplan_engine::heap::Permit), which runs under the lock.
    fn permit(&self, needed: usize, wanted: usize, command: Command) -> usize {
        let footprint = |bytes: usize| bytes as u64 + tables_for(bytes as u64);
        // A small program should not be said to need a whole run that it never used.
        let wanted = wanted.min((needed + needed / 64).next_multiple_of(GRANULE));
        let fits = |&bytes: &usize| footprint(bytes) <= command.budget();
        let Some(bytes) = [wanted, needed].into_iter().find(fits) else {
            self.stopped_by.set(FaultKind::OverBudget);
            return 0;
        };
        let missing = (self.first + bytes + GRANULE).saturating_sub(self.mapped_to.get());
        if missing > 0 {
            let len = missing.next_multiple_of(GROWTH);
            if system::map_at(self.mapped_to.get(), len).is_none() {
                self.stopped_by.set(FaultKind::NoMemory);
                return 0;
            }
            self.mapped_to.set(self.mapped_to.get() + len);
        }
        self.reach.fetch_max(self.first + bytes, Relaxed);
        self.growths.set(self.growths.get() + 1);
        self.grower.set(system::thread());
        command.reached(footprint(bytes));
        bytes
    }

    /// Frees quarantined blocks for as long as `goes_on`, and then quarantines `newest`.
    ///
    /// # Safety
    ///
    /// `newest` must be a guarded block that has just been freed.
    #[inline(never)]
    unsafe fn shed(&self, goes_on: fn(&Quarantine) -> bool, newest: Option<Extent>) {
        self.with(|raw| {
            // SAFETY: the lock is held, and nothing else refers to it.
            let quarantine = unsafe { &mut *self.quarantine.get() };
            while goes_on(quarantine)
                && let Some((start, size)) = quarantine.pop()
            {
                // SAFETY: to the heap, a quarantined block is live.
                unsafe { raw.free(start, size) };
            }
            // SAFETY: the caller's promise.
            newest.inspect(|&block| unsafe { quarantine.push(block) });
        });
    }

    /// Asks the quarantine for a write after free.
    pub fn late_write(&self, ask: fn(&mut Quarantine) -> Option<LateWrite>) -> Option<LateWrite> {
        // SAFETY: the lock is held, and nothing else refers to it.
        self.with(|_| ask(unsafe { &mut *self.quarantine.get() }))
    }

    /// Tries again with an empty quarantine.
    #[cold]
    fn last_chance(&self, layout: Layout) -> Result<NonNull<u8>, FaultKind> {
        let block = (self.format == Format::Guarded).then(|| {
            // SAFETY: there is no new block.
            unsafe { self.shed(|_| true, None) };
            self.with(|raw| raw.alloc(layout))
        });
        block.flatten().ok_or_else(|| self.why_refused(layout))
    }

    fn why_refused(&self, layout: Layout) -> FaultKind {
        self.with(|raw| match layout.size() > raw.capacity() - raw.used() {
            true => FaultKind::NoMemory,
            false if layout.size() as u64 > allocator::get().command().budget() => {
                FaultKind::OverBudget
            }
            false => self.stopped_by.get(),
        })
    }
}

// SAFETY: it holds the lock that the caches were leased with.
unsafe impl Central for Heap {
    #[inline(always)]
    fn with<R>(&self, section: impl FnOnce(&mut RawHeap) -> R) -> R {
        // SAFETY: the lock keeps other threads out, and no section comes back in.
        (self.lock).with(
            #[inline(always)]
            || section(unsafe { &mut *self.raw.get() }),
        )
    }
}

/// A skewed heap with no caches, in a program that has one thread. It leaves all that is unusual,
/// such as a refusal, to a second try on the [`Heap`].
pub struct Unthreaded<'a>(&'a Heap);

impl Heap {
    #[inline(always)]
    pub fn unthreaded(&self) -> Option<Unthreaded<'_>> {
        let is_alone = os::is_single_threaded() && ready_caches().is_none();
        (is_alone && self.format == Format::Skewed).then_some(Unthreaded(self))
    }
}

// SAFETY: the blocks are those of a skewed heap. With one thread, nothing else is using it.
unsafe impl Backing for Unthreaded<'_> {
    type Error = ();

    #[inline(always)]
    fn format(&self) -> Format {
        Format::Skewed
    }

    fn oversized(&self) {}

    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<u8>, ()> {
        // SAFETY: there is no other thread, and this one does not come back in.
        unsafe { &mut *self.0.raw.get() }.alloc(layout).ok_or(())
    }

    unsafe fn resize(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<u8>, ()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.resize(start, old, new) }.map_err(drop)
    }

    #[inline(always)]
    unsafe fn free(&self, start: NonNull<u8>, size: usize) {
        // SAFETY: the caller's promise, and as in `allocate`.
        unsafe { (*self.0.raw.get()).free(start, size) }
    }
}

// SAFETY: the blocks are the engine's, from a heap that is skewed if the format is. If there are
// caches every block goes through them, and `self` is their heap.
unsafe impl Backing for Heap {
    type Error = FaultKind;

    #[inline(always)]
    fn format(&self) -> Format {
        self.format
    }

    fn oversized(&self) -> FaultKind {
        FaultKind::NoMemory
    }

    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<u8>, FaultKind> {
        let block = match self.caches() {
            Some(caches) => {
                // SAFETY: they are this heap's.
                (caches.try_alloc(layout)).or_else(|| unsafe { caches.alloc(self, layout) })
            }
            None => self.with(
                #[inline(always)]
                |raw| raw.alloc(layout),
            ),
        };
        block.map_or_else(|| self.last_chance(layout), Ok)
    }

    unsafe fn resize(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<u8>, FaultKind> {
        let (caches, from, to) = (self.caches(), old.size(), new.size());
        let is_short = new.align() == GRANULE
            && from.max(to) <= LONGEST_LOCKED_COPY
            && self.format != Format::Guarded;
        // SAFETY: the caller's promise. A new block overlaps no other, and shrinking never needs one.
        unsafe {
            let quickly = match caches {
                Some(caches) => (is_short
                    .then(|| caches.try_resize(start, from, to))
                    .flatten())
                .or_else(|| caches.resize_in_place(self, start, from, to)),
                None if is_short => self.with(|raw| raw.resize(start, from, to)),
                None => self.with(|raw| raw.resize_in_place(start, from, to).then_some(start)),
            };
            if let Some(resized) = quickly {
                return Ok(resized);
            }
            let moved = self.allocate(new).inspect(|moved| {
                moved.copy_from_nonoverlapping(start, from);
                self.free(start, from);
            });
            moved.or_else(|kind| {
                let grown = match caches {
                    Some(caches) => caches.grow_downwards(self, start, from, new),
                    None => self.with(|raw| raw.grow_downwards(start, from, new)),
                };
                grown.ok_or(kind)
            })
        }
    }

    #[inline(always)]
    unsafe fn free(&self, start: NonNull<u8>, size: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.caches() {
                Some(caches) => caches.free(self, start, size),
                None if self.format == Format::Guarded => {
                    self.shed(Quarantine::is_full, Some((start, size)))
                }
                None => self.with(
                    #[inline(always)]
                    |raw| raw.free(start, size),
                ),
            }
        }
    }
}
