//! Finds the function that contains an address, by the ELF symbols.

use object::{Object, ObjectSymbol, SymbolKind};

pub struct Symbol<'a> {
    pub address: u64,
    size: u64,
    pub name: &'a str,
}

/// Sorted by address, with one name for each.
pub struct SymbolTable<'a>(Vec<Symbol<'a>>);

impl<'a> SymbolTable<'a> {
    /// The files are all of one build.
    pub fn new(files: &[object::File<'a>]) -> Self {
        let mut symbols = Vec::new();
        for file in files {
            // On Arm the lowest bit says that the code is Thumb.
            let mask = !u64::from(file.architecture() == object::Architecture::Arm);
            let all = file.symbols().chain(file.dynamic_symbols());
            let functions = all
                .filter(|it| it.kind() == SymbolKind::Text && !it.is_undefined() && it.size() > 0);
            symbols.extend(functions.filter_map(|it| {
                Some(Symbol {
                    address: it.address() & mask,
                    size: it.size(),
                    name: it.name().ok()?,
                })
            }));
        }
        // Of aliases such as `__libc_malloc` and `malloc`, the shortest is the best known.
        symbols.sort_unstable_by_key(|it| (it.address, it.name.len(), it.name));
        symbols.dedup_by_key(|it| it.address);
        symbols.shrink_to_fit();
        Self(symbols)
    }

    pub fn name_at(&self, address: u64) -> Option<&'a str> {
        let after = self.0.partition_point(|it| it.address <= address);
        let symbol = self.0[..after].last()?;
        (address - symbol.address < symbol.size).then_some(symbol.name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Symbol<'a>> {
        self.0.iter()
    }
}
