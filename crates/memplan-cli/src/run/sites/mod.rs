//! From return addresses to call sites.
//!
//! While the program runs, each new address is placed in its file and given a role and an unwind
//! rule, which needs only symbols. Debug information is read afterwards, by [`Labels`].

mod labels;
mod module;
mod names;
mod unwind;

use std::collections::HashMap;
use std::path::PathBuf;

use procfs::process::{MMPermissions, MMapPath, MemoryMap, Process};

pub use self::labels::Labels;
use self::module::Module;
use super::ledger::{Frame, SiteId, UNKNOWN_SITE};

/// A return address, as its file gives it.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Place {
    module: usize,
    address: u64,
}

pub struct Sites {
    /// The program's executable mappings, when they were last read.
    mappings: Vec<MemoryMap>,
    modules: Vec<Module>,
    /// By path and inode; `None` for a file that cannot be read.
    module_indices: HashMap<(PathBuf, u64), Option<usize>>,
    /// By site ID.
    places: Vec<Option<Place>>,
    ids: HashMap<Place, SiteId>,
}

impl Sites {
    pub fn new() -> Self {
        Self {
            mappings: Vec::new(),
            modules: Vec::new(),
            module_indices: HashMap::new(),
            places: vec![None; usize::from(UNKNOWN_SITE) + 1],
            ids: HashMap::new(),
        }
    }

    /// Every ID given out so far is below this.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn labels(&self) -> Labels<'_> {
        Labels::new(self)
    }

    /// Sites keep their IDs, wherever their files are loaded next.
    pub fn forget_addresses(&mut self) {
        self.mappings.clear();
    }

    /// `thread` is the one that asks, since the main thread may have exited.
    pub fn frame_at(&mut self, address: u64, thread: i32) -> Frame {
        self.place_of(address, thread)
            .map_or_else(Frame::default, |place| Frame {
                site: self.id_of(place),
                ..self.modules[place.module].frame_at(place.address)
            })
    }

    fn place_of(&mut self, address: u64, thread: i32) -> Option<Place> {
        let holds =
            |mapping: &&MemoryMap| (mapping.address.0..mapping.address.1).contains(&address);
        if !self.mappings.iter().any(|it| holds(&it)) {
            self.mappings = Process::new(thread).and_then(|it| it.maps()).ok()?.0;
            self.mappings
                .retain(|it| it.perms.contains(MMPermissions::EXECUTE));
        }
        let mapping = self.mappings.iter().find(holds)?;
        let MMapPath::Path(path) = &mapping.pathname else {
            return None;
        };
        let entry = self.module_indices.entry((path.clone(), mapping.inode));
        let module = (*entry.or_insert_with(|| {
            self.modules.push(Module::open(path)?);
            Some(self.modules.len() - 1)
        }))?;
        let address =
            self.modules[module].address_of(address - mapping.address.0 + mapping.offset)?;
        Some(Place { module, address })
    }

    fn id_of(&mut self, place: Place) -> SiteId {
        *self.ids.entry(place).or_insert_with(|| {
            let id = SiteId::try_from(self.places.len());
            id.inspect(|_| self.places.push(Some(place)))
                .unwrap_or(UNKNOWN_SITE)
        })
    }
}
