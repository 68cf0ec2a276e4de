//! What the path of a source file says: whose it is, and how to write it briefly.

use crate::Role;

/// Nobody keeps their own code in one of these.
pub const THIRD_PARTY_FOLDERS: [&str; 13] = [
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "3rd_party",
    "vendor",
    "vendored",
    "_deps",
    "subprojects",
    "vcpkg",
    "vcpkg_installed",
    ".conan",
    ".conan2",
];

/// These count only inside the project.
const LIKELY_THIRD_PARTY_FOLDERS: [&str; 5] =
    ["external", "externals", "extern", "deps", "dependencies"];

const C_RUNTIME_HEADERS: [&str; 8] = [
    "bits", "sys", "stdlib.h", "stdio.h", "string.h", "wchar.h", "unistd.h", "malloc.h",
];

const MEMPLAN_CRATES: [&str; 8] = [
    "memplan",
    "memplan_assets",
    "memplan_bevy",
    "memplan_c",
    "memplan_cli",
    "memplan_engine",
    "memplan_gpu",
    "memplan_symbols",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub short_path: String,
    pub role: Role,
    /// `None` for the user's own files.
    pub package: Option<String>,
}

/// The folders in which the compiler ran.
#[derive(Clone, Copy, Default)]
pub struct Folders<'a> {
    /// For the program's `main`.
    pub project: Option<&'a str>,
    /// For the code in question.
    pub unit: Option<&'a str>,
}

impl Source {
    pub fn new(path: &str, folders: Folders) -> Self {
        let parts = components(path);
        let shared_with = |folder: Option<&str>| {
            let folder = components(folder?);
            let shared = parts
                .iter()
                .zip(&folder)
                .take_while(|(a, b)| a == b)
                .count();
            (shared < parts.len()).then_some((shared, shared == folder.len()))
        };
        let (project, unit) = (shared_with(folders.project), shared_with(folders.unit));
        let in_project = project.map_or(0, |(shared, _)| shared);
        let home = home_length(&parts);
        let is_useful = |&(shared, _): &(usize, bool)| shared >= home.max(1);
        let root = project
            .filter(is_useful)
            .or(unit.filter(is_useful))
            .map(|(shared, _)| shared);
        let is_absolute =
            path.starts_with(['/', '\\']) || parts.first().is_some_and(|it| it.ends_with(':'));
        let root = root.unwrap_or_else(|| {
            if is_absolute {
                guess_root(&parts).max(home)
            } else {
                0
            }
        });

        // A program that was installed from a registry is still the user's.
        let is_in_project = project.is_some_and(|(_, is_inside)| is_inside);
        let registry_start = if is_in_project { in_project } else { 0 };
        of_rust_library(&parts)
            .or_else(|| of_memplan(&parts))
            .or_else(|| of_cargo_home(&parts[registry_start..]))
            .or_else(|| of_installed_header(&parts, is_absolute))
            .or_else(|| of_third_party(&parts[in_project..], &THIRD_PARTY_FOLDERS))
            .or_else(|| of_third_party(&parts[root..], &LIKELY_THIRD_PARTY_FOLDERS))
            .unwrap_or_else(|| Self {
                short_path: parts[root..].join("/"),
                role: Role::User,
                package: None,
            })
    }

    fn foreign(parts: &[&str], role: Role, package: &str) -> Self {
        let package = without_version(package);
        let is_rust = parts.last().is_some_and(|it| it.ends_with(".rs"));
        let package = if is_rust {
            package.replace('-', "_")
        } else {
            package.to_owned()
        };
        Self {
            short_path: parts.join("/"),
            role,
            package: Some(package),
        }
    }
}

fn of_rust_library(parts: &[&str]) -> Option<Source> {
    tails(parts).find_map(|tail| match tail {
        ["rustc", _, rest @ ..] | ["rustlib", "src", "rust", rest @ ..] => match rest {
            ["library" | "vendor", package, _, ..] => {
                Some(Source::foreign(rest, Role::System, package))
            }
            _ => None,
        },
        ["rust", "deps", package, _, ..] if tail.len() == parts.len() => {
            Some(Source::foreign(&tail[2..], Role::System, package))
        }
        ["library", package @ ("std" | "core" | "alloc"), "src", ..] => {
            Some(Source::foreign(tail, Role::System, package))
        }
        _ => None,
    })
}

fn of_memplan(parts: &[&str]) -> Option<Source> {
    tails(parts).find_map(|tail| match tail {
        [folder, "src" | "include" | "preload", _, ..]
            if is_memplan_crate(&without_version(folder).replace('-', "_")) =>
        {
            Some(Source::foreign(tail, Role::System, folder))
        }
        ["include", "memplan.h" | "memplan.hpp" | "memplan_malloc.h"] => {
            Some(Source::foreign(&tail[1..], Role::System, "memplan"))
        }
        _ => None,
    })
}

fn of_cargo_home(parts: &[&str]) -> Option<Source> {
    tails(parts).find_map(|tail| match tail {
        ["registry", "src", _host, package, _, ..] if without_version(package) != *package => {
            Some(Source::foreign(&tail[3..], Role::Dependency, package))
        }
        ["git", "checkouts", repository, _commit, inside @ ..] => {
            let repository = repository.rsplit_once('-')?.0;
            let parts = [&[repository], inside].concat();
            Some(Source::foreign(
                &parts,
                Role::Dependency,
                crate_folder(&parts).unwrap_or(repository),
            ))
        }
        _ => None,
    })
}

fn of_installed_header(parts: &[&str], is_absolute: bool) -> Option<Source> {
    let of_compiler = tails(parts).find_map(|tail| match tail {
        ["include", "c++", "v1", ..] => Some(Source::foreign(&tail[1..], Role::System, "libc++")),
        ["include", "c++", _, ..] => Some(Source::foreign(&tail[1..], Role::System, "libstdc++")),
        ["include", _target, "c++", _, ..] => {
            Some(Source::foreign(&tail[2..], Role::System, "libstdc++"))
        }
        ["libstdc++-v3", _, ..] => Some(Source::foreign(tail, Role::System, "libstdc++")),
        ["lib", compiler @ ("gcc" | "clang"), .., "include", _] => Some(Source::foreign(
            &tail[tail.len() - 1..],
            Role::System,
            compiler,
        )),
        ["VC", "Tools", "MSVC", _version, rest @ ..] => {
            Some(Source::foreign(rest, Role::System, "msvc"))
        }
        _ => None,
    });
    of_compiler.or_else(|| {
        let (["usr", "include", header @ ..] | ["usr", "local", "include", header @ ..]) = parts
        else {
            return None;
        };
        let header = &header[usize::from(header.first()?.contains("-linux-"))..];
        let top = header.first().filter(|_| is_absolute)?;
        Some(if C_RUNTIME_HEADERS.contains(top) {
            Source::foreign(header, Role::System, "libc")
        } else {
            Source::foreign(header, Role::Dependency, stem(top))
        })
    })
}

fn of_third_party(parts: &[&str], folders: &[&str]) -> Option<Source> {
    let inside = tails(parts).find(|tail| tail.len() > 1 && is_among(tail[0], folders))?;
    let package = if inside.len() == 2 {
        stem(inside[1])
    } else {
        inside[1].trim_end_matches("-src")
    };
    Some(Source::foreign(&inside[1..], Role::Dependency, package))
}

pub fn is_memplan_crate(name: &str) -> bool {
    MEMPLAN_CRATES.contains(&name)
}

pub fn is_among(folder: &str, names: &[&str]) -> bool {
    names.iter().any(|it| it.eq_ignore_ascii_case(folder))
}

/// The folder that holds `src`.
pub fn crate_folder<'a>(parts: &[&'a str]) -> Option<&'a str> {
    Some(parts.windows(2).rfind(|it| it[1] == "src")?[0])
}

/// Without `.` and `..`. The path may be of another machine, so this asks no file system.
pub fn components(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

fn tails<'b, 'a>(parts: &'b [&'a str]) -> impl Iterator<Item = &'b [&'a str]> {
    (0..parts.len()).map(|at| &parts[at..])
}

/// How many of the first components are a home folder.
fn home_length(parts: &[&str]) -> usize {
    match parts {
        ["root", _, ..] => 1,
        ["home" | "Users", _, _, ..] => 2,
        [_drive, "Users", _, _, ..] => 3,
        _ => 0,
    }
}

/// For a file far from where the compiler ran: keeps it from `src` on, or with its own folder.
fn guess_root(parts: &[&str]) -> usize {
    let sources = parts
        .iter()
        .rposition(|it| is_among(it, &["src", "source", "include"]));
    sources.unwrap_or(parts.len().saturating_sub(2))
}

/// `indexmap` for `indexmap-2.7.0`.
fn without_version(folder: &str) -> &str {
    let is_version = |text: &str| {
        text.split_once('.')
            .is_some_and(|(major, _)| major.parse::<u64>().is_ok())
    };
    let dash = folder
        .match_indices('-')
        .find(|(at, _)| is_version(&folder[at + 1..]));
    dash.map_or(folder, |(at, _)| &folder[..at])
}

fn stem(name: &str) -> &str {
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line has a path, its short form, its role and its package.
    fn check(project: &str, table: &str) {
        for line in table.trim().lines() {
            let (path, expected) = line.trim().split_once(' ').unwrap();
            let source = Source::new(
                path,
                Folders {
                    project: Some(project),
                    unit: None,
                },
            );
            let package = source.package.as_deref().unwrap_or("-");
            assert_eq!(
                format!("{} {} {package}", source.short_path, source.role.as_str()),
                expected
            );
        }
    }

    #[test]
    fn rust_paths_are_short_and_have_an_owner() {
        check(
            "/home/one/quest",
            r"
            /home/one/quest/src/combat.rs src/combat.rs user -
            /home/one/quest/registry/src/items/sword/mod.rs registry/src/items/sword/mod.rs user -
            /home/one/engine/src/lib.rs engine/src/lib.rs user -
            /home/two/code/engine/src/lib.rs src/lib.rs user -
            /home/two/lib.rs lib.rs user -
            /home/one/.cargo/registry/src/index-19/md-5-0.10.0-rc.1/src/lib.rs md-5-0.10.0-rc.1/src/lib.rs dependency md_5
            C:\Users\one\.cargo\registry\src\index-19\slab-0.4.9\src\lib.rs slab-0.4.9/src/lib.rs dependency slab
            /home/one/.cargo/git/checkouts/bevy-f7ff/0a1b/crates/bevy_ecs/src/world.rs bevy/crates/bevy_ecs/src/world.rs dependency bevy_ecs
            /home/one/quest/vendor/slab/src/lib.rs slab/src/lib.rs dependency slab
            /rustc/5980/library/alloc/src/vec/mod.rs library/alloc/src/vec/mod.rs system alloc
            /home/one/.rustup/toolchains/a/lib/rustlib/src/rust/library/core/src/ops.rs library/core/src/ops.rs system core
            /rust/deps/hashbrown-0.15.2/src/raw/mod.rs hashbrown-0.15.2/src/raw/mod.rs system hashbrown
            /home/one/memplan/crates/memplan-engine/src/heap.rs memplan-engine/src/heap.rs system memplan_engine",
        );
    }

    #[test]
    fn memplans_tests_and_demos_are_users() {
        check(
            "/src/memplan",
            "
            /src/memplan/crates/memplan/src/lib.rs memplan/src/lib.rs system memplan
            /src/memplan/crates/memplan/tests/tags.rs crates/memplan/tests/tags.rs user -
            /src/memplan/demos/dungeon/src/main.rs demos/dungeon/src/main.rs user -
            /src/memplan/bench/src/main.rs bench/src/main.rs user -",
        );
    }

    #[test]
    fn c_paths_are_short_and_have_an_owner() {
        check("/vendor/quest/build", "
            /vendor/quest/build/../src/map.c src/map.c user -
            /vendor/quest/external/stb_image.h stb_image.h dependency stb_image
            /vendor/quest/build/_deps/fmt-src/src/os.cc fmt-src/src/os.cc dependency fmt
            /usr/include/boost/any.hpp boost/any.hpp dependency boost
            /usr/include/x86_64-linux-gnu/bits/stdio2.h bits/stdio2.h system libc
            /usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/vector c++/12/vector system libstdc++");
    }

    #[test]
    fn a_program_built_in_the_registry_is_the_users() {
        let project = "/home/one/.cargo/registry/src/index-19/quest-1.0.0";
        check(
            project,
            &format!("{project}/src/main.rs src/main.rs user -"),
        );
        check(
            project,
            &format!("{project}/../slab-0.4.9/src/lib.rs slab-0.4.9/src/lib.rs dependency slab"),
        );
    }
}
