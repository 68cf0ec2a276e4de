//! The handlers that tell the recorder's thread of an exit or a crash.
//!
//! Signals that ask a program to end, such as Ctrl-C's, are left alone: libraries install their own
//! handlers for those only if they find none. They read as a kill.

use core::cell::UnsafeCell;
use core::ffi::{c_int, c_void};
use core::mem::{self, MaybeUninit};
use core::ptr;
use core::time::Duration;
use std::time::Instant;

use libc::{SIG_DFL, SIG_IGN, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use memplan_engine::fork::Output;
use memplan_engine::os::{at_exit, unnoticed};

use crate::base::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::base::sync::{AtomicBool, AtomicUsize, claim_once};
use crate::outputs::capture::opening::Cause;

const CRASHES: [c_int; 6] = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP];
/// How long a last snapshot may take. One at an exit reads debug information.
const PATIENCE_AT_CRASH: Duration = Duration::from_secs(3);
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(20);
/// A thread that is inside a capture's writer can get only the opening brought up to date.
const PATIENCE_IN_A_WRITER: Duration = Duration::from_millis(200);

/// The process whose thread is there to answer, or 0.
static PROCESS: AtomicUsize = AtomicUsize::new(0);
/// A signal's number, or one of these.
static REQUEST: AtomicUsize = AtomicUsize::new(NONE);
const NONE: usize = 0;
const EXIT: usize = 256;
/// The process that is dying of a signal, or 0.
static CRASHED: AtomicUsize = AtomicUsize::new(0);

/// The handlers that ours replaced. They are written once, before ours are installed.
struct Earlier(UnsafeCell<[MaybeUninit<libc::sigaction>; CRASHES.len()]>);

// SAFETY: each is written before anything that reads it exists.
unsafe impl Sync for Earlier {}

static EARLIER: Earlier = Earlier(UnsafeCell::new([MaybeUninit::zeroed(); CRASHES.len()]));

/// While this lives, a thread that exits or crashes waits for it to answer.
pub struct Listener(());

impl Listener {
    pub fn new() -> Self {
        install_handlers();
        REQUEST.store(NONE, SeqCst);
        PROCESS.store(this_process(), SeqCst);
        Self(())
    }

    pub fn request(&self) -> Option<Cause> {
        match REQUEST.load(Acquire) {
            NONE => None,
            EXIT => Some(Cause::Exit),
            signal => Some(Cause::Signal(signal as u8)),
        }
    }

    pub fn answer(&self) {
        REQUEST.store(NONE, Release);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        PROCESS.store(0, SeqCst);
    }
}

fn this_process() -> usize {
    std::process::id() as usize
}

/// Says whether it came in time. A signal handler may call it.
fn wait_until(patience: Duration, is_so: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !is_so() {
        if started.elapsed() > patience {
            return false;
        }
        unnoticed(|| std::thread::sleep(Duration::from_millis(1)));
    }
    true
}

/// Asks for a last snapshot, and says whether it came in time.
fn ask(request: usize, patience: Duration) -> bool {
    let is_there = || PROCESS.load(SeqCst) == this_process();
    if is_there() {
        // A second thread that crashes waits for the first one's.
        let _ = REQUEST.compare_exchange(NONE, request, SeqCst, Relaxed);
    }
    let patience = if is_there() && Output::is_held_here() {
        PATIENCE_IN_A_WRITER
    } else {
        patience
    };
    wait_until(patience, || !is_there() || REQUEST.load(Acquire) == NONE)
}

/// Other threads run on while a crashed one waits, and must not end the run as if all were well.
pub fn let_a_crash_finish() {
    wait_until(PATIENCE_AT_CRASH * 2, || {
        CRASHED.load(SeqCst) != this_process()
    });
    // The program has survived its signal.
    CRASHED.store(0, SeqCst);
}

/// They stay for good, since a later handler may be passing signals on to them.
fn install_handlers() {
    static ARE_INSTALLED: AtomicBool = AtomicBool::new(false);
    if !claim_once(&ARE_INSTALLED) {
        return;
    }
    for (index, signal) in CRASHES.into_iter().enumerate() {
        // SAFETY: only this call writes `EARLIER`, and the handler has the type that its flags say.
        unsafe {
            let earlier = earlier(index);
            if libc::sigaction(signal, ptr::null(), earlier) == 0
                && (*earlier).sa_sigaction != SIG_IGN
            {
                let mut ours = *earlier;
                ours.sa_sigaction = our_handler();
                ours.sa_flags |= libc::SA_SIGINFO;
                if (*earlier).sa_sigaction == SIG_DFL {
                    // An earlier handler may need more than an alternate stack has.
                    ours.sa_flags |= libc::SA_ONSTACK;
                } else if ours.sa_flags & libc::SA_RESETHAND != 0 {
                    // Such a handler raises the signal again, which then waits for ours to return.
                    ours.sa_flags &= !libc::SA_NODEFER;
                }
                libc::sigaction(signal, &ours, ptr::null_mut());
            }
        }
    }
    at_exit(on_exit);
}

fn earlier(index: usize) -> *mut libc::sigaction {
    EARLIER
        .0
        .get()
        .cast::<libc::sigaction>()
        .wrapping_add(index)
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

fn our_handler() -> libc::sighandler_t {
    on_crash as Handler as libc::sighandler_t
}

fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: the call only fills the zeroed value.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

/// It leaves no thread or handler behind, in case the code is being unloaded.
extern "C" fn on_exit() {
    let_a_crash_finish();
    if ask(EXIT, PATIENCE_AT_EXIT) {
        super::super::stop();
    }
    for (index, signal) in CRASHES.into_iter().enumerate() {
        if handler_of(signal) == our_handler() {
            // SAFETY: that is the action which the signal had before ours.
            unsafe { libc::sigaction(signal, earlier(index), ptr::null_mut()) };
        }
    }
}

/// An earlier handler goes first, as it may mend the fault: a collector's or a wasm runtime's does.
extern "C" fn on_crash(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(index) = CRASHES.iter().position(|&it| it == signal) else {
        return;
    };
    // SAFETY: `EARLIER` no longer changes, and a handler has the type that its flags say.
    unsafe {
        let libc::sigaction {
            sa_sigaction: handler,
            sa_flags: flags,
            ..
        } = *earlier(index);
        match handler {
            SIG_DFL => {}
            _ if flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<libc::sighandler_t, Handler>(handler)(signal, info, context);
            }
            _ => mem::transmute::<libc::sighandler_t, extern "C" fn(c_int)>(handler)(signal),
        }
        // A handler that gives up restores the default, as std's does. `abort` goes on regardless.
        if handler == SIG_DFL || signal == SIGABRT || handler_of(signal) == SIG_DFL {
            CRASHED.store(this_process(), SeqCst);
            ask(signal as usize, PATIENCE_AT_CRASH);
        }
        // It is blocked until this returns, so a core dump shows the code that crashed.
        if handler == SIG_DFL {
            libc::signal(signal, SIG_DFL);
            libc::raise(signal);
        }
    }
}
