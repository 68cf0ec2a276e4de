//! Finds the call site of an allocation: the first caller that is not a wrapper.
//!
//! The command reads the symbols and unwind tables, once for each return address. After that a
//! frame costs one look-up here, and the program needs no frame pointers.

use core::ptr::NonNull;

use crate::ledger::{Frame, Question, Role, SiteId, UNKNOWN_SITE};
use crate::system::{self, Id};
use crate::watch::Watch;

const DEEPEST: usize = 24;
const SLOTS: usize = 1 << 16;
/// A frame that seems larger than this comes from a wrong unwind table, and ends the walk.
const LARGEST_FRAME: usize = 1 << 20;

/// The registers on entry to a function: `sp` points at its return address.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    sp: *const usize,
    bp: *const usize,
}

/// A return address and its frame. Zeroed memory is a valid, empty one.
type Slot = (usize, Frame);

/// An open-addressed table, never more than half full.
pub struct Callers {
    slots: NonNull<[Slot; SLOTS]>,
    len: usize,
}

impl Callers {
    pub fn new() -> Option<Self> {
        let slots = system::map(size_of::<[Slot; SLOTS]>())?.cast();
        Some(Self { slots, len: 0 })
    }

    /// Where no caller is worth reporting, this is the outermost wrapper, or else the first caller.
    ///
    /// # Safety
    ///
    /// `caller` must be of a call that this thread is still in.
    #[inline(always)]
    pub unsafe fn site_of(&mut self, caller: Caller, watch: Watch) -> SiteId {
        let mut fallback = UNKNOWN_SITE;
        if !watch.is_on() {
            return fallback;
        }
        let (mut sp, mut bp) = (caller.sp.wrapping_add(1), caller.bp);
        for depth in 0..DEEPEST {
            // SAFETY: `sp` is the end of a live frame, whose last word is its return address.
            let frame = self.frame_at(unsafe { sp.sub(1).read() }, watch);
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

    pub fn forget_all(&mut self) {
        if self.len > 0 {
            self.slots().fill(Slot::default());
            self.len = 0;
        }
    }

    #[inline(always)]
    fn frame_at(&mut self, address: usize, watch: Watch) -> Frame {
        match *self.slot_for(address) {
            (0, _) => self.learn(address, watch),
            (_, frame) => frame,
        }
    }

    #[cold]
    fn learn(&mut self, address: usize, watch: Watch) -> Frame {
        let question = Question::Frame {
            address: address as u64,
            thread: system::id(Id::Thread),
        };
        let frame = watch
            .ask(question)
            .map(Frame::from_bits)
            .unwrap_or_default();
        if self.len == SLOTS / 2 {
            self.forget_all();
        }
        *self.slot_for(address) = (address, frame);
        self.len += 1;
        frame
    }

    /// The slot that holds `address`, or the empty one that would.
    #[inline(always)]
    fn slot_for(&mut self, address: usize) -> &mut Slot {
        let slots = self.slots();
        let mut index =
            address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - SLOTS.ilog2());
        while slots[index].0 != address && slots[index].0 != 0 {
            index = (index + 1) % SLOTS;
        }
        &mut slots[index]
    }

    #[inline(always)]
    fn slots(&mut self) -> &mut [Slot; SLOTS] {
        // SAFETY: the mapping is this table's alone, and began as zeroes, which are valid slots.
        unsafe { self.slots.as_mut() }
    }
}
