//! The threads that use a journal's heap.

use core::ptr;

use memplan_engine::caches::Group;
use memplan_engine::swing::Swing;

use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicBool, AtomicUsize, Link, raise_alone};

/// A heap that is not shared may go to another thread and come back, and still make its calls in one
/// order. If it changes hands more often, it is probably behind a lock of the program's.
const HAND_OVERS: usize = 2;

/// Only whoever has the heap to itself changes this.
pub(crate) struct Callers {
    is_shared: AtomicBool,
    /// In the order of their first calls. Any further threads count as the last.
    known: [Caller; 64],
    /// The index of the one that made the last call, and what the heap held after that.
    last: AtomicUsize,
    used: AtomicUsize,
    hand_overs: AtomicUsize,
    /// Once threads go through caches, those keep the figures, and the last two are copies.
    caches: Link<Group>,
    cached_threads: AtomicUsize,
    cached_swings: AtomicUsize,
}

struct Caller {
    /// The address of a variable of its own, or 0.
    thread: AtomicUsize,
    swing: Swing,
}

impl Callers {
    pub(super) const fn new() -> Self {
        Self {
            is_shared: AtomicBool::new(false),
            known: [const {
                Caller {
                    thread: AtomicUsize::new(0),
                    swing: Swing::new(),
                }
            }; _],
            last: AtomicUsize::new(0),
            used: AtomicUsize::new(0),
            hand_overs: AtomicUsize::new(0),
            caches: Link::empty(),
            cached_threads: AtomicUsize::new(0),
            cached_swings: AtomicUsize::new(0),
        }
    }

    pub(super) fn restart(&self, is_shared: bool) {
        self.is_shared.store(is_shared, Relaxed);
        for caller in &self.known {
            caller.thread.store(0, Relaxed);
            caller.swing.restart();
        }
        self.caches.set(None);
        let counts = [
            &self.last,
            &self.used,
            &self.hand_overs,
            &self.cached_threads,
            &self.cached_swings,
        ];
        counts.iter().for_each(|count| count.store(0, Relaxed));
    }

    /// This thread has made a call, which left `used` bytes in the heap.
    #[inline]
    pub(super) fn note_call(&self, used: usize) {
        std::thread_local! {
            static OWN_ADDRESS: u8 = const { 0 };
        }
        let thread = OWN_ADDRESS.with(|it| ptr::from_ref(it).addr());
        let mut caller = &self.known[self.last.load(Relaxed) % self.known.len()];
        if caller.thread.load(Relaxed) != thread {
            caller = self.hand_over_to(thread);
        }
        (caller.swing).note(used.wrapping_sub(self.used.load(Relaxed)) as isize);
        self.used.store(used, Relaxed);
    }

    #[inline(never)]
    fn hand_over_to(&self, thread: usize) -> &Caller {
        let is_free_or_own = |it: &Caller| [0, thread].contains(&it.thread.load(Relaxed));
        let index = (self.known.iter().position(is_free_or_own)).unwrap_or(self.known.len() - 1);
        if index != self.last.swap(index, Relaxed) {
            let hand_overs = self.hand_overs.load(Relaxed).saturating_add(1);
            self.hand_overs.store(hand_overs, Relaxed);
        }
        self.known[index].thread.store(thread, Relaxed);
        &self.known[index]
    }

    /// Several threads are using the heap through `group`.
    #[inline]
    pub(super) fn note_caches(&self, group: &'static Group) {
        if !self.has_caches() {
            self.caches.set(Some(group));
        }
        raise_alone(&self.cached_threads, group.level().threads().max(2));
    }

    #[inline]
    pub(super) fn has_caches(&self) -> bool {
        self.caches.get().is_some()
    }

    /// The heap is going, and its caches may become another's.
    pub(super) fn leave_caches(&self) {
        let swings = self.caches.get().map_or(0, Group::swings);
        self.cached_swings.store(swings, Relaxed);
        self.caches.set(None);
    }

    /// How many threads may have raced for the heap, or 1.
    pub(crate) fn threads(&self) -> usize {
        let is_shared = self.is_shared.load(Relaxed);
        let known = self.known.iter().filter(|it| it.thread.load(Relaxed) != 0);
        let racing = match is_shared || self.hand_overs.load(Relaxed) > HAND_OVERS {
            true => known.count(),
            false => 1,
        };
        racing.max(self.cached_threads.load(Relaxed)).max(1)
    }

    /// The sum of the threads' swings.
    pub(crate) fn swings(&self) -> usize {
        let cached = (self.caches.get()).map_or(self.cached_swings.load(Relaxed), Group::swings);
        let direct = self.known.iter().map(|it| it.swing.widest());
        direct.fold(0, usize::saturating_add).max(cached)
    }
}
