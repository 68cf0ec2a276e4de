//! Words, numbers and columns, and the escaping that keeps a capture's text from acting.

use std::fmt;

use memplan::foreign::output;
use memplan::report::Commas;
use unicode_width::UnicodeWidthStr;

/// The most characters of one name or line that are shown.
const LONGEST: usize = 1000;

/// Whether a character could drive a terminal, break a line, reorder text or be refused by XML.
fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
            | '\u{fffe}' | '\u{ffff}')
}

/// `text` as one line that shows what it holds, with escapes like Rust's.
pub fn plain(text: &str) -> String {
    let mut shown = String::new();
    for character in clip(text, LONGEST).chars() {
        if is_active(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// At most `characters` characters of `text`, and an ellipsis if there were more.
pub fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The same JSON, with the active characters that JSON lets through escaped too.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for character in json.chars() {
        if is_active(character) && character != '\n' {
            inert += &format!("\\u{:04x}", u32::from(character));
        } else {
            inert.push(character);
        }
    }
    inert
}

/// A call site, or what its absence means.
pub fn site(site: Option<&str>) -> String {
    site.map_or_else(|| "(collections under no tag)".to_owned(), plain)
}

/// `1 frame`, `1,200 frames`.
pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", Commas(number))
}

/// `1,024`.
pub fn number(number: u64) -> String {
    Commas(number).to_string()
}

/// A rate, rounded to three significant digits or to a whole number, whichever keeps more.
pub fn round_rate(rate: f64) -> f64 {
    if rate <= 0.0 {
        return 0.0;
    }
    let scale = 10f64.powi((2 - rate.log10().floor() as i32).max(0));
    (rate * scale).round() / scale
}

/// `4,096` or `1.28`, for what [`round_rate`] gave.
pub fn rate(rate: f64) -> String {
    if rate.fract() == 0.0 {
        number(rate as u64)
    } else {
        rate.to_string()
    }
}

/// `1,024`, or `-` for none.
pub fn optional(value: Option<u64>) -> String {
    value.map_or_else(|| "-".to_owned(), number)
}

/// `+1,024`, `-16` or `0`.
pub fn change(old: u64, new: u64) -> String {
    let sign = match new.cmp(&old) {
        std::cmp::Ordering::Greater => "+",
        std::cmp::Ordering::Less => "-",
        std::cmp::Ordering::Equal => "",
    };
    format!("{sign}{}", Commas(old.abs_diff(new)))
}

/// Writes rows in aligned columns. A heading that starts with `>` aligns its column right.
pub fn write_columns<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    indent: &str,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let titles = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<_> = [titles].into_iter().chain(rows).collect();
    let is_left = headings.map(|heading| !heading.starts_with('>'));
    output::write_columns(f, indent, is_left, |cell| cell.width(), rows.iter())?;
    writeln!(f)
}

/// Says how many of `total` items were left out after the first `shown`, if any were.
pub fn write_rest(
    f: &mut fmt::Formatter<'_>,
    indent: &str,
    total: u64,
    shown: usize,
) -> fmt::Result {
    match total.saturating_sub(shown as u64) {
        0 => Ok(()),
        rest => writeln!(f, "{indent}and {} more", Commas(rest)),
    }
}
