//! Which types may cross threads. A broken claim stops this file from compiling.

use std::alloc::System;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::MutexGuard;

use memplan::pool::{Iter, IterMut};
use memplan::*;
use static_assertions::{assert_impl_all, assert_not_impl_any};

type Neither = Rc<u8>;
type OnlySend = Cell<u8>;
type OnlySync = MutexGuard<'static, u8>;

macro_rules! crossing {
    (both: $($type:ty),+) => {$(
        assert_impl_all!($type: Send, Sync);
    )+};
    (only_send: $($type:ty),+) => {$(
        assert_impl_all!($type: Send);
        assert_not_impl_any!($type: Sync);
    )+};
    (never_send: $($type:ty),+) => {$(
        assert_not_impl_any!($type: Send);
    )+};
    (neither: $($type:ty),+) => {$(
        assert_not_impl_any!($type: Send, Sync);
    )+};
}

// A single-thread region moves to a thread, and is never shared with one.
crossing!(only_send: Arena, ArenaPair, Stack, Heap, BoxPool<u8>, GrowingPool<u8, System>);
crossing!(both: SharedArena, SharedHeap, GlobalHeap, Reserved, Map, Monitor);
assert_impl_all!(Split: Send);

// What borrows a single-thread region stays on its thread.
crossing!(neither: Scope, Scope<High>, HighEnd, GrowingPool<u8, &Arena>, GrowingPool<u8, &Heap>);
crossing!(never_send: ArenaBox<u8>, StackBox<u8>, HeapBox<u8>, PoolBox<u8>);
crossing!(only_send: GrowingPool<u8, &SharedHeap>);

// Pools follow their objects.
crossing!(both: Pool<u8>, Iter<u8>, IterMut<u8>);
crossing!(only_send: Pool<OnlySend>, IterMut<OnlySend>);
crossing!(never_send: Pool<OnlySync>, IterMut<OnlySync>, Iter<OnlySend>);
crossing!(neither: Pool<Neither>, BoxPool<Neither>, GrowingPool<Neither, System>, Iter<Neither>);

// So do boxes.
crossing!(both: SharedArenaBox<u8>, SharedHeapBox<u8>);
crossing!(only_send: SharedArenaBox<OnlySend>, SharedHeapBox<OnlySend>);
crossing!(never_send: SharedArenaBox<OnlySync>, SharedHeapBox<OnlySync>);
crossing!(neither: SharedArenaBox<Neither>, SharedHeapBox<Neither>, ArenaBox<OnlySend>);

// A kept handle leads to its value, so it follows it. A mark or a pool's handle is only a number.
crossing!(both: Kept<u8>, Kept<[u8]>, Kept<str>, Mark, Handle<Neither>);
crossing!(only_send: Kept<OnlySend>);
crossing!(neither: Kept<*const u8>, Kept<&OnlySend>, Kept<OnlySync>);

// Threads that share an arena reach only the kept values that they may share.
assert_impl_all!(SharedArena: std::ops::Index<Kept<u8>>, std::ops::Index<Kept<str>>);
assert_not_impl_any!(SharedArena: std::ops::Index<Kept<OnlySend>>);

// Errors fit in a `Box<dyn Error + Send + Sync>`.
assert_impl_all!(Full: core::error::Error, Send, Sync);
assert_impl_all!(Corruption: core::error::Error, Send, Sync);
assert_impl_all!(MapError: core::error::Error, Send, Sync);
assert_impl_all!(BadMark: core::error::Error, Send, Sync);

// Only a heap serves `'static` values.
assert_not_impl_any!(SharedArena: std::alloc::GlobalAlloc);
assert_not_impl_any!(Arena: std::alloc::GlobalAlloc);
assert_not_impl_any!(Stack: std::alloc::GlobalAlloc);

// A box has no way into a `Pin`, and a scope cannot be duplicated.
assert_not_impl_any!(ArenaBox<u8>: Into<std::pin::Pin<ArenaBox<'static, u8>>>);
assert_not_impl_any!(Scope: Clone);
