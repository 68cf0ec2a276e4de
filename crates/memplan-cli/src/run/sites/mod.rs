//! From return addresses to places, and from those to names.
//!
//! While the program runs, each new address is placed in its file and given a role and an unwind
//! rule, which needs only symbols. Debug information is read by `naming.rs`.

mod labels;
mod module;
mod naming;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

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

/// The index of a module. Each process that has it loaded holds a clone.
type Loaded = Arc<usize>;

/// The code of one process.
#[derive(Clone, Default)]
pub struct AddressSpace {
    /// Its executable mappings, when they were last read.
    mappings: Vec<MemoryMap>,
    /// Where those that it started with begin. They are never unloaded.
    permanent: HashSet<u64>,
    /// A path that opens the program, even once it has been deleted.
    executable: PathBuf,
    /// `None` for a file that cannot be read.
    modules: HashMap<FileId, Option<Loaded>>,
}

impl AddressSpace {
    /// Of a program that has just started.
    pub fn of(process: i32) -> Self {
        let mut space = Self::default();
        space.move_to(process);
        space.read_mappings(process);
        space.permanent = space.mappings.iter().map(|it| it.address.0).collect();
        space
    }

    /// Makes a copy that of a forked child.
    pub fn move_to(&mut self, process: i32) {
        self.executable = format!("/proc/{process}/exe").into();
    }

    pub fn program(&self) -> PathBuf {
        fs::read_link(&self.executable).unwrap_or_default()
    }

    fn read_mappings(&mut self, thread: i32) {
        let mappings = Process::new(thread).and_then(|it| it.maps());
        self.mappings = mappings.map_or(Vec::new(), |it| it.0);
        (self.mappings).retain(|it| it.perms.contains(MMPermissions::EXECUTE));
    }
}

/// The places of all the processes of a run, which read each file once between them.
pub struct Sites {
    modules: Vec<Module>,
    /// By file and the time when it was written, as another build may be copied over it.
    open: HashMap<(FileId, SystemTime), Loaded>,
    /// From `FIRST_PLACE` on.
    places: Vec<Place>,
    ids: HashMap<(usize, u64), PlaceId>,
    naming: Naming,
}

impl Sites {
    pub fn new() -> Self {
        Self {
            modules: Vec::new(),
            open: HashMap::new(),
            places: Vec::new(),
            ids: HashMap::new(),
            naming: Naming::new(),
        }
    }

    /// Every place given out so far is below this.
    pub fn count(&self) -> usize {
        FIRST_PLACE as usize + self.places.len()
    }

    /// Names the places of the libraries that have gone, before another build is copied over them.
    pub fn note_unloading(&mut self, space: &mut AddressSpace, process: i32) {
        space.read_mappings(process);
        let loaded: HashSet<_> = space.mappings.iter().map(|it| it.inode).collect();
        let gone = (space.modules).extract_if(|(_, inode), _| !loaded.contains(inode));
        let gone: HashSet<_> = gone.filter_map(|(_, index)| Some(*index?)).collect();
        if gone.is_empty() {
            return;
        }
        for index in 0..self.places.len() {
            if gone.contains(&self.places[index].module) {
                self.named(FIRST_PLACE + index as PlaceId);
            }
        }
        let is_unused = |it: &Loaded| gone.contains(&**it) && Arc::strong_count(it) == 1;
        for (_, index) in self.open.extract_if(|_, it| is_unused(it)) {
            self.modules[*index].close();
        }
    }

    /// `thread` is the one that asks, since the main thread may have exited.
    pub fn frame_at(&mut self, space: &mut AddressSpace, address: u64, thread: i32) -> Frame {
        let Some((module, address, is_unloadable)) = self.locate(space, address, thread) else {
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

    /// The module, the address in its file, and whether it can be unloaded.
    fn locate(
        &mut self,
        space: &mut AddressSpace,
        address: u64,
        thread: i32,
    ) -> Option<(usize, u64, bool)> {
        let holds =
            |mapping: &&MemoryMap| (mapping.address.0..mapping.address.1).contains(&address);
        if !space.mappings.iter().any(|it| holds(&it)) {
            space.read_mappings(thread);
        }
        let mapping = space.mappings.iter().find(holds)?;
        let MMapPath::Path(path) = &mapping.pathname else {
            return None;
        };
        let entry = space.modules.entry((path.clone(), mapping.inode));
        let module =
            **(entry.or_insert_with_key(|id| self.load(id, &space.executable))).as_ref()?;
        let address =
            self.modules[module].address_of(address - mapping.address.0 + mapping.offset)?;
        Some((
            module,
            address,
            !space.permanent.contains(&mapping.address.0),
        ))
    }

    fn load(&mut self, id @ (path, _): &FileId, executable: &Path) -> Option<Loaded> {
        let is_program = fs::read_link(executable).is_ok_and(|it| it == *path);
        let file = File::open(if is_program { executable } else { path }).ok()?;
        let key = (id.clone(), file.metadata().ok()?.modified().ok()?);
        if !self.open.contains_key(&key) {
            self.modules.push(Module::new(path, file, is_program)?);
            self.open
                .insert(key.clone(), Arc::new(self.modules.len() - 1));
        }
        self.open.get(&key).cloned()
    }
}
