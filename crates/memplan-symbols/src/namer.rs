//! The way in: names addresses, and keeps what it read of each module.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::image::Image;
use crate::search::Search;
use crate::{Frame, Module};

/// Names return addresses. It keeps the modules' files mapped until it is dropped.
pub struct Namer {
    search: Search,
    /// By build ID, which is empty for all the modules that have none.
    images: HashMap<Vec<u8>, Vec<(Module, Image)>>,
}

impl Namer {
    /// The folders are searched for a module's symbols after the places where a debugger looks.
    pub fn new(extra_symbol_folders: Vec<PathBuf>) -> Self {
        Self {
            search: Search::new(extra_symbol_folders),
            images: HashMap::new(),
        }
    }

    /// The frames at a return address of an ELF module, from the innermost out, or none if it
    /// cannot be named. `return_offset` is the address as the module's file gives it.
    pub fn name(&mut self, module: &Module, return_offset: u64) -> Vec<Frame> {
        // The instruction after a call may belong to another line, or to another function.
        let Some(call) = return_offset.checked_sub(1) else {
            return Vec::new();
        };
        let images = self.images.entry(module.build_id.clone()).or_default();
        images.retain(|(known, image)| !(is_same(known, module) && image.has_changed()));
        let index = images
            .iter()
            .position(|(known, _)| is_same(known, module))
            .unwrap_or_else(|| {
                images.push((module.clone(), Image::load(module, &self.search)));
                images.len() - 1
            });
        images[index].1.frames_at(call, &self.search)
    }

    /// As [`name`](Self::name), for a return address of this process in any executable format.
    #[cfg(any(test, not(target_os = "linux")))]
    pub fn name_loaded(&mut self, return_address: usize) -> Vec<Frame> {
        crate::portable::frames_at(return_address)
    }
}

/// For modules with equal build IDs. Two builds that have none can still be held open apart.
fn is_same(a: &Module, b: &Module) -> bool {
    let file = |module: &Module| module.file.as_ref().map(Arc::as_ptr);
    a.path.as_os_str() == b.path.as_os_str() && a.is_program == b.is_program && file(a) == file(b)
}
