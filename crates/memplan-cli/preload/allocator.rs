//! Allocating, resizing and freeing, with the counting and the checks.

use core::cell::Cell;
use core::ptr::NonNull;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use crate::block::{self, Block, State};
use crate::callers::{Caller, Callers};
use crate::ledger::{Fault, FaultKind, Question, SiteId, UNKNOWN_SITE};
use crate::lock::Lock;
use crate::quarantine::Quarantine;
use crate::raw::GRANULE;
use crate::region::Region;
use crate::system;
use crate::watch::Watch;

pub static ALLOCATOR: Lock<Option<Allocator>> = Lock::new(None);
static CHECKED: AtomicBool = AtomicBool::new(false);

/// Runs `act` under the lock. The first call, whenever it comes, makes the heap.
#[inline(always)]
pub fn with<R>(act: impl FnOnce(&mut Allocator) -> R) -> R {
    ALLOCATOR.with(
        #[inline(always)]
        |slot| {
            act(match slot {
                Some(allocator) => allocator,
                None => start(slot),
            })
        },
    )
}

/// Whether blocks have canaries. This takes no lock.
pub fn is_checked() -> bool {
    CHECKED.load(Relaxed)
}

#[cold]
#[inline(never)]
fn start(slot: &mut Option<Allocator>) -> &mut Allocator {
    let Some(allocator) = Allocator::new() else {
        system::die("memplan: there is no address space for a heap\n")
    };
    CHECKED.store(allocator.checked, Relaxed);
    slot.insert(allocator)
}

/// Why a pointer was not taken back.
pub enum Rejected {
    /// It is from outside the heap, perhaps from glibc's own malloc.
    Foreign,
    /// The program must abort, once the lock is released: its signal handler may allocate.
    Corrupt { reported: bool },
}

pub struct Allocator {
    region: Region,
    /// In a page that is zero in a child.
    watch: &'static Cell<Watch>,
    callers: Callers,
    checked: bool,
    quarantine: Quarantine,
}

impl Allocator {
    fn new() -> Option<Self> {
        // SAFETY: the page is never unmapped, and zeroes are a valid `Watch`.
        let watch = unsafe { system::map_wiped_on_fork()?.cast::<Cell<Watch>>().as_ref() };
        watch.set(Watch::join());
        Some(Self {
            region: Region::new()?,
            watch,
            callers: Callers::new()?,
            checked: watch.get().is_checked(),
            quarantine: Quarantine::new(),
        })
    }

    #[inline]
    pub fn watch(&self) -> Watch {
        self.watch.get()
    }

    pub fn stop_watching(&mut self) {
        self.watch.set(Watch::NONE);
    }

    pub fn forget_addresses(&mut self) {
        self.callers.forget_all();
        self.watch().ask(Question::Unloaded);
    }

    /// Memory from this address on has never been written.
    #[inline]
    pub fn zero_from(&self) -> usize {
        self.region.zero_from()
    }

    /// `align` is a power of two, and at least a granule.
    #[inline(always)]
    pub fn alloc(&mut self, size: usize, align: usize, caller: Caller) -> Option<NonNull<u8>> {
        let site = self.site_of(caller);
        let block = self.place(size, align, site)?;
        self.watch().count(None, Some(block));
        Some(block.payload)
    }

    #[inline(always)]
    pub fn free(&mut self, payload: NonNull<u8>, caller: Caller) -> Result<(), Rejected> {
        let block = self.claim(payload, caller)?;
        self.watch().count(Some(block), None);
        self.retire(block);
        Ok(())
    }

    /// `Ok(None)` leaves the block as it was.
    #[inline(always)]
    pub fn resize(
        &mut self,
        payload: NonNull<u8>,
        size: usize,
        caller: Caller,
    ) -> Result<Option<NonNull<u8>>, Rejected> {
        let old = self.claim(payload, caller)?;
        let site = self.site_of(caller);
        let new = self.resize_in_place(old, size, site).or_else(|| {
            let new = self.place(size, GRANULE, site)?;
            // SAFETY: both blocks are live, so they are apart, and each holds this much.
            unsafe {
                new.payload
                    .copy_from_nonoverlapping(payload, size.min(old.header.size))
            };
            self.retire(old);
            Some(new)
        });
        Ok(new.map(|new| {
            self.watch().count(Some(old), Some(new));
            new.payload
        }))
    }

    /// The size that a live block was asked for with.
    pub fn size_of(&self, payload: NonNull<u8>) -> Option<usize> {
        Some(self.find(payload, State::Live)?.header.size)
    }

    /// Looks for an overrun in the blocks that were never freed.
    pub fn check_at_exit(&self) {
        if let Some(block) = self.first_overrun() {
            self.report(FaultKind::OverrunAtExit, UNKNOWN_SITE, Some(block));
        }
    }

    #[inline(always)]
    fn site_of(&mut self, caller: Caller) -> SiteId {
        // SAFETY: only the entry points make a `Caller`, and they do not keep it.
        unsafe { self.callers.site_of(caller, self.watch.get()) }
    }

    #[inline(always)]
    fn place(&mut self, size: usize, align: usize, site: SiteId) -> Option<Block> {
        match self.try_place(size, align, site) {
            Ok(block) => Some(block),
            Err(_) => self.place_or_refuse(size, align, site),
        }
    }

    #[inline(always)]
    fn try_place(&mut self, size: usize, align: usize, site: SiteId) -> Result<Block, FaultKind> {
        let layout = block::layout_for(size, align, self.checked).ok_or(FaultKind::NoMemory)?;
        let start = self.region.alloc(layout, self.watch())?;
        // SAFETY: `start` has just been allocated with the layout for these arguments.
        Ok(unsafe { Block::new(start, size, align, site, self.checked) })
    }

    #[cold]
    fn place_or_refuse(&mut self, size: usize, align: usize, site: SiteId) -> Option<Block> {
        while let Some(block) = self.quarantine.pop() {
            self.release(block);
        }
        let placed = self.try_place(size, align, site);
        placed
            .map_err(|kind| self.watch().refuse(kind, site, size))
            .ok()
    }

    #[inline(always)]
    fn resize_in_place(&mut self, old: Block, size: usize, site: SiteId) -> Option<Block> {
        let (start, old_size) = old.allocation(self.checked);
        let new_size = block::layout_for(size, old.align(), self.checked)?.size();
        // SAFETY: `old` is live, with this start and size. If it is resized, it has the layout for
        // the new block.
        unsafe {
            (self.region.resize(start, old_size, new_size, self.watch()))
                .then(|| Block::new(start, size, old.align(), site, self.checked))
        }
    }

    #[inline(always)]
    fn retire(&mut self, block: Block) {
        if self.checked {
            self.detain(block);
        } else {
            self.release(block);
        }
    }

    #[inline(never)]
    fn detain(&mut self, block: Block) {
        while self.quarantine.is_full()
            && let Some(oldest) = self.quarantine.pop()
        {
            self.release(oldest);
        }
        block.mark(State::Quarantined);
        self.quarantine.push(block);
    }

    #[inline(always)]
    fn release(&mut self, block: Block) {
        let (start, size) = block.allocation(self.checked);
        block.mark(State::Gone);
        // SAFETY: the block's seal showed it live, and since then it has been given up only once.
        unsafe { self.region.free(start, size) };
    }

    #[inline(always)]
    fn find(&self, payload: NonNull<u8>, state: State) -> Option<Block> {
        let (address, extent) = (payload.addr().get(), self.region.extent());
        if !address.is_multiple_of(GRANULE) || address <= extent.start || address >= extent.end {
            return None;
        }
        // SAFETY: the header lies in the extent, which is mapped along with a margin.
        unsafe { Block::find(payload, state, extent.end) }
    }

    /// The live and undamaged block that the program is giving back.
    #[inline(always)]
    fn claim(&mut self, payload: NonNull<u8>, caller: Caller) -> Result<Block, Rejected> {
        match self.find(payload, State::Live) {
            Some(block) if !(self.checked && block.is_overrun()) => Ok(block),
            _ => Err(self.diagnose(payload, caller)),
        }
    }

    #[cold]
    fn diagnose(&mut self, payload: NonNull<u8>, caller: Caller) -> Rejected {
        if !self.checked && !self.region.extent().contains(&payload.addr().get()) {
            return Rejected::Foreign;
        }
        let (kind, block) = if let Some(block) = self.find(payload, State::Quarantined) {
            (FaultKind::DoubleFree, Some(block))
        } else if let Some(block) = self
            .find(payload, State::Live)
            .or_else(|| self.first_overrun())
        {
            // A header that is not sound may have been hit by a neighbour's overrun.
            (FaultKind::Overrun, Some(block))
        } else {
            (FaultKind::NotABlock, None)
        };
        let site = self.site_of(caller);
        let reported = self.report(kind, site, block);
        Rejected::Corrupt { reported }
    }

    /// Blocks are in no list, so this finds them by their seals.
    fn first_overrun(&self) -> Option<Block> {
        let mut rest = self.region.extent();
        while self.checked && !rest.is_empty() {
            let payload = NonNull::new(core::ptr::with_exposed_provenance_mut(rest.start))?;
            let block = self.find(payload, State::Live);
            if block.is_some_and(Block::is_overrun) {
                return block;
            }
            rest.start += (block.map_or(0, |it| it.header.size) + 1).next_multiple_of(GRANULE);
        }
        None
    }

    fn report(&self, kind: FaultKind, site: SiteId, block: Option<Block>) -> bool {
        let fault = Fault {
            kind,
            site,
            owner: block.map_or(UNKNOWN_SITE, |it| it.header.site),
            size: block.map_or(0, |it| it.header.size as u64),
        };
        self.watch().ask(Question::Fault(fault)).is_some()
    }
}
