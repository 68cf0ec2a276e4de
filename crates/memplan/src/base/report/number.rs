//! Numbers and cells, formatted without allocating.

use core::fmt::{self, Write};

/// Displays a number with commas between its thousands. It honours a width, aligned right.
///
/// ```
/// assert_eq!(format!("{:>10}", memplan::report::Commas(262_144)), "   262,144");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Commas(pub u64);

impl fmt::Display for Commas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self.0.checked_ilog10().unwrap_or(0);
        let width = (digits + 1 + digits / 3) as usize;
        repeat(f, ' ', f.width().unwrap_or(0).saturating_sub(width))?;
        let mut unit = 1000u64.pow(digits / 3);
        write!(f, "{}", self.0 / unit)?;
        while unit > 1 {
            unit /= 1000;
            write!(f, ",{:03}", self.0 / unit % 1000)?;
        }
        Ok(())
    }
}

pub(super) fn repeat(f: &mut fmt::Formatter<'_>, character: char, count: usize) -> fmt::Result {
    (0..count).try_for_each(|_| f.write_char(character))
}

/// How many characters `text` displays as.
pub(super) fn width_of(text: impl fmt::Display) -> usize {
    struct Counter(usize);

    impl Write for Counter {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.chars().count();
            Ok(())
        }
    }

    let mut counter = Counter(0);
    write!(counter, "{text}").map_or(0, |()| counter.0)
}

#[cfg(test)]
mod tests {
    use std::string::ToString;

    use super::*;

    #[test]
    fn groups_thousands() {
        assert_eq!(
            [0, 999, 1000, 1_002_003, u64::MAX].map(|number| Commas(number).to_string()),
            [
                "0",
                "999",
                "1,000",
                "1,002,003",
                "18,446,744,073,709,551,615"
            ]
        );
    }
}
