//! Allocating, resizing and freeing, with the counting and the checks.

use core::ptr::NonNull;

use memplan_engine::caches::Caches;
use memplan_engine::fork;
use memplan_engine::heap::GRANULE;
use memplan_engine::malloc::{Backing, Block, Format, Pointer, State};
use memplan_engine::owners::{NodeId, ROOT, Stamp};

use crate::callers::{self, Caller};
use crate::command::Command;
use crate::heap::{self, Heap, Unthreaded};
use crate::ledger::{Exit, Fault, FaultKind, Question};
use crate::quarantine::{LateWrite, Quarantine};
use crate::set_once::SetOnce;
use crate::system::{self, Id};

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
    let block = Block::allocate_cached(caches, Format::Skewed, size, 0)?;
    Some(allocator.count_made(block, caller))
}

/// Caches a block if nothing else is to be done, and returns whether it did.
#[inline(always)]
pub fn try_free(payload: NonNull<u8>) -> bool {
    let freed = with_caches().and_then(|(allocator, caches)| {
        let block = allocator.header_at(payload, State::Live)?;
        // SAFETY: the block's seal shows it live, and a heap with caches is skewed.
        unsafe { block.free_cached(caches, Format::Skewed) }
            .then(|| allocator.command().count_freed(block))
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
    let block = Block::allocate(&heap, size, GRANULE, 0).ok()?;
    Some(allocator.count_made(block, caller))
}

/// Like [`try_free`], for a program that has one thread.
#[inline(always)]
pub fn try_free_unthreaded(payload: NonNull<u8>) -> bool {
    let freed = unthreaded().and_then(|(allocator, heap)| {
        let block = (allocator.header_at(payload, State::Live)).filter(|it| !it.is_long())?;
        // SAFETY: the block's seal shows it live.
        unsafe { block.free(&heap) };
        allocator.command().count_freed(block);
        Some(())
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
        let page = system::map_wiped_on_fork()?.cast::<Command>();
        // SAFETY: there is one allocator, which is made before there is a second thread.
        let command = unsafe { Command::join() };
        // SAFETY: the page is new.
        unsafe { page.write(command) };
        let format = if command.is_checked() {
            Format::Guarded
        } else {
            Format::Skewed
        };
        let is_serial = command.is_checked() || command.is_traced();
        Some(Self {
            heap: Heap::new(format, !is_serial, command)?,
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
    pub unsafe fn set_command(&self, command: Command) {
        // SAFETY: the caller's promise.
        unsafe { self.command.write(command) };
    }

    pub fn forget_addresses(&self) {
        self.command().ask(Question::Unloaded);
        callers::forget_addresses();
    }

    /// `Ok(None)` leaves the block as it was.
    pub fn resize(
        &self,
        payload: NonNull<u8>,
        size: usize,
        caller: Caller,
    ) -> Result<Pointer, Foreign> {
        or_abort(self.in_turn(|| {
            let old = self.claim(payload, caller)?;
            // SAFETY: the block's seal showed it live.
            let new = unsafe { old.resize(&self.heap, size, 0) };
            let new = new.map_err(|kind| self.refuse(kind, caller, size)).ok();
            let new = new.map(|new| self.note(Some(old), new, GRANULE, caller));
            self.check_released(caller).map(|()| new)
        }))
    }

    /// The size that a live block was asked for with.
    pub fn size_of(&self, payload: NonNull<u8>) -> Option<usize> {
        Some(self.find(payload, State::Live)?.size)
    }

    /// Looks for an overrun in the blocks that were never freed, and for a write to those that were.
    pub fn check_at_exit(&self) {
        // Without the checks this takes no lock, as a program may exit from a signal handler.
        if !self.is_checked() {
            return;
        }
        if let Some(block) = self.in_turn(|| self.first_overrun()) {
            self.report(FaultKind::OverrunAtExit, ROOT, Some(block), 0);
        } else if let Some(LateWrite { block, at }) = self.heap.late_write(Quarantine::search) {
            self.report(FaultKind::WriteAfterFreeAtExit, ROOT, Some(block), at);
        }
    }

    /// Looks for a write to the blocks that this call has pushed out of the quarantine.
    #[inline(always)]
    fn check_released(&self, caller: Caller) -> Result<(), Rejected> {
        #[inline(never)]
        fn check(allocator: &Allocator, caller: Caller) -> Result<(), Rejected> {
            let found = allocator.heap.late_write(Quarantine::take_found);
            found.map_or(Ok(()), |LateWrite { block, at }| {
                let path = allocator.path_of(caller);
                let reported = allocator.report(FaultKind::WriteAfterFree, path, Some(block), at);
                Err(Rejected::Corrupt { reported })
            })
        }

        match self.is_checked() {
            true => check(self, caller),
            false => Ok(()),
        }
    }

    /// Lets the command look for lost blocks. All that this thread holds must lie from `sp` up.
    pub fn show_heap(&self, caller: Caller, sp: usize) {
        if self.command().has_all_backtraces() {
            let extent = self.heap.extent();
            self.command().ask(Question::Exiting(Exit {
                thread: system::id(Id::Thread),
                sp: sp as u64,
                path: self.path_of(caller),
                heap: [extent.start as u64, extent.end as u64],
            }));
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

    /// `block` must be one that the heap has just given.
    #[inline(always)]
    fn count_made(&self, block: Block, caller: Caller) -> NonNull<u8> {
        // SAFETY: only the entry points make a `Caller`, and they do not keep it.
        unsafe { self.command().count_made(block, caller) }
    }

    fn refuse(&self, kind: FaultKind, caller: Caller, size: usize) {
        // SAFETY: as in `count_made`.
        unsafe { self.command().refuse(kind, caller, size) }
    }

    fn path_of(&self, caller: Caller) -> NodeId {
        // SAFETY: as in `count_made`.
        unsafe { caller.path(self.command()) }
    }

    /// `align` is a power of two, and at least a granule.
    #[inline(always)]
    pub fn alloc(&self, size: usize, align: usize, caller: Caller) -> Pointer {
        let outcome = or_abort(self.in_turn(
            #[inline(always)]
            || {
                let block = Block::allocate(&self.heap, size, align, 0);
                let block = block.map_err(|kind| self.refuse(kind, caller, size)).ok();
                let payload = block.map(|block| self.note(None, block, align, caller));
                self.check_released(caller).map(|()| payload)
            },
        ));
        outcome.ok().flatten()
    }

    #[inline(always)]
    pub fn free(&self, payload: NonNull<u8>, caller: Caller) -> Result<(), Foreign> {
        or_abort(self.in_turn(
            #[inline(always)]
            || {
                let block = self.claim(payload, caller)?;
                self.command().count_freed(block);
                if self.is_serial {
                    self.command().trace(Some(block), None, 0);
                }
                // SAFETY: the block's seal showed it live.
                unsafe { block.free(&self.heap) };
                self.check_released(caller)
            },
        ))
    }

    #[inline(always)]
    fn note(&self, old: Option<Block>, new: Block, align: usize, caller: Caller) -> NonNull<u8> {
        old.into_iter()
            .for_each(|old| self.command().count_freed(old));
        self.count_made(new, caller);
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
        let reported = self.report(kind, self.path_of(caller), block, 0);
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

    fn report(&self, kind: FaultKind, path: NodeId, block: Option<Block>, at: usize) -> bool {
        let fault = Fault {
            kind,
            path,
            owner: block.map_or(0, |it| Stamp(it.owner).account()),
            size: block.map_or(0, |it| it.size as u64),
            at: at as u64,
        };
        self.command().ask(Question::Fault(fault)).is_some()
    }
}

#[inline(always)]
fn or_abort<T>(outcome: Result<T, Rejected>) -> Result<T, Foreign> {
    outcome.map_err(|rejected| match rejected {
        Rejected::Foreign => Foreign,
        Rejected::Corrupt { reported: true } => system::abort(),
        Rejected::Corrupt { reported: false } => system::die(
            "memplan: a block was freed twice, overrun, written to once freed or never allocated\n",
        ),
    })
}
