//! Rust constants for the names in a pack, so that a misspelt or removed asset does not compile.

use std::collections::HashSet;

use super::GroupSummary;

pub(super) fn source(groups: &[GroupSummary]) -> String {
    let members =
        |names: fn(&GroupSummary) -> &Vec<String>| groups.iter().flat_map(names).collect();
    [
        "// Written by memplan, with the pack that it describes.\n".to_owned(),
        module("groups", groups.iter().map(|group| &group.name).collect()),
        module("images", members(|group| &group.images)),
        module("blobs", members(|group| &group.blobs)),
    ]
    .join("\n")
}

fn module(module: &str, mut names: Vec<&String>) -> String {
    names.sort();
    let mut source = format!(
        "/// The names of the pack's {module}.\n#[allow(dead_code, missing_docs)]\npub mod {module} {{\n"
    );
    let mut taken = HashSet::new();
    for name in names {
        let plain = identifier(name);
        let mut unique = plain.clone();
        for number in 2.. {
            if taken.insert(unique.clone()) {
                break;
            }
            unique = format!("{plain}_{number}");
        }
        source += &format!("    pub const {unique}: &str = {name:?};\n");
    }
    source + "}\n"
}

fn identifier(name: &str) -> String {
    let name = name.to_ascii_uppercase();
    let stem = name.strip_suffix(".PNG").unwrap_or(&name);
    let words = stem.split(|character: char| !character.is_ascii_alphanumeric());
    let joined = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_");
    match joined.chars().next() {
        None => "UNNAMED".to_owned(),
        Some('0'..='9') => format!("_{joined}"),
        Some(_) => joined,
    }
}
