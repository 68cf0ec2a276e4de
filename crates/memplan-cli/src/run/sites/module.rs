//! An executable or a library: its symbols, and what each of its functions is to a call site.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memplan_engine::owners::{Role, Rule};
use memplan_symbols::{UnwindTables, demangle, is_runtime, is_wrapper};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

/// A function with no symbol is taken for a wrapper if it has at most this many bytes of code.
const LONGEST_UNNAMED_WRAPPER: u64 = 256;

pub struct Module {
    pub name: String,
    /// With its file kept open, as the program may delete or replace it.
    pub identity: memplan_symbols::Module,
    /// The offsets of each segment in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    /// In address order, with mangled names.
    functions: Vec<(Range<u64>, String)>,
    /// The address and the bytes of `.eh_frame_hdr` and of `.eh_frame`.
    tables: [Option<(u64, Vec<u8>)>; 2],
}

impl Module {
    pub fn new(path: &Path, file: File, is_program: bool) -> Option<Self> {
        #[allow(unsafe_code)]
        // SAFETY: the bytes must not change during this call. The program is running this code, and
        // would not survive that either.
        let data = unsafe { memmap2::Mmap::map(&file) }.ok()?;
        let elf = object::File::parse(&*data).ok()?;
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
            identity: memplan_symbols::Module {
                path: path.to_owned(),
                build_id: elf.build_id().ok().flatten().unwrap_or_default().to_vec(),
                is_program,
                file: Some(Arc::new(file)),
            },
            segments: segments.collect(),
            functions,
            tables: [".eh_frame_hdr", ".eh_frame"].map(|name| {
                let section = elf.section_by_name(name)?;
                Some((section.address(), section.data().ok()?.to_vec()))
            }),
        })
    }

    /// Gives up all that only a loaded module needs.
    pub fn close(&mut self) {
        (self.identity.file, self.functions, self.tables) = (None, Vec::new(), [None, None]);
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (offsets, address) = self.segments.iter().find(|(it, _)| it.contains(&offset))?;
        address.checked_add(offset - offsets.start)
    }

    /// The symbol of the function that made the call that returns to `address`.
    fn caller_at(&self, address: u64) -> Option<&str> {
        let after = self
            .functions
            .partition_point(|(code, _)| code.start < address);
        let (code, name) = self.functions[..after].last()?;
        (address <= code.end).then_some(name)
    }

    /// How to get past the function that `address` is in, and what it is to a call site.
    pub fn frame_at(&self, address: u64) -> (Rule, Role) {
        let [index, entries] =
            (self.tables.each_ref()).map(|it| it.as_ref().map(|(at, bytes)| (*at, &bytes[..])));
        let unwinding = (index.zip(entries))
            .and_then(|(index, entries)| UnwindTables { index, entries }.at(address));
        let role = match self.caller_at(address) {
            _ if is_runtime(&self.name) => Role::Runtime,
            Some("_start") => Role::Runtime,
            Some(symbol) if is_wrapper(&demangle(symbol)) => Role::Wrapper,
            None if unwinding.is_some_and(|it| it.rule == Rule::Outermost) => Role::Runtime,
            None if unwinding.is_some_and(|it| it.code_size <= LONGEST_UNNAMED_WRAPPER) => {
                Role::Wrapper
            }
            _ => Role::Site,
        };
        // The loader's entry point, from which it calls constructors, has no table.
        let without_table = if self.name.starts_with("ld-linux") {
            Rule::Outermost
        } else {
            Rule::Unknown
        };
        (unwinding.map_or(without_table, |it| it.rule), role)
    }
}
