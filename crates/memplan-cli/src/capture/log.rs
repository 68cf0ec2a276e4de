//! Finds the captures in a log, among whatever else a device printed.
//!
//! A capture runs from its opening to the end of its JSON, and never past the next opening. Each
//! stretch of the log is read a fixed number of times.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use anstream::adapter::strip_str;
use anyhow::{Result, anyhow};
use memplan::foreign::output::FORMAT;
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::text::{clip, count, number};

/// Software flow control, which a terminal may log in the middle of a word.
const XON_XOFF: [char; 2] = ['\u{11}', '\u{13}'];

/// Every line is compared with the stamp, so it must be short.
const LONGEST_STAMP: usize = 200;

/// Which of a log's captures was read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Excerpt {
    /// How many captures begin in the log, whole or not.
    pub captures: u64,
    /// The line on which this one begins.
    pub line: u64,
    /// How many begin after it. None of those is whole.
    pub broken_after: u64,
}

/// Where each capture in `text` begins. Inside a JSON string the quotes would be escaped.
pub fn openings(text: &str) -> Vec<usize> {
    let quoted = format!("\"{FORMAT}\"");
    let opening = |(at, _)| {
        let tokens = [":", "\"format\"", "{"];
        (tokens.iter()).try_fold(&text[..at], |text, it| text.trim_end().strip_suffix(it))
    };
    let before = text.match_indices(&quoted).filter_map(opening);
    before.map(str::len).collect()
}

/// The JSON of the last capture that is whole. There must be an opening.
pub fn last_whole(log: &str, openings: &[usize]) -> Result<(String, Excerpt)> {
    let line_of = |index: usize| 1 + log[..openings[index]].matches('\n').count() as u64;
    let (captures, mut last_break) = (openings.len(), None);
    for index in (0..captures).rev() {
        let previous = index.checked_sub(1).map_or(0, |it| openings[it]);
        let before = &log[previous..openings[index]];
        let prefix = before.rsplit('\n').next().unwrap_or_default();
        let next = openings.get(index + 1).map_or(log.len(), |&it| it);
        match recover(prefix, &log[openings[index]..next]) {
            Ok(json) => {
                let excerpt = Excerpt {
                    captures: captures as u64,
                    line: line_of(index),
                    broken_after: (captures - 1 - index) as u64,
                };
                return Ok((json, excerpt));
            }
            Err(lines) => last_break = last_break.or(Some(lines)),
        }
    }
    let first = line_of(captures - 1);
    let [first, last] = [first, first + last_break.unwrap_or(0)].map(number);
    let which = match captures {
        1 => "its capture".to_owned(),
        _ => format!("the last of its {captures} captures"),
    };
    Err(anyhow!(
        "a log with no whole capture: {which}, from line {first}, is cut short or damaged near line {last}"
    ))
}

/// The JSON that `text` starts with, without what a terminal added. `prefix` came before it on its
/// line. The error is how many lines could be read before the one that could not.
fn recover(prefix: &str, text: &str) -> Result<String, u64> {
    let (prefix, text) = (printed(prefix), printed(text));
    let as_it_is = match first_value(text.clone()) {
        Ok(json) => return Ok(json),
        Err(lines) => lines,
    };
    let unstamped = match first_value(without_stamps(&prefix, &text)) {
        Ok(json) => return Ok(json),
        Err(lines) => lines,
    };
    first_value(unwrapped(&prefix, &text)).map_err(|_| as_it_is.max(unstamped))
}

fn first_value(mut text: String) -> Result<String, u64> {
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<IgnoredAny>();
    let end = match values.next() {
        Some(Err(error)) => {
            // At a line feed, the parser has already counted the next line.
            let lines = error
                .line()
                .saturating_sub(1 + usize::from(error.column() == 0));
            return Err(lines as u64);
        }
        _ => values.byte_offset(),
    };
    text.truncate(end);
    // A capture is ASCII, so bytes that could not be decoded are noise inside one of its strings.
    match text.split_once(char::REPLACEMENT_CHARACTER) {
        Some((good, _)) => Err(good.matches('\n').count() as u64),
        None => Ok(text),
    }
}

/// The same lines, without colours, flow control, or the CR and NUL at their ends.
fn printed(text: &str) -> String {
    let mut printed = String::with_capacity(text.len());
    for line in text.split('\n') {
        let line = match line.contains('\u{1b}') {
            true => Cow::Owned(strip_str(line).to_string()),
            false => Cow::Borrowed(line),
        };
        printed.extend(line.trim_matches(char::is_control).split(XON_XOFF));
        printed.push('\n');
    }
    printed.pop();
    printed
}

/// Takes out what a logger put at the start of each line, such as the time. That is as much of
/// `prefix` as the second line has too, with any numbers.
fn without_stamps(prefix: &str, text: &str) -> String {
    let mut lines = text.split_inclusive('\n');
    let mut unstamped = lines.next().unwrap_or_default().to_owned();
    let second = lines.clone().find(|it| *it != "\n").unwrap_or_default();
    let prefix = clip(prefix, LONGEST_STAMP);
    let stamp = &prefix[..alike(&prefix, second).0];
    for line in lines {
        match alike(stamp, line) {
            (matched, len) if matched == stamp.len() => unstamped += &line[len..],
            _ if line == "\n" => unstamped += line,
            _ => break,
        }
    }
    unstamped
}

/// How many bytes at the start of each are the same, if one number counts as any other.
fn alike(one: &str, other: &str) -> (usize, usize) {
    let same = words(one).zip(words(other));
    let same = same.take_while(|((_, one), (_, other))| one == other);
    same.last()
        .map_or((0, 0), |((one, _), (other, _))| (one.end, other.end))
}

/// Each character or run of spaces, and as `0` each number with the spaces that pad it.
fn words(text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (end, &text[end..]);
        let first = rest.chars().next()?;
        let unpadded = rest.trim_start_matches(' ');
        let after = unpadded.trim_start_matches(|it: char| it.is_ascii_digit());
        end += (rest.len() - after.len()).max(first.len_utf8());
        let is_number = after.len() < unpadded.len();
        Some((start..end, if is_number { '0' } else { first }))
    })
}

/// Joins the lines that a terminal broke at its edge, which are the widest.
fn unwrapped(prefix: &str, text: &str) -> String {
    let mut indent = prefix.chars().count();
    let lines = text.split('\n');
    let lines: Vec<_> = lines
        .map(|line| (line, std::mem::take(&mut indent) + line.chars().count()))
        .collect();
    let widths = lines.iter().map(|it| it.1);
    let edge = widths.clone().max().unwrap_or(0);
    // One line of that width may only have been ended by other output, in the middle of a number.
    let is_wrapped = widths.filter(|&width| width == edge).count() > 1;
    let ended = (lines.iter()).flat_map(|&(line, width)| {
        [
            line,
            if is_wrapped && width == edge {
                ""
            } else {
                "\n"
            },
        ]
    });
    ended.collect()
}

impl Excerpt {
    /// Whether there was another capture to choose.
    pub fn was_chosen(self) -> bool {
        self.captures > 1
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (captures, line) = (count(self.captures, "capture"), number(self.line));
        write!(
            f,
            "of its {captures}, the last whole one is used, from line {line}"
        )?;
        match self.broken_after {
            0 => Ok(()),
            1 => f.write_str("; the one after it is cut short or damaged"),
            more => write!(
                f,
                "; the {} after it are cut short or damaged",
                number(more)
            ),
        }
    }
}
