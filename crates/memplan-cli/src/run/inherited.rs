//! What the command's parent left it, for the program to get in turn.
//!
//! Before `main`, Rust ignores SIGPIPE and opens any standard descriptor that is closed. So this
//! looks earlier, from a constructor.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use libc::c_int;

/// The signals whose disposition the command changes.
const SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGCHLD];
const DESCRIPTORS: [c_int; 3] = [0, 1, 2];

struct Inherited {
    actions: [libc::sigaction; SIGNALS.len()],
    mask: libc::sigset_t,
    closed: [bool; DESCRIPTORS.len()],
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = record;

extern "C" fn record() {
    // SAFETY: zeroes are valid for these C structures and flags, and the calls only read the state
    // of the process into them.
    INHERITED.get_or_init(|| unsafe {
        let mut found: Inherited = MaybeUninit::zeroed().assume_init();
        for (signal, action) in SIGNALS.into_iter().zip(&mut found.actions) {
            libc::sigaction(signal, ptr::null(), action);
        }
        libc::sigprocmask(libc::SIG_BLOCK, ptr::null(), &mut found.mask);
        found.closed = DESCRIPTORS.map(|it| libc::fcntl(it, libc::F_GETFD) == -1);
        found
    });
}

/// # Safety
///
/// Only for a child that is about to `exec`, as it may close standard descriptors.
pub unsafe fn restore() {
    let Some(found) = INHERITED.get() else { return };
    // SAFETY: the structures came from the same calls, which are all safe after `fork`.
    unsafe {
        for (signal, action) in SIGNALS.into_iter().zip(&found.actions) {
            libc::sigaction(signal, action, ptr::null_mut());
        }
        libc::sigprocmask(libc::SIG_SETMASK, &found.mask, ptr::null_mut());
        for (descriptor, _) in DESCRIPTORS.into_iter().zip(found.closed).filter(|it| it.1) {
            libc::close(descriptor);
        }
    }
}
