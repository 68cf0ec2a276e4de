//! Which crate a Rust symbol is from, and whose that crate is, for code that has no line tables.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use memchr::memmem;

use crate::Role;
use crate::files::{MappedFile, real_folder};
use crate::sources::{Folders, Source, is_memplan_crate};

/// With those that the standard library is built from, unless the program has a copy of its own.
const STANDARD_CRATES: [&str; 17] = [
    "std",
    "core",
    "alloc",
    "test",
    "__rustc",
    "compiler_builtins",
    "panic_unwind",
    "panic_abort",
    "std_detect",
    "hashbrown",
    "addr2line",
    "gimli",
    "object",
    "memchr",
    "adler2",
    "miniz_oxide",
    "rustc_demangle",
];

/// Enough for the part of a path that names a crate.
const LONGEST_PATH: usize = 512;

/// The roles of a module's crates. One that is not known is the user's.
#[derive(Default)]
pub struct Crates(HashMap<String, Role>);

impl Crates {
    /// `constants` is the module's read-only data.
    pub fn discover(module: &Path, constants: &[u8], main_crate: Option<&str>) -> Self {
        let mut crates = Self::default();
        crates.read_panic_locations(constants);
        crates.read_cargo_records(module);
        crates
            .0
            .extend(main_crate.map(|it| (it.to_owned(), Role::User)));
        crates
    }

    pub fn role(&self, name: &str) -> Role {
        match self.0.get(name) {
            _ if is_memplan_crate(name) => Role::System,
            Some(&role) => role,
            None if STANDARD_CRATES.contains(&name) => Role::System,
            None => Role::User,
        }
    }

    /// The crate that has a function's code. `function` is the demangled `symbol`.
    pub fn defining<'a>(&self, symbol: &'a str, function: &'a str) -> Option<&'a str> {
        if let Some(name) = crate_of_v0_symbol(symbol) {
            return Some(name);
        }
        let Some((own_type, own_trait)) = split_at_trait(function) else {
            return first_crate(function);
        };
        // The only other v0 symbols are those of a trait's default methods.
        let own_type = first_crate(own_type).filter(|_| !symbol.starts_with("_R"));
        // An `impl` is in the crate of its type or of its trait, whichever depends on the other.
        own_type
            .into_iter()
            .chain(first_crate(own_trait))
            .min_by_key(|it| self.role(it))
    }

    /// Even a stripped build has the path of each file that can panic.
    fn read_panic_locations(&mut self, constants: &[u8]) {
        for marker in ["/registry/src/", "/git/checkouts/", "/vendor/"] {
            for at in memmem::find_iter(constants, marker) {
                let text = &constants[at..constants.len().min(at + LONGEST_PATH)];
                let Some(end) = memmem::find(text, b".rs") else {
                    continue;
                };
                let source = Source::new(
                    &String::from_utf8_lossy(&text[..end + 3]),
                    Folders::default(),
                );
                self.0.extend(source.package.map(|it| (it, source.role)));
            }
        }
    }

    /// Cargo leaves a `deps/CRATE-HASH.d` for each crate, which starts `OUTPUT: FIRST_SOURCE`.
    fn read_cargo_records(&mut self, module: &Path) {
        let folder = real_folder(module);
        // Tests are in `deps` themselves, and examples are in a folder beside it.
        let entries = fs::read_dir(folder.join("deps"))
            .or_else(|_| fs::read_dir(folder.with_file_name("deps")));
        let read = |path: &Path| {
            let name = path
                .file_name()?
                .to_str()?
                .strip_suffix(".d")?
                .rsplit_once('-')?
                .0;
            let record = MappedFile::open(path)?;
            let text =
                String::from_utf8_lossy(&record.bytes[..record.bytes.len().min(2 * LONGEST_PATH)]);
            let first_source = text.split_once(": ")?.1.split_inclusive(".rs").next()?;
            let folders = Folders {
                project: folder.to_str(),
                unit: None,
            };
            Some((name.to_owned(), Source::new(first_source, folders).role))
        };
        let mut recorded = HashMap::new();
        for (name, role) in entries
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|it| read(&it.path()))
        {
            // A crate that is both patched and in a registry is in doubt, and so the user's.
            recorded
                .entry(name)
                .and_modify(|it: &mut Role| *it = role.min(*it))
                .or_insert(role);
        }
        self.0.extend(recorded);
    }
}

/// A v0 symbol starts with the path of its `impl`, which the demangler does not print. Only that
/// tells the user's `<X as Clone>::clone` from the standard library's `<X as ToString>::to_string`.
fn crate_of_v0_symbol(symbol: &str) -> Option<&str> {
    fn skip_disambiguator(text: &str) -> &str {
        text.strip_prefix('s')
            .and_then(|it| it.split_once('_'))
            .map_or(text, |(_, rest)| rest)
    }
    let mut rest = symbol.strip_prefix("_R")?;
    loop {
        let (tag, after) = rest.split_at_checked(1)?;
        rest = match tag {
            "I" => after,
            "N" => after.get(1..)?,
            "M" | "X" => skip_disambiguator(after),
            "C" => {
                let counted = skip_disambiguator(after);
                let (length, name) =
                    counted.split_at(counted.find(|it: char| !it.is_ascii_digit())?);
                return name
                    .strip_prefix('_')
                    .unwrap_or(name)
                    .get(..length.parse().ok()?);
            }
            _ => return None,
        };
    }
}

/// The two sides of `<Type as Trait>::method`.
fn split_at_trait(function: &str) -> Option<(&str, &str)> {
    let inside = function.strip_prefix('<')?;
    let is_outermost = |before: &str| {
        before.matches('<').count() + before.matches("->").count() == before.matches('>').count()
    };
    let (at, _) = inside
        .match_indices(" as ")
        .find(|(at, _)| is_outermost(&inside[..*at]))?;
    Some((&inside[..at], &inside[at + 4..]))
}

/// `game` for `&mut [game::Enemy]`, and none for `T` or `u8`.
fn first_crate(path: &str) -> Option<&str> {
    let (before, _) = path.split_once("::")?;
    before
        .rsplit(|it: char| !it.is_alphanumeric() && it != '_')
        .next()
        .filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impl_is_in_the_crate_that_depends_on_the_other() {
        let constants =
            b"full/home/one/.cargo/registry/src/index-19/index-map-2.7.0/src/map.rssrc/main.rs";
        let crates = Crates::discover(Path::new("/absent/game"), constants, Some("game"));
        for (function, name, role) in [
            ("<game::X as core::clone::Clone>::clone", "game", Role::User),
            (
                "<alloc::vec::Vec<game::X> as core::clone::Clone>::clone",
                "alloc",
                Role::System,
            ),
            (
                "<alloc::vec::Vec<<T as game::A>::B> as core::clone::Clone>::clone",
                "alloc",
                Role::System,
            ),
            (
                "<T as alloc::string::ToString>::to_string",
                "alloc",
                Role::System,
            ),
            ("core::ptr::drop_in_place<game::X>", "core", Role::System),
            (
                "<index_map::Map<K> as physics::Load>::load",
                "physics",
                Role::User,
            ),
            (
                "<&mut [u8] as index_map::Key>::own",
                "index_map",
                Role::Dependency,
            ),
            (
                "<memplan::Tagged<A> as core::alloc::global::GlobalAlloc>::alloc",
                "memplan",
                Role::System,
            ),
        ] {
            assert_eq!(crates.defining("_ZN", function), Some(name));
            assert_eq!(crates.role(name), role, "{name}");
        }
    }
}
