//! Advice as a line of `memory_map!`.

use memplan::{KIB, MIB};
use syn::parse::{ParseStream, Parser};

use super::Advice;
use crate::text::plain;

/// Bounds how deeply a declaration can nest, as its parser recurses.
const MOST_NESTING_MARKS: usize = 48;

/// The region's line, if it was declared. It is a comment unless the declaration is one field.
pub fn line(advice: &Advice<'_>) -> Option<String> {
    let words: Vec<_> = advice
        .region
        .declaration
        .as_ref()?
        .split_whitespace()
        .collect();
    let amount = (advice.slots).map_or_else(|| size(advice.recommended), |it| it.to_string());
    let declaration = plain(&words.join(" "));
    let comment = if is_one_field(&declaration) {
        ""
    } else {
        "// "
    };
    Some(format!("{comment}{declaration} = {amount},"))
}

fn is_one_field(declaration: &str) -> bool {
    let field = |input: ParseStream<'_>| {
        syn::Field::parse_named(input)?;
        input.parse::<syn::Token![=]>()
    };
    let marks = declaration.matches(['(', '[', '{', '<', '&', '*', '-', '!']);
    // The `=` is lost if the declaration ends inside a comment.
    marks.count() <= MOST_NESTING_MARKS && field.parse_str(&format!("{declaration} =")).is_ok()
}

/// `36 * KIB`, in the largest unit that is exact.
fn size(bytes: u64) -> String {
    let unit = [(MIB as u64, "MIB"), (KIB as u64, "KIB")]
        .into_iter()
        .find(|&(unit, _)| bytes > 0 && bytes.is_multiple_of(unit));
    match unit {
        Some((unit, name)) if bytes == unit => name.to_owned(),
        Some((unit, name)) => format!("{} * {name}", bytes / unit),
        None => bytes.to_string(),
    }
}
