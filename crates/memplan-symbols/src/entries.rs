//! Follows references between DWARF entries, which after LTO or `dwz` cross units and files.

use std::cell::OnceCell;
use std::sync::Arc;

use addr2line::gimli::{
    self, AttributeValue, DebugInfoOffset, Dwarf, Unit, UnitHeader, UnitOffset, UnitRef,
};

use crate::dwarf::Reader;

/// Ends a cycle of references in a damaged file.
pub const MOST_REFERENCES: usize = 16;

/// An entry, with the unit that gives its attributes their meaning.
pub struct Entry<'b, 'a> {
    pub unit: UnitRef<'b, Reader<'a>>,
    pub data: gimli::DebuggingInformationEntry<Reader<'a>>,
}

impl<'b, 'a> Entry<'b, 'a> {
    pub fn new(unit: UnitRef<'b, Reader<'a>>, offset: UnitOffset) -> Option<Self> {
        Some(Self {
            unit,
            data: unit.entry(offset).ok()?,
        })
    }

    pub fn name(&self) -> Option<&'a str> {
        let name = self
            .unit
            .attr_string(self.data.attr_value(gimli::DW_AT_name)?)
            .ok()?;
        name.to_string().ok()
    }
}

/// One file's units in order, each parsed when it is first referred to.
type LazyUnits<'a> = OnceCell<
    Vec<(
        UnitHeader<Reader<'a>>,
        OnceCell<Option<Box<Unit<Reader<'a>>>>>,
    )>,
>;

pub struct Entries<'a> {
    dwarf: Arc<Dwarf<Reader<'a>>>,
    own_units: LazyUnits<'a>,
    supplement_units: LazyUnits<'a>,
}

impl<'a> Entries<'a> {
    pub fn new(dwarf: Arc<Dwarf<Reader<'a>>>) -> Self {
        Self {
            dwarf,
            own_units: OnceCell::new(),
            supplement_units: OnceCell::new(),
        }
    }

    /// The entry that first declared a function. Only it has the scope and all the parameters.
    pub fn declaration<'b>(&'b self, mut function: Entry<'b, 'a>) -> Option<Entry<'b, 'a>> {
        for _ in 0..MOST_REFERENCES {
            let origins = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
            match origins
                .into_iter()
                .find_map(|it| function.data.attr_value(it))
            {
                Some(origin) => function = self.follow(function.unit, origin)?,
                None => return Some(function),
            }
        }
        None
    }

    pub fn follow<'b>(
        &'b self,
        from: UnitRef<'b, Reader<'a>>,
        reference: AttributeValue<Reader<'a>>,
    ) -> Option<Entry<'b, 'a>> {
        let in_supplement = |offset| entry_at(self.dwarf.sup()?, &self.supplement_units, offset);
        match reference {
            AttributeValue::UnitRef(offset) => Entry::new(from, offset),
            AttributeValue::DebugInfoRefSup(offset) => in_supplement(offset),
            AttributeValue::DebugInfoRef(offset) if std::ptr::eq(from.dwarf, &*self.dwarf) => {
                entry_at(&self.dwarf, &self.own_units, offset)
            }
            AttributeValue::DebugInfoRef(offset) if std::ptr::eq(from.dwarf, self.dwarf.sup()?) => {
                in_supplement(offset)
            }
            _ => None,
        }
    }
}

fn entry_at<'b, 'a>(
    dwarf: &'b Dwarf<Reader<'a>>,
    units: &'b LazyUnits<'a>,
    offset: DebugInfoOffset,
) -> Option<Entry<'b, 'a>> {
    let units = units.get_or_init(|| {
        let mut headers = dwarf.units();
        std::iter::from_fn(|| Some((headers.next().ok()??, OnceCell::new()))).collect()
    });
    let after = units.partition_point(|(header, _)| header.debug_info_offset() <= Some(offset));
    let (header, unit) = units[..after].last()?;
    let unit = unit
        .get_or_init(|| dwarf.unit(*header).ok().map(Box::new))
        .as_ref()?;
    Entry::new(unit.unit_ref(dwarf), offset.to_unit_offset(header)?)
}
