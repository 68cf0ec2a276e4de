//! The error screen, for a console with no terminal.

mod grid;
mod line;
mod map;
mod wrap;

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::DrawTarget;

use self::grid::{BLUE, Grid, WHITE};
use self::line::Line;
use self::map::Regions;
use self::wrap::wrap;
use crate::base::fault::Fault;

/// Fills `display` with a blue error screen: the problem, and below it the map.
///
/// It allocates nothing, and picks its font and layout for the display, from 128x64 pixels up. On
/// grey and one-bit displays it is light on dark. The faulting region is highlighted, and is shown
/// even if others do not fit. A character that is not printable ASCII appears as `?`.
///
/// ```
/// # use embedded_graphics::{mock_display::MockDisplay, pixelcolor::Rgb565};
/// # fn take_over_display() -> MockDisplay<Rgb565> {
/// #     let mut display = MockDisplay::new();
/// #     display.set_allow_overdraw(true);
/// #     display
/// # }
/// memplan::set_fault_handler(|fault| {
///     if fault.is_fatal {
///         // Nothing more can be done if the display fails too.
///         let _ = memplan::draw_fault(fault, &mut take_over_display());
///     }
/// });
/// ```
pub fn draw_fault<D>(fault: &Fault<'_>, display: &mut D) -> Result<(), D::Error>
where
    D: DrawTarget<Color: From<Rgb888>>,
{
    let mut grid = Grid::cleared(display)?;
    let regions = Regions::of(fault);
    let problem = Fault {
        map: None,
        ..*fault
    };
    let mut problem_lines = 0;
    wrap(problem, grid.columns, &mut |_| problem_lines += 1);

    // The map is sure of a quarter of the lines, and has whatever the problem leaves.
    let gap = usize::from(grid.lines >= 16);
    let free = grid.lines.saturating_sub(1 + 2 * gap);
    let shown = problem_lines.min(free.saturating_sub(regions.lines().min(free.div_ceil(4))));

    let title = Line::of("MEMORY FAULT");
    grid.band(0, WHITE)?;
    grid.text(
        0,
        grid.columns.saturating_sub(title.len()) / 2,
        &title,
        BLUE,
    )?;

    let mut drawn = 0;
    let mut outcome = Ok(());
    wrap(problem, grid.columns, &mut |line| {
        if drawn < shown && outcome.is_ok() {
            drawn += 1;
            if drawn == shown && shown < problem_lines {
                line.trail_off(grid.columns);
            }
            outcome = grid.text(gap + drawn, 0, line, WHITE);
        }
    });
    outcome?;

    let rest = 1 + 2 * gap + shown..grid.lines;
    regions.draw(&mut grid, rest)
}
