//! memplan's pools and their peers behind one interface.

use allocator_api2::boxed::Box;
use memplan::parent::Parent;
use memplan::{BoxPool, GrowingPool, Handle, Pool, PoolBox};
use mimalloc::MiMalloc;
use slab::Slab;
use slotmap::{DefaultKey, DenseSlotMap, SlotMap};

use super::work::{Object, Store, Walk};
use crate::malloc::Malloc;

/// For the pools that have keys. `$values` lists their objects, and `$remove` checks its key.
macro_rules! keyed {
    ($($pool:ty, $key:ty, $remove:ident, |$this:ident| $values:expr;)*) => {$(
        impl Store for $pool {
            type Key = $key;

            #[inline(always)]
            fn put(&mut self, object: Object) -> $key {
                self.insert(object)
            }

            #[inline(always)]
            fn discard(&mut self, key: $key) {
                assert!(self.$remove(key).is_some());
            }
        }

        impl Walk for $pool {
            #[inline(always)]
            fn objects(&self) -> impl Iterator<Item = &Object> {
                let $this = self;
                $values
            }
        }
    )*};
}

keyed! {
    Pool<'_, Object>, Handle<Object>, remove, |pool| pool.values();
    SlotMap<DefaultKey, Object>, DefaultKey, remove, |map| map.values();
    DenseSlotMap<DefaultKey, Object>, DefaultKey, remove, |map| map.values();
    Slab<Object>, usize, try_remove, |slab| slab.iter().map(|(_, object)| object);
}

impl<'a> Store for &'a BoxPool<'_, Object> {
    type Key = PoolBox<'a, Object>;

    #[inline(always)]
    fn put(&mut self, object: Object) -> Self::Key {
        self.boxed(object)
    }
}

impl<'a, P: Parent> Store for &'a GrowingPool<Object, P> {
    type Key = PoolBox<'a, Object>;

    #[inline(always)]
    fn put(&mut self, object: Object) -> Self::Key {
        self.boxed(object)
    }
}

impl Store for MiMalloc {
    type Key = Box<Object, Malloc<MiMalloc>>;

    #[inline(always)]
    fn put(&mut self, object: Object) -> Self::Key {
        Box::new_in(object, Malloc(MiMalloc))
    }
}
