//! Finds the call site of an allocation: the first caller that is not a wrapper.
//!
//! The command reads the symbols and unwind tables, once for each return address. After that a
//! frame costs one look-up here, and the program needs no frame pointers.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

use memplan_engine::owners::Table;

use crate::command::Command;
use crate::ledger::{Frame, Question, Role, SiteId, UNKNOWN_SITE};
use crate::system::{self, Id};

const DEEPEST: usize = 24;
/// A frame that seems larger than this comes from a wrong unwind table, and ends the walk.
const LARGEST_FRAME: usize = 1 << 20;

/// The registers on entry to a function: `sp` points at its return address.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    sp: *const usize,
    bp: *const usize,
}

/// By return address. One that finds no room is unknown code.
static FRAMES: Table<Known, { 1 << 17 }> = Table::new();

/// Rises whenever addresses may have changed their meaning. It starts above a new entry's.
static EPOCH: AtomicU32 = AtomicU32::new(1);

/// A frame, as of an epoch.
#[derive(Default)]
struct Known {
    frame: AtomicU64,
    epoch: AtomicU32,
}

pub fn forget_all() {
    EPOCH.fetch_add(1, Relaxed);
}

#[inline(always)]
fn frame_at(address: usize, command: Command) -> Frame {
    Frame::from_bits(match FRAMES.find([address, 0], || Some(Known::default())) {
        Some((_, known)) if known.epoch.load(Acquire) == EPOCH.load(Relaxed) => {
            known.frame.load(Relaxed)
        }
        Some((_, known)) => learn(known, address, command),
        None => Frame::default().to_bits(),
    })
}

#[cold]
fn learn(known: &Known, address: usize, command: Command) -> u64 {
    let epoch = EPOCH.load(Relaxed);
    let question = Question::Frame {
        address: address as u64,
        thread: system::id(Id::Thread),
    };
    let frame = command.ask(question).unwrap_or(Frame::default().to_bits());
    known.frame.store(frame, Relaxed);
    known.epoch.store(epoch, Release);
    frame
}

impl Caller {
    /// The site, if the first caller is one and is quickly found.
    ///
    /// # Safety
    ///
    /// As for [`site`](Self::site).
    #[inline(always)]
    pub unsafe fn nearest_site(self) -> Option<SiteId> {
        // SAFETY: on entry to a function, `sp` points at its return address.
        let known = FRAMES.at_home([unsafe { self.sp.read() }, 0])?;
        (known.epoch.load(Acquire) == EPOCH.load(Relaxed)).then_some(())?;
        Frame::site_in(known.frame.load(Relaxed))
    }

    /// Where no caller is worth reporting, this is the outermost wrapper, or else the first caller.
    ///
    /// # Safety
    ///
    /// It must be of a call that this thread is still in.
    #[inline(always)]
    pub unsafe fn site(self, command: Command) -> SiteId {
        let mut fallback = UNKNOWN_SITE;
        if !command.finds_sites() {
            return fallback;
        }
        let (mut sp, mut bp) = (self.sp.wrapping_add(1), self.bp);
        for depth in 0..DEEPEST {
            // SAFETY: `sp` is the end of a live frame, whose last word is its return address.
            let frame = frame_at(unsafe { sp.sub(1).read() }, command);
            if frame.role == Role::Site {
                return frame.site;
            }
            if depth == 0 || frame.role == Role::Wrapper {
                fallback = frame.site;
            }
            let end = if frame.from_bp { bp } else { sp }.wrapping_add(frame.size.into());
            let is_plausible = (1..LARGEST_FRAME).contains(&end.addr().wrapping_sub(sp.addr()));
            if frame.role == Role::DeadEnd || !is_plausible || !end.is_aligned() {
                break;
            }
            if frame.saved_bp != 0 {
                // SAFETY: by the function's unwind table, this word of its frame holds `rbp`.
                bp = unsafe { end.sub(frame.saved_bp.into()).cast::<*const usize>().read() };
            }
            sp = end;
        }
        fallback
    }
}
