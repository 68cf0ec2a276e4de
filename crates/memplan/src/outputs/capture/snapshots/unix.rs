//! The thread, and the handlers that tell it of an exit or a crash.
//!
//! Signals that ask a program to end, such as Ctrl-C's, are left alone: libraries install their own
//! handlers for those only if they find none. They read as a kill.

use core::cell::UnsafeCell;
use core::ffi::{c_int, c_void};
use core::mem::{self, MaybeUninit};
use core::panic::AssertUnwindSafe;
use core::ptr;
use core::time::Duration;
use std::boxed::Box;
use std::time::Instant;

use libc::{SIG_DFL, SIG_IGN, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use memplan_engine::os::unnoticed;

use crate::base::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::base::sync::{AtomicBool, AtomicUsize, claim_once};
use crate::base::system::while_naming;
use crate::outputs::capture::opening::Cause;

const CRASHES: [c_int; 6] = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP];
/// How long a last snapshot may take. One at an exit reads debug information.
const PATIENCE_AT_CRASH: Duration = Duration::from_secs(3);
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(20);

/// The process whose thread is there to answer, or 0.
static PROCESS: AtomicUsize = AtomicUsize::new(0);
/// A signal's number, or one of these.
static REQUEST: AtomicUsize = AtomicUsize::new(NONE);
const NONE: usize = 0;
const EXIT: usize = 256;

/// The handlers that ours replaced. They are written once, before ours are installed.
struct Earlier(UnsafeCell<[MaybeUninit<libc::sigaction>; CRASHES.len()]>);

// SAFETY: each is written before anything that reads it exists.
unsafe impl Sync for Earlier {}

static EARLIER: Earlier = Earlier(UnsafeCell::new([MaybeUninit::zeroed(); CRASHES.len()]));

pub(super) struct Thread(libc::pthread_t);

// SAFETY: any thread may join another. On some systems the ID is a pointer.
unsafe impl Send for Thread {}

type Work = Box<dyn FnOnce() + Send>;

/// std's threads allocate before their closure runs, which would change the program's figures.
pub(super) fn spawn(work: Work) -> Option<Thread> {
    extern "C" fn run(work: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` gave the box to this thread alone.
        let work = move || unsafe { Box::from_raw(work.cast::<Work>()) }();
        // A panic has been printed, and is no reason to end the program.
        while_naming(|| drop(std::panic::catch_unwind(AssertUnwindSafe(work))));
        PROCESS.store(0, SeqCst);
        ptr::null_mut()
    }

    install_handlers();
    REQUEST.store(NONE, SeqCst);
    PROCESS.store(std::process::id() as usize, SeqCst);
    let work = Box::into_raw(Box::new(work)).cast();
    // SAFETY: the calls fill the zeroed values. The thread inherits the mask, and so is never given
    // one of the program's signals.
    let thread = unsafe {
        let (mut all, mut mask, mut thread, mut attributes) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, 2 << 20);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
        let error = libc::pthread_create(&mut thread, &attributes, run, work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        libc::pthread_attr_destroy(&mut attributes);
        (error == 0).then_some(Thread(thread))
    };
    if thread.is_none() {
        PROCESS.store(0, SeqCst);
    }
    thread
}

pub(super) fn end(Thread(thread): Thread, can_wait: bool) {
    // SAFETY: the thread is this process's, and its handle is used once. The last thread to end
    // runs the exit handlers, and may be this one.
    unnoticed(|| unsafe {
        match can_wait && thread != libc::pthread_self() {
            true => libc::pthread_join(thread, ptr::null_mut()),
            false => libc::pthread_detach(thread),
        }
    });
}

pub(super) fn last_request() -> Option<Cause> {
    match REQUEST.load(Acquire) {
        NONE => None,
        EXIT => Some(Cause::Exit),
        signal => Some(Cause::Signal(signal as u8)),
    }
}

pub(super) fn answer() {
    REQUEST.store(NONE, Release);
}

/// Asks for a last snapshot, and says whether it came in time. A signal handler may call it.
fn ask(request: usize, patience: Duration) -> bool {
    let is_there = || PROCESS.load(SeqCst) == std::process::id() as usize;
    let asked = Instant::now();
    if is_there() {
        // A second thread that crashes waits for the first one's.
        let _ = REQUEST.compare_exchange(NONE, request, SeqCst, Relaxed);
    }
    while is_there() && REQUEST.load(Acquire) != NONE {
        if asked.elapsed() > patience {
            return false;
        }
        unnoticed(|| std::thread::sleep(Duration::from_millis(1)));
    }
    true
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
                ours.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(signal, &ours, ptr::null_mut());
            }
        }
    }
    // SAFETY: the C library also calls it if this code is unloaded, and then forgets it.
    unsafe { libc::atexit(on_exit) };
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
    if ask(EXIT, PATIENCE_AT_EXIT) {
        super::end_thread(|| true);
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
            SIG_DFL => _ = libc::signal(signal, SIG_DFL),
            _ if flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<libc::sighandler_t, Handler>(handler)(signal, info, context);
            }
            _ => mem::transmute::<libc::sighandler_t, extern "C" fn(c_int)>(handler)(signal),
        }
        // A handler that gives up restores the default, as std's does. `abort` goes on regardless.
        if signal == SIGABRT || handler_of(signal) == SIG_DFL {
            ask(signal as usize, PATIENCE_AT_CRASH);
        }
        // It is blocked until this returns, so a core dump shows the code that crashed.
        if handler == SIG_DFL {
            libc::raise(signal);
        }
    }
}
