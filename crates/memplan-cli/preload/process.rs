//! The events of a process's life: its start and exit, `fork` and `dlclose`.

use core::arch::naked_asm;
use core::ffi::c_int;

use memplan_engine::fork;

use crate::callers::Caller;
use crate::command::Command;
use crate::environment::{self, Strings};
use crate::inbox::Notice;
use crate::ledger::Word;
use crate::next::{self, Opaque};
use crate::{allocator, malloc, notices, system};

/// The command's answer to the `fork` that is under way. The engine's locks allow one at a time.
static FORK_ANSWER: [Word; 2] = [const { Word::new() }; 2];

#[used]
#[unsafe(link_section = ".init_array")]
static ON_START: unsafe extern "C" fn(c_int, Strings, Strings) = on_start;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;

/// Runs before every other constructor. So the engine's `fork` handlers are the innermost, and
/// take the heap's lock after other libraries have taken theirs.
unsafe extern "C" fn on_start(_count: c_int, _arguments: Strings, variables: Strings) {
    // First, so that the ledger is copied once the engine has its locks, and a child has left its
    // parent's before the engine vacates its lost threads' slots.
    fork::register_for_good([Some(before_fork), None, Some(in_child)]);
    allocator::get();
    next::prepare();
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
        announce_exit();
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

fn announce_exit() {
    let shares_heap = allocator::get().command().is_borrowed();
    notices::post(Notice::Leaving { shares_heap }, b"");
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    announce_exit();
    // SAFETY: any status is valid.
    unsafe { next::exit_now(status) }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

unsafe extern "C" fn before_fork() {
    let answer = notices::post(Notice::Forking, b"").unwrap_or_default();
    (FORK_ANSWER.iter().zip(answer)).for_each(|(word, value)| word.set(value));
}

unsafe extern "C" fn in_child() {
    let [offset, number] = FORK_ANSWER.each_ref().map(Word::get);
    // SAFETY: the child of a `fork` has one thread, and this is the answer to that `fork`.
    let command = unsafe { Command::with_ledger_at(offset) };
    let has_ledger = command.is_joined();
    let answer = notices::post(Notice::Forked { number, has_ledger }, b"");
    // SAFETY: it has one thread.
    unsafe { allocator::get().set_command(answer.map_or(Command::NONE, |_| command)) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(library: Opaque) -> c_int {
    // SAFETY: the program vouches for its argument.
    let result = unsafe { next::dlclose(library) };
    allocator::get().forget_addresses();
    result
}
