//! Faults that the user's handler hears of a little later.
//!
//! std counts on none of the thread's code running inside a global allocation that succeeds. In
//! `Rc::make_mut`, a handler could upgrade a `Weak` to a value that is about to be moved. So for a
//! request that is met, only the recorder and the default handler run at once.

use core::cell::Cell;
use core::ptr;
use std::collections::VecDeque;

use memplan_engine::fork::TABLES;
use memplan_engine::os::at_exit;

use super::handler::{self, Fault, Problem};
use crate::base::region::{Region, Usage};
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicBool, Guarded, abort_on_unwind, claim_once};
use crate::base::system::without_counting;

static WAITING: Guarded<VecDeque<Postponed>> = Guarded::new(&TABLES, VecDeque::new());
static IS_ANY: AtomicBool = AtomicBool::new(false);

std::thread_local! {
    static IS_IN_GLOBAL_HEAP: Cell<bool> = const { Cell::new(false) };
    static IS_BEING_TOLD: Cell<bool> = const { Cell::new(false) };
}

/// It stands in for the region, as that was at the fault.
struct Postponed {
    problem: Problem,
    usage: Usage<'static>,
    is_fatal: bool,
    thread: usize,
}

impl Region for Postponed {
    fn usage(&self) -> Usage<'static> {
        self.usage
    }
}

fn this_thread() -> usize {
    IS_IN_GLOBAL_HEAP.with(|it| ptr::from_ref(it).addr())
}

/// Runs a request to the global heap, which only in a checked build can overflow and be met.
#[inline(always)]
pub(crate) fn in_global_heap<R>(request: impl FnOnce() -> R) -> R {
    let outer = crate::base::CHECKED.then(|| IS_IN_GLOBAL_HEAP.replace(true));
    let result = request();
    outer.inspect(|&outer| IS_IN_GLOBAL_HEAP.set(outer));
    result
}

pub(crate) fn is_in_global_heap() -> bool {
    IS_IN_GLOBAL_HEAP.get()
}

/// Whether this thread is in the handler, for one of these.
pub(crate) fn is_being_told() -> bool {
    IS_BEING_TOLD.get()
}

pub(super) fn add(fault: &Fault<'_>) {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    // By then the thread-locals that a handler may use are gone.
    extern "C" fn on_exit() {
        if IS_ANY.load(Relaxed) {
            handler::set_fault_handler(handler::print_fault);
            tell_all();
        }
    }
    if claim_once(&IS_REGISTERED) {
        at_exit(on_exit);
    }
    let postponed = Postponed {
        problem: fault.problem,
        usage: fault.region.usage(),
        is_fatal: fault.is_fatal,
        thread: this_thread(),
    };
    without_counting(|| {
        let mut waiting = WAITING.lock();
        waiting.push_back(postponed);
        IS_ANY.store(true, Relaxed);
    });
}

/// Tells the handler of this thread's.
#[inline]
pub(crate) fn tell_own() {
    if IS_ANY.load(Relaxed) {
        tell_those(|it| it.thread == this_thread());
    }
}

/// Tells it of every thread's too, since one may never leave its tag. A fatal one's thread will.
#[inline]
pub(crate) fn tell_all() {
    if IS_ANY.load(Relaxed) {
        tell_those(|it| !it.is_fatal || it.thread == this_thread());
    }
}

#[cold]
fn tell_those(is_wanted: fn(&Postponed) -> bool) {
    let next = || {
        let mut waiting = WAITING.lock();
        let next = waiting
            .iter()
            .position(is_wanted)
            .and_then(|at| waiting.remove(at));
        IS_ANY.store(!waiting.is_empty(), Relaxed);
        next
    };
    let outer = IS_BEING_TOLD.replace(true);
    while let Some(it) = next() {
        abort_on_unwind(|| handler::call(&Fault::unmapped(&it, it.problem, it.is_fatal)));
    }
    IS_BEING_TOLD.set(outer);
}
