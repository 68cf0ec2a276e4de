//! Finds the backtrace of a call, and counts a block for its owner.
//!
//! The command reads the symbols and unwind tables, once for each return address. After that a
//! frame costs at most one look-up here, and the program needs no frame pointers.

use core::ffi::CStr;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

use memplan_engine::malloc::Block;
use memplan_engine::owners::{
    Context, Frame, NodeId, Program, ROOT, Registers, Route, Stamp, Store, Tracer,
};
use memplan_engine::threads;

use crate::command::Command;
use crate::ledger::{ALL, Ledger, MALLOC, OFF, Question, SAMPLED, STORE_OFFSET};
use crate::set_once::SetOnce;
use crate::system::{self, Id};

/// The registers on entry to a function: `sp` points at its return address.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    sp: *const usize,
    bp: *const usize,
}

static TRACER: Tracer = Tracer::new();
/// Set if the command wants backtraces.
static STORE: SetOnce<Store<'static>> = SetOnce::new();
/// Where its mapping starts.
static STORE_START: AtomicUsize = AtomicUsize::new(0);
static UNLOADS: AtomicU32 = AtomicU32::new(0);

/// Maps the store of the `ledger` that lies at `offset` in `file`.
///
/// # Safety
///
/// The process must have one thread. If it has a store already, the new one must be a copy of that;
/// and if this then fails, it must count nothing more.
pub unsafe fn open_store(ledger: &Ledger, file: &CStr, offset: usize) -> Option<()> {
    let (offset, len) = (
        offset + STORE_OFFSET,
        ledger.settings.store_len.get() as usize,
    );
    if STORE.get().is_some() {
        // SAFETY: the caller's promise, so all that the tracer remembers of the store still holds.
        unsafe { system::replace_shared(STORE_START.load(Relaxed), file, offset, len) }?;
    } else if ledger.settings.backtraces.get() != OFF {
        let start = system::map_shared(file, offset, len)?;
        ledger.own_pages.add(system::addresses(start, len));
        STORE_START.store(start.addr().get(), Relaxed);
        // SAFETY: the caller's promise. The command has made room for a store there, and the mapping
        // is never unmapped.
        unsafe { STORE.set(Store::over(NonNull::slice_from_raw_parts(start, len), 0)) };
    }
    Some(())
}

/// Addresses may have changed their meaning.
pub fn forget_addresses() {
    UNLOADS.fetch_add(1, Relaxed);
}

// SAFETY: the command reads the rules from the files that are loaded, and the pages are never unmapped.
unsafe impl Program for Command {
    fn describe(&self, address: usize) -> Frame {
        self.note_tracer_memory(TRACER.memory());
        let (address, thread) = (address as u64, system::id(Id::Thread));
        (self.ask(Question::Frame { address, thread })).map_or(Frame::UNKNOWN, Frame)
    }

    #[inline(always)]
    fn unloads(&self) -> u32 {
        UNLOADS.load(Relaxed)
    }

    fn zeroed(&self, len: usize) -> Option<NonNull<u8>> {
        system::map(len).inspect(|&start| self.note_own_pages(start, len))
    }
}

/// Whether a new block needs no owner.
#[inline(always)]
pub fn try_skip(ledger: &Ledger, size: usize) -> bool {
    match ledger.settings.backtraces.get() {
        OFF => true,
        SAMPLED => TRACER.try_skip(size),
        _ => false,
    }
}

/// Takes a block that has an owner off its account.
#[inline(always)]
pub fn count_freed(ledger: &Ledger, stamp: u32, size: usize) {
    if let Some(store) = STORE.get() {
        let site = store.freed(Stamp(stamp), size);
        if ledger.settings.backtraces.get() == ALL {
            (ledger.sites).record(threads::slot(), Some((site, size)), None);
        }
    }
}

/// Use has risen to `level`.
#[inline(always)]
pub fn note_level(ledger: &Ledger, level: usize) {
    if let Some(store) = STORE.get() {
        store
            .peak(MALLOC)
            .note(level, || ledger.clock.0.load(Relaxed));
    }
}

impl Caller {
    /// Gives a new block its owner, unless sampling passes it over.
    ///
    /// # Safety
    ///
    /// It must be of a call that this thread is still in, and the block must be live.
    #[inline(always)]
    pub unsafe fn count_made(self, command: Command, ledger: &Ledger, block: Block) {
        let Some(store) = STORE.get() else { return };
        let is_sampled = ledger.settings.backtraces.get() == SAMPLED;
        let frame = ledger.clock.0.load(Relaxed);
        let context = Context {
            region: MALLOC,
            tag: 0,
            frame,
        };
        // SAFETY: the caller's promise, and there is one store.
        unsafe {
            let made = TRACER.made(
                (store, &command),
                self.route(),
                context,
                block.size,
                is_sampled,
            );
            if let Some((stamp, site)) = made {
                block.given_to(stamp.0);
                if !is_sampled {
                    (ledger.sites).record(threads::slot(), None, Some((site, block.size)));
                }
            }
        }
    }

    /// Its backtrace, or an empty one.
    ///
    /// # Safety
    ///
    /// It must be of a call that this thread is still in.
    pub unsafe fn path(self, command: Command) -> NodeId {
        let store = STORE.get().filter(|_| command.is_joined());
        // SAFETY: the caller's promise, and there is one store.
        let path = store.and_then(|store| unsafe { TRACER.path((store, &command), self.route()) });
        path.unwrap_or(ROOT)
    }

    /// # Safety
    ///
    /// As for `path`.
    #[inline(always)]
    unsafe fn route(self) -> Route {
        Route::Rules(Registers {
            // SAFETY: on entry to a function, `sp` points at its return address.
            address: unsafe { self.sp.read() },
            sp: self.sp.wrapping_add(1).expose_provenance(),
            bp: self.bp.expose_provenance(),
        })
    }
}
