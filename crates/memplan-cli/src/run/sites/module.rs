//! An executable or a library: its symbols, and what each of its functions is to a call site.

use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

use super::names;
use super::unwind::UnwindTables;
use crate::run::ledger::{Frame, Role};

/// A function with no symbol is taken for a wrapper if it has at most this many bytes of code.
const LONGEST_UNNAMED_WRAPPER: u64 = 256;

pub struct Module {
    pub name: String,
    /// Kept open, as the program may delete or replace it.
    file: File,
    build_id: Vec<u8>,
    /// The offsets of each segment in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    /// In address order, with mangled names.
    functions: Vec<(Range<u64>, String)>,
    tables: Option<UnwindTables>,
}

impl Module {
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let data = ReadCache::new(file.try_clone().ok()?);
        let elf = object::File::parse(&data).ok()?;
        let segments = elf.segments().map(|segment| {
            let (offset, size) = segment.file_range();
            (offset..offset.saturating_add(size), segment.address())
        });
        let mut functions: Vec<_> = (elf.symbols().chain(elf.dynamic_symbols()))
            .filter(|it| it.kind() == SymbolKind::Text && it.size() > 0)
            .filter_map(|it| {
                Some((
                    it.address()..it.address().checked_add(it.size())?,
                    it.name().ok()?.to_owned(),
                ))
            })
            .collect();
        functions.sort_by_key(|(code, _)| code.start);
        Some(Self {
            name: path.file_name()?.to_string_lossy().into_owned(),
            file,
            build_id: elf.build_id().ok().flatten().unwrap_or_default().to_vec(),
            segments: segments.collect(),
            functions,
            tables: UnwindTables::of(&elf),
        })
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (offsets, address) = self.segments.iter().find(|(it, _)| it.contains(&offset))?;
        address.checked_add(offset - offsets.start)
    }

    /// The symbol of the function that made the call that returns to `address`.
    pub fn caller_at(&self, address: u64) -> Option<&str> {
        let after = self
            .functions
            .partition_point(|(code, _)| code.start < address);
        let (code, name) = self.functions[..after].last()?;
        (address <= code.end).then_some(name)
    }

    /// All of the frame but its site.
    pub fn frame_at(&self, address: u64) -> Frame {
        let rule = self.tables.as_ref().and_then(|it| it.rule_at(address));
        let role = match self.caller_at(address) {
            _ if names::is_runtime(&self.name) => Role::Runtime,
            Some("_start") => Role::Runtime,
            Some(symbol) if names::is_wrapper(&names::demangle(symbol)) => Role::Wrapper,
            None if rule.is_some_and(|it| it.code_size <= LONGEST_UNNAMED_WRAPPER) => Role::Wrapper,
            _ => return Frame::default(),
        };
        match rule.and_then(|it| it.frame) {
            Some(frame) => Frame { role, ..frame },
            None => Frame {
                role: Role::DeadEnd,
                ..Frame::default()
            },
        }
    }

    /// The file with its debug information: one that the system keeps apart, or else its own.
    pub fn debug_path(&self) -> PathBuf {
        let id: String = self
            .build_id
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let separate = (id.split_at_checked(2)).map(|(folder, rest)| {
            PathBuf::from(format!("/usr/lib/debug/.build-id/{folder}/{rest}.debug"))
        });
        (separate.filter(|path| path.exists()))
            .unwrap_or_else(|| format!("/proc/self/fd/{}", self.file.as_raw_fd()).into())
    }
}
