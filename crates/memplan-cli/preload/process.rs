//! The events of a process's life: its start and exit, `fork` and `dlclose`.

use core::ffi::{c_int, c_void};
use core::{mem, ptr};

use crate::allocator::{self, ALLOCATOR};
use crate::environment::{self, Strings};
use crate::{exec, system};

type Handler = unsafe extern "C" fn();

unsafe extern "C" {
    safe fn __register_atfork(
        before: Handler,
        parent: Handler,
        child: Handler,
        owner: *const c_void,
    ) -> c_int;
    fn _IO_list_lock();
    fn _IO_list_unlock();
    fn _IO_list_resetlock();
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_START: unsafe extern "C" fn(c_int, Strings, Strings) = on_start;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;

/// Runs before every other constructor. So its `fork` handlers are the innermost, and those of
/// other libraries may allocate.
unsafe extern "C" fn on_start(_count: c_int, _arguments: Strings, variables: Strings) {
    exec::prepare(allocator::with(|it| it.watch()));
    __register_atfork(
        before_fork,
        after_fork_in_parent,
        after_fork_in_child,
        ptr::null(),
    );
    if let Some(library) = system::own_path() {
        // SAFETY: the loader passes the process's environment, and no other code is running yet.
        unsafe { environment::remove_preload(variables, library) };
    }
}

extern "C" fn on_exit() {
    // Without the checks this takes no lock, as a program may exit from a signal handler.
    if allocator::is_checked() {
        allocator::with(|it| it.check_at_exit());
    }
}

/// `fork` goes on to lock the list of streams, whose holder may be waiting to allocate. Taking that
/// recursive lock first keeps the order that glibc uses for its own malloc.
unsafe extern "C" fn before_fork() {
    // SAFETY: one of the other two handlers undoes this.
    unsafe { _IO_list_lock() };
    ALLOCATOR.acquire();
}

unsafe extern "C" fn after_fork_in_parent() {
    // SAFETY: `before_fork` took both locks on this thread.
    unsafe {
        ALLOCATOR.release();
        _IO_list_unlock();
    }
}

unsafe extern "C" fn after_fork_in_child() {
    // SAFETY: `before_fork` took both locks on this thread, which is now the only one.
    unsafe {
        ALLOCATOR.release();
        _IO_list_resetlock();
    }
    allocator::with(|it| it.stop_watching());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(library: *mut c_void) -> c_int {
    type Close = unsafe extern "C" fn(*mut c_void) -> c_int;
    // SAFETY: glibc defines `dlclose` with this type, and the program vouches for its argument.
    let result = unsafe {
        mem::transmute::<*mut c_void, Close>(system::next_definition(c"dlclose"))(library)
    };
    allocator::with(|it| it.forget_addresses());
    result
}
