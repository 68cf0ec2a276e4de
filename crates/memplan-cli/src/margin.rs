//! A percentage or a size, as typed on the command line.

use std::fmt;
use std::str::FromStr;

use memplan::report::Commas;
use serde::Serialize;

/// How far above a figure something may be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Margin {
    Percent(f64),
    Bytes(u64),
}

impl Margin {
    /// `bytes` and the margin, rounded up to a whole byte.
    pub fn added_to(self, bytes: u64) -> u64 {
        bytes.saturating_add(self.of(bytes, f64::ceil))
    }

    /// The margin above `bytes`, rounded down to a whole byte.
    pub fn above(self, bytes: u64) -> u64 {
        self.of(bytes, f64::floor)
    }

    fn of(self, bytes: u64, round: fn(f64) -> f64) -> u64 {
        match self {
            Self::Percent(percent) => round(bytes as f64 * percent / 100.0) as u64,
            Self::Bytes(margin) => margin,
        }
    }
}

impl FromStr for Margin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let margin = if let Some(percent) = text.strip_suffix('%') {
            (percent.trim().parse().ok())
                .filter(|percent: &f64| percent.is_finite() && percent.is_sign_positive())
                .map(Self::Percent)
        } else if let Some(digits) = text.strip_prefix("0x") {
            (u64::from_str_radix(&digits.replace('_', ""), 16).ok()).map(Self::Bytes)
        } else if text.contains('.') && text.parse::<f64>().is_ok() {
            return Err("a fraction needs a unit, as in 0.5% or 0.5k");
        } else {
            let sizes = parse_size::Config::new().with_binary();
            sizes.parse_size(&text).ok().map(Self::Bytes)
        };
        margin.ok_or("expected a percentage or a size, such as 10%, 64k, 2MB or 0x1000")
    }
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Bytes(bytes) => write!(f, "{} B", Commas(bytes)),
        }
    }
}
