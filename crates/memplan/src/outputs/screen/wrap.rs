//! Breaks text into lines as it is formatted.

use core::fmt::{self, Display, Write};

use super::line::{ELLIPSIS, Line};

const SEPARATORS: [char; 2] = ['/', '\\'];
/// Below this many columns, paths lose all their directories and runs of spaces shrink to one.
const NARROW: usize = 44;

/// Calls `each` with the lines of `text`, none longer than `columns`.
///
/// Lines break between words, and inside one only if it is longer than a line. A path gives up its
/// leading directories first, since its end is what finds the line of code.
pub(super) fn wrap(text: impl Display, columns: usize, each: &mut dyn FnMut(&mut Line)) {
    let mut wrapper = Wrapper {
        columns: columns.clamp(1, Line::CAPACITY),
        line: Line::of(""),
        word: Line::of(""),
        spaces: 0,
        is_list_item: false,
        each,
    };
    // Only `text` itself can fail, and then what it wrote is all there is to show.
    let _ = write!(wrapper, "{text}");
    wrapper.end_word();
    wrapper.end_line();
}

struct Wrapper<'a> {
    columns: usize,
    line: Line,
    word: Line,
    /// Between `line` and `word`.
    spaces: usize,
    /// The text indented this line, so it is better shortened than broken.
    is_list_item: bool,
    each: &'a mut dyn FnMut(&mut Line),
}

impl Wrapper<'_> {
    fn extend_word(&mut self, character: char) {
        if self.word.len() == Line::CAPACITY {
            self.word = shorten(&self.word, Line::CAPACITY / 2);
        }
        if self.word.len() == Line::CAPACITY {
            self.end_word();
        }
        self.word.push(character);
    }

    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        let is_narrow = self.columns < NARROW;
        let mut spaces = core::mem::take(&mut self.spaces);
        if is_narrow {
            spaces = spaces.min(1);
        }
        let room = self.columns.saturating_sub(self.line.len() + spaces);
        let word = match (is_narrow, self.is_list_item) {
            (true, _) => shorten(&self.word, 0),
            (false, true) => shorten(&self.word, room),
            (false, false) => shorten(&self.word, self.columns),
        };
        self.word.truncate(0);
        if word.len() > room {
            self.end_line();
            spaces = 0;
        }
        (0..spaces).for_each(|_| self.line.push(' '));
        for character in word.chars() {
            if self.line.len() == self.columns {
                self.end_line();
            }
            self.line.push(character);
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            (self.each)(&mut self.line);
            self.line.truncate(0);
        }
    }
}

impl Write for Wrapper<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            match character {
                '\n' => {
                    self.end_word();
                    self.end_line();
                    (self.spaces, self.is_list_item) = (0, false);
                }
                ' ' => {
                    self.end_word();
                    self.spaces += 1;
                    self.is_list_item |= self.line.is_empty();
                }
                _ => self.extend_word(character),
            }
        }
        Ok(())
    }
}

/// If `word` is a path, drops directories until it fits in `room` or is only its last name.
/// Something is always left.
fn shorten(word: &str, room: usize) -> Line {
    // A region's name is quoted, and is no path whatever it holds.
    if word.len() <= room || word.starts_with('`') {
        return Line::of(word);
    }
    let mut tails = word.match_indices(SEPARATORS).map(|(at, _)| &word[at..]);
    let last_name = word.rsplit(SEPARATORS).find(|name| !name.is_empty());
    match tails.find(|tail| ELLIPSIS.len() + tail.len() <= room) {
        Some(tail) => Line::of(format_args!("{ELLIPSIS}{tail}")),
        None => Line::of(last_name.unwrap_or(word)),
    }
}

#[cfg(test)]
mod tests {
    use std::string::{String, ToString};
    use std::vec::Vec;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn lines(text: &str, columns: usize) -> Vec<String> {
        let mut lines = Vec::new();
        wrap(text, columns, &mut |line| lines.push(line.to_string()));
        lines
    }

    #[test]
    fn breaks_between_words_and_inside_only_long_ones() {
        assert_eq!(
            lines("one two three\nabcdefghij k", 7),
            ["one two", "three", "abcdefg", "hij k"]
        );
    }

    #[test]
    fn a_listed_path_loses_directories_to_stay_on_its_line() {
        let item = std::format!(
            "  98,304 B in  6 blocks  {}game/src/npc.rs:17",
            "far/".repeat(60)
        );
        assert_eq!(
            lines(&item, 47),
            ["  98,304 B in  6 blocks  ../game/src/npc.rs:17"]
        );
        assert_eq!(lines(&item, 32), [" 98,304 B in 6 blocks npc.rs:17"]);
    }

    #[test]
    fn a_word_that_ends_in_a_separator_is_not_shortened_to_nothing() {
        let full_line = std::format!(" {}", "a".repeat(71));
        assert_eq!(
            lines(&std::format!("{full_line}  /"), 72),
            [&full_line, "/"]
        );
        assert_eq!(lines("in game/src/ and / too", 32), ["in src and / too"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_becomes_printable_lines_that_fit(
            text in "([a-z/]{0,150}|[ \n]{1,4}|(?s:.){1,4}){0,12}",
            columns in 1..=Line::CAPACITY,
        ) {
            for line in lines(&text, columns) {
                prop_assert!(line.len() <= columns);
                prop_assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            }
        }
    }
}
