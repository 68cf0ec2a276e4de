//! The aligned table of a map.

use core::fmt::{self, Display, Write};
use core::{array, iter, mem};

use super::columns::write_columns;
use super::grouped::{Crate, Grouped, crate_of};
use super::number::{Commas, repeat, width_of};
use crate::base::region::Usage;

const HEADINGS: [&str; 12] = [
    "region",
    "kind",
    "start",
    "end",
    "budget",
    "soft",
    "used",
    "peak",
    "usage",
    "failures",
    "allocs/frame",
    "most/frame",
];
const LEFT_ALIGNED: [&str; 3] = ["region", "kind", "usage"];
const BAR_CELLS: u64 = 16;
/// The name of a generic function can fill several lines.
const LONGEST_PATH: usize = 72;

/// Where a region lies in its map, in a release build.
///
/// ```
/// let screen = memplan::report::Placement::new(0x8000, 0x1000, 0);
/// assert_eq!(screen.end(), 0x9000);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// The offset of its first byte, counting the map's origin.
    pub start: u64,
    /// Its length. A pool's is a little more than its budget, which counts only the slots.
    pub size: u64,
    /// The bytes outside the map's total that the checks have for it.
    pub allowance: u64,
}

impl Placement {
    /// A placement with these fields.
    pub const fn new(start: u64, size: u64, allowance: u64) -> Self {
        Self {
            start,
            size,
            allowance,
        }
    }

    /// The offset of the first byte past it.
    pub const fn end(&self) -> u64 {
        self.start.saturating_add(self.size)
    }
}

/// One line of a [`Table`].
///
/// ```
/// use memplan::{Arena, KIB, MIB, Map, Plan, Spec};
///
/// let map = Map::from_os(&Plan::new("game", MIB).with(Spec::of::<Arena>("frame", KIB).at(0x100)))?;
/// let row = map.monitor().rows().next().expect("the map has a region");
/// assert_eq!((row.usage.name, row.placement.map(|at| at.start)), ("frame", Some(0x100)));
/// # Ok::<(), memplan::MapError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The region's figures.
    pub usage: Usage<'a>,
    /// `None` for memory outside the map.
    pub placement: Option<Placement>,
}

impl<'a> Row<'a> {
    /// A row with these fields.
    pub const fn new(usage: Usage<'a>, placement: Option<Placement>) -> Self {
        Self { usage, placement }
    }
}

/// Displays rows as a [`Monitor`](crate::Monitor) does, in plain ASCII and without allocating.
///
/// In the bar, `#` is in use and `+` has been. Gaps between the regions appear as `(unassigned)`.
/// Under std, tags whose names are paths, such as `game::ai::plan`, come last: by crate, and only
/// the largest.
///
/// ```
/// use memplan::report::{Placement, Row, Table};
/// use memplan::{Kind, Usage};
///
/// let frame = Row::new(Usage::new("frame", Kind::Arena, 1024), Some(Placement::new(0, 1024, 0)));
/// let text = Table::new("Memory", 0, 4096, [frame].into_iter()).to_string();
/// assert!(text.starts_with("Memory: 4,096 B, of which 3,072 B are unassigned\n"));
/// ```
#[derive(Clone, Debug)]
pub struct Table<'a, I> {
    name: &'a str,
    origin: u64,
    total: u64,
    rows: I,
}

#[derive(Clone, Copy)]
enum Line<'a> {
    Headings,
    Region(Row<'a>),
    Unassigned(Placement),
    Crate(&'a Crate<'a>),
    InCrate(&'a Usage<'a>),
}

impl<'a, 'r, I: Iterator<Item = Row<'r>> + Clone> Table<'a, I> {
    /// The table of a map of `total` bytes from `origin`. Placed rows must be in address order.
    pub fn new(name: &'a str, origin: u64, total: u64, rows: I) -> Self {
        Self {
            name,
            origin,
            total,
            rows,
        }
    }

    fn end(&self) -> u64 {
        self.origin.saturating_add(self.total)
    }

    fn lines<'s>(
        &'s self,
        grouped: Option<&'s Grouped<'s>>,
    ) -> impl Iterator<Item = Line<'s>> + Clone
    where
        'r: 's,
    {
        let gap = |start: u64, end: u64, least: u64| {
            let size = end.saturating_sub(start);
            (size >= least).then(|| Line::Unassigned(Placement::new(start, size, 0)))
        };
        let placed = (self.rows.clone()).filter_map(|row| Some((row, row.placement?)));
        let last_end = placed
            .clone()
            .last()
            .map_or(self.origin, |(_, at)| at.end());
        let placed = placed.scan(self.origin, move |assigned_to, (row, at)| {
            // Padding for the default alignment is counted in the title, and is not worth a line.
            let before = gap(mem::replace(assigned_to, at.end()), at.start, 16);
            Some([before, Some(Line::Region(row))])
        });
        let outside = self.rows.clone().filter(|row| row.placement.is_none());
        let outside =
            outside.filter_map(|row| crate_of(&row.usage).is_none().then_some(Line::Region(row)));
        let crates = grouped.into_iter().flat_map(Grouped::crates);
        let crates = crates
            .flat_map(|(sums, tags)| iter::once(Line::Crate(sums)).chain(tags.map(Line::InCrate)));
        iter::once(Line::Headings)
            .chain(placed.flatten().flatten())
            .chain(gap(last_end, self.end(), 1))
            .chain(outside)
            .chain(crates)
    }

    fn sum(&self, of: impl Fn(Placement) -> u64) -> u64 {
        let placements = self.rows.clone().filter_map(|row| row.placement);
        placements.map(of).fold(0, u64::saturating_add)
    }
}

impl<'r, I: Iterator<Item = Row<'r>> + Clone> Display for Table<'_, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rows.clone().any(|row| crate_of(&row.usage).is_some()) {
            true => self.write_grouped(f),
            false => self.write(f, None),
        }
    }
}

impl<'r, I: Iterator<Item = Row<'r>> + Clone> Table<'_, I> {
    /// Apart, so that only a program with such tags needs the stack for them.
    #[inline(never)]
    fn write_grouped(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outside = self.rows.clone().filter(|row| row.placement.is_none());
        self.write(f, Some(&Grouped::of(outside.map(|row| row.usage))))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, grouped: Option<&Grouped<'_>>) -> fmt::Result {
        let digits = self.end().checked_ilog(16).unwrap_or(0) as usize + 1;
        let usages = || self.rows.clone().map(|row| row.usage);
        // Optimised, `any` tests a field of an absent row here, which Valgrind reports to C's users.
        let (mut has_tags, mut has_soft_budgets) = (false, false);
        for usage in usages() {
            has_tags |= usage.last_frame_allocations.is_some();
            has_soft_budgets |= usage.soft_budget.is_some();
        }
        let headings = HEADINGS.iter().filter(move |&&heading| match heading {
            "soft" => has_soft_budgets,
            "allocs/frame" | "most/frame" => has_tags,
            _ => true,
        });
        let is_left_aligned: [bool; HEADINGS.len()] = array::from_fn(|column| {
            (headings.clone().nth(column)).is_some_and(|heading| LEFT_ALIGNED.contains(heading))
        });
        let cells = move |line| {
            headings.clone().map(move |heading| Cell {
                line,
                heading,
                digits,
            })
        };

        let unassigned = self
            .total
            .saturating_sub(self.sum(|placement| placement.size));
        Text(self.name).fmt(f)?;
        if self.total > 0 {
            let [total, unassigned] = [self.total, unassigned].map(Commas);
            write!(f, ": {total} B, of which {unassigned} B are unassigned")?;
        }
        f.write_char('\n')?;
        let rows = self.lines(grouped).map(cells);
        write_columns(f, "", is_left_aligned, |cell| width_of(cell), rows)?;
        grouped.map_or(Ok(()), |it| it.write_note(f))?;
        for usage in usages() {
            if let Some(soft) = usage.soft_budget.filter(|&soft| usage.peak > soft) {
                let (name, excess) = (Text(usage.name), Commas(usage.peak - soft));
                write!(
                    f,
                    "\nTag `{name}` has passed its soft budget by {excess} B."
                )?;
            }
        }
        if usages().any(|usage| usage.peak_is_lower_bound) {
            f.write_str("\nA peak marked >= is a lower bound: it was sampled.")?;
        }
        match self.sum(|placement| placement.allowance) {
            0 => Ok(()),
            allowance => write!(
                f,
                "\nThe checks have {} B more, outside the total.",
                Commas(allowance)
            ),
        }
    }
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    line: Line<'a>,
    heading: &'static str,
    /// Of an offset, in hexadecimal.
    digits: usize,
}

impl Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = self.heading;
        let (usage, placement) = match self.line {
            Line::Headings => return f.write_str(heading),
            Line::Region(row) => (Some(row.usage), row.placement),
            Line::Crate(sums) => return write_crate_cell(f, heading, sums),
            Line::InCrate(usage) if heading == "region" => return write_path(f, usage.name),
            Line::InCrate(usage) => (Some(*usage), None),
            Line::Unassigned(placement) => (None, Some(placement)),
        };
        let digits = self.digits;
        match (heading, usage, placement) {
            ("start", _, Some(placement)) => write!(f, "0x{:0digits$x}", placement.start),
            ("end", _, Some(placement)) => write!(f, "0x{:0digits$x}", placement.end()),
            ("start" | "end", _, None) => f.write_char('-'),
            ("region", None, _) => f.write_str("(unassigned)"),
            ("budget", None, Some(placement)) => Commas(placement.size).fmt(f),
            ("region", Some(usage), _) => Text(usage.name).fmt(f),
            ("kind", Some(usage), _) => match usage.slot_size {
                Some(size @ 1..) => write!(f, "{}[{}]", usage.kind, usage.budget / size),
                _ => usage.kind.fmt(f),
            },
            ("budget", Some(usage), _) => write_count(f, hard_budget(usage)),
            ("soft", Some(usage), _) => write_count(f, usage.soft_budget),
            ("used", Some(usage), _) => Commas(usage.used).fmt(f),
            ("peak", Some(usage), _) if usage.peak_is_lower_bound => {
                write!(f, ">={}", Commas(usage.peak))
            }
            ("peak", Some(usage), _) => Commas(usage.peak).fmt(f),
            ("usage", Some(usage), _) => match hard_budget(usage).or(usage.soft_budget) {
                Some(budget) => write_bar(f, Usage { budget, ..usage }),
                None => f.write_char('-'),
            },
            ("failures", Some(usage), _) => Commas(usage.failures).fmt(f),
            ("allocs/frame", Some(usage), _) => write_count(f, usage.last_frame_allocations),
            ("most/frame", Some(usage), _) => write_count(f, usage.peak_frame_allocations),
            _ => Ok(()),
        }
    }
}

fn write_crate_cell(f: &mut fmt::Formatter<'_>, heading: &str, sums: &Crate<'_>) -> fmt::Result {
    match heading {
        "region" => Text(sums.name).fmt(f),
        "kind" => write!(f, "tags[{}]", sums.tags),
        "used" => Commas(sums.used).fmt(f),
        "peak" => write!(f, "<={}", Commas(sums.peaks)),
        "failures" => Commas(sums.failures).fmt(f),
        "allocs/frame" => Commas(sums.allocations).fmt(f),
        _ => f.write_char('-'),
    }
}

fn write_path(f: &mut fmt::Formatter<'_>, path: &str) -> fmt::Result {
    match path.char_indices().nth(LONGEST_PATH) {
        Some((end, _)) => write!(f, "  {}...", Text(&path[..end])),
        None => write!(f, "  {}", Text(path)),
    }
}

fn hard_budget(usage: Usage<'_>) -> Option<u64> {
    Some(usage.budget).filter(|&budget| budget != Usage::NO_BUDGET)
}

fn write_count(f: &mut fmt::Formatter<'_>, count: Option<u64>) -> fmt::Result {
    match count {
        Some(count) => Commas(count).fmt(f),
        None => f.write_char('-'),
    }
}

/// The bar, and the peak as a share of the budget. Both round up, so that any use shows.
fn write_bar(f: &mut fmt::Formatter<'_>, usage: Usage<'_>) -> fmt::Result {
    let share = |bytes: u64, whole: u64| bytes.saturating_mul(whole).div_ceil(usage.budget.max(1));
    let used = share(usage.used, BAR_CELLS).min(BAR_CELLS);
    let peak = share(usage.peak, BAR_CELLS).clamp(used, BAR_CELLS);
    f.write_char('[')?;
    for (character, cells) in [('#', used), ('+', peak - used), ('.', BAR_CELLS - peak)] {
        repeat(f, character, cells as usize)?;
    }
    write!(f, "] {:>3}%", share(usage.peak, 100))
}

/// A name, with control characters escaped so that it cannot break a line or drive a terminal.
pub(crate) struct Text<'a>(pub(crate) &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| {
            if character.is_control() {
                character.escape_default().fmt(f)
            } else {
                f.write_char(character)
            }
        })
    }
}
