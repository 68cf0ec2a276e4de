//! Lets the linker keep only the calls that a program makes, for only the kinds of region that it has.
//!
//! Each call that takes any kind has a copy for each, `memplan_code_CALL_KIND`, which the optimiser strips of
//! the other kinds. Nothing here refers to a copy, only weakly to a word `memplan_link_CALL_KIND`. The
//! header's `memplan_create` defines those words for the kinds that its plan may have.

use core::ptr::NonNull;

use memplan::foreign::Grant;

use crate::control::Control;
use crate::origin::Origin;
use crate::plan::{Entry, Kind, Spec};
use crate::region::{Form, Region};
use crate::status::Outcome;

type Block = NonNull<u8>;

/// For each call, defines its copies, and a function of its name that gives the one for a kind.
macro_rules! calls {
    ($([$($safety:tt)?] $module:ident::$call:ident $parameters:tt -> $result:ty;)*) => {$(
        calls!(@call [$($safety)?] $module $call $parameters $result:
            Arena Stack Pool GrowingPool Heap SharedHeap Reserved);
    )*};
    (@call $safety:tt $module:ident $call:ident $parameters:tt $result:ty: $($kind:ident)*) => {
        $(calls!(@copy $safety $module $call $parameters $result: $kind);)*
        calls!(@find $safety $call $parameters $result: $($kind)*);
    };
    (@copy [$($safety:tt)?] $module:ident $call:ident
        ($subject:ident: $of:ty $(, $argument:ident: $type:ty)*) $result:ty: $kind:ident) => {
        const _: () = {
            #[unsafe(export_name = concat!("memplan_code_", stringify!($call), "_", stringify!($kind)))]
            $($safety)? fn copy($subject: $of $(, $argument: $type)*) -> $result {
                assert!($subject.kind() == Kind::$kind);
                // SAFETY: a copy is unsafe if its call is, and asks the same.
                $($safety)? { crate::$module::$call($subject $(, $argument)*) }
            }
        };
    };
    (@find [$($safety:tt)?] $call:ident ($($argument:ident: $type:ty),*) $result:ty: $($kind:ident)*) => {
        super::weak_addresses!(
            concat!("memplan_links_", stringify!($call)),
            $(concat!("memplan_link_", stringify!($call), "_", stringify!($kind))),*
        );

        pub(crate) fn $call(kind: Kind) -> Option<$($safety)? fn($($type),*) -> $result> {
            unsafe extern "Rust" {
                /// In the order of `Kind`: null, or a word that holds the copy's address.
                #[link_name = concat!("memplan_links_", stringify!($call))]
                safe static LINKS: [Option<&'static $($safety)? fn($($type),*) -> $result>; 7];
            }
            LINKS[kind as usize - 1].copied()
        }
    };
}

// The header lists these too.
calls! {
    [] plan::translate(entry: &Entry<'_>, earlier: &[Spec]) -> Outcome<Option<memplan::Spec>>;
    [unsafe] region::new_form(
        entry: &Entry<'_>, grant: Option<Grant<'static>>, states: &mut Control, earlier: &'static [Region]
    ) -> Outcome<Form>;
    [unsafe] region::reset_in(region: &Region, origin: Origin) -> Outcome;
    [] blocks::allocate_in(region: &Region, size: usize, align: usize, origin: Origin) -> Outcome<Block>;
    [unsafe] blocks::resize_in(
        region: &Region, block: Block, sizes: [usize; 2], align: usize, origin: Origin
    ) -> Outcome<Block>;
    [unsafe] blocks::free_in(region: &Region, block: Block, size: usize, origin: Origin) -> Outcome;
    [] malloc::malloc_in(region: &Region, size: usize, align: usize, origin: Origin) -> Outcome<Block>;
    [unsafe] malloc::realloc_in(region: &Region, payload: Block, size: usize, origin: Origin) -> Outcome<Block>;
    [unsafe] malloc::release_in(region: &Region, payload: Block, origin: Origin) -> Outcome;
}

macro_rules! by_kind {
    ($kind:expr, $call:ident $arguments:tt) => {
        match crate::platform::kinds::$call($kind) {
            Some(copy) => copy $arguments,
            None => Err(crate::status::Status::Unsupported.because_of(crate::cause::Cause::NotLinked)),
        }
    };
}

pub(crate) use by_kind;
