//! The sections, statics and stack of a linked ELF file.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use object::elf::{
    PT_LOAD, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE, SHT_NOBITS, SHT_PROGBITS,
};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader, SectionHeader};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};

use super::Kind;
use super::stack::Stack;

/// No linker comes near these. Past them, a small file could take hours or gigabytes to read.
const MOST_SEGMENTS: usize = 1024;
const LONGEST_SECTION_NAME: usize = 4096;
/// Names may share their bytes, so together they can be longer than the file.
const MOST_NAME_BYTES_PER_BYTE: usize = 16;

pub struct Image {
    /// Those that take addresses, and are not empty.
    pub(super) sections: Vec<Section>,
    /// Those that can be written to, with one name for each. `None` if the file was stripped.
    pub(super) statics: Option<Vec<Symbol>>,
    pub(super) stack: Option<Stack>,
}

pub(super) struct Section {
    index: usize,
    pub name: String,
    pub kind: Kind,
    pub range: Range<u64>,
    /// Where its first values are kept, if the start-up code copies it from there.
    pub copied_from: Option<u64>,
}

pub(super) struct Symbol {
    /// As the linker has it.
    pub name: String,
    pub range: Range<u64>,
    /// An index into the image's `sections`.
    pub section: usize,
}

impl Image {
    /// An error names the file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            ensure!(path.metadata()?.is_file(), "not a file");
            let bytes = fs::read(path)?;
            ensure!(
                bytes.starts_with(&object::elf::ELFMAG),
                "not an ELF file; give the linker's own output, not a .bin or .hex made from it"
            );
            match object::File::parse(&*bytes).context("a damaged ELF file")? {
                object::File::Elf32(file) => Self::of(&file),
                object::File::Elf64(file) => Self::of(&file),
                _ => bail!("not an ELF file"),
            }
        };
        read().with_context(|| path.display().to_string())
    }

    fn of(file: &ElfFile<'_, impl FileHeader>) -> Result<Self> {
        ensure!(
            matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic),
            "not a linked program, so nothing in it has an address"
        );
        ensure_in_proportion(file).context("a damaged ELF file")?;
        let sections = sections_of(file)?;
        ensure!(
            !sections.is_empty(),
            "it lists no section that takes memory"
        );
        let value_of = |name: &str| {
            let symbol = file.symbol_by_name(name).filter(|it| !it.is_undefined());
            symbol.map(|it| it.address())
        };
        Ok(Self {
            statics: statics_of(file, &sections),
            stack: Stack::find(value_of, &sections),
            sections,
        })
    }
}

fn ensure_in_proportion(file: &ElfFile<'_, impl FileHeader>) -> Result<()> {
    let segments = file.elf_program_headers().len();
    ensure!(segments <= MOST_SEGMENTS, "it has {segments} segments");
    let len = |name: object::Result<&[u8]>| name.map_or(0, <[u8]>::len);
    let mut placed = (file.sections())
        .filter(|it| (it.elf_section_header().sh_flags(file.endian())).contains(SHF_ALLOC));
    let mut room = file.data().len().saturating_mul(MOST_NAME_BYTES_PER_BYTE);
    let mut fits = |len| room.checked_sub(len).map(|left| room = left).is_some();
    ensure!(
        placed.all(|it| len(it.name_bytes()) <= LONGEST_SECTION_NAME)
            && file.symbols().all(|it| fits(len(it.name_bytes()))),
        "its names are too long"
    );
    Ok(())
}

fn sections_of<Elf: FileHeader>(file: &ElfFile<'_, Elf>) -> Result<Vec<Section>> {
    let (endian, mut sections) = (file.endian(), Vec::new());
    for section in file.sections() {
        let header = section.elf_section_header();
        let (flags, format) = (header.sh_flags(endian), header.sh_type(endian));
        // `.tbss` describes each thread's block, and shares its addresses with the next section.
        let is_template = flags.contains(SHF_TLS) && format == SHT_NOBITS;
        if !flags.contains(SHF_ALLOC) || section.size() == 0 || is_template {
            continue;
        }
        let name = String::from_utf8_lossy(section.name_bytes().context("a damaged ELF file")?);
        let (start, end) = (
            section.address(),
            section.address().checked_add(section.size()),
        );
        let end = end.with_context(|| format!("section `{name}` ends past the last address"))?;
        let copied_from = (section.file_range())
            .and_then(|(offset, _)| load_address(file, offset))
            .filter(|&address| address != start);
        let kind = if format == SHT_NOBITS {
            match name.contains("heap") || name.contains("stack") {
                true => Kind::Reserved,
                false => Kind::Bss,
            }
        } else {
            // Tables such as `.init_array` are marked writable even in flash. A `.data` with
            // functions in it is executable, and a `.text` with such a table in it is writable.
            let is_writable = flags.contains(SHF_WRITE) && format == SHT_PROGBITS;
            match (is_writable, flags.contains(SHF_EXECINSTR)) {
                (true, is_code) if !is_code || copied_from.is_some() => Kind::Data,
                (_, true) => Kind::Code,
                _ => Kind::Constants,
            }
        };
        sections.push(Section {
            index: section.index().0,
            name: name.into_owned(),
            kind,
            range: start..end,
            copied_from,
        });
    }
    Ok(sections)
}

/// Where a programmer writes the byte at `offset` in the file.
fn load_address<Elf: FileHeader>(file: &ElfFile<'_, Elf>, offset: u64) -> Option<u64> {
    let endian = file.endian();
    file.elf_program_headers().iter().find_map(|segment| {
        let (start, size) = segment.file_range(endian);
        let within = offset.checked_sub(start).filter(|&it| it < size)?;
        (segment.p_type(endian) == PT_LOAD).then_some(())?;
        within.checked_add(segment.p_paddr(endian).into())
    })
}

fn statics_of(file: &ElfFile<'_, impl FileHeader>, sections: &[Section]) -> Option<Vec<Symbol>> {
    file.symbols().next()?;
    let objects = (file.symbols()).filter(|it| it.kind() == SymbolKind::Data && it.size() > 0);
    let statics = objects.filter_map(|symbol| {
        let index = symbol.section_index()?.0;
        let section = sections.binary_search_by_key(&index, |it| it.index).ok()?;
        let name = String::from_utf8_lossy(symbol.name_bytes().ok()?);
        // LLVM's `.L_MergedGlobals` covers statics that have symbols of their own.
        (sections[section].kind.is_writable() && !name.starts_with(".L")).then_some(())?;
        Some(Symbol {
            name: name.into_owned(),
            range: symbol.address()..symbol.address().checked_add(symbol.size())?,
            section,
        })
    });
    let mut statics: Vec<_> = statics.collect();
    statics.sort_by_key(|it| (it.range.start, it.range.end, it.name.len()));
    statics.dedup_by_key(|it| it.range.clone());
    Some(statics)
}
