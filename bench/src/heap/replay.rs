//! Plays a trace on one heap.

use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::slice;
use std::time::Duration;

use anyhow::{Context, Result};

use super::contenders::{Block, Contender};
use crate::harness::{barrier, time};
use crate::trace::{Call, Event, Trace};

const PAGE: usize = 4096;

/// A resize that moves more than this many bytes measures `memcpy`, not the heap.
pub const MAX_TIMED_COPY: usize = 4096;

/// Memory for the bounded heaps. Its pages are touched up front, so no replay pays for faults.
#[derive(Default)]
pub struct Memory(Vec<MaybeUninit<u8>>);

impl Memory {
    /// A page-aligned region of `len` bytes, rounded down to 16 because dlmalloc needs that.
    pub fn region(&mut self, len: usize) -> Result<&mut [MaybeUninit<u8>]> {
        let padded = len.saturating_add(PAGE);
        if self.0.len() < padded {
            self.0 = Vec::new();
            self.0
                .try_reserve_exact(padded)
                .with_context(|| format!("cannot get a region of {len} bytes"))?;
            self.0.resize(padded, MaybeUninit::new(0xA5));
        }
        let skip = self.0.as_ptr().addr().wrapping_neg() % PAGE;
        Ok(&mut self.0[skip..][..len / 16 * 16])
    }
}

/// Plays a trace on a fresh heap over a region. It gives `None` if the heap fills up.
type Replay<T> = fn(&Trace, &mut [MaybeUninit<u8>]) -> Option<T>;

/// One kind of heap, with its type erased.
#[derive(Clone, Copy)]
pub struct Entrant {
    pub name: &'static str,
    pub is_bounded: bool,
    /// The control data that the heap keeps outside its region.
    pub struct_size: usize,
    /// The time of the whole trace.
    pub total_time: Replay<Duration>,
    /// The time of each event; zero for a resize that copies more than [`MAX_TIMED_COPY`].
    pub call_times: Replay<Vec<Duration>>,
}

impl Entrant {
    pub const fn of<H: Contender>(name: &'static str) -> Self {
        Self {
            name,
            is_bounded: H::BOUNDED,
            struct_size: size_of::<H>(),
            total_time: total_time::<H>,
            call_times: call_times::<H>,
        }
    }

    pub fn fits(self, trace: &Trace, region: &mut [MaybeUninit<u8>]) -> bool {
        (self.total_time)(trace, region).is_some()
    }
}

fn total_time<H: Contender>(trace: &Trace, region: &mut [MaybeUninit<u8>]) -> Option<Duration> {
    with_player::<H, _>(trace, region, |player| {
        let mut outcome = None;
        // SAFETY: these are the trace's events, in order.
        let elapsed = time(|| outcome = unsafe { player.play_all(trace.events()) });
        outcome.map(|()| elapsed)
    })
}

fn call_times<H: Contender>(
    trace: &Trace,
    region: &mut [MaybeUninit<u8>],
) -> Option<Vec<Duration>> {
    let mut times = Vec::with_capacity(trace.events().len());
    with_player::<H, _>(trace, region, |player| {
        for event in trace.events() {
            let (old_block, old_size) = player.slots[event.slot()];
            let mut outcome = None;
            // SAFETY: these are the trace's events, in order.
            let elapsed = time(|| outcome = unsafe { player.play_all(slice::from_ref(event)) });
            outcome?;
            let (block, size) = player.slots[event.slot()];
            let is_long_copy = event.call == Call::Resize
                && block != old_block
                && size.min(old_size) > MAX_TIMED_COPY;
            times.push(if is_long_copy {
                Duration::ZERO
            } else {
                elapsed
            });
        }
        Some(times)
    })
}

/// Lends a fresh heap to `play`, which must play the whole trace or give `None`.
fn with_player<H: Contender, T>(
    trace: &Trace,
    region: &mut [MaybeUninit<u8>],
    play: impl FnOnce(&mut Player<H>) -> Option<T>,
) -> Option<T> {
    let mut player = Player {
        // SAFETY: the heap is dropped in this function, while the region is still borrowed.
        heap: unsafe { H::over(&mut *ptr::from_mut(region)) },
        slots: vec![(NonNull::dangling(), 0); trace.slots()],
    };
    let result = play(&mut player)?;
    if !H::BOUNDED {
        // SAFETY: the leftovers follow the trace's events.
        unsafe { player.play_all(trace.leftovers()) }?;
    }
    Some(result)
}

struct Player<H> {
    heap: H,
    /// The address and size of each live block.
    slots: Vec<(Block, usize)>,
}

impl<H: Contender> Player<H> {
    /// # Safety
    ///
    /// `events` must continue the trace that this player was made for.
    #[inline(never)]
    unsafe fn play_all(&mut self, events: &[Event]) -> Option<()> {
        // Once these have escaped, each barrier puts the heap back in memory, where a program's
        // heap lives between calls, and keeps every block's address observable.
        let heap = barrier(&mut self.heap);
        let slots = barrier(self.slots.as_mut_slice());
        for event in events {
            // SAFETY: the trace has this many slots. It frees and resizes only live blocks, whose
            // address and size are in their slots, keeps their alignment, and has no size of zero.
            unsafe {
                let slot = slots.get_unchecked_mut(event.slot());
                match event.call {
                    Call::Alloc => *slot = (heap.alloc(event.layout())?, event.layout().size()),
                    Call::Free => heap.free(slot.0, event.layout()),
                    Call::Resize => {
                        let new = event.layout();
                        let old = Layout::from_size_align_unchecked(slot.1, new.align());
                        *slot = (heap.resize(slot.0, old, new)?, new.size());
                    }
                }
            }
            barrier(());
        }
        Some(())
    }
}
