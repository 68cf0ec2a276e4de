//! From return addresses to places, and from those to names.
//!
//! While the program runs, each new address is placed in its file and given a role and an unwind
//! rule, which needs only symbols. Debug information is read by `naming.rs`.

mod labels;
mod module;
mod naming;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use memplan_engine::owners::{FIRST_PLACE, Frame, PlaceId, Role};
use procfs::process::{MMPermissions, MMapPath, MemoryMap, Process};

use self::module::Module;
use self::naming::Naming;
use super::ledger::PLACES;

/// A return address.
struct Place {
    module: usize,
    /// As its file gives it.
    address: u64,
    role: Role,
    /// Once it has been named.
    frames: Option<Arc<[memplan_symbols::Frame]>>,
}

/// A path and an inode.
type FileId = (PathBuf, u64);

pub struct Sites {
    /// The program's executable mappings, when they were last read.
    mappings: Vec<MemoryMap>,
    /// Where those that it started with begin. They are never unloaded.
    permanent: HashSet<u64>,
    /// A path that opens the program, even once it has been deleted.
    executable: PathBuf,
    modules: Vec<Module>,
    /// `None` for a file that cannot be read.
    module_indices: HashMap<FileId, Option<usize>>,
    /// From `FIRST_PLACE` on.
    places: Vec<Place>,
    ids: HashMap<(usize, u64), PlaceId>,
    naming: Naming,
}

impl Sites {
    pub fn new() -> Self {
        Self {
            mappings: Vec::new(),
            permanent: HashSet::new(),
            executable: PathBuf::new(),
            modules: Vec::new(),
            module_indices: HashMap::new(),
            places: Vec::new(),
            ids: HashMap::new(),
            naming: Naming::new(),
        }
    }

    /// Every place given out so far is below this.
    pub fn count(&self) -> usize {
        FIRST_PLACE as usize + self.places.len()
    }

    pub fn start_program(&mut self, process: i32, executable: PathBuf) {
        self.read_mappings(process);
        self.permanent = self.mappings.iter().map(|it| it.address.0).collect();
        self.executable = executable;
    }

    /// Names the places of the libraries that have gone, before another build is copied over them.
    pub fn note_unloading(&mut self, process: i32) {
        self.read_mappings(process);
        let loaded: HashSet<_> = self.mappings.iter().map(|it| it.inode).collect();
        let gone = self
            .module_indices
            .extract_if(|(_, inode), _| !loaded.contains(inode));
        let gone: HashSet<_> = gone.filter_map(|(_, index)| index).collect();
        if gone.is_empty() {
            return;
        }
        for index in 0..self.places.len() {
            if gone.contains(&self.places[index].module) {
                self.named(FIRST_PLACE + index as PlaceId);
            }
        }
        gone.into_iter()
            .for_each(|index| self.modules[index].close());
    }

    /// `thread` is the one that asks, since the main thread may have exited.
    pub fn frame_at(&mut self, address: u64, thread: i32) -> Frame {
        let Some((module, address, is_unloadable)) = self.locate(address, thread) else {
            return Frame::UNKNOWN;
        };
        let (rule, role) = self.modules[module].frame_at(address);
        let next = self.count();
        let id = *self.ids.entry((module, address)).or_insert_with(|| {
            if next == PLACES {
                return 0;
            }
            self.places.push(Place {
                module,
                address,
                role,
                frames: None,
            });
            (self.naming).expect(next as PlaceId, &self.modules[module].identity, address);
            next as PlaceId
        });
        Frame::new(id, rule, role, is_unloadable)
    }

    /// Whether it is in the C or C++ runtime.
    pub fn is_runtime(&self, id: PlaceId) -> bool {
        self.get(id)
            .is_some_and(|place| place.role == Role::Runtime)
    }

    fn get(&self, id: PlaceId) -> Option<&Place> {
        self.places.get(id.checked_sub(FIRST_PLACE)? as usize)
    }

    fn read_mappings(&mut self, thread: i32) {
        let mappings = Process::new(thread).and_then(|it| it.maps());
        self.mappings = mappings.map_or(Vec::new(), |it| it.0);
        (self.mappings).retain(|it| it.perms.contains(MMPermissions::EXECUTE));
    }

    /// The module, the address in its file, and whether it can be unloaded.
    fn locate(&mut self, address: u64, thread: i32) -> Option<(usize, u64, bool)> {
        let holds =
            |mapping: &&MemoryMap| (mapping.address.0..mapping.address.1).contains(&address);
        if !self.mappings.iter().any(|it| holds(&it)) {
            self.read_mappings(thread);
        }
        let mapping = self.mappings.iter().find(holds)?;
        let MMapPath::Path(path) = &mapping.pathname else {
            return None;
        };
        let entry = self.module_indices.entry((path.clone(), mapping.inode));
        let module = (*entry.or_insert_with(|| {
            let is_program = fs::read_link(&self.executable).is_ok_and(|it| it == *path);
            let file = File::open(if is_program { &self.executable } else { path }).ok()?;
            self.modules.push(Module::new(path, file, is_program)?);
            Some(self.modules.len() - 1)
        }))?;
        let address =
            self.modules[module].address_of(address - mapping.address.0 + mapping.offset)?;
        Some((
            module,
            address,
            !self.permanent.contains(&mapping.address.0),
        ))
    }
}
