//! Allocating, resizing and freeing, with the counting and the checks.

use core::ptr::NonNull;

use memplan_engine::caches::Caches;
use memplan_engine::fork;
use memplan_engine::heap::GRANULE;
use memplan_engine::malloc::{Backing, Block, Format, Pointer, State};

use crate::callers::{self, Caller};
use crate::command::Command;
use crate::heap::{self, Heap, Unthreaded};
use crate::ledger::{Fault, FaultKind, Question, SiteId, UNKNOWN_SITE};
use crate::set_once::SetOnce;
use crate::system;

static ALLOCATOR: SetOnce<Allocator> = SetOnce::new();

/// The first call makes the heap. That is no later than this library's constructor, the first of all.
#[inline(always)]
pub fn get() -> &'static Allocator {
    ALLOCATOR.get().unwrap_or_else(start)
}

#[cold]
#[inline(never)]
fn start() -> &'static Allocator {
    let Some(allocator) = Allocator::new() else {
        system::die("memplan: there is no address space for a heap\n")
    };
    // SAFETY: there is no second thread yet, and the allocator's parts guard themselves.
    unsafe { ALLOCATOR.set(allocator) }
}

#[inline(always)]
fn with_caches() -> Option<(&'static Allocator, &'static Caches)> {
    // SAFETY: it is the allocator's heap that sets the caches up.
    heap::ready_caches().map(|caches| (unsafe { ALLOCATOR.get_unchecked() }, caches))
}

/// A block that this thread has cached, if nothing else is to be done.
#[inline(always)]
pub fn try_malloc(size: usize, caller: Caller) -> Pointer {
    let (allocator, caches) = with_caches()?;
    let site = allocator.known_site(caller)?;
    let block = Block::allocate_cached(caches, Format::Skewed, size, site.into())?;
    Some(allocator.command().count_one(block, true))
}

/// Caches a block if nothing else is to be done, and returns whether it did.
#[inline(always)]
pub fn try_free(payload: NonNull<u8>) -> bool {
    let freed = with_caches().and_then(|(allocator, caches)| {
        let block = allocator.header_at(payload, State::Live)?;
        // SAFETY: the block's seal shows it live, and a heap with caches is skewed.
        unsafe { block.free_cached(caches, Format::Skewed) }
            .then(|| allocator.command().count_one(block, false))
    });
    freed.is_some()
}

#[inline(always)]
fn unthreaded() -> Option<(&'static Allocator, Unthreaded<'static>)> {
    let allocator = ALLOCATOR.get().filter(|allocator| !allocator.is_serial)?;
    Some((allocator, allocator.heap.unthreaded()?))
}

/// Like [`try_malloc`], for a program that has one thread.
#[inline(always)]
pub fn try_malloc_unthreaded(size: usize, caller: Caller) -> Pointer {
    let (allocator, heap) = unthreaded()?;
    let site = (allocator.known_site(caller)).unwrap_or_else(|| allocator.site_of(caller));
    let block = Block::allocate(&heap, size, GRANULE, site.into()).ok()?;
    Some(allocator.command().count_one(block, true))
}

/// Like [`try_free`], for a program that has one thread.
#[inline(always)]
pub fn try_free_unthreaded(payload: NonNull<u8>) -> bool {
    let freed = unthreaded().and_then(|(allocator, heap)| {
        let block = (allocator.header_at(payload, State::Live)).filter(|it| !it.is_long())?;
        // SAFETY: the block's seal shows it live.
        unsafe { block.free(&heap) };
        Some(allocator.command().count_one(block, false))
    });
    freed.is_some()
}

/// The pointer is from outside the heap, perhaps from glibc's own malloc.
pub struct Foreign;

/// Why a pointer was not taken back.
enum Rejected {
    Foreign,
    /// The program must abort, once no lock is held: its signal handler may allocate.
    Corrupt {
        reported: bool,
    },
}

pub struct Allocator {
    pub heap: Heap,
    /// In a page that is zero in a child. It is written only while there is one thread.
    command: NonNull<Command>,
    /// Whether calls are made one at a time, under `fork::RECORDING`, for the checks or a trace.
    is_serial: bool,
}

impl Allocator {
    fn new() -> Option<Self> {
        let (page, command) = (
            system::map_wiped_on_fork()?.cast::<Command>(),
            Command::join(),
        );
        // SAFETY: the page is new.
        unsafe { page.write(command) };
        let format = if command.is_checked() {
            Format::Guarded
        } else {
            Format::Skewed
        };
        let is_serial = command.is_checked() || command.is_traced();
        Some(Self {
            heap: Heap::new(format, !is_serial)?,
            command: page,
            is_serial,
        })
    }

    #[inline(always)]
    pub fn command(&self) -> Command {
        // SAFETY: the page is never unmapped, and zeroes are a valid `Command`.
        unsafe { self.command.read() }
    }

    /// # Safety
    ///
    /// The process must have one thread.
    pub unsafe fn leave_command(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.command.write(Command::NONE) };
    }

    pub fn forget_addresses(&self) {
        self.command().ask(Question::Unloaded);
        callers::forget_all();
    }

    /// `Ok(None)` leaves the block as it was.
    pub fn resize(
        &self,
        payload: NonNull<u8>,
        size: usize,
        caller: Caller,
    ) -> Result<Pointer, Foreign> {
        let site = self.site_of(caller);
        or_abort(self.in_turn(|| {
            let old = self.claim(payload, caller)?;
            // SAFETY: the block's seal showed it live.
            let new = unsafe { old.resize(&self.heap, size, site.into()) };
            let new = new
                .map_err(|kind| self.command().refuse(kind, site, size))
                .ok();
            Ok(new.map(|new| self.note(Some(old), new, GRANULE)))
        }))
    }

    /// The size that a live block was asked for with.
    pub fn size_of(&self, payload: NonNull<u8>) -> Option<usize> {
        Some(self.find(payload, State::Live)?.size)
    }

    /// Looks for an overrun in the blocks that were never freed.
    pub fn check_at_exit(&self) {
        // Without the checks this takes no lock, as a program may exit from a signal handler.
        if self.is_checked()
            && let Some(block) = self.in_turn(|| self.first_overrun())
        {
            self.report(FaultKind::OverrunAtExit, UNKNOWN_SITE, Some(block));
        }
    }

    #[inline(always)]
    fn is_checked(&self) -> bool {
        self.heap.format() == Format::Guarded
    }

    #[inline(always)]
    fn in_turn<R>(&self, call: impl FnOnce() -> R) -> R {
        let _turn = self.is_serial.then(|| fork::RECORDING.lock());
        call()
    }

    #[inline(always)]
    fn site_of(&self, caller: Caller) -> SiteId {
        // SAFETY: only the entry points make a `Caller`, and they do not keep it.
        unsafe { caller.site(self.command()) }
    }

    /// `None` if it takes a search.
    #[inline(always)]
    fn known_site(&self, caller: Caller) -> Option<SiteId> {
        match self.command().finds_sites() {
            // SAFETY: as in `site_of`.
            true => unsafe { caller.nearest_site() },
            false => Some(UNKNOWN_SITE),
        }
    }

    /// `align` is a power of two, and at least a granule.
    #[inline(always)]
    pub fn alloc(&self, size: usize, align: usize, caller: Caller) -> Pointer {
        let site = self.site_of(caller);
        self.in_turn(
            #[inline(always)]
            || {
                let block = Block::allocate(&self.heap, size, align, site.into());
                let block = block
                    .map_err(|kind| self.command().refuse(kind, site, size))
                    .ok()?;
                Some(self.note(None, block, align))
            },
        )
    }

    #[inline(always)]
    pub fn free(&self, payload: NonNull<u8>, caller: Caller) -> Result<(), Foreign> {
        or_abort(self.in_turn(
            #[inline(always)]
            || {
                let block = self.claim(payload, caller)?;
                self.command().count(Some(block), None);
                if self.is_serial {
                    self.command().trace(Some(block), None, 0);
                }
                // SAFETY: the block's seal showed it live.
                unsafe { block.free(&self.heap) };
                Ok(())
            },
        ))
    }

    #[inline(always)]
    fn note(&self, old: Option<Block>, new: Block, align: usize) -> NonNull<u8> {
        self.command().count(old, Some(new));
        if self.is_serial {
            self.command().trace(old, Some(new), align);
        }
        new.payload
    }

    #[inline(always)]
    fn find(&self, payload: NonNull<u8>, state: State) -> Option<Block> {
        let room = self.heap.extent().end.wrapping_sub(payload.addr().get());
        (self.header_at(payload, state)).filter(|block| block.size <= room)
    }

    #[inline(always)]
    fn header_at(&self, payload: NonNull<u8>, state: State) -> Option<Block> {
        let (address, extent) = (payload.addr().get(), self.heap.extent());
        // The rotation makes an address that is not aligned too large.
        let first = extent.start.next_multiple_of(GRANULE);
        let granule = address.wrapping_sub(first).rotate_right(GRANULE.ilog2());
        let is_inside = granule < (extent.end - extent.start) / GRANULE;
        // SAFETY: the header lies in the extent or the tables, which are mapped.
        is_inside.then(|| unsafe { Block::find(payload, state) })?
    }

    /// `block` must be one that `find` gave.
    #[inline(always)]
    fn is_overrun(&self, block: Block) -> bool {
        // SAFETY: it lies in the heap, whose blocks are guarded if it is checked.
        self.is_checked() && unsafe { block.is_overrun() }
    }

    /// The live and undamaged block that the program is giving back.
    #[inline(always)]
    fn claim(&self, payload: NonNull<u8>, caller: Caller) -> Result<Block, Rejected> {
        match self.find(payload, State::Live) {
            Some(block) if !self.is_overrun(block) => Ok(block),
            _ => Err(self.diagnose(payload, caller)),
        }
    }

    #[cold]
    fn diagnose(&self, payload: NonNull<u8>, caller: Caller) -> Rejected {
        if !self.is_checked() && !self.heap.extent().contains(&payload.addr().get()) {
            return Rejected::Foreign;
        }
        let freed = self
            .find(payload, State::Gone)
            .filter(|_| self.is_checked());
        let (kind, block) = if let Some(block) = freed {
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
        let mut rest = self.heap.extent();
        while self.is_checked() && !rest.is_empty() {
            let payload = NonNull::new(core::ptr::with_exposed_provenance_mut(rest.start))?;
            let block = self
                .find(payload, State::Live)
                .filter(|block| block.is_long());
            if block.is_some_and(|block| self.is_overrun(block)) {
                return block;
            }
            rest.start += (block.map_or(0, |it| it.size) + 1).next_multiple_of(GRANULE);
        }
        None
    }

    fn report(&self, kind: FaultKind, site: SiteId, block: Option<Block>) -> bool {
        let fault = Fault {
            kind,
            site,
            owner: block.map_or(UNKNOWN_SITE, |it| it.owner as SiteId),
            size: block.map_or(0, |it| it.size as u64),
        };
        self.command().ask(Question::Fault(fault)).is_some()
    }
}

#[inline(always)]
fn or_abort<T>(outcome: Result<T, Rejected>) -> Result<T, Foreign> {
    outcome.map_err(|rejected| match rejected {
        Rejected::Foreign => Foreign,
        Rejected::Corrupt { reported: true } => system::abort(),
        Rejected::Corrupt { reported: false } => {
            system::die("memplan: a block was freed twice, overrun or never allocated\n")
        }
    })
}
