//! An executable or a library, and what its path says about it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Role;
use crate::sources::{self, THIRD_PARTY_FOLDERS};

/// An executable or a shared library, as it was when it was loaded.
#[derive(Clone, Debug)]
pub struct Module {
    /// Where it was loaded from. Another build may be there by now.
    pub path: PathBuf,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
    /// Whether it is the executable.
    pub is_program: bool,
    /// Held open since it was loaded, and preferred to the path.
    pub file: Option<Arc<File>>,
}

const RUNTIME_FILES: [&str; 6] = [
    "libc.so",
    "libc-2.",
    "ld-linux",
    "libstdc++.",
    "libc++.",
    "libc++abi.",
];

const OTHER_SYSTEM_FILES: [&str; 18] = [
    "ld-2.",
    "ld-musl",
    "linux-vdso",
    "libm.so",
    "libdl.so",
    "librt.so",
    "libpthread",
    "libresolv",
    "libnss_",
    "libgcc_s",
    "libunwind.",
    "libstd-",
    "libsystem_",
    "libSystem.",
    "libdyld.",
    "vcruntime",
    "libmemplan_",
    "memfd:memplan",
];

const LIBRARY_FOLDERS: [&str; 9] = [
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/local/lib",
    "/lib",
    "/lib32",
    "/lib64",
    "/opt/homebrew",
    "/System/Library",
];

/// Whether a file name is that of the C or C++ runtime, or of the loader.
pub fn is_runtime(file_name: &str) -> bool {
    RUNTIME_FILES.iter().any(|it| file_name.starts_with(it))
}

/// The role of a place in this module that has no frames.
pub fn role_of_module(path: &Path, is_program: bool) -> Role {
    if is_program {
        return Role::User;
    }
    let text = path.to_string_lossy();
    let parts = sources::components(&text);
    let name = parts.last().copied().unwrap_or_default();
    let is_of_windows = matches!(parts[..], [drive, top, ..] if drive.ends_with(':') && top.eq_ignore_ascii_case("windows"));
    if is_runtime(name) || is_of_windows || OTHER_SYSTEM_FILES.iter().any(|it| name.starts_with(it))
    {
        return Role::System;
    }
    // The loader does not resolve a run path such as `/usr/bin/../lib`.
    let resolved = PathBuf::from(format!("/{}", parts.join("/")));
    let is_installed = path.has_root()
        && LIBRARY_FOLDERS.iter().any(|it| resolved.starts_with(it))
        && !resolved.starts_with("/usr/lib/games");
    if is_installed
        || parts
            .iter()
            .any(|it| sources::is_among(it, &THIRD_PARTY_FOLDERS))
    {
        Role::Dependency
    } else {
        Role::User
    }
}

/// A module's file name without its extension and version: `libz` for `libz.so.1`.
pub fn package_of_module(path: &Path) -> Option<String> {
    let text = path.to_string_lossy();
    let name = *sources::components(&text).last()?;
    let name = name.split_once(".so.").map_or(name, |(stem, _)| stem);
    let stem = [".so", ".dylib", ".dll", ".exe"]
        .iter()
        .find_map(|it| name.strip_suffix(it));
    Some(stem.unwrap_or(name).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_has_a_role_by_its_path() {
        for (path, is_program, role) in [
            ("/usr/games/openttd", true, Role::User),
            ("/usr/lib/gcc/cc1plus", true, Role::User),
            ("/home/one/quest/libplugin.so", false, Role::User),
            ("/usr/lib/games/quake/game.so", false, Role::User),
            ("/library/libplugin.so", false, Role::User),
            ("lib/libplugin.so", false, Role::User),
            ("/usr/bin/../lib/libSDL2-2.0.so.0", false, Role::Dependency),
            ("/quest/ThirdParty/fmod/libfmod.so", false, Role::Dependency),
            ("/lib/x86_64-linux-gnu/libc.so.6", false, Role::System),
            ("/quest/libmemplan_c.so", false, Role::System),
            (r"C:\WINDOWS\System32\ntdll.dll", false, Role::System),
        ] {
            assert_eq!(role_of_module(Path::new(path), is_program), role, "{path}");
        }
    }

    #[test]
    fn a_package_has_no_extension() {
        for (path, package) in [
            ("/lib/libz.so.1.3", "libz"),
            ("a/libai.so", "libai"),
            ("/bin/lua5.4", "lua5.4"),
        ] {
            assert_eq!(package_of_module(Path::new(path)).unwrap(), package);
        }
    }
}
