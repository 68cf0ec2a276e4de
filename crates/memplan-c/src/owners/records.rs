//! The stamps of one region's blocks. They are kept outside it, so that its figures do not change.

use core::hash::BuildHasherDefault;
use core::mem;
use core::ptr::NonNull;
use std::collections::HashMap;
use std::hash::DefaultHasher;

use memplan::foreign::TracedRegion;
use memplan::{Kind, with_system_allocator};
use memplan_engine::os::unnoticed;
use memplan_engine::owners::Stamp;

/// A block that has been counted.
#[derive(Clone, Copy)]
struct Counted {
    stamp: Stamp,
    size: usize,
}

/// A block that sampling passes over has no record. Nor has one for whose record the system has no
/// memory, and that is not counted.
pub(super) struct Records {
    region: TracedRegion,
    /// The blocks of an arena or a stack by their offsets, which rise. One that is freed stays until
    /// the cursor falls past it, as its bytes do.
    blocks: Vec<(usize, Counted)>,
    cursor: usize,
    /// The objects of a pool, by their addresses.
    objects: HashMap<NonNull<u8>, Counted, BuildHasherDefault<DefaultHasher>>,
    /// What the two collections were last found to take.
    own_bytes: usize,
}

impl Records {
    /// `None` if backtraces are off.
    pub(super) fn new(name: &'static str, kind: Kind) -> Option<Self> {
        Some(Self {
            region: TracedRegion::new(name, kind)?,
            blocks: Vec::new(),
            cursor: 0,
            objects: HashMap::default(),
            own_bytes: 0,
        })
    }

    pub(super) fn cursor(&self) -> usize {
        self.cursor
    }

    /// If the cursor has moved, the `header` and `size` bytes below it are a new block, which takes
    /// the place of any that lay there or above. Both are 0 if there is none.
    pub(super) fn move_cursor(&mut self, cursor: usize, header: usize, size: usize) {
        if mem::replace(&mut self.cursor, cursor) == cursor {
            return;
        }
        let start = cursor.saturating_sub(header.saturating_add(size));
        while let Some((_, gone)) = self.blocks.pop_if(|(offset, _)| *offset >= start) {
            self.region.freed(gone.stamp, gone.size);
        }
        let has_room = self.blocks.len() < self.blocks.capacity();
        if start < cursor
            && (has_room || self.grow(|records| records.blocks.try_reserve(1).is_ok()))
            && let Some(counted) = self.count(size)
        {
            self.blocks.push((start, counted));
        }
        self.region.note_level(cursor);
    }

    pub(super) fn add_object(&mut self, object: NonNull<u8>, size: usize, used: usize) {
        let has_room = self.objects.len() < self.objects.capacity();
        if (has_room || self.grow(|records| records.objects.try_reserve(1).is_ok()))
            && let Some(counted) = self.count(size)
        {
            self.objects.insert(object, counted);
        }
        self.region.note_level(used);
    }

    pub(super) fn remove_object(&mut self, object: NonNull<u8>, used: usize) {
        if let Some(gone) = self.objects.remove(&object) {
            self.region.freed(gone.stamp, gone.size);
        }
        self.region.note_level(used);
    }

    pub(super) fn clear_objects(&mut self, used: usize) {
        for (_, gone) in self.objects.drain() {
            self.region.freed(gone.stamp, gone.size);
        }
        self.region.note_level(used);
    }

    fn count(&self, size: usize) -> Option<Counted> {
        let stamp = self.region.made(size);
        (stamp != Stamp::NONE).then_some(Counted { stamp, size })
    }

    #[cold]
    fn grow(&mut self, reserve: impl FnOnce(&mut Self) -> bool) -> bool {
        let has_grown = outside_budgets(|| reserve(self));
        let entries = self.blocks.capacity() + self.objects.capacity();
        let bytes = entries * size_of::<(usize, Counted)>();
        (self.region).note_own_memory(mem::replace(&mut self.own_bytes, bytes), bytes);
        has_grown
    }
}

impl Drop for Records {
    fn drop(&mut self) {
        self.region.note_own_memory(self.own_bytes, 0);
    }
}

/// Runs code that calls the allocator, so that it reaches no bound heap and leaves `errno` alone.
pub(super) fn outside_budgets<R>(body: impl FnOnce() -> R) -> R {
    unnoticed(|| with_system_allocator(body))
}
