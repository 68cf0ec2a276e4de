//! Unix, where a process can be told of its own exit and crashes.

mod endings;
mod thread;

use core::ptr;

pub(super) use self::endings::{Listener, let_a_crash_finish};
pub(super) use self::thread::{Thread, with_own_descriptors};

/// Whether the page of `address` has not been given back to the system.
pub(super) fn is_mapped(address: usize) -> bool {
    // SAFETY: neither call touches the memory.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::msync(
            ptr::without_provenance_mut(address / page * page),
            1,
            libc::MS_ASYNC,
        ) == 0
    }
}
