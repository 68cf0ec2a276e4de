//! Every region behind one raw interface.

use std::alloc::Layout;
use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use memplan::{Full, Handle, Pool, PoolBox, Region};

use crate::support::{General, last_refusal};

pub trait Subject {
    fn region(&self) -> &dyn Region;

    /// The one layout of a pool, which cannot resize.
    fn only_layout(&self) -> Option<Layout> {
        Some(Layout::new::<Object>())
    }

    fn allocate(&mut self, layout: Layout) -> Result<NonNull<u8>, Full>;

    /// # Safety
    ///
    /// `block` must be live, with this layout.
    unsafe fn free(&mut self, block: NonNull<u8>, layout: Layout);

    /// # Safety
    ///
    /// As for `free`.
    unsafe fn resize(
        &mut self,
        _block: NonNull<u8>,
        _old: Layout,
        _new: Layout,
    ) -> Result<NonNull<u8>, Full> {
        unreachable!("a pool has one layout")
    }
}

impl Subject for General<'_> {
    fn region(&self) -> &dyn Region {
        self.region
    }

    fn only_layout(&self) -> Option<Layout> {
        None
    }

    fn allocate(&mut self, layout: Layout) -> Result<NonNull<u8>, Full> {
        self.allocator
            .allocate(layout)
            .map(NonNull::cast)
            .map_err(|_| last_refusal())
    }

    unsafe fn free(&mut self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { self.allocator.deallocate(block, layout) }
    }

    unsafe fn resize(
        &mut self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<u8>, Full> {
        // SAFETY: the caller's promise, and the sizes are in the order that each call needs.
        let resized = unsafe {
            if new.size() >= old.size() {
                self.allocator.grow(block, old, new)
            } else {
                self.allocator.shrink(block, old, new)
            }
        };
        resized.map(NonNull::cast).map_err(|_| last_refusal())
    }
}

#[repr(align(32))]
pub struct Object(MaybeUninit<[u8; 96]>);

const BLANK: Object = Object(MaybeUninit::uninit());

pub struct Handles<'a, 'm> {
    pool: &'a mut Pool<'m, Object>,
    handles: HashMap<NonNull<u8>, Handle<Object>>,
}

impl<'a, 'm> Handles<'a, 'm> {
    pub fn of(pool: &'a mut Pool<'m, Object>) -> Self {
        Self {
            pool,
            handles: HashMap::new(),
        }
    }
}

impl Subject for Handles<'_, '_> {
    fn region(&self) -> &dyn Region {
        self.pool
    }

    fn allocate(&mut self, _: Layout) -> Result<NonNull<u8>, Full> {
        let handle = self.pool.try_insert(BLANK)?;
        let block = NonNull::from(&mut self.pool[handle].0).cast();
        self.handles.insert(block, handle);
        Ok(block)
    }

    unsafe fn free(&mut self, block: NonNull<u8>, _: Layout) {
        assert!(self.pool.remove(self.handles[&block]).is_some());
    }
}

type Boxer<'a> = &'a dyn Fn(Object) -> Result<PoolBox<'a, Object>, Full>;

pub struct Boxes<'a> {
    pool: &'a dyn Region,
    boxed: Boxer<'a>,
    boxes: HashMap<NonNull<u8>, PoolBox<'a, Object>>,
}

impl<'a> Boxes<'a> {
    pub fn of(pool: &'a dyn Region, boxed: Boxer<'a>) -> Self {
        Self {
            pool,
            boxed,
            boxes: HashMap::new(),
        }
    }
}

impl Subject for Boxes<'_> {
    fn region(&self) -> &dyn Region {
        self.pool
    }

    fn allocate(&mut self, _: Layout) -> Result<NonNull<u8>, Full> {
        let mut object = (self.boxed)(BLANK)?;
        let block = NonNull::from(&mut object.0).cast();
        self.boxes.insert(block, object);
        Ok(block)
    }

    unsafe fn free(&mut self, block: NonNull<u8>, _: Layout) {
        assert!(self.boxes.remove(&block).is_some());
    }
}
