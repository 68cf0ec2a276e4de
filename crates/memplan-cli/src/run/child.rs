//! Starts the program and stands in for it: signals go on to it, and its stops and its end are
//! copied back.
//!
//! The command blocks every signal and takes them one by one, so none can cut the report short.

#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::Mutex;
use std::{env, io, ptr};

use libc::{
    SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH, c_int,
};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};

use super::inherited;

/// A terminal sends these to its whole process group, so the program has them already.
const FROM_TERMINAL: [c_int; 7] = [
    SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH,
];

/// Locked while the command itself holds the program's threads still, which is no stop to copy.
pub static HOLDING: Mutex<()> = Mutex::new(());

pub struct Child(Pid);

impl Child {
    /// `command` is the program's name, as typed, and its arguments.
    pub fn spawn(path: &Path, command: &[OsString], library: &Path) -> io::Result<Self> {
        let mut preload = library.as_os_str().to_owned();
        if let Some(existing) = env::var_os("LD_PRELOAD") {
            preload.extend([":".into(), existing]);
        }
        let mut process = Command::new(path);
        process.arg0(&command[0]).args(&command[1..]);
        // SAFETY: no other thread exists yet to read the environment. `Command::env` would sort it.
        unsafe { env::set_var("LD_PRELOAD", preload) };
        // SAFETY: the closure runs just before `exec`, and makes only calls that are safe there.
        unsafe {
            process.pre_exec(|| {
                inherited::restore();
                // The one signal that the command cannot pass on.
                Ok(process::set_parent_process_death_signal(Some(
                    Signal::KILL,
                ))?)
            })
        };
        set_mask(libc::SIG_BLOCK, &all_signals());
        // While this is ignored, the kernel throws exit statuses away.
        reset(SIGCHLD);
        Ok(Self(Pid::from_child(&process.spawn()?)))
    }

    pub fn id(&self) -> i32 {
        self.0.as_raw_pid()
    }

    pub fn wait(&self) -> io::Result<ExitStatus> {
        loop {
            let options = WaitOptions::NOHANG | WaitOptions::UNTRACED;
            let waited = {
                let _not_held = HOLDING.lock();
                process::waitpid(Some(self.0), options)?
            };
            match waited {
                None => self.pass_on_next_signal(),
                Some((_, status)) => match status.stopping_signal() {
                    // With no terminal this is a tool's doing, which will continue only the program.
                    Some(SIGSTOP) if File::open("/dev/tty").is_err() => {}
                    Some(signal) => suffer(signal),
                    None => return Ok(ExitStatus::from_raw(status.as_raw())),
                },
            }
        }
    }

    fn pass_on_next_signal(&self) {
        let mut info = MaybeUninit::zeroed();
        // SAFETY: zeroes are a valid `siginfo_t`, whose sender is a plain number in any case.
        let (signal, code, sender) = unsafe {
            let signal = libc::sigwaitinfo(&all_signals(), info.as_mut_ptr());
            let info = info.assume_init();
            (signal, info.si_code, info.si_pid())
        };
        let leads_session = || process::getsid(None) == Ok(process::getpid());
        let is_for_program = match (signal, code) {
            (-1 | SIGCHLD, _) => false,
            // A hang-up goes to the leader of a session alone, and later to whole groups.
            (SIGHUP, libc::SI_KERNEL) => leads_session(),
            (_, libc::SI_KERNEL) => !FROM_TERMINAL.contains(&signal),
            _ => sender != self.id(),
        };
        if is_for_program {
            // SAFETY: the call touches no memory, and the child is not reaped, so the ID is its own.
            unsafe { libc::kill(self.id(), signal) };
        }
    }
}

/// Gives the program's exit status, or dies of the signal that it died of.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // A core dump of the command could replace the program's. It is no loss if this fails.
        let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
        suffer(signal);
    }
    ExitCode::from(
        status
            .code()
            .or(status.signal().map(|it| 128 + it))
            .unwrap_or(1) as u8,
    )
}

/// Takes the default action of `signal`. After a stop, this returns when the command is continued.
fn suffer(signal: c_int) {
    let mut others = all_signals();
    reset(signal);
    // SAFETY: the set is initialised, and the default action runs no code in this process.
    unsafe {
        libc::sigdelset(&mut others, signal);
        libc::raise(signal);
    }
    set_mask(libc::SIG_SETMASK, &others);
    set_mask(libc::SIG_BLOCK, &all_signals());
}

fn reset(signal: c_int) {
    // SAFETY: the default action runs no code in this process.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

fn all_signals() -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: zeroes are a valid set, which the call only fills.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        set.assume_init()
    }
}

fn set_mask(how: c_int, set: &libc::sigset_t) {
    // SAFETY: the call reads only the set.
    unsafe { libc::pthread_sigmask(how, set, ptr::null_mut()) };
}
