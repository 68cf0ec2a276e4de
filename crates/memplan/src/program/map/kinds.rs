//! The types that can be regions of a map.

use crate::base::region::{Kind, Region};
use crate::base::sync::Lock;
use crate::checks::grant::Grant;
use crate::regions::arena::{Arena, ArenaPair, SharedArena};
use crate::regions::heap::{Heap, SharedHeap};
use crate::regions::pool::Shape;
use crate::regions::pool::{BoxPool, Pool};
use crate::regions::reserved::Reserved;
use crate::regions::stack::Stack;

/// A type that a [`Map`](crate::Map) can hand out: every region but the growing pool, which has a
/// parent instead.
///
/// ```
/// use memplan::{Heap, KIB, MIB, Map, MapError, MapRegion, Plan, Spec};
///
/// fn scripts<'m, R: MapRegion<'m>>(map: &'m Map) -> Result<R, MapError> {
///     map.take("scripts")
/// }
///
/// let map = Map::from_os(&Plan::new("game", MIB).with(Spec::of::<Heap>("scripts", 64 * KIB)))?;
/// assert_eq!(scripts::<Heap>(&map)?.budget(), 64 * KIB);
/// # Ok::<(), MapError>(())
/// ```
pub trait MapRegion<'m>: Region + Sized {
    // `Shape` cannot be named elsewhere, which seals the trait.
    #[doc(hidden)]
    const KIND: Kind;
    #[doc(hidden)]
    const SHAPE: Option<Shape>;
    #[doc(hidden)]
    fn from_grant(grant: Grant<'m>) -> Self;
}

macro_rules! map_regions {
    ($([$($generics:tt)*] $type:ty: $kind:ident, $shape:expr;)*) => {$(
        impl<'m, $($generics)*> MapRegion<'m> for $type {
            const KIND: Kind = Kind::$kind;
            const SHAPE: Option<Shape> = $shape;

            fn from_grant(grant: Grant<'m>) -> Self {
                <$type>::from_grant(grant)
            }
        }
    )*};
}

map_regions! {
    [] Arena<'m>: Arena, None;
    [] ArenaPair<'m>: Arena, None;
    [] SharedArena<'m>: Arena, None;
    [] Stack<'m>: Stack, None;
    [T] Pool<'m, T>: Pool, Some(Pool::<T>::SHAPE);
    [T] BoxPool<'m, T>: Pool, Some(BoxPool::<T>::SHAPE);
    [] Heap<'m>: Heap, None;
    [L: Lock] SharedHeap<'m, L>: Heap, None;
    [] Reserved<'m>: Reserved, None;
}
