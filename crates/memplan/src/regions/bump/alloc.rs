//! The verbs that arenas, stacks and scopes share, as a trait.

use core::convert::identity;

use super::{End, High, Low, Side};
use crate::regions::arena::{Arena, ArenaPair, SharedArena};
use crate::regions::bump::Scope;
use crate::regions::owned::Owned;
use crate::regions::source::Source;
use crate::regions::stack::{HighEnd, Stack};
use crate::regions::verbs::{alloc_verbs, box_verbs};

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
    box_verbs!(, box_source, AllocBox<'a, Self>);
}

/// The box that an [`Alloc`] hands out. It is the same type as that of the region's own `boxed`.
///
/// ```
/// use memplan::{Alloc, AllocBox, Arena, ArenaBox};
///
/// fn names<'a, A: Alloc<'a>>(memory: A) -> AllocBox<'a, [String], A> {
///     memory.boxed_iter(["rat", "bat"].map(String::from))
/// }
///
/// # let mut buffer = [core::mem::MaybeUninit::uninit(); 1024];
/// let arena = Arena::new("level", &mut buffer);
/// let monsters: ArenaBox<'_, [String]> = names(&arena);
/// assert_eq!(monsters[1], "bat");
/// ```
pub type AllocBox<'a, T, A> = Owned<'a, T, <A as Sourced<'a>>::BoxSource>;

/// Seals [`Alloc`], as it cannot be named elsewhere.
pub trait Sourced<'a> {
    #[doc(hidden)]
    type Source: Source + 'a;

    /// It may be allocated from only while `self` is borrowed, since a scope may open afterwards.
    #[doc(hidden)]
    fn source(&self) -> &'a Self::Source;

    /// It differs only for a stack, whose boxes take their padding with them when they are popped.
    #[doc(hidden)]
    type BoxSource: Source + 'a;

    /// As for `source`.
    #[doc(hidden)]
    fn box_source(&self) -> &'a Self::BoxSource;
}

macro_rules! alloc_through {
    ([$($generics:tt)*] $type:ty => $source:ty, $get:path) => {
        alloc_through!([$($generics)*] $type => $source, $get; boxes: $source, $get);
    };
    ([$($generics:tt)*] $type:ty => $source:ty, $get:path; boxes: $boxes:ty, $get_boxes:path) => {
        impl<'a, $($generics)*> Sourced<'a> for $type {
            type Source = $source;
            type BoxSource = $boxes;

            #[inline(always)]
            fn source(&self) -> &'a $source {
                $get(self)
            }

            #[inline(always)]
            fn box_source(&self) -> &'a $boxes {
                $get_boxes(self)
            }
        }

        impl<'a, $($generics)*> Alloc<'a> for $type {}
    };
}

alloc_through!([] &'a Arena<'_> => Side<'a, Low>, Arena::source);
alloc_through!([] &'a ArenaPair<'_> => Side<'a, Low>, Arena::source);
alloc_through!([] &'a SharedArena<'_> => SharedArena<'a>, SharedArena::source);
alloc_through!([] &'a Stack<'_> => Side<'a, Low>, Stack::source; boxes: Stack<'a>, identity::<&'a Stack<'a>>);
alloc_through!([] HighEnd<'a> => Side<'a, High>, HighEnd::source);
alloc_through!(['s: 'a, E: End] &Scope<'s, '_, E> => Side<'a, E>, Scope::source);
