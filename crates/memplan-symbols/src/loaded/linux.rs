//! On Linux a place is an offset in one build of one module, so it outlives the module.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memplan_engine::owners::{self, PlaceId, Role, Rule, Table};
use memplan_engine::sync::Link;

pub use super::loader::unloads;
use super::loader::{self, Loaded};
use super::{key_of, place_of};
use crate::{Frame, Module, Namer};

const OWN_FILE: &CStr = c"/proc/self/exe";
/// Each takes one of the program's descriptors.
const MOST_HELD_FILES: usize = 64;

static MODULES: Table<Known, 1024> = Table::new();

struct Known {
    path: Inline<1024>,
    build_id: Inline<64>,
    is_program: bool,
    /// For a library that can be unloaded, since the next build may take its path.
    file: Option<File>,
    /// The same, in the form that a [`Module`] shares. Nothing waits for it, as a forked child would for ever.
    shared: Link<Option<Arc<File>>>,
}

/// Some bytes, or none if there were too many.
struct Inline<const N: usize>([u8; N], usize);

impl<const N: usize> Inline<N> {
    fn new(bytes: &[u8]) -> Self {
        let mut copy = Self([0; N], 0);
        if let Some(room) = copy.0.get_mut(..bytes.len()) {
            room.copy_from_slice(bytes);
            copy.1 = bytes.len();
        }
        copy
    }

    fn get(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

/// What is at a return address that this thread will come back to.
pub fn describe(address: usize) -> owners::Frame {
    let frame = loader::with_module_at(address, |module| {
        let offset = address.wrapping_sub(module.bias);
        let place = number_of(module).map_or(0, |number| place_of([number, offset]));
        let unwinding = (module.unwind_tables()).and_then(|it| it.at(address as u64));
        let rule = unwinding
            .filter(|_| cfg!(target_arch = "x86_64"))
            .map(|it| it.rule);
        // The loader's entry point, from which it calls constructors, has no table.
        let without_table = if module.is_loader {
            Rule::Outermost
        } else {
            Rule::Unknown
        };
        owners::Frame::new(
            place,
            rule.unwrap_or(without_table),
            Role::Site,
            module.is_unloadable,
        )
    });
    frame.unwrap_or(owners::Frame::UNKNOWN)
}

fn number_of(module: &Loaded<'_>) -> Option<usize> {
    static HELD_FILES: AtomicUsize = AtomicUsize::new(0);
    let (path, build_id) = (module.path.to_bytes(), module.build_id());
    // Two builds with no ID can be told apart only by the unloading between them.
    let era = if build_id.is_empty() && module.is_unloadable {
        module.unloads
    } else {
        0
    };
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let key = [
        hasher.hash_one(path) as usize,
        hasher.hash_one((build_id, era)) as usize,
    ];
    let (number, _) = MODULES.find(key, || {
        let is_held = module.is_unloadable && HELD_FILES.fetch_add(1, Relaxed) < MOST_HELD_FILES;
        Some(Known {
            path: Inline::new(path),
            build_id: Inline::new(build_id),
            is_program: module.is_program,
            file: is_held.then(|| loader::open(module.path)).flatten(),
            shared: Link::empty(),
        })
    })?;
    Some(number)
}

/// The module and the offset of a place, and its frames.
pub fn name(namer: &mut Namer, place: PlaceId) -> (Option<(Module, u64)>, Vec<Frame>) {
    let found = find(place, Known::module_with_file);
    let frames = found
        .as_ref()
        .map(|(module, offset)| namer.name(module, *offset));
    (found, frames.unwrap_or_default())
}

/// The module of a place and the offset in it, by which it can be named later. It uses no descriptor.
pub fn locate(place: PlaceId) -> Option<(Module, u64)> {
    find(place, Known::module)
}

fn find(place: PlaceId, module: fn(&Known) -> Module) -> Option<(Module, u64)> {
    key_of(place).and_then(|[number, offset]| Some((module(MODULES.get(number)?), offset as u64)))
}

impl Known {
    fn module_with_file(&self) -> Module {
        let open = || match self.is_program {
            true => loader::open(OWN_FILE),
            false => self.file.as_ref()?.try_clone().ok(),
        };
        if self.shared.get().is_none() {
            self.shared.fill(Box::leak(Box::new(open().map(Arc::new))));
        }
        Module {
            file: self.shared.get().cloned().flatten(),
            ..self.module()
        }
    }

    fn module(&self) -> Module {
        let as_path = |bytes| Path::new(OsStr::from_bytes(bytes));
        let path = match self.is_program {
            true => fs::read_link(as_path(OWN_FILE.to_bytes())),
            false => std::path::absolute(as_path(self.path.get())),
        };
        let path = path.unwrap_or_default();
        let bytes = path.as_os_str().as_bytes();
        Module {
            path: PathBuf::from(OsStr::from_bytes(
                bytes.strip_suffix(b" (deleted)").unwrap_or(bytes),
            )),
            build_id: self.build_id.get().to_vec(),
            is_program: self.is_program,
            file: None,
        }
    }
}
