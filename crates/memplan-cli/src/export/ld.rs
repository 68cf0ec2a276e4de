//! The maps as the `MEMORY` block of a linker script.

use std::collections::HashSet;

use crate::capture::{Capture, Map};
use crate::text::clip;

const LONGEST_NAME: usize = 100;

/// The linker's short forms of `ORIGIN` and `LENGTH`. Its other keywords are in capitals.
const KEYWORDS: [&str; 4] = ["o", "org", "l", "len"];

pub fn render(capture: &Capture) -> String {
    let maps: Vec<_> = capture.maps().map(|it| comment(&it.name)).collect();
    let mut script = format!(
        "/* {} of {}, written by memplan. */\nMEMORY\n{{\n",
        maps.join(", "),
        comment(&capture.program),
    );
    let names = unique_names(capture);
    let width = names.iter().map(String::len).max().unwrap_or(0);
    for (index, map) in capture.maps().enumerate() {
        if maps.len() > 1 {
            let (name, origin, total) = (&maps[index], map.origin, map.total);
            script += &format!("  /* {name}: ORIGIN = {origin:#010x}, LENGTH = {total:#010x} */\n");
        }
        let regions = names.iter().zip(capture.placed());
        for (name, (region, placement)) in regions.filter(|(_, (_, it))| it.map == index) {
            let (start, size) = (placement.start, placement.size);
            script += &format!("  {name:width$} : ORIGIN = {start:#010x}, LENGTH = {size:#010x}");
            if *name != region.name {
                script += &format!(" /* {} */", comment(&region.name));
            }
            script.push('\n');
        }
    }
    script + "}\n"
}

/// The first two maps whose offsets overlap, as those of maps with no origin do.
pub fn overlap(capture: &Capture) -> Option<[&Map; 2]> {
    capture.maps().enumerate().find_map(|(index, one)| {
        let mut later = capture.maps().skip(index + 1);
        let other = later.find(|it| it.origin < one.end() && one.origin < it.end())?;
        Some([one, other])
    })
}

/// A name for each placed region. One that the linker can read as it is never changes.
fn unique_names(capture: &Capture) -> Vec<String> {
    let originals = capture.placed().map(|(region, _)| &region.name);
    let mut taken: HashSet<_> = originals.clone().cloned().collect();
    let names = originals.enumerate().map(|(index, original)| {
        let mut name = identifier(original);
        while name != *original && !taken.insert(name.clone()) {
            name += &format!("_{index}");
        }
        name
    });
    names.collect()
}

fn identifier(name: &str) -> String {
    let word: String = (name.chars().take(LONGEST_NAME))
        .map(|it| if it.is_ascii_alphanumeric() { it } else { '_' })
        .collect();
    let may_be_misread = KEYWORDS.contains(&word.as_str())
        || word.starts_with(|it: char| it.is_ascii_digit())
        || is_number_with_radix(&word)
        || !word.contains(|it: char| it.is_ascii_lowercase());
    if may_be_misread {
        format!("_{word}")
    } else {
        word
    }
}

/// The linker takes `add` and `fx` for numbers: hexadecimal digits, and a letter for the base.
fn is_number_with_radix(word: &str) -> bool {
    (word.to_ascii_lowercase())
        .strip_suffix(['b', 'd', 'h', 'o', 'x'])
        .is_some_and(|digits| !digits.is_empty() && digits.chars().all(|it| it.is_ascii_hexdigit()))
}

/// Printable ASCII that cannot end a comment.
fn comment(text: &str) -> String {
    let ascii = clip(text, LONGEST_NAME).escape_default().to_string();
    ascii.replace('*', "\\u{2a}")
}
