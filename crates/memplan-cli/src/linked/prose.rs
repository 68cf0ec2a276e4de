//! What the linker placed, as text.

use std::fmt;

use super::banks::Bank;
use super::{Kind, Linked};
use crate::console::HEADING;
use crate::text::{number, plain, write_columns, write_rest};

impl Linked {
    /// Lists the largest `shown` statics of each bank.
    pub fn write(&self, f: &mut fmt::Formatter<'_>, shown: usize) -> fmt::Result {
        let [flash, data, bss] = [self.flash, self.data, self.bss].map(number);
        writeln!(f, "\n{HEADING}What the linker placed{HEADING:#}")?;
        writeln!(
            f,
            "{flash} B of flash, {data} B of data and {bss} B of bss."
        )?;
        match &self.stack {
            Some(stack) => {
                let least = if stack.is_minimum { "at least " } else { "" };
                let (size, known_by) = (number(stack.size), &stack.known_by);
                writeln!(f, "The stack has {least}{size} B, by {known_by}.")?;
            }
            None => writeln!(
                f,
                "The stack is not recorded: no symbol or section of the usual names marks it."
            )?,
        }
        self.banks.iter().try_for_each(|it| it.write(f, shown))?;
        let notes = self.notes();
        if !notes.is_empty() {
            writeln!(f)?;
        }
        notes
            .iter()
            .try_for_each(|it| writeln!(f, "note: {}", plain(it)))
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.unlocated_note());
        if !self.has_symbols {
            notes.push("the statics are not recorded, since the file was stripped".to_owned());
        }
        if self.banks.iter().any(|it| it.size.is_none()) {
            notes.push("an ELF file does not record banks, so without --bank each is a run of addresses with no gap of 1 MiB".to_owned());
        }
        notes
    }

    pub fn unlocated_note(&self) -> Option<String> {
        let names = self
            .unlocated_maps
            .first()
            .map(|_| self.unlocated_maps.join("`, `"))?;
        Some(format!(
            "the address of map `{names}` is not recorded, so a static that holds it is counted with the others"
        ))
    }
}

impl Bank {
    fn write(&self, f: &mut fmt::Formatter<'_>, shown: usize) -> fmt::Result {
        let (name, placed) = (plain(&self.name), number(self.placed));
        write!(f, "\n{HEADING}Bank `{name}`{HEADING:#}: {placed} B placed")?;
        match self.size {
            Some(size) => writeln!(f, ", of {} B", number(size))?,
            None => writeln!(f, "; its size is not recorded")?,
        }
        let address = |address| format!("{address:#010x}");
        let parts = self.parts.iter().filter(|it| it.size > 0);
        let rows = parts.map(|it| {
            let kind = it.kind.as_str().to_owned();
            [
                address(it.range.start),
                number(it.size),
                kind,
                plain(&it.name),
            ]
        });
        if !self.parts.is_empty() {
            write_columns(f, "  ", ["start", ">bytes", "kind", "name"], rows)?;
        }
        let Some(statics) = self.statics.as_ref().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let rows = (statics.iter().take(shown)).map(|it| {
            [
                address(it.address),
                number(it.size),
                plain(&it.section),
                plain(&it.name),
            ]
        });
        writeln!(f)?;
        write_columns(
            f,
            "  ",
            ["address", ">bytes", "section", "largest statics"],
            rows,
        )?;
        write_rest(f, "  ", statics.len() as u64, shown)
    }
}

impl Kind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Constants => "constants",
            Self::Image => "image",
            Self::Data => "data",
            Self::Bss => "bss",
            Self::Reserved => "reserved",
            Self::Stack => "stack",
            Self::Map => "map",
        }
    }
}

impl serde::Serialize for Kind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
