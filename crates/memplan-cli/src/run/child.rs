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
use std::time::{Duration, Instant};
use std::{env, io, mem, ptr};

use libc::{
    SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU,
    SIGWINCH, c_int,
};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};

use super::inherited;
use super::orphans::Orphans;
use crate::console;
use crate::text::plain;

/// A terminal sends these to its whole process group, so the program has them already.
const FROM_TERMINAL: [c_int; 7] = [
    SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH,
];

/// After one of these, the children that outlive the program are given only this long.
const ENDING: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const TIME_TO_END: Duration = Duration::from_secs(1);

/// Locked while the command itself holds the program's threads still, which is no stop to copy.
pub static HOLDING: Mutex<()> = Mutex::new(());

pub struct Child {
    id: Pid,
    /// `None` unless children are followed.
    orphans: Option<Orphans>,
    is_told_to_end: bool,
}

impl Child {
    /// `command` is the program's name, as typed, and its arguments.
    pub fn spawn(
        path: &Path,
        command: &[OsString],
        library: &Path,
        orphans: Option<Orphans>,
    ) -> io::Result<Self> {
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
        Ok(Self {
            id: Pid::from_child(&process.spawn()?),
            orphans,
            is_told_to_end: false,
        })
    }

    pub fn id(&self) -> i32 {
        self.id.as_raw_pid()
    }

    /// Waits for the program, and then for any children that are followed.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.wait_for_program()?;
        self.wait_for_orphans();
        Ok(status)
    }

    fn wait_for_program(&mut self) -> io::Result<ExitStatus> {
        loop {
            let options = WaitOptions::NOHANG | WaitOptions::UNTRACED;
            let waited = {
                let _not_held = HOLDING.lock();
                match self.orphans {
                    Some(_) => process::wait(options)?,
                    None => process::waitpid(Some(self.id), options)?,
                }
            };
            match waited {
                None => self.pass_on_next_signal(),
                Some((id, status)) if id != self.id => {
                    self.orphans.iter().for_each(|it| it.note(id, status));
                }
                Some((_, status)) => match status.stopping_signal() {
                    // With no terminal this is a tool's doing, which will continue only the program.
                    Some(SIGSTOP) if File::open("/dev/tty").is_err() => {}
                    Some(signal) => suffer(signal),
                    None => return Ok(ExitStatus::from_raw(status.as_raw())),
                },
            }
        }
    }

    fn wait_for_orphans(&mut self) {
        let Some(orphans) = &self.orphans else { return };
        let (mut since, mut has_said_so) = (Instant::now(), false);
        while let Some(name) = orphans.reap() {
            match since.elapsed() >= TIME_TO_END {
                true if self.is_told_to_end => return,
                true if !mem::replace(&mut has_said_so, true) => {
                    console::print_aside(format_args!(
                        "the program has ended; waiting for its child {}, until Ctrl-C",
                        plain(&name)
                    ))
                }
                _ => {}
            }
            let (signal, ..) = next_signal();
            if signal == SIGTSTP {
                suffer(signal);
            } else if ENDING.contains(&signal) && !mem::replace(&mut self.is_told_to_end, true) {
                since = Instant::now();
            }
        }
    }

    fn pass_on_next_signal(&mut self) {
        let (signal, code, sender) = next_signal();
        self.is_told_to_end |= ENDING.contains(&signal);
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

/// Its number, code and sender. The number is -1 if none came for a while.
fn next_signal() -> (c_int, c_int, libc::pid_t) {
    let mut info = MaybeUninit::zeroed();
    let patience = libc::timespec {
        tv_sec: 0,
        tv_nsec: 250_000_000,
    };
    // SAFETY: zeroes are a valid `siginfo_t`, whose sender is a plain number in any case.
    unsafe {
        let signal = libc::sigtimedwait(&all_signals(), info.as_mut_ptr(), &patience);
        let info = info.assume_init();
        (signal, info.si_code, info.si_pid())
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
