//! A fault handler written in C.

use core::cell::Cell;
use core::ffi::{c_char, c_int, c_void};
use core::mem;
use core::ptr::{self, NonNull};

use memplan::{Region, Shortage, Site};

use crate::platform::{MESSAGE_BYTES, Shared, per_thread};
use crate::text::Buffer;

/// What a fault is about. Later versions may add kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Problem {
    /// One that only Rust code can raise. The message says what it is.
    Other = 0,
    /// A request was refused.
    Full = 1,
    /// A request went past the budget and was met, because `MEMPLAN_OVERFLOW=1` is set.
    Overflow = 2,
    /// Memory was damaged or misused.
    Corruption = 3,
    /// A request took a tag past its soft budget, and was met.
    SoftBudget = 4,
    /// The call stack went past its budget. `requested` is the depth that it reached.
    TooDeep = 5,
}

/// A blown budget or damaged memory. It lasts until the handler returns. What does not apply or is
/// not known is 0 or null. Later versions may add fields at the end.
#[derive(Debug)]
#[repr(C)]
pub struct Fault {
    /// What went wrong.
    pub problem: Problem,
    /// Whether the program aborts once the handler returns.
    pub is_fatal: bool,
    /// The whole story, in one or more lines.
    pub message: *const c_char,
    /// The region's name.
    pub region: *const c_char,
    /// The file of the call that asked, or that noticed the damage. For a bound `malloc` it comes
    /// from the backtrace, if there is one, and is a function's name if the line is 0.
    pub file: *const c_char,
    /// Its line.
    pub line: c_int,
    /// The bytes asked for.
    pub requested: u64,
    /// The bytes of the budget that were not in use.
    pub free: u64,
    /// The region's budget in bytes.
    pub budget: u64,
    /// A few words for the damage, such as "overrun" or "double free".
    pub damage: *const c_char,
    /// The size of the block that was damaged or misused, without any header of `malloc`'s.
    pub block_size: u64,
    /// The file that allocated that block.
    pub block_file: *const c_char,
    /// Its line.
    pub block_line: c_int,
}

/// Hears of a fault, on the thread that met it.
pub type FaultFn = Option<unsafe extern "C" fn(user: *mut c_void, fault: *const Fault)>;

#[derive(Clone, Copy)]
struct Handler {
    call: FaultFn,
    user: *mut c_void,
}

// SAFETY: whoever sets a handler promises that any thread may call it with `user`.
unsafe impl Send for Handler {}

static HANDLER: Shared<Cell<Handler>> = Shared::new(Cell::new(Handler {
    call: None,
    user: ptr::null_mut(),
}));

per_thread! {
    static AT_FAULT: Cell<Option<NonNull<dyn Region>>> = const { Cell::new(None) };
    static REFUSED_CALL: Cell<Option<Site>> = const { Cell::new(None) };
}

/// Runs a refusal. A backtrace may give its message a line further out than `site`, which is the
/// one that a handler is given as the call's.
pub(crate) fn during_call_at<R>(site: Option<Site>, refuse: impl FnOnce() -> R) -> R {
    if cfg!(bare) {
        return refuse();
    }
    let outer = REFUSED_CALL.with(|call| call.replace(site));
    let result = refuse();
    REFUSED_CALL.with(|call| call.set(outer));
    result
}

/// The region of the fault that this thread's handler is hearing of, valid until that returns.
pub(crate) fn region_at_fault() -> Option<NonNull<dyn Region>> {
    AT_FAULT.with(Cell::get)
}

/// Sets the one function that hears of every fault, on every thread. Null restores the default,
/// which prints the fault and the map to standard error.
///
/// The handler runs with no lock held. It may read any region, and call `malloc` even if that is
/// bound to a full heap. It must return, and must not change the region at fault.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_set_fault_handler(handler: FaultFn, user: *mut c_void) {
    HANDLER.with(|it| {
        it.set(Handler {
            call: handler,
            user,
        })
    });
    // SAFETY: by the crate's contract a callback changes nothing that it interrupts.
    unsafe { memplan::foreign::set_fault_handler(tell) };
}

fn tell(fault: &memplan::Fault<'_>) {
    let Handler { call, user } = HANDLER.with(Cell::get);
    // SAFETY: only the lifetime changes, and the pointer is withdrawn before the fault ends.
    let region = unsafe { mem::transmute::<&dyn Region, NonNull<dyn Region>>(fault.region) };
    // A fault that the handler itself causes must not call it again, and again.
    let enter = |at_fault: &Cell<Option<_>>| {
        let outer = at_fault.get();
        at_fault.set(outer.or(Some(region)));
        outer.is_none()
    };
    let Some(call) = call.filter(|_| AT_FAULT.with(enter)) else {
        return memplan::print_fault(fault);
    };
    // SAFETY: the handler was set together with `user`, and the fault lasts for the call.
    translate(fault, |fault| unsafe { call(user, fault) });
    AT_FAULT.with(|at_fault| at_fault.set(None));
}

fn translate(fault: &memplan::Fault<'_>, body: impl FnOnce(&Fault)) {
    let (problem, full, corruption) = match fault.problem {
        memplan::Problem::Full(full) => (Problem::Full, Some(full), None),
        memplan::Problem::Overflow(full) if full.shortage == Shortage::SoftBudget => {
            (Problem::SoftBudget, Some(full), None)
        }
        memplan::Problem::Overflow(full) => (Problem::Overflow, Some(full), None),
        memplan::Problem::Corruption(corruption) => (Problem::Corruption, None, Some(corruption)),
        memplan::Problem::TooDeep(_) => (Problem::TooDeep, None, None),
        _ => (Problem::Other, None, None),
    };
    let too_deep = match fault.problem {
        memplan::Problem::TooDeep(too_deep) => Some(too_deep),
        _ => None,
    };
    let usage = fault.region.usage();
    let block = corruption.and_then(|corruption| corruption.block);
    let site = full.map_or_else(
        || too_deep.map_or_else(|| corruption?.found_at, |it| it.found_at),
        |full| REFUSED_CALL.with(Cell::get).or(full.site),
    );
    let owner = block.and_then(|block| block.site);

    let (message, region) = (
        Buffer::<{ 2 * MESSAGE_BYTES }>::of(fault.problem),
        Buffer::<{ MESSAGE_BYTES / 4 }>::of(usage.name),
    );
    let damage = corruption.map(|corruption| corruption.damage.as_str());
    let texts = [site.map(Site::file), owner.map(Site::file), damage]
        .map(|text| text.map(Buffer::<{ MESSAGE_BYTES / 2 }>::of));
    let [file, block_file, damage] = texts
        .each_ref()
        .map(|text| text.as_ref().map_or(ptr::null(), Buffer::as_ptr));
    let [line, block_line] = [site, owner].map(|site| site.map_or(0, |site| site.line() as c_int));
    body(&Fault {
        problem,
        is_fatal: fault.is_fatal,
        message: message.as_ptr(),
        region: region.as_ptr(),
        file,
        line,
        requested: full.map_or(too_deep.map_or(0, |it| it.depth), |full| full.requested),
        free: full.map_or(0, |full| full.free),
        budget: full.map_or(usage.budget, |full| full.budget),
        damage,
        block_size: block.map_or(0, |block| block.size),
        block_file,
        block_line,
    });
}
