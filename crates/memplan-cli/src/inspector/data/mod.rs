//! What the page is given: the capture, and all that the command works out from it.
//!
//! Sentences and the blame for each backtrace are made here, by the code that makes the text report.
//! The page only adds up what the reader chooses. `model/data.js` has these types again.

mod censuses;
mod changes;
mod findings;
mod frames;
mod run;
mod tiles;
mod trees;

use serde::Serialize;

use self::censuses::Region;
pub use self::changes::{Changes, Table};
use self::findings::Findings;
use self::frames::{FrameText, Names};
use self::run::Run;
use self::tiles::Tile;
use self::trees::{Tree, Trees};
use crate::capture::Capture;
use crate::holders::wording::{self, Clock};
use crate::holders::{AT_FAULT, Backtraces, Length, Naming, Question, Scope, Summary};
use crate::text::{self, plain};

/// Where the page puts a name into a sentence. An escaped name has neither.
const BLANKS: [&str; 2] = ["\u{1}", "\u{2}"];

/// How many sites that grow or churn are listed.
const MOST_FINDINGS: usize = 10;

#[derive(Serialize)]
pub struct Data<'a> {
    capture: &'a Capture,
    run: Run,
    tiles: Vec<Tile>,
    holders: Option<Holders<'a>>,
    words: Words,
    changes: Option<&'a Changes<'a>>,
}

#[derive(Serialize)]
struct Holders<'a> {
    has_backtraces: bool,
    frames: Vec<FrameText>,
    /// Of packages and tags.
    names: Vec<Option<&'a str>>,
    whole: Tree,
    folded: Tree,
    regions: Vec<Region<'a>>,
    notes: Vec<String>,
    cost: String,
}

#[derive(Serialize)]
struct Words {
    no_package: &'static str,
    no_tag: &'static str,
    no_site: String,
    estimates: &'static str,
    /// By whether the owners pass the total, and then by whether they are estimates.
    remainders: [[&'static str; 2]; 2],
    made_after: String,
    made_between: String,
}

impl<'a> Data<'a> {
    pub fn of(capture: &'a Capture, naming: &Naming, changes: Option<&'a Changes<'a>>) -> Self {
        let recorded = capture.holders.as_ref().filter(|it| !it.regions.is_empty());
        let backtraces = recorded.map(|it| naming.backtraces(it));
        let summary = backtraces.as_ref().map(|backtraces| {
            let (question, length) = (Question::default(), Length::Top(MOST_FINDINGS));
            let peaks = (question.select(backtraces.holders)).expect("every region has a peak");
            Summary::of(capture, backtraces, &question, peaks, length)
        });
        Self {
            capture,
            run: Run::of(capture),
            tiles: tiles::of(capture, summary.as_ref()),
            holders: (backtraces.zip(summary)).map(|(backtraces, summary)| {
                Holders::of(&backtraces, &summary, changes, Clock::of(capture))
            }),
            words: Words::new(),
            changes,
        }
    }
}

impl<'a> Holders<'a> {
    fn of(
        backtraces: &Backtraces<'a>,
        summary: &Summary<'a>,
        changes: Option<&Changes<'_>>,
        clock: Clock,
    ) -> Self {
        let mut names = Names::default();
        let mut trees = Trees::new(backtraces);
        let regions = Scope::regions(backtraces.holders).map(|scope| {
            let summary = (summary.regions.iter())
                .find(|it| std::ptr::eq(it.census.selection.scope.region, scope.region));
            let findings = summary.and_then(Findings::of);
            let grown = changes.and_then(|it| it.grown_in(scope.id()));
            Region::of(
                scope, backtraces, &mut trees, &mut names, findings, grown, clock,
            )
        });
        let regions = regions.collect();
        let notes = summary.notes.iter().filter(|it| *it != AT_FAULT);
        let (frames, whole, folded) = trees.finish();
        Self {
            has_backtraces: backtraces.holders.has_backtraces(),
            frames: frames.iter().map(FrameText::of).collect(),
            names: names.into_list(),
            whole,
            folded,
            regions,
            notes: notes.map(|it| plain(it)).collect(),
            cost: summary.cost(),
        }
    }
}

impl Words {
    fn new() -> Self {
        let [since, until] = BLANKS.map(Some);
        Self {
            no_package: wording::NO_PACKAGE,
            no_tag: wording::NO_TAG,
            no_site: text::site(None),
            estimates: wording::estimates(true),
            remainders: [false, true]
                .map(|passes| [false, true].map(|estimated| wording::remainder(passes, estimated))),
            made_after: wording::made(since, None),
            made_between: wording::made(since, until),
        }
    }
}
