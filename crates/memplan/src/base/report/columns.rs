//! Text in aligned columns, without allocating.

use core::fmt::{self, Display, Write};

use super::number::repeat;

/// Writes `rows` on a line each, with no newline after the last and no spaces at the end of any.
/// `width_of` says how many places a cell takes.
pub fn write_columns<Cell: Display, const COLUMNS: usize>(
    f: &mut fmt::Formatter<'_>,
    indent: &str,
    is_left_aligned: [bool; COLUMNS],
    width_of: impl Fn(&Cell) -> usize,
    rows: impl Iterator<Item: IntoIterator<Item = Cell>> + Clone,
) -> fmt::Result {
    let mut widths = [0; COLUMNS];
    for row in rows.clone() {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = width_of(&cell).max(*width);
        }
    }
    for (index, row) in rows.enumerate() {
        if index > 0 {
            f.write_char('\n')?;
        }
        f.write_str(indent)?;
        // Spaces wait for the next text.
        let mut spaces = 0;
        for ((cell, column), is_left) in row.into_iter().zip(widths).zip(is_left_aligned) {
            let width = width_of(&cell);
            let spare = column.saturating_sub(width);
            let before = if is_left { 0 } else { spare };
            spaces += before;
            if width > 0 {
                repeat(f, ' ', core::mem::take(&mut spaces))?;
                write!(f, "{cell}")?;
            }
            spaces += spare - before + 2;
        }
    }
    Ok(())
}
