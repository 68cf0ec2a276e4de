//! Reads whether a function takes a size and returns raw memory.

use addr2line::gimli::{self, AttributeValue, UnitRef};

use crate::dwarf::Reader;
use crate::entries::{Entries, Entry, MOST_REFERENCES};

/// Each field is `None` where the build does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signature {
    pub takes_size: Option<bool>,
    pub returns_raw_memory: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Void,
    Byte,
    /// A wider integer, or Rust's `Layout`.
    Size,
    RawPointer,
    Other,
}

impl Signature {
    pub fn from_dwarf<'a>(entries: &Entries<'a>, declaration: &Entry<'_, 'a>) -> Option<Self> {
        let unit = declaration.unit;
        let mut parameters = Vec::new();
        let mut tree = unit.entries_tree(Some(declaration.data.offset())).ok()?;
        let mut children = tree.root().ok()?.children();
        while let Some(child) = children.next().ok()? {
            if child.entry().tag() == gimli::DW_TAG_formal_parameter {
                let parameter = Entry::new(unit, child.entry().offset())?;
                parameters.push(type_of(entries, &parameter, MOST_REFERENCES)?);
            }
        }
        let result = type_of(entries, declaration, MOST_REFERENCES)?;
        // With line tables alone, every function looks like `void f(void)`.
        if parameters.is_empty() && result == Type::Void && !describes_types(unit) {
            return None;
        }
        Some(Self {
            takes_size: Some(parameters.contains(&Type::Size)),
            returns_raw_memory: Some(result == Type::RawPointer),
        })
    }

    /// A C++ symbol has the types of the parameters, but not that of the result.
    pub fn from_symbol(symbol: &str) -> Self {
        const INTEGERS: [&str; 3] = ["int", "long", "short"];
        let full = crate::names::demangle_cpp(symbol, &Default::default());
        let parameters = full.as_ref().and_then(|it| Some(it.rsplit_once('(')?.1));
        Self {
            takes_size: parameters
                .map(|list| list.split([' ', ',', ')']).any(|it| INTEGERS.contains(&it))),
            returns_raw_memory: None,
        }
    }
}

/// A unit that has any types has one among its first entries.
fn describes_types(unit: UnitRef<Reader>) -> bool {
    const ENTRIES_TO_TRY: usize = 1000;
    let mut entries = unit.entries();
    let has_type = std::iter::from_fn(|| {
        Some(
            entries
                .next_dfs()
                .ok()??
                .attr_value(gimli::DW_AT_type)
                .is_some(),
        )
    });
    has_type.take(ENTRIES_TO_TRY).any(|it| it)
}

fn type_of<'a>(entries: &Entries<'a>, typed: &Entry<'_, 'a>, depth: usize) -> Option<Type> {
    let Some(reference) = typed.data.attr_value(gimli::DW_AT_type) else {
        return Some(Type::Void);
    };
    let entry = entries.follow(typed.unit, reference)?;
    let inner = || type_of(entries, &entry, depth.checked_sub(1)?);
    Some(match entry.data.tag() {
        gimli::DW_TAG_typedef
        | gimli::DW_TAG_const_type
        | gimli::DW_TAG_volatile_type
        | gimli::DW_TAG_restrict_type => inner()?,
        gimli::DW_TAG_pointer_type => match inner() {
            Some(Type::Void | Type::Byte) => Type::RawPointer,
            _ => Type::Other,
        },
        gimli::DW_TAG_base_type => match (
            entry
                .data
                .attr_value(gimli::DW_AT_byte_size)?
                .udata_value()?,
            entry.data.attr_value(gimli::DW_AT_encoding)?,
        ) {
            (_, AttributeValue::Encoding(gimli::DW_ATE_boolean)) => Type::Other,
            (1, _) => Type::Byte,
            (_, AttributeValue::Encoding(gimli::DW_ATE_signed | gimli::DW_ATE_unsigned)) => {
                Type::Size
            }
            _ => Type::Other,
        },
        _ => match entry.name() {
            Some("Layout") => Type::Size,
            Some("byte" | "c_void") => Type::Byte,
            Some("NonNull<u8>") => Type::RawPointer,
            _ => Type::Other,
        },
    })
}
