//! Demangling, and the rules by which `memplan run` picks the one frame of a plain site.
//!
//! Baselines match those sites by name, so `demangle` and the rules must keep their results.
//! The roles in a backtrace follow the finer rules of `roles` and `wrappers`.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// The mangled ones are for templates that defeat the demangler.
const STANDARD_PREFIXES: [&str; 12] = [
    "_ZSt",
    "_ZNSt",
    "_ZNKSt",
    "operator new",
    "std::",
    "__gnu_cxx::",
    "alloc::",
    "core::",
    "hashbrown::",
    "__rust",
    "__rdl_",
    "__rg_",
];

/// A wrapper has one of these words in its name, or is one of the names but for its underscores.
const WRAPPER_WORDS: [&str; 9] = [
    "malloc",
    "calloc",
    "realloc",
    "zalloc",
    "memalign",
    "strdup",
    "strndup",
    "memdup",
    "operatornew",
];
const WRAPPER_NAMES: [&str; 5] = ["alloc", "allocate", "xalloc", "lalloc", "alignedalloc"];

/// A function's name, without its parameters or its hash.
pub fn demangle(symbol: &str) -> String {
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return format!("{name:#}");
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    demangle_cpp(symbol, &options).unwrap_or_else(|| symbol.to_owned())
}

/// `None` too for a name of over a megabyte, as each template in a short symbol can double it.
pub(crate) fn demangle_cpp(symbol: &str, options: &DemangleOptions) -> Option<String> {
    struct Bounded(String);

    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fits = self.0.len() + text.len() <= 1_000_000;
            fits.then(|| self.0.push_str(text)).ok_or(fmt::Error)
        }
    }

    // A short C name such as `f` would be read as a mangled type.
    let parsed = symbol
        .starts_with("_Z")
        .then(|| Symbol::new(symbol).ok())??;
    let mut name = Bounded(String::new());
    parsed.structured_demangle(&mut name, options).ok()?;
    Some(name.0)
}

/// As `demangle`, but the compiler's copies of a function, like `load.cold`, have its own name.
pub(crate) fn function_name(symbol: &str) -> String {
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return format!("{name:#}");
    }
    let is_identifier = |it: &&str| {
        it.bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    };
    let stem = symbol.split(['.', '@']).next().filter(is_identifier);
    demangle(stem.filter(|it| !it.is_empty()).unwrap_or(symbol))
}

pub(crate) fn is_rust_symbol(symbol: &str) -> bool {
    // C++ mangles a variable or a function without parameters much as Rust does, but has no hash.
    let has_hash = || {
        symbol
            .rfind("17h")
            .is_some_and(|at| symbol.as_bytes().get(at + 19) == Some(&b'E'))
    };
    (symbol.starts_with("_R") || has_hash()) && rustc_demangle::try_demangle(symbol).is_ok()
}

/// Whether a function, by its demangled name alone, allocates for its caller.
pub fn is_wrapper(function: &str) -> bool {
    let path = function.trim_start_matches(['<', '&']);
    let is_for_any_type = path.starts_with(['T', '[']) && path.contains(" as alloc::");
    if is_for_any_type || STANDARD_PREFIXES.iter().any(|it| path.starts_with(it)) {
        return true;
    }
    // The compiler's copies of a function have a suffix, as in `xmalloc.part.0`.
    let last = path.rsplit("::").next().and_then(|it| it.split('.').next());
    let words = last.unwrap_or(path).to_ascii_lowercase();
    let name = words.replace(['_', ' '], "");
    WRAPPER_NAMES.contains(&name.as_str())
        || name.ends_with("memalloc")
        || WRAPPER_WORDS
            .iter()
            .any(|it| words.replace(' ', "").contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrappers_are_told_from_their_callers() {
        let wrappers = [
            "xmalloc.part.0",
            "luaM_realloc_",
            "l_alloc",
            "SDL_strdup",
            "_Znwm",
            "_ZNSt6vectorIiSaIiEE17_M_realloc_insertIJiEEEvN9__gnu_cxx17__normal_iteratorIPiS1_EEDpOT_",
            "_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE",
        ];
        for symbol in wrappers {
            assert!(is_wrapper(&demangle(symbol)), "{symbol}");
        }
        for symbol in ["main", "f", "alloc_level", "item_alloc", "_ZN5Level4loadEv"] {
            assert!(!is_wrapper(&demangle(symbol)), "{symbol}");
        }
        assert_eq!(demangle("_ZN5Level4loadEv"), "Level::load");
        assert_eq!(demangle("f"), "f");
    }

    #[test]
    fn a_name_that_would_run_away_stays_mangled() {
        let pair_of = |it| format!("S0_IS{it}_S{it}_E");
        let pairs: String = ('1'..='9').chain('A'..='J').map(pair_of).collect();
        let symbol = format!("_Z1vI1AIiiE{pairs}E");
        assert!(demangle(&symbol) == symbol);
        let short = format!("_Z1vI1AIiiE{}E", pair_of('1'));
        assert!(demangle(&short).starts_with("v<A<int, int>, A<A<"));
    }
}
