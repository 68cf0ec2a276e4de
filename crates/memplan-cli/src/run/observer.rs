//! The command's side of the ledger: answers the library's questions and samples its counters.
//!
//! The program can write anything there, so nothing read from it is used unchecked as an index, a
//! length or a reason to wait.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use memplan_engine::owners::Holding;
use rustix::thread::futex::{self, Flags, Timespec};

use super::ledger::{DESCRIBED_REFUSALS, Fault, Ledger, Mailbox, Question, SiteId};
use super::program::{self, Unfit};
use super::sites::Sites;
use super::timeline::Timeline;
use super::trace::Trace;

/// Room for the refusals that are described, and for damage found after them.
const MOST_FAULTS: usize = DESCRIBED_REFUSALS as usize + 8;
/// How many call sites a fault names as holding the memory.
const HOLDERS: usize = 3;

/// Kept out of the ledger, where the program could set it.
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub struct Observer<'a> {
    pub ledger: &'a Ledger,
    pub sites: Sites,
    pub timeline: Timeline,
    pub incidents: Vec<Incident>,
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

/// A fault, and the state of the heap when it came.
pub struct Incident {
    pub fault: Fault,
    pub frame: u64,
    pub used: u64,
    /// The bytes and blocks of the sites that held most.
    pub holders: Vec<(u64, u64, SiteId)>,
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
    pub fn new(ledger: &'a Ledger, process: i32, trace: Option<Trace>) -> Self {
        Self {
            ledger,
            sites: Sites::new(),
            timeline: Timeline::new(),
            incidents: Vec::new(),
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
        while !HAS_ENDED.load(Relaxed) {
            self.sample();
            let turn = mailbox.turn.load(Acquire);
            if turn == Mailbox::ASKED {
                mailbox
                    .answer
                    .set(mailbox.question().map_or(0, |it| self.answer(it)));
                mailbox.turn.store(Mailbox::IDLE, Release);
                wake(mailbox);
            } else {
                let pause = Duration::from_millis(self.timeline.frames_per_sample.min(100));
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
    pub fn holdings(&self) -> impl Iterator<Item = (SiteId, Holding)> + use<> {
        let mut holdings = vec![Holding::default(); self.sites.count()];
        self.ledger.sites.read(&mut holdings);
        (0..=SiteId::MAX).zip(holdings)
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
    }

    fn answer(&mut self, question: Question) -> u64 {
        match question {
            Question::Frame { address, thread } => {
                return self.sites.frame_at(address, thread as i32).to_bits();
            }
            Question::Started => self.start_program(),
            Question::Unloaded => self.sites.forget_addresses(),
            Question::EventsFull => self.drain_events(),
            Question::Fault(fault) => self.note(fault),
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
        self.sites.forget_addresses();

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
        let mut holders: Vec<_> = (self.holdings())
            .map(|(site, it)| (it.bytes, it.blocks, site))
            .filter(|&(bytes, ..)| bytes > 0)
            .collect();
        holders.sort_by(|one, other| other.cmp(one));
        holders.truncate(HOLDERS);
        self.incidents.push(Incident {
            fault,
            frame: self.frame(),
            used: self.ledger.used.used() as u64,
            holders,
        });
    }
}
