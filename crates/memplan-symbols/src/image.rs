//! All that has been read of one module.

use std::borrow::Cow;

use object::{Object, ObjectSection};
use self_cell::self_cell;

use crate::crates::Crates;
use crate::dwarf::{DebugInfo, Lookup, Reader, Storage};
use crate::files::MappedFile;
use crate::names::{function_name, is_rust_symbol};
use crate::roles::{RawFrame, Surroundings, settle_unknown_innermost};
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
        // No line of the runtime is ever a site, and unpacking glibc's would slow every capture.
        let is_runtime = role_of_module(&module.path, module.is_program) == Role::System;
        let debug_file = bytes
            .files
            .last()
            .filter(|it| it.has_dwarf() && !is_runtime);
        let debug_info =
            debug_file.and_then(|it| DebugInfo::load(it, &module.path, &bytes.storage, search));

        let package = package_of_module(&module.path);
        let rust_main = find_rust_main(&symbols, package.as_deref().unwrap_or_default());
        let main = rust_main
            .as_ref()
            .map(|it| it.0)
            .or_else(|| symbols.iter().find(|it| it.name == "main"));
        let project = main.and_then(|it| {
            debug_info
                .as_ref()?
                .find(it.address, &bytes.storage, search)?
                .folder
        });
        let main_crate = rust_main.map(|it| it.1);

        let mut surroundings = Surroundings {
            role: role_of_module(&module.path, module.is_program),
            package,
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
        let by_symbol = || {
            let raw = RawFrame {
                symbol: Some(symbol?),
                ..RawFrame::default()
            };
            Some(
                self.surroundings
                    .describe(raw, || Signature::from_symbol(symbol.unwrap_or_default())),
            )
        };
        let lookup = self
            .debug_info
            .as_ref()
            .and_then(|it| it.find(address, storage, search));
        let Some(lookup) = lookup.filter(|it| !it.frames.is_empty()) else {
            return by_symbol().into_iter().collect();
        };
        let outermost = lookup.frames.len() - 1;
        let describe =
            |(index, frame)| self.describe(&lookup, frame, symbol.filter(|_| index == outermost));
        let mut frames: Vec<_> = lookup.frames.iter().enumerate().map(describe).collect();
        settle_unknown_innermost(&mut frames);

        // Without its `.dwo` file a unit has only lines. One in the standard library, say, is then
        // of an unknown function that was inlined into the user's.
        if lookup.frames[0].function.is_none()
            && frames[0].role > Role::Wrapper
            && let Some(outer) = by_symbol().filter(|it| it.role <= Role::Wrapper)
        {
            frames[0].function = None;
            frames.push(outer);
        }
        frames
    }

    fn describe(
        &self,
        lookup: &Lookup<'_, 'a>,
        frame: &addr2line::Frame<Reader<'a>>,
        symbol: Option<&str>,
    ) -> Frame {
        let name = frame.function.as_ref().and_then(|it| it.raw_name().ok());
        let name = match (name, symbol) {
            (None, _) => symbol.map(Cow::from),
            (Some(name), _) if is_mangled(&name) => Some(name),
            (Some(name), Some(symbol)) if is_mangled_form(symbol, &name) => Some(symbol.into()),
            (name, _) => frame
                .dw_die_offset
                .and_then(|it| lookup.qualified_name(it))
                .map(Cow::from)
                .or(name),
        };
        let raw = RawFrame {
            symbol: name.as_deref(),
            path: frame.location.as_ref().and_then(|it| it.file),
            line: frame.location.as_ref().and_then(|it| it.line),
            folder: lookup.folder.as_deref(),
        };
        self.surroundings.describe(raw, || {
            let declared = frame.dw_die_offset.and_then(|it| lookup.signature(it));
            declared.unwrap_or_else(|| Signature::from_symbol(raw.symbol.unwrap_or_default()))
        })
    }
}

fn is_mangled(name: &str) -> bool {
    name.starts_with("_Z") || name.starts_with("_R")
}

/// The linker may have merged identical functions, and kept the symbol of another.
fn is_mangled_form(symbol: &str, name: &str) -> bool {
    let stem = name.split('<').next().unwrap_or(name);
    is_mangled(symbol) && (stem.starts_with('{') || function_name(symbol).contains(stem))
}

/// A library may have a `main` too, so the crate after which the program is named comes first.
fn find_rust_main<'b, 'a>(
    symbols: &'b SymbolTable<'a>,
    program: &str,
) -> Option<(&'b Symbol<'a>, String)> {
    let program = program.replace('-', "_");
    let all = symbols
        .iter()
        .filter_map(|it| Some((it, crate_if_main(it)?)));
    all.min_by_key(|(_, name)| !program.starts_with(name))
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
