//! Where the stack is. An ELF file does not say, but the usual linker scripts name its ends.

use std::ops::Range;

use serde::Serialize;

use super::image::Section;
use super::{Kind, overlap};

/// The lowest and highest address, by the names of each family of scripts.
const ENDS: [[&str; 2]; 7] = [
    // cortex-m-rt
    ["_stack_end", "_stack_start"],
    // riscv-rt, and the other way round, Microchip
    ["_estack", "_sstack"],
    ["_sstack", "_estack"],
    // The Pico SDK, whose `__StackLimit` is something else, and CMSIS
    ["__StackBottom", "__StackTop"],
    ["__StackLimit", "__StackTop"],
    // MCUXpresso
    ["_vStackBase", "_vStackTop"],
    // Embedded Studio
    ["__stack_start__", "__stack_end__"],
];

#[derive(Clone, Serialize)]
pub struct Stack {
    pub start: u64,
    pub size: u64,
    /// Whether the script only made sure of this much, and the stack may go further.
    pub is_minimum: bool,
    /// The symbols or the section that it is known by.
    pub known_by: String,
}

impl Stack {
    pub(super) fn find(
        value_of: impl Fn(&str) -> Option<u64>,
        sections: &[Section],
    ) -> Option<Self> {
        let between = ENDS.iter().filter_map(|&[low, high]| {
            Self::new(
                value_of(low)?..value_of(high)?,
                false,
                format!("{low} and {high}"),
            )
        });
        // STM32Cube
        let below_top =
            (value_of("_estack").zip(value_of("_Min_Stack_Size"))).and_then(|(top, size)| {
                Self::new(
                    top.checked_sub(size)?..top,
                    true,
                    "_estack and _Min_Stack_Size".to_owned(),
                )
            });
        let section = (sections.iter().find(|it| it.name == ".stack"))
            .and_then(|it| Self::new(it.range.clone(), false, it.name.clone()));
        (between.chain(below_top).chain(section)).find(|it| it.is_clear_of(sections))
    }

    fn new(range: Range<u64>, is_minimum: bool, known_by: String) -> Option<Self> {
        (!range.is_empty()).then(|| Self {
            start: range.start,
            size: range.end - range.start,
            is_minimum,
            known_by,
        })
    }

    pub(super) fn range(&self) -> Range<u64> {
        self.start..self.start + self.size
    }

    /// Symbols that run across code or statics mean something else in this script.
    fn is_clear_of(&self, sections: &[Section]) -> bool {
        sections
            .iter()
            .all(|it| match overlap(&it.range, &self.range()) {
                0 => true,
                shared => {
                    it.kind == Kind::Reserved || (it.kind.is_writable() && shared == self.size)
                }
            })
    }
}
