//! Constants for the names in a pack, so that a misspelt or removed asset does not compile.

pub(super) mod c;
pub(super) mod rust;

use std::collections::HashMap;

use unicode_ident::is_xid_continue;
use unicode_normalization::UnicodeNormalization;

use super::BuildError;
use super::builder::Label;

/// The groups, images, blobs and animations, each in the order of its table in the pack.
pub(super) type Names = [Vec<Label>; 4];

const KINDS: [&str; 4] = ["group", "image", "blob", "animation"];

struct Constant<'a> {
    /// It may start with a digit.
    identifier: String,
    name: &'a str,
}

/// A constant depends on its own name alone, so no other file can change what it means.
fn constants(labels: &[Label]) -> Result<Vec<Constant<'_>>, BuildError> {
    let mut taken = HashMap::new();
    let mut constants = Vec::new();
    for label in labels {
        let identifier = identifier(&label.name);
        if let Some(first) = taken.insert(identifier.clone(), label) {
            return Err(BuildError::new(format_args!(
                "{first} and {label} would share the constant `{identifier}`; rename one"
            )));
        }
        constants.push(Constant {
            identifier,
            name: &label.name,
        });
    }
    Ok(constants)
}

/// The name's words in capitals, joined by `_`. Each letter takes its ordinary form, with its accents
/// composed: compilers take some other forms for the same, and warn of the rest.
fn identifier(name: &str) -> String {
    let name = name.to_ascii_uppercase();
    let stem = name.strip_suffix(".PNG").unwrap_or(&name);
    let letters = stem.replace(|character| !is_xid_continue(character), "_");
    let capitals: String = letters.nfkc().flat_map(char::to_uppercase).nfc().collect();
    let words: Vec<_> = capitals
        .split('_')
        // Such a mark belongs to the symbol before it, as in an emoji.
        .map(|word| word.trim_start_matches(|mark: char| !mark.is_alphanumeric()))
        .filter(|word| !word.is_empty())
        .collect();
    match words[..] {
        [] => "UNNAMED".to_owned(),
        _ => words.join("_"),
    }
}
