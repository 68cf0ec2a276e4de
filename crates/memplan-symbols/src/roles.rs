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
const RUNTIME_FUNCTIONS: [&str; 11] = [
    "rust_eh_personality",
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
        let own_crate = is_rust_symbol(symbol)
            .then(|| self.crates.defining(symbol, name))
            .flatten();

        // Where LLVM merged two calls it gives no line, and a file that may be any of the unit's.
        let name_tells_more =
            raw.line.is_none() && (own_crate.is_some() || is_of_cpp_library(name));
        let source = raw
            .path
            .filter(|_| !name_tells_more)
            .map(|it| Source::new(it, folders));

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
        if is_of_cpp_library(name) {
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

fn is_of_cpp_library(name: &str) -> bool {
    CPP_LIBRARY_PREFIXES.iter().any(|it| name.starts_with(it))
}

/// For a merged call in an inlined Rust function with a bare name, nothing says whose code it is.
/// It goes with its caller, but leaves the site to a frame that has a line.
pub fn settle_unknown_innermost(frames: &mut [Frame]) {
    if let [inner, caller, ..] = frames
        && inner.line.is_none()
        && inner.file.take_if(|it| it.ends_with(".rs")).is_some()
    {
        inner.role = caller.role.max(Role::Wrapper);
        inner.package = caller.package.clone();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(symbol: &str, path: &str, line: Option<u32>) -> Frame {
        let surroundings = Surroundings {
            role: Role::User,
            package: None,
            project: None,
            main_crate: None,
            crates: Crates::default(),
            crate_folders: Vec::new(),
        };
        let raw = RawFrame {
            symbol: Some(symbol),
            path: Some(path),
            line,
            folder: None,
        };
        surroundings.describe(raw, Signature::default)
    }

    #[test]
    fn a_file_without_a_line_is_not_believed() {
        let grow = describe(
            "_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE",
            "src/main.rs",
            None,
        );
        assert_eq!((grow.role, grow.file), (Role::System, None));
        let load = describe(
            "_ZN4game4load17h0123456789abcdefE",
            "library/core/src/ops.rs",
            None,
        );
        assert_eq!((load.role, load.file), (Role::User, None));

        let mut frames = [
            describe("push<u8>", "src/main.rs", None),
            describe("load", "src/main.rs", Some(3)),
        ];
        settle_unknown_innermost(&mut frames);
        assert_eq!(
            frames.map(|it| (it.role, it.file.is_some())),
            [(Role::Wrapper, false), (Role::User, true)]
        );
    }
}
