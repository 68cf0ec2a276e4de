//! All that has been read of one module.

use std::borrow::Cow;

use object::{Object, ObjectSection};
use self_cell::self_cell;

use crate::crates::Crates;
use crate::dwarf::{DebugInfo, Storage};
use crate::files::MappedFile;
use crate::names::{function_name, is_rust_symbol};
use crate::roles::{RawFrame, Surroundings};
use crate::search::Search;
use crate::signature::Signature;
use crate::sources::{Folders, Source};
use crate::symbol_table::{Symbol, SymbolTable};
use crate::{Frame, Module, Role, package_of_module, role_of_module};

struct Bytes {
    files: Vec<MappedFile>,
    storage: Storage,
}

struct Tables<'a> {
    symbols: SymbolTable<'a>,
    debug_info: Option<DebugInfo<'a>>,
    surroundings: Surroundings,
}

self_cell!(
    pub struct Image {
        owner: Bytes,
        #[not_covariant]
        dependent: Tables,
    }
);

impl Image {
    pub fn load(module: &Module, search: &Search) -> Self {
        let bytes = Bytes {
            files: search.files_of(module),
            storage: Storage::default(),
        };
        Self::new(bytes, |bytes| Tables::read(bytes, module, search))
    }

    pub fn has_changed(&self) -> bool {
        self.borrow_owner()
            .files
            .iter()
            .any(MappedFile::has_changed)
    }

    pub fn frames_at(&self, address: u64, search: &Search) -> Vec<Frame> {
        self.with_dependent(|bytes, tables| tables.frames_at(address, &bytes.storage, search))
    }
}

impl<'a> Tables<'a> {
    fn read(bytes: &'a Bytes, module: &Module, search: &Search) -> Self {
        let files: Vec<_> = bytes.files.iter().filter_map(MappedFile::elf).collect();
        let symbols = SymbolTable::new(&files);
        let debug_file = bytes.files.last().filter(|it| it.has_dwarf());
        let debug_info =
            debug_file.and_then(|it| DebugInfo::load(it, &module.path, &bytes.storage, search));

        let rust_main = symbols.iter().find_map(|it| Some((it, crate_if_main(it)?)));
        let main = rust_main
            .as_ref()
            .map(|it| it.0)
            .or_else(|| symbols.iter().find(|it| it.name == "main"));
        let project = main.and_then(|it| {
            debug_info
                .as_ref()?
                .folder_at(it.address, &bytes.storage, search)
        });
        let main_crate = rust_main.map(|it| it.1);

        let mut surroundings = Surroundings {
            role: role_of_module(&module.path, module.is_program),
            package: package_of_module(&module.path),
            project: project.map(Cow::into_owned),
            main_crate,
            crates: Crates::default(),
            crate_folders: Vec::new(),
        };
        if symbols.iter().any(|it| is_rust_symbol(it.name)) {
            let constants = files
                .iter()
                .filter_map(|it| it.section_by_name(".rodata")?.data().ok());
            let constants = constants.max_by_key(|it| it.len()).unwrap_or_default();
            surroundings.crates =
                Crates::discover(&module.path, constants, surroundings.main_crate.as_deref());
            let units = debug_info.iter().flat_map(DebugInfo::units);
            let project = surroundings.project.as_deref();
            surroundings.crate_folders = units
                .filter_map(|(folder, name)| crate_of_unit(project, &folder, &name))
                .collect();
            surroundings.crate_folders.dedup();
        }
        Self {
            symbols,
            debug_info,
            surroundings,
        }
    }

    fn frames_at(&self, address: u64, storage: &'a Storage, search: &Search) -> Vec<Frame> {
        let symbol = self.symbols.name_at(address);
        let lookup = self
            .debug_info
            .as_ref()
            .and_then(|it| it.find(address, storage, search));
        let Some(lookup) = lookup.filter(|it| !it.frames.is_empty()) else {
            let describe = |name| {
                let raw = RawFrame {
                    symbol,
                    ..RawFrame::default()
                };
                self.surroundings
                    .describe(raw, || Signature::from_symbol(name))
            };
            return symbol.map(describe).into_iter().collect();
        };
        let folder = lookup.unit.comp_dir.map(|it| it.to_string_lossy());
        let describe = |(index, frame): (usize, &addr2line::Frame<_>)| {
            let name = frame.function.as_ref().and_then(|it| it.raw_name().ok());
            let is_outermost = index + 1 == lookup.frames.len();
            let raw = RawFrame {
                symbol: fuller_name(name.as_deref(), symbol.filter(|_| is_outermost)),
                path: frame.location.as_ref().and_then(|it| it.file),
                line: frame.location.as_ref().and_then(|it| it.line),
                folder: folder.as_deref(),
            };
            self.surroundings.describe(raw, || {
                let declared = frame
                    .dw_die_offset
                    .and_then(|it| Signature::from_dwarf(lookup.unit, it));
                declared.unwrap_or_else(|| Signature::from_symbol(raw.symbol.unwrap_or_default()))
            })
        };
        lookup.frames.iter().enumerate().map(describe).collect()
    }
}

/// With line tables alone, and for C++'s static functions, DWARF has a name without its scope.
fn fuller_name<'a>(from_dwarf: Option<&'a str>, symbol: Option<&'a str>) -> Option<&'a str> {
    let is_mangled = |name: &str| name.starts_with("_Z") || name.starts_with("_R");
    let (Some(name), Some(symbol)) = (from_dwarf, symbol) else {
        return from_dwarf.or(symbol);
    };
    // The linker may have merged identical functions, and kept another's symbol.
    let is_same_function = || {
        let stem = name.split('<').next().unwrap_or(name);
        stem.starts_with('{') || function_name(symbol).contains(stem)
    };
    Some(
        if !is_mangled(name) && is_mangled(symbol) && is_same_function() {
            symbol
        } else {
            name
        },
    )
}

fn crate_if_main(symbol: &Symbol) -> Option<String> {
    let is_candidate = symbol.name.contains("4main") && is_rust_symbol(symbol.name);
    let function = is_candidate.then(|| function_name(symbol.name))?;
    function
        .strip_suffix("::main")
        .filter(|it| !it.contains(':'))
        .map(str::to_owned)
}

/// rustc names a unit `ROOT_FILE/@/CRATE.HASH`. Gives the short folder of that file, and the crate.
fn crate_of_unit(project: Option<&str>, folder: &str, name: &str) -> Option<(String, String)> {
    let (root_file, rest) = name.split_once("/@/")?;
    let path = if root_file.starts_with('/') {
        root_file.to_owned()
    } else {
        format!("{folder}/{root_file}")
    };
    let source = Source::new(
        &path,
        Folders {
            project,
            unit: Some(folder),
        },
    );
    let (short_folder, _) = source
        .short_path
        .rsplit_once('/')
        .filter(|_| source.role == Role::User)?;
    Some((
        format!("{short_folder}/"),
        rest.split_once('.')?.0.to_owned(),
    ))
}
