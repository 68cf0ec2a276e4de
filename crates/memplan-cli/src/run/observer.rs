//! The command's side of the ledger: answers the library's questions and samples its counters.
//!
//! The program can write anything there, so nothing read from it is used unchecked as an index, a
//! length or a reason to wait.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use memplan::foreign::output::{Censuses, Clock, Timeline};
use memplan_engine::owners::{AccountId, Amount, Holding, PlaceId};
use rustix::thread::futex::{self, Flags, Timespec};

use super::incident::Incident;
use super::ledger::{DESCRIBED_REFUSALS, Exit, Fault, Ledger, Mailbox, Question, Spinner};
use super::program::{self, Unfit};
use super::shared::Shared;
use super::sites::Sites;
use super::trace::Trace;
use super::{lost, moment};
use crate::commands::run::Args;

pub const REGION: &str = "malloc";

/// Room for the refusals that are described, and for damage found after them.
const MOST_FAULTS: usize = DESCRIBED_REFUSALS as usize + 8;
const MOST_MOMENTS: usize = 1024;

/// Kept out of the ledger, where the program could set it.
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub struct Observer<'a> {
    args: &'a Args,
    pub shared: &'a Shared,
    pub ledger: &'a Ledger,
    pub sites: Sites,
    pub timeline: Timeline,
    pub incidents: Vec<Incident>,
    /// `None` if backtraces are off.
    pub censuses: Option<Censuses>,
    /// The frame and the name of the first moments, and how many there were.
    pub moments: (Vec<(u64, String)>, u64),
    /// `None` unless the program exited, and could be searched.
    pub lost: Option<Vec<(AccountId, Amount)>>,
    /// The executable of each program that the process has been, in order.
    pub programs: Vec<PathBuf>,
    /// What keeps the library's malloc out of the last of them.
    unfit: Option<Unfit>,
    process: i32,
    trace: Option<Trace>,
    start: Instant,
    /// The frame of the last sample, and the use at that moment.
    sampled: (u64, u64),
}

/// Makes [`Observer::serve`] return.
pub fn close(ledger: &Ledger) {
    HAS_ENDED.store(true, Relaxed);
    ledger.mailbox.turn.store(Mailbox::CLOSED, Release);
    wake(&ledger.mailbox);
}

fn wake(mailbox: &Mailbox) {
    // Both sides wait with a time limit, so a failure only delays them.
    let _ = futex::wake(&mailbox.turn, Flags::empty(), i32::MAX as u32);
}

/// Keeps the program from waiting for a thread that has panicked.
struct CloseOnDrop<'a>(&'a Ledger);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        close(self.0);
    }
}

impl<'a> Observer<'a> {
    pub fn new(args: &'a Args, shared: &'a Shared, process: i32, trace: Option<Trace>) -> Self {
        Self {
            args,
            shared,
            ledger: shared.ledger,
            sites: Sites::new(),
            timeline: Timeline::new(),
            incidents: Vec::new(),
            censuses: None,
            moments: (Vec::new(), 0),
            lost: None,
            programs: Vec::new(),
            unfit: None,
            process,
            trace,
            start: Instant::now(),
            sampled: (0, 0),
        }
    }

    pub fn serve(&mut self) {
        let _guard = CloseOnDrop(self.ledger);
        let mailbox = &self.ledger.mailbox;
        let spinner = Spinner::new();
        while !HAS_ENDED.load(Relaxed) {
            let turn = mailbox.turn.load(Acquire);
            // In a burst of questions, once a frame is enough.
            if turn != Mailbox::ASKED || self.frame() != self.sampled.0 {
                self.sample();
                moment::serve(&self.ledger.moment, |name| self.add_moment(name));
            }
            if turn == Mailbox::ASKED {
                mailbox
                    .answer
                    .set(mailbox.question().map_or(0, |it| self.answer(it)));
                mailbox.turn.store(Mailbox::IDLE, Release);
                wake(mailbox);
                spinner.until(|| mailbox.turn.load(Relaxed) != Mailbox::IDLE);
            } else {
                // The library counts allocations by the frame that it is told.
                let longest = if self.censuses.is_some() { 1 } else { 100 };
                let pause = Duration::from_millis(self.timeline.frames_per_sample.min(longest));
                // However the wait ends, the next step is to look again.
                let _ = futex::wait(
                    &mailbox.turn,
                    Flags::empty(),
                    turn,
                    Timespec::try_from(pause).ok().as_ref(),
                );
            }
        }
    }

    /// Why the figures are not those of the program that ran last, if they are not.
    pub fn why_unmeasured(&self) -> Option<String> {
        let Some(last) = self.programs.last() else {
            return Some("it ended without loading memplan's malloc".to_owned());
        };
        if self.ledger.totals.between_programs.get() != 0 {
            let causes =
                "is statically linked, setuid, for another architecture or run as another user";
            return Some(format!(
                "it replaced itself with a program that did not load memplan's malloc, as when one {causes}"
            ));
        }
        let unfit = self.unfit.as_ref()?;
        Some(format!(
            "it replaced itself with {}, and {unfit}",
            last.display()
        ))
    }

    /// Takes in what the program left, and gives the trace.
    pub fn finish(&mut self) -> Option<Trace> {
        self.sample();
        self.drain_events();
        self.trace.take()
    }

    /// The figures of each call site that has been named to the library.
    pub fn holdings(&self) -> impl Iterator<Item = (PlaceId, Holding)> + use<> {
        let mut holdings = vec![Holding::default(); self.sites.count()];
        self.ledger.sites.read(&mut holdings);
        (0..).zip(holdings)
    }

    fn frame(&self) -> u64 {
        self.start.elapsed().as_millis() as u64
    }

    fn sample(&mut self) {
        let (level, frame) = (&self.ledger.used, self.frame());
        let (peak, used) = (level.take_frame_peak() as u64, level.used() as u64);
        let (then, level) = std::mem::replace(&mut self.sampled, (frame, used));
        self.timeline.record(then, level, peak.max(level));
        self.timeline.record(frame, level.min(used), used);
        if frame != then {
            self.ledger.clock.0.store(frame as u32, Relaxed);
        }
        if let Some(censuses) = &mut self.censuses {
            let now = self.start.elapsed().as_micros() as u64;
            censuses.tick(Clock::Microseconds, now, &|_| Some(used as usize));
        }
    }

    /// Returns whether it has a census.
    fn add_moment(&mut self, name: String) -> bool {
        let (frame, used) = (self.frame(), self.ledger.used.used());
        let has_census =
            (self.censuses.as_mut()).is_some_and(|it| it.add_moment(frame, &name, &|_| Some(used)));
        if self.moments.0.len() < MOST_MOMENTS {
            self.moments.0.push((frame, name));
        }
        self.moments.1 += 1;
        has_census
    }

    fn answer(&mut self, question: Question) -> u64 {
        match question {
            Question::Frame { address, thread } => {
                return self.sites.frame_at(address, thread as i32).0;
            }
            Question::Started => self.start_program(),
            Question::Unloaded => self.sites.note_unloading(self.process),
            Question::EventsFull => self.drain_events(),
            Question::Fault(fault) => self.note(fault),
            Question::Exiting(exit) => self.look_for_lost(exit),
        }
        0
    }

    /// Drops the figures of a wrapper, apart from its footprint and faults: a budget holds it too.
    fn start_program(&mut self) {
        let executable = PathBuf::from(format!("/proc/{}/exe", self.process));
        self.unfit = program::vet(&executable)
            .err()
            .filter(|it| matches!(it, Unfit::OwnMalloc));
        self.programs
            .push(fs::read_link(&executable).unwrap_or_default());
        self.sites.start_program(self.process, executable);

        // If the old owners cannot be removed, the new program's would be wrong.
        let store = self
            .shared
            .store
            .filter(|_| self.shared.clear_store().is_ok());
        self.censuses = match self.censuses.take() {
            Some(old) => store.map(|_| old.restarted()),
            None => store.and_then(Censuses::new),
        };
        (self.moments, self.lost) = ((Vec::new(), 0), None);
        self.ledger.clock.0.store(0, Relaxed);
        self.ledger.sites.clear(self.sites.count());
        self.ledger.used.restart(0);
        self.ledger.totals.between_programs.set(0);
        self.ledger.event_count.set(0);
        (self.start, self.sampled, self.timeline) = (Instant::now(), (0, 0), Timeline::new());
        self.incidents
            .iter_mut()
            .for_each(|incident| incident.frame = 0);
        if let Some(trace) = &mut self.trace {
            trace.restart();
        }
    }

    fn drain_events(&mut self) {
        let count = self.ledger.event_count.take() as usize;
        if let Some(trace) = &mut self.trace {
            self.ledger
                .events
                .iter()
                .take(count)
                .for_each(|event| trace.add(event));
        }
    }

    fn note(&mut self, fault: Fault) {
        if self.incidents.len() == MOST_FAULTS {
            return;
        }
        let (frame, used) = (self.frame(), self.ledger.used.used());
        if let Some(censuses) = &mut self.censuses {
            censuses.add_fault(frame, REGION, &|_| Some(used));
        }
        let context = (self.args, self.shared.store, &mut self.sites);
        (self.incidents).push(Incident::new(fault, frame, used as u64, context));
    }

    fn look_for_lost(&mut self, exit: Exit) {
        self.lost = self.shared.store.and_then(|store| {
            let has_left_main = store.places(exit.path).all(|it| self.sites.is_runtime(it));
            lost::find(self.process, exit, has_left_main && exit.path != 0, &store)
        });
    }
}
