//! Holds the program's other threads still, and reads their registers.

#![allow(unsafe_code)]

use std::collections::HashSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use procfs::process::Process;

use crate::run::child::HOLDING;

/// A thread in a system call that cannot be interrupted is given this long.
const TIME_TO_STOP: Duration = Duration::from_secs(1);
const REGISTERS: usize = size_of::<libc::user_regs_struct>() / 8;

pub struct Still {
    pub sp: u64,
    pub registers: [u64; REGISTERS],
}

/// Runs `body` while every thread but `asker` is stopped. `None` if the system does not allow that.
pub fn with_others_still<R: Send>(
    process: i32,
    asker: i32,
    body: impl FnOnce(&[Still]) -> Option<R> + Send,
) -> Option<R> {
    let _holding = HOLDING.lock();
    // When the thread that traces them ends they all go on, with any signal that they were taking.
    thread::scope(|scope| {
        let (done, outcome) = mpsc::channel();
        let trace = move || {
            done.send(stop_all(process, asker).and_then(|others| body(&others)))
                .is_ok()
        };
        thread::Builder::new().spawn_scoped(scope, trace).ok()?;
        loop {
            match outcome.recv_timeout(Duration::from_millis(20)) {
                Err(RecvTimeoutError::Timeout) => reap_ended(process),
                outcome => return outcome.ok()?,
            }
        }
    })
}

/// A traced thread that an `exec` has ended waits for its tracer, which may be waiting for the `exec`.
fn reap_ended(process: i32) {
    let tasks = Process::new(process).and_then(|it| it.tasks());
    for task in tasks.into_iter().flatten().flatten() {
        if task.tid != process && task.stat().is_ok_and(|it| it.state == 'Z') {
            // SAFETY: it asks for no status, and so touches no memory.
            unsafe { libc::waitpid(task.tid, ptr::null_mut(), libc::WNOHANG | libc::__WALL) };
        }
    }
}

fn stop_all(process: i32, asker: i32) -> Option<Vec<Still>> {
    let (process, mut seen, mut all) = (
        Process::new(process).ok()?,
        HashSet::from([asker]),
        Vec::new(),
    );
    // A thread may start another before it is stopped.
    loop {
        let tasks: Vec<_> = process
            .tasks()
            .ok()?
            .flatten()
            .filter(|it| seen.insert(it.tid))
            .collect();
        if tasks.is_empty() {
            return Some(all);
        }
        for task in tasks {
            let has_ended = || task.stat().map_or(true, |it| matches!(it.state, 'Z' | 'X'));
            match stop(task.tid, has_ended) {
                Some(still) => all.push(still),
                None if has_ended() => {}
                None => return None,
            }
        }
    }
}

fn stop(thread: i32, has_ended: impl Fn() -> bool) -> Option<Still> {
    // SAFETY: only the requests for the registers have an argument, which has room for them.
    let request = |request, data: *mut u64| unsafe {
        libc::ptrace(request, thread, ptr::null_mut::<()>(), data) == 0
    };
    (request(libc::PTRACE_SEIZE, ptr::null_mut())
        && request(libc::PTRACE_INTERRUPT, ptr::null_mut()))
    .then_some(())?;
    let (start, mut registers) = (Instant::now(), [0; REGISTERS]);
    while !request(libc::PTRACE_GETREGS, registers.as_mut_ptr()) {
        (start.elapsed() < TIME_TO_STOP && !has_ended()).then_some(())?;
        thread::yield_now();
    }
    // A few calls, such as `epoll_wait`, would fail with EINTR. This has the kernel make them again.
    const RESTART_UNLESS_HANDLED: i64 = -514;
    let [call, result] = [libc::ORIG_RAX, libc::RAX].map(|it| registers[it as usize] as i64);
    if call >= 0 && result == -i64::from(libc::EINTR) {
        registers[libc::RAX as usize] = RESTART_UNLESS_HANDLED as u64;
        request(libc::PTRACE_SETREGS, registers.as_mut_ptr());
    }
    Some(Still {
        sp: registers[libc::RSP as usize],
        registers,
    })
}
