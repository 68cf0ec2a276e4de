//! A build with backtraces. `untraced.rs` describes each method.

use core::cell::{RefCell, RefMut};
use core::ptr::NonNull;

use super::records::{Records, outside_budgets};
use crate::region::{Form, Region};

pub(crate) struct Owners(Option<Box<Traced>>);

struct Traced {
    records: RefCell<Records>,
    /// The arena that a growing pool takes its chunks from.
    arena: Option<&'static Region>,
}

impl Owners {
    pub(crate) fn none() -> Self {
        Self(None)
    }

    pub(crate) fn new(name: &'static str, form: Form, earlier: &'static [Region]) -> Self {
        let (kind, parent) = match form {
            Form::Arena(_) => (memplan::Kind::Arena, None),
            Form::Stack(_) => (memplan::Kind::Stack, None),
            Form::Pool(..) => (memplan::Kind::Pool, None),
            Form::GrowingPool((pool, _)) => (memplan::Kind::Pool, Some(pool.parent())),
            Form::Heap(_) | Form::SharedHeap(_) | Form::Reserved(_) | Form::Ended => {
                return Self::none();
            }
        };
        Self(Records::new(name, kind).map(|records| {
            let records = RefCell::new(records);
            let arena = parent.and_then(|parent| Region::arena_among(earlier, parent));
            outside_budgets(|| Box::new(Traced { records, arena }))
        }))
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        outside_budgets(|| self.0 = None);
    }
}

impl Region {
    #[inline(always)]
    pub(crate) fn count_block(&self, header: usize, size: usize) {
        if let Some(mut records) = self.records() {
            records.move_cursor(self.used(), header, size);
        }
    }

    #[inline(always)]
    pub(crate) fn count_cursor(&self) {
        self.count_block(0, 0);
    }

    #[inline(always)]
    pub(crate) fn count_object(&self, object: NonNull<u8>, size: usize) {
        if let Some(mut records) = self.records() {
            records.add_object(object, size, self.used());
        }
        self.count_chunks();
    }

    #[inline(always)]
    pub(crate) fn count_freed(&self, block: NonNull<u8>) {
        if !self.is_pool() {
            self.count_cursor();
        } else if let Some(mut records) = self.records() {
            records.remove_object(block, self.used());
        }
    }

    pub(crate) fn count_reset(&self) {
        if !self.is_pool() {
            self.count_cursor();
        } else if let Some(mut records) = self.records() {
            records.clear_objects(self.used());
        }
        self.count_chunks();
    }

    #[inline(always)]
    fn is_pool(&self) -> bool {
        matches!(self.form, Form::Pool(..) | Form::GrowingPool(..))
    }

    /// Tells a growing pool's arena of the chunks that it has just taken or given back.
    fn count_chunks(&self) {
        if let Some(arena) = self.owners.0.as_ref().and_then(|traced| traced.arena)
            && let Some(mut records) = arena.records()
        {
            let chunk = arena.used().saturating_sub(records.cursor());
            records.move_cursor(arena.used(), 0, chunk);
        }
    }

    /// `None` too while they are growing, in case the program's own `malloc` is served from here.
    #[inline(always)]
    fn records(&self) -> Option<RefMut<'_, Records>> {
        self.owners.0.as_ref()?.records.try_borrow_mut().ok()
    }

    #[inline(always)]
    fn used(&self) -> usize {
        match self.form {
            Form::Arena(arena) => arena.used(),
            Form::Stack(stack) => stack.get().used(),
            _ => self.described().usage().used as usize,
        }
    }
}
