//! The thread that serves the processes of a run: it answers them, samples them and saves the progress.

use std::io;
use std::process::ExitStatus;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use rustix::thread::futex::{self, Flags, Timespec};

use super::family::{self, FIRST, Family};
use super::inbox::{Inbox, Slot};
use super::ledger::{Mailbox, Spinner};
use super::measured::{Measured, Run};
use super::output::Output;
use super::shared::Shared;
use super::sites::Sites;
use super::trace::Trace;
use super::{describe, moment};
use crate::commands::run::Args;

const MOST_MOMENTS: usize = 1024;
/// How often the system is asked about the processes, for each few of them.
const ROUND: Duration = Duration::from_millis(10);
const PROCESSES_IN_A_ROUND: usize = 2;

/// Kept out of the inbox, where the program could set it.
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub struct Observer<'a> {
    pub run: Run<'a>,
    pub family: Family,
}

/// Makes [`Observer::serve`] return.
pub fn close(inbox: &Inbox) {
    HAS_ENDED.store(true, Release);
    inbox.is_closed.set(1);
    inbox.bell.fetch_add(1, Release);
    wake(&inbox.bell);
}

fn wake(word: &AtomicU32) {
    // Both sides wait with a time limit, so a failure only delays them.
    let _ = futex::wake(word, Flags::empty(), i32::MAX as u32);
}

/// If it is the command's `turn`, calls `answer` and gives the turn back. Returns whether it did.
fn take_turn(turn: &AtomicU32, answer: impl FnOnce()) -> bool {
    let is_asked = turn.load(Acquire) == Mailbox::ASKED;
    if is_asked {
        answer();
        turn.store(Mailbox::IDLE, Release);
        wake(turn);
    }
    is_asked
}

/// Keeps the program from waiting for a thread that has panicked.
struct CloseOnDrop<'a>(&'a Inbox);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        close(self.0);
    }
}

impl<'a> Observer<'a> {
    pub fn new(args: &'a Args, shared: &'a Shared, trace: Option<Trace>) -> io::Result<Self> {
        let run = Run {
            args,
            shared,
            sites: Sites::new(),
            start: Instant::now(),
            moments: (Vec::new(), 0),
            spare_censuses: Default::default(),
        };
        let family = Family::new(Measured::new(&run, trace)?);
        Ok(Self { run, family })
    }

    /// `orphans` gives the ending of each descendant that the command itself has waited for.
    pub fn serve(&mut self, output: &mut Option<Output>, orphans: Receiver<(i32, ExitStatus)>) {
        let inbox = self.run.shared.inbox;
        let (_guard, spinner) = (CloseOnDrop(inbox), Spinner::new());
        let (mut sampled, mut next_round) = (None, Instant::now() + ROUND);
        loop {
            let (bell, has_ended) = (inbox.bell.load(Acquire), HAS_ENDED.load(Acquire));
            for (id, status) in orphans.try_iter() {
                self.family.note_end(FIRST, id, status, &self.run);
            }
            if has_ended {
                return self.finish();
            }
            // In a burst of questions, once a frame is enough.
            if sampled.replace(self.run.frame()) != sampled {
                self.family.each_living(|it, _| it.sample(&self.run));
                moment::serve(&inbox.moment, |name| self.add_moment(name));
            }
            if Instant::now() >= next_round {
                self.make_round(output);
                let rounds = self.family.living_count().div_ceil(PROCESSES_IN_A_ROUND);
                next_round = Instant::now() + ROUND * rounds.clamp(1, 100) as u32;
            }
            if self.answer_all() {
                spinner.until(|| inbox.bell.load(Relaxed) != bell);
            } else {
                // The library counts allocations by the frame that it is told.
                let first = self.family.first();
                let longest = if first.part.store.is_some() { 1 } else { 100 };
                let pause = Duration::from_millis(first.timeline.frames_per_sample.min(longest));
                // However the wait ends, the next step is to look again.
                let pause = Timespec::try_from(pause).ok();
                let _ = futex::wait(&inbox.bell, Flags::empty(), bell, pause.as_ref());
            }
        }
    }

    /// Returns whether anything was asked.
    fn answer_all(&mut self) -> bool {
        let (Self { run, family }, mut was_asked) = (self, false);
        family.each_living(|measured, id| {
            let mailbox = &measured.part.ledger.mailbox;
            was_asked |= take_turn(&mailbox.turn, || {
                let answer = mailbox.question().map(|it| measured.answer(it, id, run));
                mailbox.answer.set(answer.unwrap_or(0));
            });
        });
        for slot in run.shared.inbox.used_slots() {
            was_asked |= take_turn(&slot.turn, || {
                let ids = (
                    slot.sender.load(Relaxed) as i32,
                    slot.senders_parent.get() as i32,
                );
                let answer = (slot.notice()).map(|it| family.hear(ids, it, &text_of(slot), run));
                let words = slot.answer.iter().zip(answer.unwrap_or_default());
                words.for_each(|(word, value)| word.set(value));
            });
        }
        was_asked
    }

    fn make_round(&mut self, output: &mut Option<Output>) {
        self.family.look_for_gone(&self.run);
        self.family.each_living(|it, id| it.probe(id, false));
        for slot in self.run.shared.inbox.used_slots() {
            let sender = slot.sender.load(Relaxed);
            if sender != 0 && family::has_ended(sender as i32) {
                // Its last notice may still be waiting, and is then heard first.
                if slot.turn.load(Acquire) != Mailbox::ASKED {
                    let _ = slot.sender.compare_exchange(sender, 0, Release, Relaxed);
                }
            }
        }
        if let Some(output) = output {
            output.update(|with_holders| describe::capture(self, None, with_holders));
        }
    }

    /// Returns whether it has a census.
    fn add_moment(&mut self, name: String) -> bool {
        let (frame, mut has_census) = (self.run.frame(), false);
        (self.family).each_living(|it, _| has_census |= it.add_moment(frame, &name));
        let (moments, count) = &mut self.run.moments;
        if moments.len() < MOST_MOMENTS {
            moments.push((frame, name));
        }
        *count += 1;
        has_census
    }

    /// A process that is left running goes on with no budget, as nobody would hear of a refusal.
    fn finish(&mut self) {
        self.family.look_for_gone(&self.run);
        self.family.each_living(|measured, _| {
            measured.finish(&self.run);
            measured.part.ledger.settings.budget.set(u64::MAX);
        });
    }
}

fn text_of(slot: &Slot) -> Vec<u8> {
    let bytes = slot.text.iter().map(|byte| byte.load(Relaxed));
    bytes.take_while(|&byte| byte != 0).collect()
}
