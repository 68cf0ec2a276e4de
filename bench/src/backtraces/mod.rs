//! The backtraces section: what it costs to learn who holds the memory, and whether the answer is right.

pub mod agreement;
pub mod many;
pub mod programs;
pub mod rust;

use std::time::Duration;

use crate::table::Table;

/// Prints the times of some ways to run one program, and gives each over the first.
pub fn print_times(title: &str, names: &[&str], times: &[Duration]) -> Vec<f64> {
    let ratios: Vec<_> = times
        .iter()
        .map(|it| it.div_duration_f64(times[0]))
        .collect();
    let mut table = Table::new(title, ["", "ms", "against plain"]);
    for ((name, time), ratio) in names.iter().zip(times).zip(&ratios) {
        table.row(name, [time.as_millis().to_string(), format!("{ratio:.2}x")]);
    }
    println!("{table}");
    ratios
}
