//! Reads whether a function takes a size and returns raw memory.

use addr2line::gimli::{
    self, AttributeValue, DebugInfoOffset, DebuggingInformationEntry, Dwarf, UnitOffset, UnitRef,
};

use crate::dwarf::Reader;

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

type Unit<'b, 'a> = UnitRef<'b, Reader<'a>>;
type Entry<'a> = DebuggingInformationEntry<Reader<'a>>;

/// Ends a cycle of references in a damaged file.
const MOST_REFERENCES: u32 = 16;

impl Signature {
    pub fn from_dwarf(unit: Unit, function: UnitOffset) -> Option<Self> {
        read(unit, &unit.entry(function).ok()?, MOST_REFERENCES)
    }

    /// A C++ symbol has the types of the parameters, but not that of the result.
    pub fn from_symbol(symbol: &str) -> Self {
        const INTEGERS: [&str; 3] = ["int", "long", "short"];
        let parsed = cpp_demangle::Symbol::new(symbol)
            .ok()
            .filter(|_| symbol.starts_with("_Z"));
        let full = parsed.and_then(|it| it.demangle().ok());
        let parameters = full.as_ref().and_then(|it| Some(it.rsplit_once('(')?.1));
        Self {
            takes_size: parameters
                .map(|list| list.split([' ', ',', ')']).any(|it| INTEGERS.contains(&it))),
            returns_raw_memory: None,
        }
    }
}

fn read<'a>(unit: Unit<'_, 'a>, function: &Entry<'a>, depth: u32) -> Option<Signature> {
    // An inlined or optimised copy may have lost parameters. The declaration has them all.
    let origins = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
    if let Some(origin) = origins.into_iter().find_map(|it| function.attr_value(it)) {
        return follow(unit, origin, depth, read);
    }
    let mut parameters = Vec::new();
    let mut tree = unit.entries_tree(Some(function.offset())).ok()?;
    let mut children = tree.root().ok()?.children();
    while let Some(child) = children.next().ok()? {
        if child.entry().tag() == gimli::DW_TAG_formal_parameter {
            parameters.push(type_of(unit, child.entry(), depth)?);
        }
    }
    let result = type_of(unit, function, depth)?;
    // With line tables alone, every function looks like `void f(void)`.
    if parameters.is_empty() && result == Type::Void && !describes_types(unit) {
        return None;
    }
    Some(Signature {
        takes_size: Some(parameters.contains(&Type::Size)),
        returns_raw_memory: Some(result == Type::RawPointer),
    })
}

fn describes_types(unit: Unit) -> bool {
    let mut entries = unit.entries();
    while let Ok(Some(entry)) = entries.next_dfs() {
        if entry.tag() == gimli::DW_TAG_formal_parameter {
            return true;
        }
    }
    false
}

fn type_of<'a>(unit: Unit<'_, 'a>, entry: &Entry<'a>, depth: u32) -> Option<Type> {
    match entry.attr_value(gimli::DW_AT_type) {
        Some(reference) => follow(unit, reference, depth, classify),
        None => Some(Type::Void),
    }
}

fn classify<'a>(unit: Unit<'_, 'a>, entry: &Entry<'a>, depth: u32) -> Option<Type> {
    Some(match entry.tag() {
        gimli::DW_TAG_typedef
        | gimli::DW_TAG_const_type
        | gimli::DW_TAG_volatile_type
        | gimli::DW_TAG_restrict_type => type_of(unit, entry, depth)?,
        gimli::DW_TAG_pointer_type => match type_of(unit, entry, depth) {
            Some(Type::Void | Type::Byte) => Type::RawPointer,
            _ => Type::Other,
        },
        gimli::DW_TAG_base_type => match (
            entry.attr_value(gimli::DW_AT_byte_size)?.udata_value()?,
            entry.attr_value(gimli::DW_AT_encoding)?,
        ) {
            (_, AttributeValue::Encoding(gimli::DW_ATE_boolean)) => Type::Other,
            (1, _) => Type::Byte,
            (_, AttributeValue::Encoding(gimli::DW_ATE_signed | gimli::DW_ATE_unsigned)) => {
                Type::Size
            }
            _ => Type::Other,
        },
        _ => match entry
            .attr_value(gimli::DW_AT_name)
            .and_then(|it| unit.attr_string(it).ok())
            .map(|it| it.slice())
        {
            Some(b"Layout") => Type::Size,
            Some(b"byte" | b"c_void") => Type::Byte,
            Some(b"NonNull<u8>") => Type::RawPointer,
            _ => Type::Other,
        },
    })
}

/// Calls `visit` on the entry that is referred to, which may be in another unit or file.
fn follow<'a, T>(
    unit: Unit<'_, 'a>,
    reference: AttributeValue<Reader<'a>>,
    depth: u32,
    visit: fn(Unit<'_, 'a>, &Entry<'a>, u32) -> Option<T>,
) -> Option<T> {
    let depth = depth.checked_sub(1)?;
    let elsewhere = |dwarf: &Dwarf<Reader<'a>>, offset: DebugInfoOffset| {
        let mut headers = dwarf.units();
        let (offset, header) = std::iter::from_fn(|| headers.next().ok()?)
            .find_map(|it| Some((offset.to_unit_offset(&it)?, it)))?;
        let unit = dwarf.unit(header).ok()?;
        visit(unit.unit_ref(dwarf), &unit.entry(offset).ok()?, depth)
    };
    match reference {
        AttributeValue::UnitRef(offset) => visit(unit, &unit.entry(offset).ok()?, depth),
        AttributeValue::DebugInfoRef(offset) => elsewhere(unit.dwarf, offset),
        AttributeValue::DebugInfoRefSup(offset) => elsewhere(unit.dwarf.sup()?, offset),
        _ => None,
    }
}
