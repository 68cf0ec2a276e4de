//! A capture, arranged so that each region and tag can be found again in another.

use foldhash::HashMap;

use super::Build;
use super::allocations::{self, Counted};
use crate::capture::{Capture, Region};
use crate::holders::{Frame, Naming, Scope};

pub struct Run<'a> {
    pub capture: &'a Capture,
    /// `None` if holders were not recorded.
    pub build: Option<Build<'a>>,
    /// In the order of the table.
    pub subjects: Vec<Subject<'a>>,
    /// Several rows may have one name and kind.
    by_id: HashMap<(&'a str, &'a str), Vec<usize>>,
}

/// A row of the table, or the global allocator as a whole, which has none.
pub struct Subject<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    /// How many earlier rows have this name and kind.
    namesakes: usize,
    pub row: Option<&'a Region>,
    /// Its owners, if they were recorded.
    pub scope: Option<Scope<'a>>,
    pub peak: u64,
    pub end: u64,
    /// By every way that they were counted, the best first.
    pub allocations: Vec<(Counted, f64)>,
}

impl<'a> Run<'a> {
    pub fn of(capture: &'a Capture, naming: &Naming) -> Self {
        let holders = capture.holders.as_ref();
        let scopes = holders.map(Scope::all).unwrap_or_default();
        let global = scopes.iter().find(|it| it.id().1 == "global");
        let global = global.map(|it| (it.id(), None, it.region.peak.total, it.region.end.total));
        let rows = (capture.regions.iter()).map(|it| (it.id(), Some(it), it.peak, it.used));
        let mut scopes: HashMap<_, _> = scopes.iter().rev().map(|it| (it.id(), *it)).collect();
        let of_owners = holders.map(allocations::of_owners).unwrap_or_default();

        let mut by_id = HashMap::<_, Vec<_>>::default();
        let subjects = rows.chain(global).enumerate();
        let subjects = subjects.map(|(index, (id, row, peak, end))| {
            let namesakes = by_id.entry(id).or_default();
            namesakes.push(index);
            Subject {
                name: id.0,
                kind: id.1,
                namesakes: namesakes.len() - 1,
                row,
                scope: scopes.remove(&id),
                peak,
                end,
                allocations: allocations::counts(capture, row, of_owners.get(&id)),
            }
        });
        Self {
            capture,
            build: holders.map(|it| Build::new(naming.backtraces(it))),
            subjects: subjects.collect(),
            by_id,
        }
    }

    /// This run's counterpart of another's `subject`.
    pub fn find(&self, subject: &Subject<'a>) -> Option<&Subject<'a>> {
        let index = self.by_id.get(&subject.id())?.get(subject.namesakes)?;
        Some(&self.subjects[*index])
    }

    /// The first subject with this name and kind.
    pub fn named(&self, id: (&'a str, &'a str)) -> Option<&Subject<'a>> {
        Some(&self.subjects[self.by_id.get(&id)?[0]])
    }

    /// The owners of the region or tag with this name and kind.
    pub fn scope(&self, id: (&'a str, &'a str)) -> Option<Scope<'a>> {
        let without_row =
            || Scope::regions(self.capture.holders.as_ref()?).find(|it| it.id() == id);
        self.named(id).map_or_else(without_row, |it| it.scope)
    }

    /// The site that added the most allocations to `subject` since the `old` run.
    pub fn busiest(&self, subject: &Subject<'a>, old: &Self) -> Option<Frame<'a>> {
        let before = (old.build.as_ref()?, old.find(subject)?.scope?);
        self.build.as_ref()?.busiest(subject.scope?, before)
    }
}

impl<'a> Subject<'a> {
    pub fn id(&self) -> (&'a str, &'a str) {
        (self.name, self.kind)
    }

    /// Whether it is a tag or a group that was made at run time.
    pub fn is_runtime(&self) -> bool {
        self.row.is_some_and(|it| it.runtime)
    }

    pub fn allocations_by(&self, way: Counted) -> Option<f64> {
        let found = self.allocations.iter().find(|it| it.0 == way);
        found.map(|it| it.1)
    }
}
