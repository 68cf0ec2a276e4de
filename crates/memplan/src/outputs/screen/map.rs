//! The map, laid out for the room that the screen has.

use core::ops::Range;

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::DrawTarget;

use super::grid::{BLUE, CYAN, Grid, WHITE, YELLOW};
use super::line::Line;
use crate::base::fault::Fault;
use crate::base::region::Usage;
use crate::base::report::{Commas, Monitor};

/// The figures to the right of the bar. The first set that leaves it enough room is used.
const FIGURE_SETS: [&[Figure]; 4] = [
    &[Figure::Used, Figure::Peak, Figure::Budget, Figure::Share],
    &[Figure::Peak, Figure::Budget, Figure::Share],
    &[Figure::Budget, Figure::Share],
    &[Figure::Share],
];
const SHORTEST_BAR: usize = 6;

/// The regions to show: those of the map, and the faulting one whether or not it is among them.
pub(super) struct Regions<'a> {
    map: Option<Monitor<'a>>,
    culprit: Usage<'static>,
}

impl<'a> Regions<'a> {
    pub(super) fn of(fault: &Fault<'a>) -> Self {
        Self {
            map: fault.map,
            culprit: fault.region.usage(),
        }
    }

    /// The lines it takes to show them all, with headings.
    pub(super) fn lines(&self) -> usize {
        1 + self.rows().count()
    }

    /// Short of lines, it drops the headings, and then the last regions other than the culprit.
    pub(super) fn draw<D: DrawTarget<Color: From<Rgb888>>>(
        &self,
        grid: &mut Grid<'_, D>,
        mut lines: Range<usize>,
    ) -> Result<(), D::Error> {
        let layout = Layout::new(self, grid.columns);
        let count = self.rows().count();
        if (lines.len() > count || lines.len() >= 6)
            && let Some(line) = lines.next()
        {
            let name = self.map.map_or("region", Monitor::name);
            layout.draw_text(grid, line, name, |figure| Line::of(figure.heading()), CYAN)?;
        }
        if (3..count).contains(&lines.len())
            && let Some(line) = lines.next_back()
        {
            let note = Line::of(format_args!("and {} more", count - lines.len()));
            grid.text(line, 0, &note, CYAN)?;
        }
        let mut others = 0..lines.len().saturating_sub(1);
        let shown = self
            .rows()
            .filter(|usage| self.is_culprit(usage) || others.next().is_some());
        lines.zip(shown).try_for_each(|(line, usage)| {
            layout.draw_row(grid, line, usage, self.is_culprit(&usage))
        })
    }

    /// The culprit has its own figures, which may be newer than those it published.
    fn rows(&self) -> impl Iterator<Item = Usage<'static>> {
        let mapped = || {
            self.map
                .into_iter()
                .flat_map(Monitor::rows)
                .map(|row| row.usage)
        };
        let is_unmapped = !mapped().any(|usage| self.is_culprit(&usage));
        let current = |usage| {
            if self.is_culprit(&usage) {
                self.culprit
            } else {
                usage
            }
        };
        is_unmapped
            .then_some(self.culprit)
            .into_iter()
            .chain(mapped().map(current))
    }

    fn is_culprit(&self, usage: &Usage<'_>) -> bool {
        (usage.name, usage.kind) == (self.culprit.name, self.culprit.kind)
    }
}

#[derive(Clone, Copy)]
enum Figure {
    Used,
    Peak,
    Budget,
    /// The peak, as a percentage of the budget.
    Share,
}

impl Figure {
    const ALL: [Self; 4] = [Self::Used, Self::Peak, Self::Budget, Self::Share];

    fn heading(self) -> &'static str {
        match self {
            Self::Used => "used",
            Self::Peak => "peak",
            Self::Budget => "budget",
            Self::Share => "%",
        }
    }

    fn of(self, usage: Usage<'_>) -> Line {
        let bound = if usage.peak_is_lower_bound { ">=" } else { "" };
        match self {
            Self::Budget | Self::Share if usage.budget == Usage::NO_BUDGET => Line::of('-'),
            Self::Used => Line::of(Commas(usage.used)),
            Self::Peak => Line::of(format_args!("{bound}{}", Commas(usage.peak))),
            Self::Budget => Line::of(Commas(usage.budget)),
            Self::Share => Line::of(format_args!("{bound}{}%", share(usage.peak, usage, 100))),
        }
    }
}

/// `bytes` on a scale where the budget is `whole`. It rounds up, so that any use shows.
fn share(bytes: u64, usage: Usage<'_>, whole: u32) -> u64 {
    bytes
        .saturating_mul(whole.into())
        .div_ceil(usage.budget.max(1))
}

/// Which columns hold the name, the bar and each figure.
struct Layout {
    name_width: usize,
    bar: Range<usize>,
    figures: &'static [Figure],
    /// By figure, with the space to its left.
    widths: [usize; Figure::ALL.len()],
}

impl Layout {
    fn new(regions: &Regions<'_>, columns: usize) -> Self {
        let widest = |heading: &str, cell: &dyn Fn(Usage<'_>) -> Line| {
            let cells = regions.rows().map(|usage| cell(usage).len());
            cells.fold(heading.len(), usize::max)
        };
        let name_width = widest("region", &|usage| Line::of(usage.name)).min(columns * 2 / 5);
        let gutter = if columns < 60 { 1 } else { 2 };
        let widths =
            Figure::ALL.map(|figure| gutter + widest(figure.heading(), &|usage| figure.of(usage)));
        let bar_beside = |figures: &[Figure]| {
            let taken = figures.iter().map(|&figure| widths[figure as usize]).sum();
            name_width + 1..columns.saturating_sub(taken)
        };
        let figures = FIGURE_SETS
            .into_iter()
            .find(|figures| bar_beside(figures).len() >= SHORTEST_BAR)
            .unwrap_or_default();
        Self {
            name_width,
            bar: bar_beside(figures),
            figures,
            widths,
        }
    }

    fn draw_row<D: DrawTarget<Color: From<Rgb888>>>(
        &self,
        grid: &mut Grid<'_, D>,
        line: usize,
        usage: Usage<'_>,
        is_culprit: bool,
    ) -> Result<(), D::Error> {
        let [text, bar] = if is_culprit {
            grid.band(line, YELLOW)?;
            [BLUE, BLUE]
        } else {
            [WHITE, CYAN]
        };
        if usage.budget != Usage::NO_BUDGET {
            let scale = |whole| {
                [usage.used, usage.peak]
                    .map(|bytes| share(bytes, usage, whole).min(whole.into()) as u32)
            };
            grid.bar(line, self.bar.clone(), scale, bar)?;
        }
        self.draw_text(grid, line, usage.name, |figure| figure.of(usage), text)
    }

    fn draw_text<D: DrawTarget<Color: From<Rgb888>>>(
        &self,
        grid: &mut Grid<'_, D>,
        line: usize,
        name: &str,
        cell: impl Fn(Figure) -> Line,
        color: Rgb888,
    ) -> Result<(), D::Error> {
        let mut name = Line::of(name);
        if name.len() > self.name_width {
            name.trail_off(self.name_width);
        }
        grid.text(line, 0, &name, color)?;
        let mut end = self.bar.end;
        self.figures.iter().try_for_each(|&figure| {
            let text = cell(figure);
            end += self.widths[figure as usize];
            grid.text(line, end.saturating_sub(text.len()), &text, color)
        })
    }
}
