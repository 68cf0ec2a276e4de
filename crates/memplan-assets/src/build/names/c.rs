//! The names as a header for C and C++.

use super::{Constant, KINDS, Names, constants, identifier};
use crate::build::BuildError;
use crate::pack::{Fingerprint, Listing};

/// C99 allows only some scripts in identifiers, and older compilers none.
const IF_ANY_SCRIPT: &str = "#if (defined __clang__ || (defined __GNUC__ && __GNUC__ >= 10)) && \
                             ((defined __STDC_VERSION__ && __STDC_VERSION__ >= 201112L) || \
                             (defined __cplusplus && __cplusplus >= 201103L))";

pub(in crate::build) fn header(names: &Names, prefix: &str) -> Result<String, BuildError> {
    let mut prefix = in_ascii(&identifier(prefix));
    if !prefix.starts_with(char::is_alphabetic) {
        prefix.insert_str(0, "PACK_");
    }
    let mut header = format!(
        "/* Written by memplan. These numbers hold for the pack that was written with them. */\n\n\
         #ifndef {prefix}_PACK_NAMES_H\n#define {prefix}_PACK_NAMES_H\n\n\
         /* Give it to memplan_pack_open, which then refuses a pack with other names. */\n\
         #define {prefix}_FINGERPRINT {:#010x}u\n",
        fingerprint(names)
    );
    for (kind, labels) in KINDS.map(str::to_uppercase).iter().zip(names) {
        header += "\nenum {\n";
        let mut in_own_script = String::new();
        for (number, Constant { identifier, name }) in constants(labels)?.iter().enumerate() {
            let comment = comment(name);
            let entry =
                |end: &str| format!("    {prefix}_{kind}_{end} = {number}, /* {comment} */\n");
            header += &entry(&in_ascii(identifier));
            if !identifier.is_ascii() {
                in_own_script += &entry(identifier);
            }
        }
        if !in_own_script.is_empty() {
            header += &format!("{IF_ANY_SCRIPT}\n{in_own_script}#endif\n");
        }
        header += &format!("    {prefix}_NUM_{kind}S = {}\n}};\n", labels.len());
    }
    Ok(header + "\n#endif\n")
}

fn fingerprint(names: &Names) -> u32 {
    let mut fingerprint = Fingerprint::default();
    for (listing, labels) in Listing::ALL.into_iter().zip(names) {
        (labels.iter()).for_each(|label| fingerprint.add(listing, &label.name));
    }
    fingerprint.finish()
}

/// Spells other letters by their codes. No name can clash with one, since its letters are capitals.
fn in_ascii(identifier: &str) -> String {
    let spell = |character: char| match u32::from(character) {
        ..0x80 => character.to_string(),
        code @ ..0x1_0000 => format!("u{code:04X}"),
        code => format!("x{code:06X}"),
    };
    identifier.chars().map(spell).collect()
}

/// Leaves nothing that could end the comment or its line.
fn comment(name: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || " -./".contains(character);
    name.replace(|character| !is_plain(character), "_")
}
