//! The command's side of one process's ledger: answers the library's questions and samples its counters.
//!
//! The program can write anything there, so nothing read from it is used unchecked as an index, a
//! length or a reason to wait.

use std::cell::RefCell;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use memplan::foreign::output::{self, Censuses, Clock, Known, ResidentProbe, Taken, Timeline};
use memplan_engine::owners::{AccountId, Amount, Holding, PlaceId};

use super::incident::Incident;
use super::ledger::{DESCRIBED_REFUSALS, Exit, Fault, LARGEST_BUDGET, MALLOC, Mailbox, Question};
use super::lost;
use super::program::{self, Unfit};
use super::shared::{Part, Shared};
use super::sites::{AddressSpace, Sites};
use super::trace::Trace;
use crate::commands::run::Args;

/// Room for the refusals that are described, and for damage found after them.
const MOST_FAULTS: usize = DESCRIBED_REFUSALS as usize + 8;

/// The name of the first process's row.
pub const REGION: &str = "malloc";

/// What all the processes of a run have in common.
pub struct Run<'a> {
    pub args: &'a Args,
    pub shared: &'a Shared,
    pub sites: Sites,
    pub start: Instant,
    /// The frame and the name of the first moments, and how many there were.
    pub moments: (Vec<(u64, String)>, u64),
    /// Those of processes that have ended. Their memory cannot be given back, so it is used again.
    pub spare_censuses: RefCell<Vec<Censuses>>,
}

impl Run<'_> {
    pub fn frame(&self) -> u64 {
        self.start.elapsed().as_millis() as u64
    }
}

pub struct Measured {
    pub part: Part,
    pub timeline: Timeline,
    pub incidents: Vec<Incident>,
    /// `None` if backtraces are off, or once the process has ended and left the `last_censuses`.
    censuses: Option<Censuses>,
    last_censuses: Option<(Taken, usize)>,
    /// When its program started. Its censuses count time from then.
    pub start: Instant,
    /// `None` unless the program exited, and could be searched.
    pub lost: Option<Vec<(AccountId, Amount)>>,
    /// The executable of each program that the process has been, in order.
    pub programs: Vec<PathBuf>,
    pub probe: ResidentProbe,
    pub trace: Option<Trace>,
    /// What keeps the library's malloc out of the last program.
    unfit: Option<Unfit>,
    /// The footprint of the heap that a `fork` gave it.
    inherited: u64,
    space: AddressSpace,
    /// The frame of the last sample, and the use at that moment.
    sampled: (u64, u64),
}

impl Measured {
    pub fn new(run: &Run<'_>, trace: Option<Trace>) -> io::Result<Self> {
        let part = run.shared.add_part(run.args)?;
        part.ledger.settings.traced.set(trace.is_some().into());
        Ok(Self {
            part,
            timeline: Timeline::new(),
            incidents: Vec::new(),
            censuses: None,
            last_censuses: None,
            start: Instant::now(),
            lost: None,
            programs: Vec::new(),
            probe: ResidentProbe::default(),
            trace,
            unfit: None,
            inherited: 0,
            space: AddressSpace::default(),
            sampled: (run.frame(), 0),
        })
    }

    /// For the child of a `fork` that is about to be made, which starts with all that this one holds.
    pub fn forked(&self, run: &Run<'_>) -> io::Result<Self> {
        let mut child = Self::new(run, None)?;
        child.restart_censuses(run);
        run.shared.copy(self.part, child.part)?;
        let (ledger, used) = (child.part.ledger, self.part.ledger.used.used());
        ledger.settings.traced.set(0);
        ledger.totals.refusals.set(0);
        ledger.totals.between_programs.set(0);
        ledger.mailbox.turn.store(Mailbox::IDLE, Relaxed);
        ledger.used.restart(used);
        for (site, holding) in self.holdings(&run.sites) {
            if holding != Holding::default() {
                ledger.sites.restart(site);
            }
        }
        if let Some(peak) = child.part.store.map(|store| store.peak(MALLOC)) {
            peak.restart();
            peak.note(used, || run.frame() as u32);
        }
        child.inherited = ledger.totals.footprint.get();
        child.space = self.space.clone();
        Ok(child)
    }

    /// The child of [`forked`](Self::forked) has taken its ledger.
    pub fn start_copy(&mut self, process: i32) {
        self.space.move_to(process);
        self.programs.push(self.space.program());
    }

    /// Why the figures are not those of the program that ran last, if they are not.
    pub fn why_unmeasured(&self) -> Option<String> {
        let Some(last) = self.programs.last() else {
            return Some("it ended without loading memplan's malloc".to_owned());
        };
        if self.part.ledger.totals.between_programs.get() != 0 {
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

    /// Whether it has met a fault, or needed more than a `fork` gave it.
    pub fn has_own_needs(&self) -> bool {
        !self.incidents.is_empty() || self.part.ledger.totals.footprint.get() > self.inherited
    }

    /// Takes in what the process left.
    pub fn finish(&mut self, run: &Run<'_>) {
        self.sample(run);
        self.drain_events();
        self.space = AddressSpace::default();
        self.last_censuses = self.censuses();
        run.spare_censuses.borrow_mut().extend(self.censuses.take());
    }

    /// A copy of them, and the memory that they took.
    pub fn censuses(&self) -> Option<(Taken, usize)> {
        let Some(censuses) = &self.censuses else {
            return self.last_censuses.clone();
        };
        let mut taken = censuses.room_for_copy()();
        censuses.copy_to(&mut taken);
        // A clone has no room to spare.
        Some((taken.clone(), censuses.memory()))
    }

    /// The figures of each call site that has been named to the library.
    pub fn holdings(&self, sites: &Sites) -> impl Iterator<Item = (PlaceId, Holding)> + use<> {
        let mut holdings = vec![Holding::default(); sites.count()];
        self.part.ledger.sites.read(&mut holdings);
        (0..).zip(holdings)
    }

    pub fn sample(&mut self, run: &Run<'_>) {
        let (ledger, frame) = (self.part.ledger, run.frame());
        let (peak, used) = (ledger.used.take_frame_peak(), ledger.used.used());
        let (peak, used) = (peak as u64, used as u64);
        let (then, level) = std::mem::replace(&mut self.sampled, (frame, used));
        self.timeline.record(then, level, peak.max(level));
        self.timeline.record(frame, level.min(used), used);
        if frame != then {
            ledger.clock.0.store(frame as u32, Relaxed);
        }
        if let Some(censuses) = &mut self.censuses {
            let now = self.start.elapsed().as_micros() as u64;
            censuses.tick(Clock::Microseconds, now, &|_| Some(used as usize));
        }
    }

    /// Reads its resident memory, and the parts of that if it has grown or `is_leaving`.
    pub fn probe(&mut self, process: i32, is_leaving: bool) {
        let ledger = self.part.ledger;
        let heap = ledger.totals.heap_start.get() as usize;
        if heap == 0 || ledger.totals.between_programs.get() != 0 {
            return;
        }
        let heap = heap..heap.saturating_add(LARGEST_BUDGET as usize);
        let own = ledger
            .own_pages
            .iter()
            .map(|it| (it, output::Part::Recording));
        let known: Vec<Known> = own.chain([(heap, output::Part::Regions)]).collect();
        let (process, known) = (Some(process as u32), known.iter().cloned());
        match is_leaving {
            true => self.probe.sample(process, known),
            false => self.probe.poll(process, known),
        }
    }

    /// Returns whether it has a census.
    pub fn add_moment(&mut self, frame: u64, name: &str) -> bool {
        let used = self.part.ledger.used.used();
        (self.censuses.as_mut()).is_some_and(|it| it.add_moment(frame, name, &|_| Some(used)))
    }

    pub fn answer(&mut self, question: Question, process: i32, run: &mut Run<'_>) -> u64 {
        match question {
            Question::Frame { address, thread } => {
                return (run.sites)
                    .frame_at(&mut self.space, address, thread as i32)
                    .0;
            }
            Question::Started => self.start_program(process),
            Question::Unloaded => run.sites.note_unloading(&mut self.space, process),
            Question::EventsFull => self.drain_events(),
            Question::Fault(fault) => self.note(fault, run),
            Question::Exiting(exit) => self.look_for_lost(exit, process, &run.sites),
        }
        0
    }

    /// Drops the figures of a wrapper, apart from its footprint and faults: a budget holds it too.
    pub fn make_way_for_program(&mut self, run: &Run<'_>) {
        let (ledger, frame) = (self.part.ledger, run.frame());
        if !self.programs.is_empty() {
            ledger.sites.clear(run.sites.count());
        }
        // A copy of the parent's heap, which it only carried to an `exec`, is the parent's need.
        if !self.has_own_needs() {
            ledger.totals.footprint.set(0);
        }
        self.restart_censuses(run);
        ledger.clock.0.store(frame as u32, Relaxed);
        ledger.used.restart(0);
        ledger.totals.heap_start.set(0);
        ledger.own_pages.clear();
        ledger.event_count.set(0);
        (self.start, self.sampled, self.timeline) = (Instant::now(), (frame, 0), Timeline::new());
        (self.inherited, self.lost, self.probe) = (0, None, ResidentProbe::default());
        for incident in &mut self.incidents {
            incident.frame = incident.frame.min(frame);
        }
        if let Some(trace) = &mut self.trace {
            trace.restart();
        }
    }

    /// It gets an empty census for each moment so far, so that all processes number the moments alike.
    fn restart_censuses(&mut self, run: &Run<'_>) {
        // If the old owners cannot be removed, the new program's would be wrong.
        let store = (self.part.store).filter(|_| run.shared.clear_store(self.part).is_ok());
        let old = (self.censuses.take()).or_else(|| run.spare_censuses.borrow_mut().pop());
        self.censuses = match old {
            Some(old) => store.map(|store| old.restarted(store)),
            None => store.and_then(Censuses::new),
        };
        if let Some(censuses) = &mut self.censuses {
            for (frame, name) in &run.moments.0 {
                censuses.add_moment(*frame, name, &|_| None);
            }
        }
    }

    fn start_program(&mut self, process: i32) {
        let executable = PathBuf::from(format!("/proc/{process}/exe"));
        self.unfit = program::vet(&executable)
            .err()
            .filter(|it| matches!(it, Unfit::OwnMalloc));
        self.space = AddressSpace::of(process);
        self.programs.push(self.space.program());
        self.part.ledger.totals.between_programs.set(0);
    }

    fn drain_events(&mut self) {
        let ledger = self.part.ledger;
        let count = ledger.event_count.take() as usize;
        if let Some(trace) = &mut self.trace {
            (ledger.events.iter().take(count)).for_each(|event| trace.add(event));
        }
    }

    fn note(&mut self, fault: Fault, run: &mut Run<'_>) {
        if self.incidents.len() == MOST_FAULTS {
            return;
        }
        let (frame, used) = (run.frame(), self.part.ledger.used.used());
        if let Some(censuses) = &mut self.censuses {
            censuses.add_fault(frame, REGION, &|_| Some(used));
        }
        let context = (run.args, self.part.store, &mut run.sites);
        (self.incidents).push(Incident::new(fault, frame, used as u64, context));
    }

    fn look_for_lost(&mut self, exit: Exit, process: i32, sites: &Sites) {
        self.lost = self.part.store.and_then(|store| {
            let has_left_main = store.places(exit.path).all(|it| sites.is_runtime(it));
            lost::find(process, exit, has_left_main && exit.path != 0, &store)
        });
    }
}
