//! A table of numbers, with a row for each kind of work and a column for each entrant.

use super::Table;
use crate::harness::geometric_mean;

/// How a table's last row sums up each column.
#[derive(Clone, Copy)]
pub enum Summary {
    Mean,
    Highest,
    Lowest,
}

impl Summary {
    fn label(self) -> &'static str {
        match self {
            Self::Mean => "geometric mean",
            Self::Highest | Self::Lowest => "worst",
        }
    }

    fn of(self, column: &[f64]) -> f64 {
        match self {
            Self::Mean => geometric_mean(column),
            Self::Highest => column.iter().copied().fold(0.0, f64::max),
            Self::Lowest => column.iter().copied().fold(f64::MAX, f64::min),
        }
    }
}

pub struct Figures {
    /// What each row is of.
    subject: &'static str,
    columns: Vec<String>,
    rows: Vec<(String, Vec<f64>)>,
}

impl Figures {
    pub fn new(subject: &'static str, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        Self {
            subject,
            columns: columns.into_iter().map(|name| name.to_string()).collect(),
            rows: Vec::new(),
        }
    }

    pub fn row(&mut self, label: &str, figures: Vec<f64>) {
        self.rows.push((label.to_owned(), figures));
    }

    pub fn column(&self, index: usize) -> &str {
        &self.columns[index]
    }

    pub fn columns_from(&self, first: usize) -> Self {
        self.derive(&self.columns[first..], |row| row[first..].to_vec())
    }

    /// Turns times into speeds, at which that of the column `rival` is 1.
    pub fn speed_against(&self, rival: usize) -> Self {
        self.derive(&self.columns, |times| {
            times.iter().map(|own| times[rival] / own).collect()
        })
    }

    /// One figure for each column.
    pub fn summed_up(&self, summary: Summary) -> Vec<f64> {
        let column = |index| Vec::from_iter(self.rows.iter().map(|(_, row)| -> f64 { row[index] }));
        (0..self.columns.len())
            .map(|index| summary.of(&column(index)))
            .collect()
    }

    /// Ends the table with the `summary`, and gives that.
    pub fn print(&self, title: &str, summary: Summary, decimals: usize) -> Vec<f64> {
        let columns = self.columns.iter().map(String::as_str);
        let mut table = Table::new(title, [self.subject].into_iter().chain(columns));
        let cell = |figure: &f64| format!("{figure:.decimals$}");
        for (label, row) in &self.rows {
            table.row(label, row.iter().map(cell));
        }
        let last_row = self.summed_up(summary);
        table.row(summary.label(), last_row.iter().map(cell));
        println!("{table}");
        last_row
    }

    fn derive(&self, columns: &[String], row_from: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        let mut derived = Self::new(self.subject, columns);
        for (label, row) in &self.rows {
            derived.row(label, row_from(row));
        }
        derived
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_the_rivals_time_is_twice_its_speed() {
        let mut times = Figures::new("work", ["ours", "rival"]);
        times.row("short", vec![1.0, 2.0]);
        times.row("long", vec![40.0, 10.0]);
        let speed = times.speed_against(1);
        assert_eq!(speed.summed_up(Summary::Highest), [2.0, 1.0]);
        assert_eq!(speed.summed_up(Summary::Lowest), [0.25, 1.0]);
    }
}
