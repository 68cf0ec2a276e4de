//! Loads a module's DWARF, with the parts that were split off into `.dwo` and `.dwp` files.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::gimli::{self, Dwarf, DwarfPackage, RunTimeEndian, SectionId, UnitOffset, UnitRef};
use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use memmap2::Mmap;
use object::{Object, ObjectSection};
use typed_arena::Arena;

use crate::entries::{Entries, Entry};
use crate::files::{MappedFile, path_from_bytes, real_folder, with_suffix};
use crate::scopes::Scopes;
use crate::search::Search;
use crate::signature::Signature;

pub type Reader<'a> = gimli::EndianSlice<'a, RunTimeEndian>;

/// Large, and of no use for names, so not worth decompressing. A `.dwp` file's index
/// refers to them, so there they are kept.
const UNUSED_SECTIONS: [SectionId; 6] = [
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
    SectionId::DebugNames,
    SectionId::DebugTypes,
];

/// Keeps the bytes that are loaded on the way for as long as the DWARF that borrows them.
#[derive(Default)]
pub struct Storage {
    decompressed: Arena<Vec<u8>>,
    mapped: Arena<Mmap>,
}

impl Storage {
    /// Keeps no descriptor, since a program can have thousands of `.dwo` files.
    fn keep(&self, file: MappedFile) -> Option<object::File<'_>> {
        object::File::parse(&**self.mapped.alloc(file.bytes)).ok()
    }

    fn section<'a>(
        &'a self,
        elf: &object::File<'a>,
        id: SectionId,
        is_split: bool,
    ) -> gimli::Result<Reader<'a>> {
        let name = if is_split {
            id.dwo_name()
        } else {
            Some(id.name())
        };
        let name = name.filter(|_| is_split || !UNUSED_SECTIONS.contains(&id));
        let bytes = match name.and_then(|it| elf.section_by_name(it)?.uncompressed_data().ok()) {
            Some(Cow::Borrowed(bytes)) => bytes,
            Some(Cow::Owned(bytes)) => self.decompressed.alloc(bytes),
            None => &[],
        };
        Ok(Reader::new(bytes, endian(elf)))
    }
}

fn endian(elf: &object::File) -> RunTimeEndian {
    if elf.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    }
}

pub struct DebugInfo<'a> {
    dwarf: Arc<Dwarf<Reader<'a>>>,
    context: Context<Reader<'a>>,
    /// The paths of the module and its debug file, beside which split DWARF may be.
    neighbours: [PathBuf; 2],
    packages: OnceCell<Vec<DwarfPackage<Reader<'a>>>>,
    entries: Entries<'a>,
    scopes: Scopes,
}

/// What DWARF says about one address.
pub struct Lookup<'b, 'a> {
    info: &'b DebugInfo<'a>,
    unit: UnitRef<'b, Reader<'a>>,
    /// The folder in which the code was compiled.
    pub folder: Option<Cow<'a, str>>,
    /// From the innermost out.
    pub frames: Vec<addr2line::Frame<'b, Reader<'a>>>,
}

impl<'b, 'a> Lookup<'b, 'a> {
    /// `function` is the entry of one of the frames.
    pub fn signature(&self, function: UnitOffset) -> Option<Signature> {
        Signature::from_dwarf(&self.info.entries, &self.declaration(function)?)
    }

    pub fn qualified_name(&self, function: UnitOffset) -> Option<String> {
        self.info
            .scopes
            .qualified_name(&self.info.entries, self.declaration(function)?)
    }

    fn declaration(&self, function: UnitOffset) -> Option<Entry<'b, 'a>> {
        self.info
            .entries
            .declaration(Entry::new(self.unit, function)?)
    }
}

impl<'a> DebugInfo<'a> {
    pub fn load(
        file: &'a MappedFile,
        module: &Path,
        storage: &'a Storage,
        search: &Search,
    ) -> Option<Self> {
        let elf = file.elf()?;
        let mut dwarf = Dwarf::load(|id| storage.section(&elf, id, false)).ok()?;
        if let Some(supplement) = search.supplement_of(file).and_then(|it| storage.keep(it)) {
            dwarf
                .load_sup(|id| storage.section(&supplement, id, false))
                .ok()?;
        }
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let dwarf = Arc::new(dwarf);
        Some(Self {
            context: Context::from_arc_dwarf(dwarf.clone()).ok()?,
            entries: Entries::new(dwarf.clone()),
            scopes: Scopes::default(),
            dwarf,
            neighbours: [module.to_owned(), file.path.clone()],
            packages: OnceCell::new(),
        })
    }

    pub fn find(
        &self,
        address: u64,
        storage: &'a Storage,
        search: &Search,
    ) -> Option<Lookup<'_, 'a>> {
        let mut lookup = self.context.find_dwarf_and_unit(address);
        let unit = loop {
            match lookup {
                LookupResult::Output(unit) => break unit?,
                LookupResult::Load { load, continuation } => {
                    lookup =
                        continuation.resume(self.load_split(&load, storage, search).map(Arc::new));
                }
            }
        };
        let mut found = self.context.find_frames(address).skip_all_loads().ok()?;
        let frames = std::iter::from_fn(|| found.next().ok()?).collect();
        let folder = unit.comp_dir.map(|it| it.to_string_lossy());
        Some(Lookup {
            info: self,
            unit,
            folder,
            frames,
        })
    }

    /// Each compilation unit's folder and name.
    pub fn units(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        let mut headers = self.dwarf.units();
        std::iter::from_fn(move || headers.next().ok()?).filter_map(|header| {
            let unit = self.dwarf.unit(header).ok()?;
            Some((
                unit.comp_dir?.to_string_lossy(),
                unit.name?.to_string_lossy(),
            ))
        })
    }

    /// A split unit has an ID of its own, so one from another build is never taken.
    fn load_split(
        &self,
        load: &SplitDwarfLoad<Reader<'a>>,
        storage: &'a Storage,
        search: &Search,
    ) -> Option<Dwarf<Reader<'a>>> {
        let packages = self
            .packages
            .get_or_init(|| self.load_packages(storage, search));
        if let Some(dwarf) = packages
            .iter()
            .find_map(|it| it.find_cu(load.dwo_id, &load.parent).ok()?)
        {
            return Some(dwarf);
        }
        let path = path_from_bytes(load.path?.slice());
        let name = path.file_name()?;
        let as_built = path_from_bytes(load.comp_dir.map_or(&[], |it| it.slice())).join(&path);
        let beside = self.neighbours.iter().map(|it| real_folder(it).join(name));
        let extra = search
            .extra_paths()
            .filter(|it| it.ends_with(name))
            .map(Path::to_owned);
        [as_built]
            .into_iter()
            .chain(beside)
            .chain(extra)
            .find_map(|path| {
                let elf = storage.keep(MappedFile::open(&path)?)?;
                let mut dwarf = Dwarf::load(|id| storage.section(&elf, id, true)).ok()?;
                dwarf.make_dwo(&load.parent);
                let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
                (unit.dwo_id == Some(load.dwo_id)).then_some(dwarf)
            })
    }

    fn load_packages(
        &self,
        storage: &'a Storage,
        search: &Search,
    ) -> Vec<DwarfPackage<Reader<'a>>> {
        let mut paths: Vec<_> = self
            .neighbours
            .iter()
            .map(|it| with_suffix(it, ".dwp"))
            .collect();
        paths.dedup();
        paths.extend(
            search
                .extra_paths()
                .filter(|it| it.extension() == Some("dwp".as_ref()))
                .map(Path::to_owned),
        );
        let load = |path: &PathBuf| {
            let elf = storage.keep(MappedFile::open(path)?)?;
            DwarfPackage::load(
                |id| storage.section(&elf, id, true),
                Reader::new(&[], endian(&elf)),
            )
            .ok()
        };
        paths.iter().filter_map(load).collect()
    }
}
