//! The verbs that arenas, stacks and scopes share, as a trait.

use super::{End, High, Low, Side};
use crate::regions::arena::{Arena, ArenaPair, SharedArena};
use crate::regions::bump::Scope;
use crate::regions::source::Source;
use crate::regions::stack::{HighEnd, Stack};
use crate::regions::verbs::alloc_verbs;

/// Any arena, stack or scope, for a function that allocates and does not mind where.
///
/// A reference to one implements it, and so does a [`HighEnd`]. What it hands out lives for `'a`:
/// as long as the borrow of a region, or to the end of a scope. The regions have the same verbs as
/// methods of their own, so only such a function needs the trait. It is sealed.
///
/// ```
/// use core::mem::MaybeUninit;
/// use memplan::{Alloc, Arena};
///
/// fn label<'a>(memory: impl Alloc<'a>, level: u32) -> &'a str {
///     memory.alloc_fmt(format_args!("level {level}"))
/// }
///
/// let mut buffer = [MaybeUninit::uninit(); 1024];
/// let mut arena = Arena::new("game", &mut buffer);
/// assert_eq!(label(&arena, 1), "level 1");
/// arena.scope(|game| {
///     let outer = label(&*game, 2);
///     game.scope(|room| assert_ne!(label(&*room, 3), outer));
/// });
/// ```
#[diagnostic::on_unimplemented(
    note = "pass a shared reference: `&arena`, or `&*scope` for the argument of a scope's closure"
)]
pub trait Alloc<'a>: Copy + Sourced<'a> {
    alloc_verbs!(, 'a);
}

/// Seals [`Alloc`], as it cannot be named elsewhere.
pub trait Sourced<'a> {
    #[doc(hidden)]
    type Source: Source + 'a;

    /// It may be allocated from only while `self` is borrowed, since a scope may open afterwards.
    #[doc(hidden)]
    fn source(&self) -> &'a Self::Source;
}

macro_rules! alloc_through {
    ($([$($generics:tt)*] $type:ty => $source:ty, $get:path;)*) => {$(
        impl<'a, $($generics)*> Sourced<'a> for $type {
            type Source = $source;

            #[inline(always)]
            fn source(&self) -> &'a $source {
                $get(self)
            }
        }

        impl<'a, $($generics)*> Alloc<'a> for $type {}
    )*};
}

alloc_through! {
    [] &'a Arena<'_> => Side<'a, Low>, Arena::source;
    [] &'a ArenaPair<'_> => Side<'a, Low>, Arena::source;
    [] &'a SharedArena<'_> => SharedArena<'a>, SharedArena::source;
    [] &'a Stack<'_> => Side<'a, Low>, Stack::source;
    [] HighEnd<'a> => Side<'a, High>, HighEnd::source;
    ['s: 'a, E: End] &Scope<'s, '_, E> => Side<'a, E>, Scope::source;
}
