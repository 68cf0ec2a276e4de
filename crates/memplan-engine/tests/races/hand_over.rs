//! A cache that changes hands.

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicBool, Ordering};
use loom::sync::{Arc, Mutex};
use loom::thread;

#[path = "../../src/caches/gate.rs"]
mod gate;

use gate::Gate;

const SLOTS: usize = 1;

/// The system's fence on every core has the effect of a full fence at each of these places.
mod fences {
    use loom::sync::atomic::{Ordering::SeqCst, fence};

    pub fn light() {
        fence(SeqCst);
    }

    pub fn heavy() {
        fence(SeqCst);
    }
}

/// A cache of two blocks, and the heap behind its lock, each as a count of blocks.
struct Model {
    gate: Gate,
    cached: UnsafeCell<u32>,
    heap: Mutex<u32>,
}

impl Model {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            gate: Gate {
                is_busy: AtomicBool::new(false),
                is_open: AtomicBool::new(true),
            },
            cached: UnsafeCell::new(2),
            heap: Mutex::new(0),
        })
    }

    /// loom fails the test if two threads could be here at once.
    fn change_cache(&self, change: impl FnOnce(u32) -> u32) -> u32 {
        // SAFETY: that no other thread is here is what is being checked.
        self.cached
            .with_mut(|cached| unsafe { cached.replace(change(*cached)) })
    }

    /// The thread's side: from its cache, or else under the lock, which opens its gate again.
    fn take_block(&self) {
        if self
            .gate
            .enter(|| Some(self.change_cache(|cached| cached - 1)))
            .is_none()
        {
            let mut heap = self.heap.lock().unwrap();
            self.gate.set_open(true);
            self.change_cache(|cached| cached + std::mem::take(&mut *heap) - 1);
        }
    }

    fn recall(&self) {
        let mut heap = self.heap.lock().unwrap();
        Gate::close_all([&self.gate].into_iter(), thread::yield_now);
        assert!(!self.gate.is_open());
        *heap += self.change_cache(|_| 0);
    }

    fn blocks(&self) -> u32 {
        *self.heap.lock().unwrap() + self.change_cache(|cached| cached)
    }
}

#[test]
fn a_cache_is_taken_back_only_between_its_threads_calls() {
    loom::model(|| {
        let model = Model::new();
        let theirs = model.clone();
        let owner = thread::spawn(move || (0..2).for_each(|_| theirs.take_block()));
        model.recall();
        owner.join().unwrap();
        assert_eq!(model.blocks(), 0);
    });
}

#[test]
fn a_thread_that_ends_during_a_recall_hands_its_cache_over_once() {
    loom::model(|| {
        let model = Model::new();
        let theirs = model.clone();
        let owner = thread::spawn(move || {
            theirs.take_block();
            theirs.gate.abandon();
        });
        model.recall();
        owner.join().unwrap();
        assert_eq!(model.blocks(), 1);
    });
}
