//! Aligned text tables.

mod figures;

use std::fmt;

pub use self::figures::{Figures, Summary};

/// A titled table. The first column is aligned left, and the others right.
pub struct Table {
    title: String,
    /// The first row is the header.
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, header: impl IntoIterator<Item = impl ToString>) -> Self {
        let header = header.into_iter().map(|cell| cell.to_string()).collect();
        Self {
            title: title.to_owned(),
            rows: vec![header],
        }
    }

    pub fn row(&mut self, label: &str, cells: impl IntoIterator<Item = String>) {
        let row = [label.to_owned()].into_iter().chain(cells);
        self.rows.push(row.collect());
    }

    fn width(&self, column: usize) -> usize {
        let cells = self.rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title)?;
        for row in &self.rows {
            for (column, cell) in row.iter().enumerate() {
                let width = self.width(column);
                match column {
                    0 => write!(f, "  {cell:<width$}")?,
                    _ => write!(f, "  {cell:>width$}")?,
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_fit_their_widest_cell() {
        let mut table = Table::new("Speed", ["trace", "ns"]);
        table.row("lua", ["12.5".to_owned()]);
        assert_eq!(table.to_string(), "Speed\n  trace    ns\n  lua    12.5\n");
    }
}
