//! The names as Rust constants.

use unicode_ident::is_xid_start;

use super::{Constant, KINDS, Names, constants};
use crate::build::BuildError;

pub(in crate::build) fn source(names: &Names) -> Result<String, BuildError> {
    let mut source = "// Written by memplan, with the pack that it describes.\n".to_owned();
    for (kind, labels) in KINDS.into_iter().zip(names) {
        // A program that includes this may have a module of that name from before packs had them.
        if kind == "animation" && labels.is_empty() {
            continue;
        }
        source += &format!(
            "\n/// The names of the pack's {kind}s.\n#[allow(dead_code, missing_docs)]\npub mod {kind}s {{\n"
        );
        for Constant { identifier, name } in constants(labels)? {
            let lead = if identifier.starts_with(is_xid_start) {
                ""
            } else {
                "_"
            };
            source += &format!("    pub const {lead}{identifier}: &str = {name:?};\n");
        }
        source += "}\n";
    }
    Ok(source)
}
