//! This process's code, as the engine and a capture need to know it.

use core::panic::AssertUnwindSafe;
use core::ptr::NonNull;
use std::panic::catch_unwind;
use std::vec::Vec;

use memplan_engine::owners::{self, PlaceId, Program, Route};
use memplan_symbols::{Namer, loaded};

use crate::base::holders::place::{Frame, Module, Place};
use crate::base::holders::store;
use crate::base::system::{with_system_allocator, without_counting};

pub(super) struct Process;

// SAFETY: the rules are read from the loaded code's own tables, and the pages are never unmapped.
unsafe impl Program for Process {
    fn describe(&self, address: usize) -> owners::Frame {
        with_system_allocator(|| loaded::describe(address))
    }

    fn unloads(&self) -> u32 {
        loaded::unloads()
    }

    fn zeroed(&self, len: usize) -> Option<NonNull<u8>> {
        store::zeroed(len).map(NonNull::cast)
    }
}

/// The way to the backtrace of the function that this is inlined in.
#[inline(always)]
pub(super) fn route() -> Route {
    // The system's unwinder may call `malloc`.
    fn unwind(start: usize, visit: &mut dyn FnMut(usize) -> bool) {
        with_system_allocator(|| loaded::unwind(start, visit));
    }

    let local = 0_u8;
    match loaded::registers() {
        Some(registers) => Route::Rules(registers),
        None => Route::Unwinder(unwind, (&raw const local).addr()),
    }
}

pub(crate) fn namer(wants_names: bool) -> impl FnMut(PlaceId) -> Place {
    let mut namer = Namer::new(Vec::new());
    move |place| {
        let (module, frames) = match loaded::locate(place) {
            Some(found) if !wants_names => (Some(found), Vec::new()),
            _ if cfg!(target_os = "linux") => loaded::name(&mut namer, place),
            _ => (None, name_with_shared_cache(&mut namer, place)),
        };
        let frames = frames.into_iter().map(|it| Frame {
            function: it.function,
            file: it.file,
            line: it.line,
            package: it.package,
            role: it.role.as_str(),
        });
        Place {
            module: module.map(|(it, offset)| {
                let (path, build_id, is_program) = (it.path, it.build_id, it.is_program);
                (
                    Module {
                        path,
                        build_id,
                        is_program,
                    },
                    offset,
                )
            }),
            frames: frames.collect(),
        }
    }
}

/// Outside Linux, debug information stays in one cache for all threads. The recorder's fills it
/// uncounted, so the others must not count what they put in or throw out either.
fn name_with_shared_cache(namer: &mut Namer, place: PlaceId) -> Vec<memplan_symbols::Frame> {
    let name = AssertUnwindSafe(|| loaded::name(namer, place).1);
    let frames = without_counting(|| catch_unwind(name).unwrap_or_default());
    let counted = frames.clone();
    without_counting(|| drop(frames));
    counted
}
