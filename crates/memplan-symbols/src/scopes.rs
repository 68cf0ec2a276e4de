//! Finds the namespaces and classes around a function that has no mangled name.
//!
//! GCC gives none to what is local to one C++ file.

use std::cell::RefCell;
use std::collections::HashMap;

use addr2line::gimli::{self, DwTag, UnitOffset, UnitRef};

use crate::dwarf::Reader;
use crate::entries::{Entries, Entry, MOST_REFERENCES};

/// A function is the scope of the lambdas and classes inside it.
const SCOPE_TAGS: [DwTag; 5] = [
    gimli::DW_TAG_subprogram,
    gimli::DW_TAG_namespace,
    gimli::DW_TAG_class_type,
    gimli::DW_TAG_structure_type,
    gimli::DW_TAG_union_type,
];

/// An entry does not point to its parent, so each unit is scanned once for its scopes.
#[derive(Default)]
pub struct Scopes {
    /// By the address of the unit's bytes, which is unique among all the files.
    units: RefCell<HashMap<usize, Vec<Scope>>>,
}

struct Scope {
    start: UnitOffset,
    end: UnitOffset,
    /// An index into the unit's scopes.
    parent: Option<usize>,
}

impl Scopes {
    pub fn qualified_name<'b, 'a>(
        &self,
        entries: &'b Entries<'a>,
        mut entry: Entry<'b, 'a>,
    ) -> Option<String> {
        let mut names = vec![entry.name()?];
        for _ in 0..MOST_REFERENCES {
            // A method that is defined outside its class has its name and scope inside it.
            let Some(scope) = self.around(&entry).and_then(|it| entries.declaration(it)) else {
                break;
            };
            names.push(scope.name().unwrap_or(match scope.data.tag() {
                gimli::DW_TAG_namespace => "(anonymous namespace)",
                _ if names[names.len() - 1].starts_with("operator()") => "{lambda}",
                _ => "{unnamed type}",
            }));
            entry = scope;
        }
        names.reverse();
        Some(names.join("::"))
    }

    fn around<'b, 'a>(&self, entry: &Entry<'b, 'a>) -> Option<Entry<'b, 'a>> {
        let (unit, offset) = (entry.unit, entry.data.offset());
        let bytes = unit.header.range_from(unit.header.root_offset()..).ok()?;
        let mut units = self.units.borrow_mut();
        let scopes = units
            .entry(bytes.slice().as_ptr().addr())
            .or_insert_with(|| scan(unit).unwrap_or_default());
        let last_opened = scopes[..scopes.partition_point(|it| it.start < offset)].last();
        let mut ancestors = std::iter::successors(last_opened, |it| Some(&scopes[it.parent?]));
        Entry::new(unit, ancestors.find(|it| offset < it.end)?.start)
    }
}

/// In the order in which they start.
fn scan(unit: UnitRef<Reader>) -> gimli::Result<Vec<Scope>> {
    let mut scopes: Vec<Scope> = Vec::new();
    let mut open = Vec::new();
    let mut entries = unit.entries_raw(None)?;
    while !entries.is_empty() {
        let (start, depth) = (entries.next_offset(), entries.next_depth());
        while let Some((index, _, is_function)) =
            open.pop_if(|it: &mut (usize, isize, bool)| it.1 >= depth)
        {
            scopes[index].end = start;
            // Most functions have no scope inside them, and keeping those would be most of the table.
            if is_function && index + 1 == scopes.len() {
                scopes.pop();
            }
        }
        let Some(abbreviation) = entries.read_abbreviation()? else {
            continue;
        };
        entries.skip_attributes(abbreviation.attributes())?;
        if abbreviation.has_children() && SCOPE_TAGS.contains(&abbreviation.tag()) {
            let parent = open.last().map(|it| it.0);
            open.push((
                scopes.len(),
                depth,
                abbreviation.tag() == gimli::DW_TAG_subprogram,
            ));
            scopes.push(Scope {
                start,
                end: UnitOffset(usize::MAX),
                parent,
            });
        }
    }
    scopes.shrink_to_fit();
    Ok(scopes)
}
