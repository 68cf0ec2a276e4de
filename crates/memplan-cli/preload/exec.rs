//! The exec family, so that a wrapper is followed into the program that replaces it.
//!
//! glibc's forms call each other directly, so each one has to be replaced.

use core::arch::naked_asm;
use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64};
use core::{mem, ptr};

use crate::command::Command;
use crate::environment::{self, Preloading, Strings};
use crate::ledger::Word;
use crate::system::{self, Id};

/// The ID of the measured process. A child of `vfork` shares this memory, but not the ID.
static MEASURED: AtomicU64 = AtomicU64::new(0);

/// Reached without the allocator's lock, since a signal handler may call `exec`.
static BETWEEN_PROGRAMS: AtomicPtr<Word> = AtomicPtr::new(ptr::null_mut());

/// Looked up at the start, since the child of a threaded program may not call `dlsym`.
static EXECVE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static EXECVPE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static FEXECVE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

unsafe extern "C" {
    safe static environ: AtomicPtr<*mut c_char>;
}

pub fn prepare(command: Command) {
    if let Some(flag) = command.between_programs() {
        BETWEEN_PROGRAMS.store(ptr::from_ref(flag).cast_mut(), Relaxed);
        MEASURED.store(system::id(Id::Process), Relaxed);
    }
    EXECVE.store(system::next_definition(c"execve"), Relaxed);
    EXECVPE.store(system::next_definition(c"execvpe"), Relaxed);
    FEXECVE.store(system::next_definition(c"fexecve"), Relaxed);
}

/// # Safety
///
/// `next` must hold a function that takes these arguments, which must be valid for it.
unsafe fn forward<P>(
    next: &AtomicPtr<c_void>,
    program: P,
    arguments: Strings,
    variables: Strings,
) -> c_int {
    // SAFETY: the caller vouches for the function's type.
    let next: unsafe extern "C" fn(P, Strings, Strings) -> c_int =
        unsafe { mem::transmute(next.load(Relaxed)) };
    if MEASURED.load(Relaxed) != system::id(Id::Process) {
        // SAFETY: the caller vouches for the arguments.
        return unsafe { next(program, arguments, variables) };
    }
    // After a change of user or of root the loader could not open the library, and would say so.
    let library = system::own_path().filter(|path| system::can_open(path));
    // SAFETY: the caller vouches for the environment.
    let copy = library.and_then(|library| unsafe { Preloading::new(variables, library) });
    let variables = copy.as_ref().map_or(variables, Preloading::variables);
    // SAFETY: in the measured process this points into the ledger, which is never unmapped.
    let between_programs = unsafe { &*BETWEEN_PROGRAMS.load(Relaxed) };
    between_programs.set(1);
    // SAFETY: the caller vouches for the arguments, and the copy outlives the call.
    let failure = unsafe { next(program, arguments, variables) };
    between_programs.set(0);
    failure
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execve(path: *const c_char, arguments: Strings, variables: Strings) -> c_int {
    // SAFETY: the arguments are those of the function of the same name.
    unsafe { forward(&EXECVE, path, arguments, variables) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvpe(name: *const c_char, arguments: Strings, variables: Strings) -> c_int {
    // SAFETY: the arguments are those of the function of the same name.
    unsafe { forward(&EXECVPE, name, arguments, variables) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fexecve(file: c_int, arguments: Strings, variables: Strings) -> c_int {
    // SAFETY: the arguments are those of the function of the same name.
    unsafe { forward(&FEXECVE, file, arguments, variables) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execv(path: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: `execv` is `execve` with the process's own environment.
    unsafe { forward(&EXECVE, path, arguments, environ.load(Relaxed)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(name: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: `execvp` is `execvpe` with the process's own environment.
    unsafe { forward(&EXECVPE, name, arguments, environ.load(Relaxed)) }
}

unsafe extern "C" fn execv_with_variables_last(path: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: `execle` requires an environment after the null that ends the arguments.
    unsafe {
        let after_null = arguments.add(environment::as_slice(arguments).len() + 1);
        forward(
            &EXECVE,
            path,
            arguments,
            after_null.cast::<Strings>().read(),
        )
    }
}

/// Exports variadic functions, which Rust cannot define. Each pushes the arguments that came in
/// registers next to those that came on the stack, and passes them all to its body as one array.
macro_rules! export_variadic {
    ($($name:ident => $body:ident;)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                "pop rax",
                "push r9; push r8; push rcx; push rdx; push rsi",
                "mov rsi, rsp",
                "push rax",
                "call {}@PLT",
                "pop rcx",
                "add rsp, 40",
                "push rcx",
                "ret",
                sym $body,
            )
        }
    )*};
}

export_variadic! {
    execl => execv;
    execlp => execvp;
    execle => execv_with_variables_last;
}
