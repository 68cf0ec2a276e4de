//! A frame of a backtrace, and the ways to write one.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::capture::holders::Role;
use crate::text::plain;

/// Beyond this many characters, a function's name is shortened in the text.
const LONGEST_FUNCTION: usize = 72;

/// A shortened name keeps its first generic argument, if that is one word of up to this length.
const LONGEST_ARGUMENT: usize = 24;

/// Frames that are equal are one site, whatever their return addresses.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Frame<'a> {
    pub function: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    /// A crate or a library.
    pub package: Option<&'a str>,
    pub role: Role,
    /// Only if there is neither a function nor a file to go by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Address<'a>>,
    /// Only if it stands for no code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address<'a> {
    pub module: Option<&'a str>,
    pub offset: u64,
}

impl<'a> Frame<'a> {
    /// The site of blocks that have no backtrace.
    pub const UNKNOWN: Self = Self {
        function: None,
        file: None,
        line: None,
        package: None,
        role: Role::System,
        address: None,
        mark: None,
    };

    /// The function, or the best that stands in for it. It is not escaped.
    pub fn name(&self) -> String {
        match (self.function, self.file, self.address, self.mark) {
            (Some(function), ..) => function.to_owned(),
            (_, Some(file), ..) => self.with_line(file),
            (_, _, Some(address), _) => address.to_string(),
            (.., Some("cut")) => "(outer frames cut)".to_owned(),
            (.., Some("folded")) => "(small owners, folded together)".to_owned(),
            (.., Some(mark)) => format!("({mark})"),
            (.., None) => "(no known site)".to_owned(),
        }
    }

    /// `quest::spawn (src/combat.rs:19)`, with nothing shortened or escaped.
    pub fn in_full(&self) -> String {
        match self.function.zip(self.file) {
            Some((function, file)) => format!("{function} ({})", self.with_line(file)),
            None => self.name(),
        }
    }

    /// `src/combat.rs:19` with its whole path, which is what a checked build calls a call site.
    pub fn file_and_line(&self) -> Option<String> {
        self.file.map(|file| self.with_line(file))
    }

    /// `src/combat.rs:19`, or without a line, its name.
    pub fn location(&self) -> String {
        match (self.file.zip(self.line), self.function) {
            (Some((file, _)), _) => plain(&self.with_line(short_path(file))),
            (None, Some(function)) => short_function(function),
            (None, None) => plain(&self.name()),
        }
    }

    /// The function, unless [`Self::location`] has already given it.
    pub fn function_at_location(&self) -> Option<String> {
        self.file.and(self.line)?;
        self.function.map(short_function)
    }

    /// `quest::spawn (combat.rs:19)`.
    pub fn as_caller(&self) -> String {
        let function =
            (self.function_at_location()).map(|it| self.crate_in_place_of_name().map_or(it, plain));
        match function.zip(self.file_name()) {
            Some((function, file)) => format!("{function} ({})", plain(&self.with_line(file))),
            None => self.location(),
        }
    }

    /// Its file without the folders, which differ from one checkout to the next.
    pub fn file_name(&self) -> Option<&'a str> {
        self.file.map(file_name)
    }

    /// Whether it is the user's code, and debug information would say more about it.
    pub fn lacks_line(&self) -> bool {
        self.role == Role::User && self.line.is_none()
    }

    /// A Rust dependency's crate says more than a bare `run<T>`, or than the tail of a long name.
    fn crate_in_place_of_name(&self) -> Option<&'a str> {
        let function = self.function?;
        let name = function.split('<').next()?;
        let is_bare = !name.is_empty() && !name.contains("::");
        let says_little = is_bare || short_function(function).starts_with("...");
        let is_rust_dependency = self.role == Role::Dependency && self.file?.ends_with(".rs");
        (self.package).filter(|_| says_little && is_rust_dependency)
    }

    fn with_line(&self, file: &str) -> String {
        match self.line {
            Some(line) => format!("{file}:{line}"),
            None => file.to_owned(),
        }
    }
}

impl fmt::Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(module) = self.module {
            write!(f, "{module}+")?;
        }
        write!(f, "{:#x}", self.offset)
    }
}

impl Serialize for Address<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The last part of a path, which may have been written on another system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A relative path whole, and the last three parts of an absolute one.
fn short_path(path: &str) -> &str {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    match path.rmatch_indices(['/', '\\']).nth(2) {
        Some((slash @ 1.., _)) if is_absolute => &path[slash + 1..],
        _ => path,
    }
}

/// `Pool<Vehicle, ..>`, which tells a C++ template's instances apart, or else `Pool<..>`.
fn short_arguments(arguments: &str) -> String {
    let end = arguments.find(|it: char| !it.is_alphanumeric() && it != '_');
    match arguments.split_at(end.unwrap_or(0)) {
        (first, rest) if (1..=LONGEST_ARGUMENT).contains(&first.len()) && rest.starts_with(',') => {
            format!("<{first}, ..>")
        }
        _ => "<..>".to_owned(),
    }
}

/// A long name loses its generic arguments, and only then its start, which says least.
fn short_function(function: &str) -> String {
    if function.len() <= LONGEST_FUNCTION {
        return plain(function);
    }
    let (mut short, mut depth, mut previous) = (String::new(), 0, ' ');
    for (index, character) in function.char_indices() {
        match character {
            // The bracket of `<T as Trait>::method` follows no name, and stays.
            '<' if depth == 0 && previous.is_alphanumeric() && !short.ends_with("operator") => {
                short += &short_arguments(&function[index + 1..]);
                depth = 1;
            }
            '<' if depth > 0 => depth += 1,
            '>' if depth > 0 && previous != '-' => depth -= 1,
            _ if depth == 0 => short.push(character),
            _ => {}
        }
        previous = character;
    }
    match short.char_indices().nth_back(LONGEST_FUNCTION) {
        Some((start, _)) => format!("...{}", plain(&short[start..])),
        None => plain(&short),
    }
}
