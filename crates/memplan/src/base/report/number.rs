//! Numbers and cells, formatted without allocating.

use core::fmt::{self, Write};

/// Displays a number with commas between its thousands. It honours a width, aligned right.
///
/// ```
/// assert_eq!(format!("{:>10}", memplan::report::Commas(262_144)), "   262,144");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Commas(pub u64);

impl Commas {
    /// The length of `u64::MAX`.
    pub(crate) const LONGEST: usize = 26;

    /// Writes the text at the end of `buffer`, and gives it.
    pub(crate) const fn ascii(self, buffer: &mut [u8; Self::LONGEST]) -> &[u8] {
        let (mut rest, mut len) = (self.0, 0);
        while len < Self::LONGEST && (len == 0 || rest > 0) {
            let (tens, digit) = divide_by_ten(rest);
            (rest, buffer[Self::LONGEST - 1 - len]) = match len % 4 {
                3 => (rest, b','),
                _ => (tens, b'0' + digit),
            };
            len += 1;
        }
        buffer.split_at(Self::LONGEST.saturating_sub(len)).1
    }
}

/// The quotient and the remainder, by long division. On a 32-bit chip `/` would link 500 B of code.
const fn divide_by_ten(number: u64) -> (u64, u8) {
    let (high, low) = ((number >> 32) as u32, number as u32);
    let middle = (high % 10) << 16 | low >> 16;
    let last = (middle % 10) << 16 | low & 0xFFFF;
    let (high, low) = (high / 10, (middle / 10) << 16 | (last / 10));
    ((high as u64) << 32 | low as u64, (last % 10) as u8)
}

impl fmt::Display for Commas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut buffer = [0; Self::LONGEST];
        let text = self.ascii(&mut buffer);
        repeat(f, ' ', f.width().unwrap_or(0).saturating_sub(text.len()))?;
        text.iter().try_for_each(|&byte| f.write_char(byte.into()))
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

    #[test]
    fn has_the_digits_of_any_number() {
        let mut random = fastrand::Rng::with_seed(1);
        for shift in (0..64).cycle().take(2000) {
            let number = random.u64(..) >> shift;
            let text = Commas(number).to_string();
            assert_eq!(text.replace(',', ""), number.to_string());
        }
    }
}
