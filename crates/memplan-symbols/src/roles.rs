//! Makes a [`Frame`] of a symbol and a source path: its short names, its package and its role.

use crate::crates::Crates;
use crate::names::{function_name, is_rust_symbol};
use crate::signature::Signature;
use crate::sources::{self, Folders, Source};
use crate::wrappers::passes_size_on;
use crate::{Frame, Role};

/// The compiler gives these the file and line of the user's `#[global_allocator]`.
const SHIM_PREFIXES: [&str; 4] = ["__rust_", "__rustc::", "__rdl_", "__rg_"];

/// The mangled ones are for templates that defeat the demangler.
const CPP_LIBRARY_PREFIXES: [&str; 6] = [
    "std::",
    "__gnu_cxx::",
    "__cxxabiv1::",
    "_ZSt",
    "_ZNSt",
    "_ZNKSt",
];

/// What a static link or memplan's C API puts into the user's module.
const RUNTIME_PREFIXES: [&str; 7] = [
    "operator new",
    "__",
    "_IO_",
    "_dl_",
    "_nl_",
    "memplan_",
    "memplan::",
];
const RUNTIME_FUNCTIONS: [&str; 10] = [
    "_start",
    "start_thread",
    "clone3",
    "malloc",
    "calloc",
    "realloc",
    "aligned_alloc",
    "posix_memalign",
    "memalign",
    "strdup",
];

/// What is known of the module that a frame is in.
pub struct Surroundings {
    pub role: Role,
    pub package: Option<String>,
    /// The folder in which `main` was compiled.
    pub project: Option<String>,
    /// The crate that has `main`, if the program is in Rust.
    pub main_crate: Option<String>,
    pub crates: Crates,
    /// The short path of the folder of each of the user's crates, and the crate's name.
    pub crate_folders: Vec<(String, String)>,
}

/// A frame as the debug information or the symbol table has it.
#[derive(Clone, Copy, Default)]
pub struct RawFrame<'a> {
    pub symbol: Option<&'a str>,
    pub path: Option<&'a str>,
    pub line: Option<u32>,
    /// The folder in which it was compiled.
    pub folder: Option<&'a str>,
}

impl Surroundings {
    pub fn describe(&self, raw: RawFrame, signature: impl FnOnce() -> Signature) -> Frame {
        let function = raw.symbol.map(function_name);
        let (symbol, name) = (
            raw.symbol.unwrap_or_default(),
            function.as_deref().unwrap_or_default(),
        );
        let folders = Folders {
            project: self.project.as_deref(),
            unit: raw.folder,
        };
        let source = raw.path.map(|it| Source::new(it, folders));
        let own_crate = is_rust_symbol(symbol)
            .then(|| self.crates.defining(symbol, name))
            .flatten();

        let (role, package) = match (&source, own_crate) {
            _ if SHIM_PREFIXES.iter().any(|it| name.starts_with(it)) => {
                (Role::System, Some("alloc".to_owned()))
            }
            (Some(source), _) if source.role != Role::User => (source.role, source.package.clone()),
            (Some(_), Some(name)) => (Role::User, Some(name.to_owned())),
            (Some(source), None) => (Role::User, self.crate_of_file(&source.short_path)),
            (None, Some(name)) => (self.crates.role(name), Some(name.to_owned())),
            (None, None) => self.judge_c_symbol(name),
        };
        let role = match role.max(self.role) {
            Role::User if passes_size_on(name, signature) => Role::Wrapper,
            role => role,
        };
        Frame {
            function,
            file: source.map(|it| it.short_path),
            line: raw.line,
            package: package.or_else(|| self.package.clone()),
            role,
        }
    }

    fn judge_c_symbol(&self, name: &str) -> (Role, Option<String>) {
        if CPP_LIBRARY_PREFIXES.iter().any(|it| name.starts_with(it)) {
            return (Role::System, Some("libstdc++".to_owned()));
        }
        let is_runtime = RUNTIME_FUNCTIONS.contains(&name)
            || RUNTIME_PREFIXES.iter().any(|it| name.starts_with(it));
        let makes_users_globals =
            name.starts_with("__static_initialization") || name.starts_with("__cxx_global");
        // In a Rust program the plain `main` is the compiler's.
        let starts_rust = name == "main" && self.main_crate.is_some();
        let is_system = (is_runtime && !makes_users_globals) || starts_rust;
        (if is_system { Role::System } else { Role::User }, None)
    }

    /// With line tables alone, an inlined function's name does not have its crate.
    fn crate_of_file(&self, short_path: &str) -> Option<String> {
        if !short_path.ends_with(".rs") {
            return None;
        }
        let known = self
            .crate_folders
            .iter()
            .filter(|(folder, _)| short_path.starts_with(folder));
        let known = known
            .max_by_key(|(folder, name)| (folder.len(), Some(name) == self.main_crate.as_ref()));
        known
            .map(|(_, name)| name.clone())
            .or_else(|| {
                Some(sources::crate_folder(&sources::components(short_path))?.replace('-', "_"))
            })
            .or_else(|| self.main_crate.clone())
    }
}
