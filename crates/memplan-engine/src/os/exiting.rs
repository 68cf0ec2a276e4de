//! Windows ends a process by killing its other threads wherever they are. Only then does it run the
//! last one's thread-local destructors, and the exit handlers of DLLs.

// Microsoft promises no import library for it.
#[cfg_attr(not(target_env = "msvc"), link(name = "ntdll"))]
#[cfg_attr(
    all(target_env = "msvc", not(target_arch = "x86")),
    link(name = "ntdll", kind = "raw-dylib")
)]
#[cfg_attr(
    all(target_env = "msvc", target_arch = "x86"),
    link(name = "ntdll", kind = "raw-dylib", import_name_type = "undecorated")
)]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentProcess() -> isize;
    fn TerminateProcess(process: isize, status: u32) -> i32;
}

pub(crate) fn are_other_threads_killed() -> bool {
    RtlDllShutdownInProgress() != 0
}

/// Ends the process if a wait never would, as Windows' own locks do. What a killed thread held may be
/// half changed, so it cannot be taken over.
pub(crate) fn end_if_waiting_in_vain() {
    const STATUS_THREAD_IS_TERMINATING: u32 = 0xC000_004B;
    if are_other_threads_killed() {
        // SAFETY: the handle is this process's own.
        unsafe { TerminateProcess(GetCurrentProcess(), STATUS_THREAD_IS_TERMINATING) };
    }
}
