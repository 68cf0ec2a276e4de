//! Finds the owner of a new block, from its backtrace.

use core::ptr::{self, NonNull};
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

use super::frame::{Frame, MOST_PLACES, PlaceId, Registers, Role};
use super::sampling::{Countdown, Stamp};
use super::shortcuts::Shortcuts;
use super::stack::OwnStack;
use super::store::{AccountId, Context, Store};
use super::table::Table;
use super::tree::NodeId;
use super::walker::{Code, Walker};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::steps::{self, FREE, HELD};
use crate::sync::{AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};
use crate::{os, threads};

/// Threads that have no slot borrow one of this many workspaces for each call.
const SPARES: usize = 16;
const WORKSPACES: usize = threads::SLOTS + SPARES;
/// A call site is looked for among this many of the innermost frames.
const SITE_DEPTH: usize = 24;

/// What a front door knows of the program's code.
///
/// # Safety
///
/// A frame's rule must be the one that the unwind tables give. `zeroed` must return fresh pages that
/// are never unmapped.
pub unsafe trait Program {
    /// What is at a return address that this thread will come back to.
    fn describe(&self, address: usize) -> Frame;
    /// A number that changes whenever code is unloaded. It is asked at most once in a walk, and only
    /// in one that has a frame which can be.
    fn unloads(&self) -> u32;
    /// Memory for one thread.
    fn zeroed(&self, len: usize) -> Option<NonNull<u8>>;
}

/// How to find a backtrace.
#[derive(Clone, Copy)]
pub enum Route {
    /// By the frames' rules, from these registers.
    Rules(Registers),
    /// By an unwinder, from the frame that this address is in. It is given the address, and gives each
    /// return address to its second argument, until that returns `false`.
    Unwinder(fn(usize, &mut dyn FnMut(usize) -> bool), usize),
}

/// It is all zeroes at first, so as a static it costs only the pages that are touched.
pub struct Tracer {
    /// By return address and, for code that can be unloaded, as of a count of unloads.
    frames: Table<Known, MOST_PLACES>,
    addresses: AtomicUsize,
    countdowns: [Countdown; threads::SLOTS + 1],
    leases: [Lease; WORKSPACES],
}

/// The halves of a frame, as some processors have no atomic 64 bits. Threads that write them at once
/// write the same, since the code cannot be unloaded while they are in it.
#[derive(Default)]
struct Known {
    halves: [AtomicU32; 2],
    /// One more than the count of unloads when it was described, or 0.
    as_of: AtomicU32,
}

#[repr(align(64))]
struct Lease {
    state: AtomicU8,
    workspace: AtomicPtr<Workspace>,
}

/// What a thread remembers. Zeroes are an empty one.
#[repr(C)]
struct Workspace {
    /// The last context with its stretch, and its leaf's key.
    context: [u16; 4],
    leaf_key: u32,
    unloads: u32,
    /// The bytes that have been folded since a block last got an owner of its own.
    credit: usize,
    stack: OwnStack,
    shortcuts: Shortcuts,
    walker: Walker,
    frames: [(usize, Frame); 1024],
    /// A parent, a key, and that child's node, or its account if it is a leaf.
    children: [[u32; 4]; 4096],
}

struct Lookup<'a, P> {
    tracer: &'a Tracer,
    program: &'a P,
    recent: &'a mut [(usize, Frame); 1024],
    unloads: &'a mut u32,
    is_confirmed: bool,
}

impl Tracer {
    /// One that has seen no code.
    #[allow(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self {
            frames: Table::new(),
            addresses: AtomicUsize::new(0),
            countdowns: [const { Countdown::new() }; threads::SLOTS + 1],
            leases: [const {
                Lease {
                    state: AtomicU8::new(FREE),
                    workspace: AtomicPtr::new(ptr::null_mut()),
                }
            }; WORKSPACES],
        }
    }

    /// When sampling: passes over a block that is not picked, and returns whether it did.
    #[inline(always)]
    pub fn try_skip(&self, size: usize) -> bool {
        (self.countdowns[..threads::SLOTS].get(threads::slot())).is_some_and(|it| it.try_skip(size))
    }

    /// Counts a new block, and returns its stamp and its call site. If `is_sampled`, the block must
    /// not have been passed over.
    ///
    /// # Safety
    ///
    /// Registers in `route` must be of a call that this thread is still in. It must always be given
    /// the same store and program.
    #[inline(always)]
    pub unsafe fn made(
        &self,
        (store, program): (&Store<'_>, &impl Program),
        route: Route,
        context: Context,
        size: usize,
        is_sampled: bool,
    ) -> Option<(Stamp, PlaceId)> {
        let slot = threads::claim();
        let weight = match is_sampled {
            true => self.countdowns[slot.unwrap_or(threads::SLOTS)].weigh(size)?,
            false => Stamp::NONE,
        };
        let amount = weight.amount(size);
        // SAFETY: the caller's promise.
        self.with_workspace(
            slot,
            program,
            #[inline(always)]
            |workspace, writer| unsafe {
                workspace.enter(store, context, writer)?;
                let Workspace {
                    shortcuts,
                    leaf_key,
                    unloads,
                    ..
                } = workspace;
                let known = match route {
                    Route::Rules(start) => {
                        shortcuts.find(start, *leaf_key, || program.unloads() == *unloads)
                    }
                    Route::Unwinder(..) => None,
                };
                let id = known.or_else(|| {
                    workspace.find_account(
                        (self, store, program),
                        route,
                        (context, writer),
                        amount.bytes,
                    )
                })?;
                Some((Stamp(weight.0 | id), store.add(id, amount, context.frame)))
            },
        )
    }

    /// A backtrace, for a fault. It counts nothing.
    ///
    /// # Safety
    ///
    /// As for [`made`](Self::made).
    #[inline(never)]
    pub unsafe fn path(
        &self,
        (store, program): (&Store<'_>, &impl Program),
        route: Route,
    ) -> Option<NodeId> {
        let child = |parent, place| store.tree().child(parent, place, || true);
        self.with_workspace(threads::claim(), program, |workspace, _| {
            // SAFETY: the caller's promise.
            unsafe { workspace.walk(self, program, route) };
            workspace.walker.path(child)
        })
    }

    /// The first frame that is worth reporting, or else the outermost wrapper, or else the first.
    pub fn site_among(frames: &mut dyn Iterator<Item = Frame>) -> PlaceId {
        let mut fallback = 0;
        for (depth, frame) in frames.take(SITE_DEPTH).enumerate() {
            match frame.role() {
                Role::Site => return frame.place(),
                Role::Runtime if depth > 0 => {}
                _ => fallback = frame.place(),
            }
        }
        fallback
    }

    /// About how many bytes it has touched, and the most that it could for the threads so far.
    pub fn memory(&self) -> (usize, usize) {
        let is_used = |lease: &&Lease| !lease.workspace.load(Relaxed).is_null();
        let workspaces = self.leases.iter().filter(is_used).count().max(1) * size_of::<Workspace>();
        // The table's entries are scattered, so each of the first takes a page.
        let table = self
            .addresses
            .load(Relaxed)
            .saturating_mul(4096)
            .min(size_of::<Self>());
        (workspaces + table, workspaces + size_of::<Self>())
    }

    /// `slot` must be this thread's. `body` also gets the number that it may write accounts as.
    #[inline(always)]
    fn with_workspace<R>(
        &self,
        slot: Option<usize>,
        program: &impl Program,
        body: impl FnOnce(&mut Workspace, u16) -> Option<R>,
    ) -> Option<R> {
        // Only a signal handler, or a call from `program`, can find this thread's own one taken.
        let own = slot.filter(|&slot| self.leases[slot].state.load(Relaxed) == FREE);
        let index = match own {
            Some(slot) => {
                self.leases[slot].state.store(HELD, Relaxed);
                compiler_fence(SeqCst);
                slot
            }
            None => {
                (threads::SLOTS..WORKSPACES).find(|&it| steps::try_lock(&self.leases[it].state))?
            }
        };
        let lease = &self.leases[index];
        let workspace = NonNull::new(lease.workspace.load(Relaxed)).or_else(|| lease.fill(program));
        let result = workspace.and_then(
            #[inline(always)]
            |mut workspace| {
                // SAFETY: the lease gives this call the workspace, for which zeroes are valid.
                let workspace = unsafe { workspace.as_mut() };
                if !workspace.stack.is_this_threads() {
                    workspace.stack.adopt();
                    workspace.walker.forget();
                    workspace.shortcuts.forget();
                }
                body(workspace, index as u16)
            },
        );
        steps::unlock(&lease.state, FREE);
        result
    }
}

impl Lease {
    #[cold]
    fn fill(&self, program: &impl Program) -> Option<NonNull<Workspace>> {
        let workspace = os::unnoticed(|| program.zeroed(size_of::<Workspace>()))?.cast();
        self.workspace.store(workspace.as_ptr(), Relaxed);
        Some(workspace)
    }
}

impl Workspace {
    /// Sets `leaf_key`.
    #[inline(always)]
    fn enter(&mut self, store: &Store<'_>, context: Context, writer: u16) -> Option<()> {
        let wanted = [context.region, context.tag, store.stretch(), 1];
        if self.context != wanted {
            self.leaf_key = store.leaf_key(context, wanted[2], writer)?;
            self.context = wanted;
        }
        Some(())
    }

    /// # Safety
    ///
    /// As for [`Tracer::made`], and a search of the shortcuts must have just failed.
    #[inline(never)]
    unsafe fn find_account(
        &mut self,
        (tracer, store, program): (&Tracer, &Store<'_>, &impl Program),
        route: Route,
        (context, writer): (Context, u16),
        bytes: usize,
    ) -> Option<AccountId> {
        // SAFETY: the caller's promise.
        unsafe { self.walk(tracer, program, route) };
        let (id, is_common) = self.account(store, context, writer, bytes)?;
        if let (Route::Rules(start), true) = (route, is_common) {
            // SAFETY: the caller's promise, and the walk has just been made.
            unsafe {
                (self.shortcuts).add(start, (self.leaf_key, id), |words| self.walker.proof(words))
            };
        }
        Some(id)
    }

    /// # Safety
    ///
    /// As for [`Tracer::made`].
    #[inline(always)]
    unsafe fn walk(&mut self, tracer: &Tracer, program: &impl Program, route: Route) {
        loop {
            let mut lookup = Lookup {
                tracer,
                program,
                recent: &mut self.frames,
                unloads: &mut self.unloads,
                is_confirmed: false,
            };
            let walked = match route {
                // SAFETY: the caller's promise, and that of `Program`.
                Route::Rules(start) => unsafe {
                    self.walker
                        .unwind(start, self.stack.reader(start.sp), &mut lookup)
                },
                Route::Unwinder(unwinder, start) => self
                    .walker
                    .copy(|visit| unwinder(start, visit), &mut lookup),
            };
            if walked.is_some() {
                return;
            }
            self.walker.forget();
            self.shortcuts.forget();
            self.frames.fill((0, Frame::UNKNOWN));
        }
    }

    /// The account for the last backtrace, or the one that it is folded into, and whether it is one
    /// of its own that has been used lately.
    #[inline(always)]
    fn account(
        &mut self,
        store: &Store<'_>,
        context: Context,
        writer: u16,
        bytes: usize,
    ) -> Option<(AccountId, bool)> {
        let Self {
            walker,
            children,
            credit,
            leaf_key,
            ..
        } = self;
        let mut verdict = None;
        let mut may_add = || *verdict.get_or_insert_with(|| pay(credit, bytes, store.price()));
        let path = walker.path(
            #[inline(always)]
            |parent, place| {
                remember(children, parent, place, || {
                    store.tree().child(parent, place, &mut may_add)
                })
            },
        );
        let mut is_common = true;
        let mut account_under = |path: NodeId, is_folded: bool| {
            remember(children, path, *leaf_key, || {
                is_common = false;
                let leaf = store
                    .tree()
                    .child(path, *leaf_key, || is_folded || may_add())?;
                store.account_at(leaf, false, || {
                    let site = if is_folded {
                        0
                    } else {
                        Tracer::site_among(&mut walker.frames())
                    };
                    (store.key(path, context), writer, site)
                })
            })
        };
        match path.and_then(|path| account_under(path, false)) {
            Some(id) => Some((id, is_common)),
            None => Some((account_under(store.folded_path()?, true)?, false)),
        }
    }
}

/// Whether a block of `bytes` gets an owner of its own. Each does with a chance in proportion to its
/// size, so that large blocks and busy backtraces are still named when room is short.
fn pay(credit: &mut usize, bytes: usize, price: usize) -> bool {
    *credit = credit.saturating_add(bytes).min(usize::MAX - 1);
    let is_paid = *credit >= price;
    if is_paid {
        *credit = 0;
    }
    is_paid
}

#[inline(always)]
fn remember(
    children: &mut [[u32; 4]; 4096],
    parent: NodeId,
    key: u32,
    find: impl FnOnce() -> Option<u32>,
) -> Option<u32> {
    #[inline(never)]
    fn fill(
        known: &mut [u32; 4],
        parent: NodeId,
        key: u32,
        find: impl FnOnce() -> Option<u32>,
    ) -> Option<u32> {
        find().inspect(|&found| *known = [parent, key, found, 0])
    }

    let hash = parent.wrapping_add(key.wrapping_mul(0x9E37_79B9) >> 20);
    match &mut children[hash as usize % 4096] {
        &mut [p, k, found, _] if p == parent && k == key && found != 0 => Some(found),
        known => fill(known, parent, key, find),
    }
}

impl<P: Program> Lookup<'_, P> {
    #[inline(never)]
    fn shared_frame_at(&mut self, address: usize) -> Option<Frame> {
        let Some((_, known)) = self
            .tracer
            .frames
            .find([address, 0], || Some(Known::default()))
        else {
            return Some(Frame::UNKNOWN);
        };
        let as_of = known.as_of.load(Acquire);
        let [low, high] = known
            .halves
            .each_ref()
            .map(|it| u64::from(it.load(Relaxed)));
        let mut frame = Frame(high << 32 | low);
        if as_of != 0 && !frame.is_unloadable() {
            return Some(frame);
        }
        self.confirm()?;
        let now = self.unloads.wrapping_add(1).max(1);
        if as_of != now {
            frame = os::unnoticed(|| self.program.describe(address));
            self.tracer
                .addresses
                .fetch_add((as_of == 0).into(), Relaxed);
            known.halves[0].store(frame.0 as u32, Relaxed);
            known.halves[1].store((frame.0 >> 32) as u32, Relaxed);
            known.as_of.store(now, Release);
        }
        Some(frame)
    }
}

impl<P: Program> Code for Lookup<'_, P> {
    #[inline(always)]
    fn frame_at(&mut self, address: usize) -> Option<Frame> {
        let index = (address ^ address >> 10) % 1024;
        if self.recent[index].0 != address {
            self.recent[index] = (address, self.shared_frame_at(address)?);
        }
        let frame = self.recent[index].1;
        if frame.is_unloadable() {
            self.confirm()?;
        }
        Some(frame)
    }

    #[inline(always)]
    fn confirm(&mut self) -> Option<()> {
        if core::mem::replace(&mut self.is_confirmed, true) {
            return Some(());
        }
        let unloads = self.program.unloads();
        (core::mem::replace(self.unloads, unloads) == unloads).then_some(())
    }
}
