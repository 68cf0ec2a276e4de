//! The events of a process's life: its start and exit, `fork` and `dlclose`.

use core::arch::naked_asm;
use core::ffi::{c_int, c_void};
use core::mem;

use memplan_engine::fork;

use crate::callers::Caller;
use crate::environment::{self, Strings};
use crate::{allocator, exec, malloc, system};

#[used]
#[unsafe(link_section = ".init_array")]
static ON_START: unsafe extern "C" fn(c_int, Strings, Strings) = on_start;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;

/// Runs before every other constructor. So the engine's `fork` handlers are the innermost, and
/// take the heap's lock after other libraries have taken theirs.
unsafe extern "C" fn on_start(_count: c_int, _arguments: Strings, variables: Strings) {
    // First, so that a child has left the ledger before the engine vacates its lost threads' slots.
    fork::register_for_good([None, None, Some(in_child)]);
    exec::prepare(allocator::get().command());
    malloc::redirect();
    if let Some(library) = system::own_path() {
        // SAFETY: the loader passes the process's environment, and no other code is running yet.
        unsafe { environment::remove_preload(variables, library) };
    }
}

/// Pushes the registers that callers may keep pointers in, and passes a `Caller` and the stack pointer.
#[unsafe(naked)]
extern "C" fn on_exit() {
    extern "C" fn body(caller: Caller, sp: usize) {
        allocator::get().check_at_exit();
        allocator::get().show_heap(caller, sp);
    }

    naked_asm!(
        "mov rdi, rsp",
        "mov rsi, rbp",
        "push rbx; push rbp; push r12; push r13; push r14; push r15; push 0",
        "mov rdx, rsp",
        "call {}",
        "add rsp, 56",
        "ret",
        sym body,
    )
}

/// For a kernel that does not wipe the page itself.
unsafe extern "C" fn in_child() {
    // SAFETY: the child of a `fork` has one thread.
    unsafe { allocator::get().leave_command() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(library: *mut c_void) -> c_int {
    type Close = unsafe extern "C" fn(*mut c_void) -> c_int;
    // SAFETY: glibc defines `dlclose` with this type, and the program vouches for its argument.
    let result = unsafe {
        mem::transmute::<*mut c_void, Close>(system::next_definition(c"dlclose"))(library)
    };
    allocator::get().forget_addresses();
    result
}
