//! How the run ended, and whether the baselines ended well enough to judge it by.

use foldhash::HashSet;

use super::Gate;
use super::verdict::{Check, Finding, Verdict};
use crate::capture::Capture;
use crate::text::count;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Finished,
    /// Under `memplan run`, and not 0.
    Status(i32),
    /// A capture that was streamed while the program went on.
    Snapshot,
    /// It called `exit` while it was recording.
    Exit,
    /// It was killed, or is still running.
    Unknown,
    Died(&'static str, Option<i32>),
}

impl<'a> Gate<'a> {
    pub(super) fn judge_ending(&self, verdict: &mut Verdict<'a>) {
        let capture = self.run.capture;
        let olds: Vec<_> = self
            .baselines
            .iter()
            .map(|it| Ending::of(it.capture))
            .collect();
        let may_exit = self.rules.process.may_exit
            || (!olds.is_empty() && olds.iter().all(|&it| it == Ending::Exit));
        let is_bad = |ending| match ending {
            Ending::Finished | Ending::Status(_) | Ending::Snapshot => false,
            Ending::Exit => !may_exit,
            Ending::Unknown | Ending::Died(..) => true,
        };

        if capture.fault_count() > 0 {
            let faults = count(capture.fault_count(), "fault");
            verdict.add(Finding::new(Check::Faults, faults).fails_if(true));
        }
        if capture.log.is_some_and(|it| it.broken_after > 0) {
            let message =
                "the log's last capture is cut short or damaged, so an earlier one was judged";
            verdict.add(Finding::new(Check::Unmeasured, message.to_owned()));
        }
        let ending = Ending::of(capture);
        let is_usual = match ending {
            Ending::Exit => true,
            _ if olds.is_empty() => !matches!(ending, Ending::Status(_)),
            Ending::Finished if olds.contains(&Ending::Exit) => true,
            _ => olds.contains(&ending) || olds.iter().all(|&it| is_bad(it)),
        };
        if is_bad(ending) || !is_usual {
            let mut message = format!("the run {}", ending.describe(capture));
            if let Some((old, baseline)) = olds.first().zip(self.baselines.first())
                && !is_bad(ending)
            {
                message += &format!(", but the baseline {}", old.describe(baseline.capture));
            }
            verdict.add(Finding::new(Check::Ending, message).fails_if(is_bad(ending)));
        }

        let has_success = olds.contains(&Ending::Finished);
        for (index, &old) in olds.iter().enumerate() {
            if is_bad(old) || (has_success && matches!(old, Ending::Status(_))) {
                let ended = old.describe(self.baselines[index].capture);
                verdict.add(self.bad_baseline(index, &ended));
            }
        }
    }

    /// A launcher may exit with status 0 whatever became of the game.
    pub(super) fn judge_childrens_endings(&self, verdict: &mut Verdict<'a>) {
        let usual = self
            .baselines
            .iter()
            .flat_map(|it| failed_children(it.capture));
        let mut seen: HashSet<_> = usual.collect();
        for child @ (program, status, signal) in failed_children(self.run.capture) {
            let message = match (signal, status) {
                (Some(signal), _) => format!("a child ended in a signal ({signal})"),
                // Scripts run programs that are meant to fail, which only a baseline can tell.
                (None, Some(status)) if !self.baselines.is_empty() => {
                    format!("a child exited with status {status}")
                }
                _ => continue,
            };
            if seen.insert(child) {
                verdict.add(Finding::new(Check::Child, message).at(program.map(str::to_owned)));
            }
        }
    }

    /// Its figures would widen every range.
    pub(super) fn bad_baseline(&self, index: usize, ended: &str) -> Finding<'a> {
        let path = self.baseline_paths[index].display().to_string();
        Finding::new(Check::Baseline, format!("a baseline {ended}")).at(Some(path))
    }
}

/// The program, status and signal of each. Scripts end their helpers with `SIGPIPE` and `SIGTERM`.
fn failed_children(
    capture: &Capture,
) -> impl Iterator<Item = (Option<&str>, Option<i32>, Option<i32>)> {
    const SIGPIPE: i32 = 13;
    const SIGTERM: i32 = 15;
    (capture.process.iter().flat_map(|it| &it.children))
        .filter(|it| it.status != Some(0) && !matches!(it.signal, Some(SIGPIPE | SIGTERM)))
        .map(|it| (it.program.as_deref(), it.status, it.signal))
}

impl Ending {
    fn of(capture: &Capture) -> Self {
        let (process, unfinished) = (capture.process.as_ref(), capture.unfinished.as_ref());
        let signal = (process.and_then(|it| it.signal)).or(unfinished.and_then(|it| it.signal));
        match (
            capture.ending.as_str(),
            unfinished.map(|it| it.cause.as_str()),
        ) {
            ("fault", _) => Self::Died("fault", None),
            ("panic", _) => Self::Died("panic", None),
            ("signal", _) | (_, Some("signal")) => Self::Died("signal", signal),
            (_, Some("exit")) => Self::Exit,
            (_, Some(_)) => Self::Unknown,
            ("running", None) => Self::Snapshot,
            _ => match process.and_then(|it| it.status) {
                None | Some(0) => Self::Finished,
                Some(status) => Self::Status(status),
            },
        }
    }

    fn describe(self, capture: &Capture) -> String {
        let ended = match self {
            Self::Finished if capture.process.is_some() => "exited with status 0".to_owned(),
            Self::Finished => "finished".to_owned(),
            Self::Status(status) => format!("exited with status {status}"),
            Self::Snapshot => "was still going".to_owned(),
            Self::Exit => "called exit".to_owned(),
            Self::Unknown => "was killed or is still going".to_owned(),
            Self::Died(of, None) => format!("ended in a {of}"),
            Self::Died(of, Some(signal)) => format!("ended in a {of} ({signal})"),
        };
        if capture.unfinished.is_none() {
            return ended;
        }
        let frames = count(capture.frames_reached(), "frame");
        format!("did not finish: it {ended} after {frames}")
    }
}
