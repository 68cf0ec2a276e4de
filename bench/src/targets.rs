//! The closing table: each headline figure, its target, and whether it is met.

use std::fmt;

use crate::table::Table;

pub struct Targets(Table);

impl Targets {
    pub fn new() -> Self {
        Self(Table::new("Targets", ["", "measured", "target", "met"]))
    }

    /// `unit` follows both numbers as written: `"x"`, `" us"` or `""`.
    pub fn at_least(&mut self, what: &str, measured: f64, target: f64, unit: &str) {
        let target_text = format!("at least {target}{unit}");
        self.add(what, measured, unit, target_text, measured >= target);
    }

    pub fn at_most(&mut self, what: &str, measured: f64, target: f64, unit: &str) {
        let target_text = format!("at most {target}{unit}");
        self.add(what, measured, unit, target_text, measured <= target);
    }

    fn add(&mut self, what: &str, measured: f64, unit: &str, target: String, met: bool) {
        let met = if met { "yes" } else { "NO" };
        let cells = [format!("{measured:.3}{unit}"), target, met.to_owned()];
        self.0.row(what, cells);
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
