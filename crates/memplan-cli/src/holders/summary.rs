//! All that a report says of the holders: its figures, and the sentences that go with them.

use serde::Serialize;

use super::advice::{how_to_get_lines, how_to_record};
use super::backtraces::Backtraces;
use super::breakdown::{Breakdown, Limits};
use super::churn::Churn;
use super::growth::Growth;
use super::question::{Instant, Question, Selection};
use super::scope::Scope;
use super::wording::Clock;
use crate::capture::Capture;
use crate::text::{count, number};

/// The one note that is only of use on the command line.
pub const AT_FAULT: &str = "`--at fault` shows who held the memory at the first fault";

/// How many rows a list has.
#[derive(Clone, Copy)]
pub enum Length {
    /// As many as suit a terminal.
    Screen,
    Top(usize),
    /// As many as a script is likely to want. All of them, with their callers, may be a gigabyte.
    Script,
}

#[derive(Serialize)]
pub struct Summary<'a> {
    pub backtraces: &'a str,
    pub sample_bytes: Option<u64>,
    pub own_memory: u64,
    pub own_memory_limit: u64,
    pub regions: Vec<RegionSummary<'a>>,
    /// Sentences, which are not escaped.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct RegionSummary<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub estimated: bool,
    /// The one that was asked for.
    pub census: Breakdown<'a>,
    /// Only if the question was about the peak.
    #[serde(flatten)]
    pub run: Option<WholeRun<'a>>,
    /// Whether it is one of several that nobody asked about.
    #[serde(skip)]
    pub is_aside: bool,
}

/// What holds for a region over the whole run. `None` is what was not recorded.
#[derive(Serialize)]
pub struct WholeRun<'a> {
    pub growth: Option<Growth<'a>>,
    pub churn: Churn<'a>,
    pub lost: Option<Breakdown<'a>>,
    /// Without what was `lost`.
    pub still_held: Breakdown<'a>,
    /// Whether the capture is from `memplan run`, which alone looks for lost blocks.
    #[serde(skip)]
    pub is_of_process: bool,
}

impl Length {
    /// For a list that has `rows` rows on a screen.
    fn limits(self, rows: usize, routes: usize) -> Limits {
        match self {
            Self::Screen => Limits { rows, routes },
            Self::Top(rows) => Limits { rows, routes: 3 },
            Self::Script => Limits {
                rows: 1000,
                routes: 5,
            },
        }
    }
}

impl<'a> Summary<'a> {
    /// `selections` are the answer to `question`.
    pub fn of(
        capture: &Capture,
        backtraces: &Backtraces<'a>,
        question: &Question,
        mut selections: Vec<Selection<'a>>,
        length: Length,
    ) -> Self {
        let holders = backtraces.holders;
        let asked_for = usize::from(selections.len() == 1);
        if question.is_about_the_peak() && !question.names_a_region() {
            // A run may have a thousand processes, which it lists by their size.
            let most = match (&capture.process, length) {
                (Some(_), Length::Screen) => 2,
                (Some(_), Length::Top(top)) => top - 1,
                _ => usize::MAX,
            };
            let others = Scope::distinct(holders).skip(selections.len()).take(most);
            selections.extend(
                others.map(|it| Selection::new(it, Instant::Peak, "peak", &it.region.peak)),
            );
        }
        let regions = selections
            .into_iter()
            .enumerate()
            .map(|(index, selection)| {
                let (scope, is_aside) = (selection.scope, index >= asked_for);
                let limits = if is_aside {
                    length.limits(3, 1)
                } else {
                    length.limits(10, 2)
                };
                RegionSummary {
                    name: scope.id().0,
                    kind: scope.id().1,
                    estimated: scope.region.estimated,
                    census: Breakdown::of(selection, backtraces, limits, Clock::of(capture)),
                    run: (question.is_about_the_peak())
                        .then(|| WholeRun::of(capture, scope, backtraces, length)),
                    is_aside,
                }
            });
        let mut summary = Self {
            backtraces: &holders.backtraces,
            sample_bytes: holders.sample_bytes,
            own_memory: holders.own_memory,
            own_memory_limit: holders.own_memory_limit,
            regions: regions.collect(),
            notes: Vec::new(),
        };
        summary.notes = summary.notes(capture, backtraces);
        summary
    }

    /// What recording the holders cost.
    pub fn cost(&self) -> String {
        let [used, limit] = [self.own_memory, self.own_memory_limit].map(number);
        format!("Recording this took {used} B of its own {limit} B, outside every budget.")
    }

    fn notes(&self, capture: &Capture, backtraces: &Backtraces<'_>) -> Vec<String> {
        let mut notes = Vec::new();
        if self.regions.iter().any(|it| it.estimated) {
            notes.push(match self.sample_bytes.map(number) {
                Some(bytes) => format!(
                    "estimates come from one sample in {bytes} B; blocks of that size or more are counted exactly"
                ),
                None => "estimates come from samples".to_owned(),
            });
        }
        let mut rows = self.regions.iter().flat_map(|it| &it.census.sites.rows);
        if rows.any(|row| row.subject.site.lacks_line()) {
            let remedy = how_to_get_lines(capture);
            notes.push(format!("for lines, {remedy}, or pass `--symbols DIR`"));
        }
        if (backtraces.frames().iter()).any(|it| it.mark == Some("folded")) {
            notes.push(
                "recording ran short of memory and folded its smallest owners together, so a site may hold more than is shown".to_owned(),
            );
        }
        let has_fault =
            |it: &RegionSummary<'_>| !it.census.selection.scope.region.faults.is_empty();
        if (self.regions.first()).is_some_and(|it| it.run.is_some() && has_fault(it)) {
            notes.push(AT_FAULT.to_owned());
        }
        if let omitted @ 1.. = backtraces.holders.moments_omitted {
            notes.push(format!("{} had no census", count(omitted, "later moment")));
        }
        if !backtraces.holders.has_backtraces() {
            notes.push(format!(
                "backtraces were not recorded; {}",
                how_to_record(capture)
            ));
        }
        notes
    }
}

impl<'a> WholeRun<'a> {
    fn of(
        capture: &Capture,
        scope: Scope<'a>,
        backtraces: &Backtraces<'a>,
        length: Length,
    ) -> Self {
        let (lost, limits) = (scope.region.lost.as_ref(), length.limits(5, 1));
        let still_held = match lost {
            Some(lost) => Selection::reachable(scope, lost),
            None => Selection::new(scope, Instant::End, "end", &scope.region.end),
        };
        let clock = Clock::of(capture);
        Self {
            growth: Growth::of(scope, backtraces, limits),
            churn: Churn::of(scope, backtraces, capture, limits.rows),
            lost: (lost.map(|it| Selection::new(scope, Instant::Lost, "lost", it)))
                .map(|lost| Breakdown::of(lost, backtraces, limits, clock)),
            still_held: Breakdown::of(still_held, backtraces, length.limits(3, 0), clock),
            is_of_process: capture.process.is_some(),
        }
    }
}
