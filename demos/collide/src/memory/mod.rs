//! What the simulation asks of its memory, and three ways to give it.

mod planned;
mod slotmap_bumpalo;
mod system;

use std::ops::DerefMut;

pub use self::planned::plan;
pub use self::system::SystemHeap;
use crate::body::Body;

/// Everything that a [`World`](crate::World) allocates from.
#[derive(Default)]
pub struct Memory<B, A> {
    pub(crate) bodies: B,
    /// For the phase that moves the bodies.
    pub(crate) rows: A,
    /// For the phase that collides them.
    pub(crate) cells: A,
}

/// Plain data that threads can share.
pub trait Item: Copy + Send + Sync + 'static {}

impl<T: Copy + Send + Sync + 'static> Item for T {}

/// Where the bodies live.
pub trait Bodies: Send + Sync {
    /// What names a body.
    type Id: Item;

    /// Takes one more.
    fn add(&mut self, body: Body);

    /// The one that `id` names.
    fn body(&self, id: Self::Id) -> &Body;

    /// All of them, in the order that they were added.
    fn all(&self) -> impl Iterator<Item = (Self::Id, &Body)>;

    /// The same, in at most `parts` runs of about equal length.
    fn shares_mut(
        &mut self,
        parts: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = (Self::Id, &mut Body)> + Send>;
}

/// Memory for one phase of a frame.
pub trait Arenas: Send {
    /// One worker's part of it.
    type Part<'a>: Scratch
    where
        Self: 'a;

    /// Frees what the last frame left, and gives a part to each of `count` workers.
    fn for_workers(&mut self, count: usize) -> impl Iterator<Item = Self::Part<'_>>;
}

/// What one worker allocates from.
pub trait Scratch: Send {
    /// What it hands out.
    type Slice<'a, T: Item>: DerefMut<Target = [T]> + Send + Sync
    where
        Self: 'a;

    /// A slice of `len` copies of `item`.
    fn filled<T: Item>(&self, len: usize, item: T) -> Self::Slice<'_, T>;

    /// A slice of `items`, whose number need not be known.
    fn collect<T: Item>(&self, items: impl Iterator<Item = T>) -> Self::Slice<'_, T>;
}
