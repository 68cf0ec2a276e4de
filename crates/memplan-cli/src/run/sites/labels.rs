//! The names of call sites, from debug information where there is any.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use addr2line::Loader;

use super::{Place, Sites, names};
use crate::run::ledger::SiteId;

pub struct Labels<'a> {
    sites: &'a Sites,
    /// By module, loaded on first use.
    loaders: HashMap<usize, Option<Loader>>,
    /// Paths below this are shown without it, so that two checkouts give the same labels.
    folder: PathBuf,
}

/// One of the functions, inlined in each other, that an address is in.
struct Source {
    function: Option<String>,
    file: String,
    line: u32,
}

impl<'a> Labels<'a> {
    pub(super) fn new(sites: &'a Sites) -> Self {
        Self {
            sites,
            loaders: HashMap::new(),
            folder: env::current_dir().unwrap_or_default(),
        }
    }

    /// `load at src/level.c:88`, `load (game+0x1a2b)` or `game+0x1a2b`, by what is known.
    pub fn of(&mut self, site: SiteId) -> String {
        let Some(&Some(Place {
            module: index,
            address,
        })) = self.sites.places.get(usize::from(site))
        else {
            return "(unknown code)".to_owned();
        };
        let module = &self.sites.modules[index];
        let loader = self
            .loaders
            .entry(index)
            .or_insert_with(|| Loader::new(module.debug_path()).ok());
        let source = loader
            .as_ref()
            .and_then(|it| source_of(it, address.checked_sub(1)?));
        let symbol = module.caller_at(address).map(names::demangle);
        let offset = format!("{}+{address:#x}", module.name);
        match (source, symbol) {
            (
                Some(Source {
                    function,
                    file,
                    line,
                }),
                symbol,
            ) => {
                let file = Path::new(&file);
                let file = file.strip_prefix(&self.folder).unwrap_or(file).display();
                format!("{} at {file}:{line}", function.or(symbol).unwrap_or(offset))
            }
            (None, Some(symbol)) => format!("{symbol} ({offset})"),
            (None, None) => offset,
        }
    }
}

/// The innermost function that is not a wrapper, or else the outermost.
fn source_of(loader: &Loader, address: u64) -> Option<Source> {
    let mut frames = loader.find_frames(address).ok()?;
    let mut source = None;
    while let Ok(Some(frame)) = frames.next() {
        let Some((file, line)) = frame.location.and_then(|it| it.file.zip(it.line)) else {
            continue;
        };
        let function =
            (frame.function.as_ref()).and_then(|it| Some(names::demangle(&it.raw_name().ok()?)));
        let is_wrapper =
            names::is_standard_source(file) || function.as_deref().is_some_and(names::is_wrapper);
        source = Some(Source {
            function,
            file: file.to_owned(),
            line,
        });
        if !is_wrapper {
            break;
        }
    }
    source
}
