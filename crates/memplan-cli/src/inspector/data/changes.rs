//! What `memplan diff` found, as the page takes it.

use serde::Serialize;

use super::findings::key;
use super::tiles::Link;
use crate::compare::{GrownBacktraces, SiteChange};

/// The most rows in a table of backtraces. The flame graph has them all.
const MOST_BACKTRACES: usize = 1000;

/// The differences between two captures.
#[derive(Serialize)]
pub struct Changes<'a> {
    pub sentences: Vec<String>,
    pub tables: Vec<Table>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub backtraces: &'a [GrownBacktraces<'a>],
}

#[derive(Serialize)]
pub struct Table {
    title: String,
    /// One that starts with `>` is that of a column of numbers.
    headings: Vec<&'static str>,
    rows: Vec<Row>,
    more: usize,
}

#[derive(Serialize)]
struct Row {
    cells: Vec<String>,
    link: Option<Link>,
}

/// An owner, and what its backtrace held at the old peak, the new peak, the old end and the new end.
pub type Grown = [u64; 5];

impl Changes<'_> {
    /// `None` unless some backtraces of that region grew.
    pub fn grown_in(&self, id: (&str, &str)) -> Option<Vec<Grown>> {
        let region = self
            .backtraces
            .iter()
            .find(|it| (it.region, it.kind) == id)?;
        let grown = region.grown.iter().map(|it| {
            let owner = it.owner.into();
            [
                owner,
                it.old_at_peak,
                it.new_at_peak,
                it.old_at_end,
                it.new_at_end,
            ]
        });
        Some(grown.collect::<Vec<_>>()).filter(|it| !it.is_empty())
    }
}

impl Table {
    /// The first column says what each row is about.
    pub fn new<const N: usize>(
        title: String,
        headings: [&'static str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) -> Self {
        let rows = rows.map(|cells| Row {
            cells: cells.into(),
            link: None,
        });
        Self {
            title,
            headings: headings.into(),
            rows: rows.collect(),
            more: 0,
        }
    }

    pub fn of_sites(title: String, sites: &[SiteChange<'_>]) -> Self {
        let headings = [
            "call site",
            ">peak",
            ">change in peak",
            ">at end",
            ">change at end",
        ];
        Self::new(
            title,
            headings,
            sites.iter().map(|it| name_first(it.cells())),
        )
    }

    pub fn of_backtraces(title: String, region: &GrownBacktraces<'_>) -> Self {
        let rows = region.grown.iter().take(MOST_BACKTRACES).map(|it| {
            let mut cells = name_first(it.cells());
            cells[0].extend(it.route().map(|route| format!("\n{route}")));
            let at = if it.new_at_end > it.old_at_end {
                "end"
            } else {
                "peak"
            };
            let link = Link::new((region.region, region.kind), at, Some(key(&it.site)));
            Row {
                cells: cells.into(),
                link: Some(link),
            }
        });
        Self {
            title,
            headings: vec![
                region.heading(),
                ">at peak",
                ">change at peak",
                ">at end",
                ">change at end",
            ],
            rows: rows.collect(),
            more: region.grown.len().saturating_sub(MOST_BACKTRACES),
        }
    }
}

/// The text has the name last, where it may be of any length.
fn name_first(mut cells: [String; 5]) -> [String; 5] {
    cells.rotate_right(1);
    cells
}
