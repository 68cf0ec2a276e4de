//! The typed verbs, declared once and given to every region that can serve them.
//!
//! A type that takes them has a method `source()`. Each verb names a function of
//! [`place`](crate::regions::place), and the form in which its result is handed out.

use core::mem::needs_drop;
use core::ptr::NonNull;

use crate::regions::owned::Owned;
use crate::regions::source::Source;

/// Declares each verb together with its `try_` twin. Unless told otherwise, they are public and
/// take their blocks from `source()`.
macro_rules! verbs {
    (visibility: $vis:vis, from: $source:ident, $(
        $(#[$doc:meta])*
        fn $plain:ident / $try:ident [$($generics:tt)*] ($($arg:ident: $type:ty),*) -> $output:ty
            = $place:ident as $($form:ident)::+ $(::<$item:ty>)?;
    )*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        ///
        /// Raises a [`Fault`](crate::Fault) if the region is full.
        #[inline(always)]
        #[track_caller]
        #[allow(clippy::mut_from_ref, reason = "every call hands out a block of its own")]
        $vis fn $plain<$($generics)*>(&self, $($arg: $type),*) -> $output {
            let (source, call) = (self.$source(), $crate::base::site::Call::direct());
            match $crate::regions::place::$place(source, call, $($arg),*) {
                // SAFETY: `place` made the value in a new block of `source`.
                Ok(placed) => unsafe { $($form)::+$(::<$item, _, _>)?(self, source, placed) },
                Err(unmet) => $crate::checks::raise::full(source, unmet),
            }
        }

        #[doc = concat!("Like [`", stringify!($plain), "`](Self::", stringify!($plain), "), but returns an error if the region is full.")]
        #[inline(always)]
        #[track_caller]
        #[allow(clippy::mut_from_ref, reason = "every call hands out a block of its own")]
        $vis fn $try<$($generics)*>(&self, $($arg: $type),*) -> Result<$output, $crate::base::fault::Full> {
            let (source, call) = (self.$source(), $crate::base::site::Call::direct());
            match $crate::regions::place::$place(source, call, $($arg),*) {
                // SAFETY: `place` made the value in a new block of `source`.
                Ok(placed) => Ok(unsafe { $($form)::+$(::<$item, _, _>)?(self, source, placed) }),
                Err(unmet) => Err($crate::checks::raise::refuse(source, unmet, call)),
            }
        }
    )*};
    ($(#[$($doc:tt)*])+ fn $($rest:tt)*) => {
        $crate::regions::verbs::verbs!(visibility: pub, from: source, $(#[$($doc)*])+ fn $($rest)*);
    };
}

/// The verbs that hand out references, which live for `$life`.
macro_rules! alloc_verbs {
    ($life:lifetime) => {
        $crate::regions::verbs::alloc_verbs!(pub, $life);
    };
    ($vis:vis, $life:lifetime) => {
        $crate::regions::verbs::verbs! {
            visibility: $vis, from: source,

            /// Moves `value` in. A type with a destructor does not compile: box it instead.
            fn alloc / try_alloc [T] (value: T) -> &$life mut T
                = value as crate::regions::verbs::reference::<T>;

            /// A slice of `len` clones of `value`.
            fn alloc_slice / try_alloc_slice [T: Clone] (len: usize, value: T) -> &$life mut [T]
                = filled as crate::regions::verbs::reference::<T>;

            /// A slice whose items `make` gives for the indices `0..len`.
            fn alloc_slice_with / try_alloc_slice_with [T] (len: usize, make: impl FnMut(usize) -> T) -> &$life mut [T]
                = filled_with as crate::regions::verbs::reference::<T>;

            /// A copy of `items`.
            fn alloc_copy / try_alloc_copy [T: Copy] (items: &[T]) -> &$life mut [T]
                = copy as crate::regions::verbs::reference::<T>;

            /// A slice of `len` items whose bytes are all zero.
            fn alloc_zeroed / try_alloc_zeroed [T: bytemuck::Zeroable] (len: usize) -> &$life mut [T]
                = zeroed as crate::regions::verbs::reference::<T>;

            /// Room for `len` items, left uninitialised.
            fn alloc_uninit / try_alloc_uninit [T] (len: usize) -> &$life mut [core::mem::MaybeUninit<T>]
                = uninit as crate::regions::verbs::reference::<()>;

            /// Collects `items`, whose number need not be known.
            fn alloc_iter / try_alloc_iter [T] (items: impl IntoIterator<Item = T>) -> &$life mut [T]
                = iter as crate::regions::verbs::reference::<T>;

            /// A copy of `text`.
            fn alloc_str / try_alloc_str [] (text: &str) -> &$life mut str
                = str as crate::regions::verbs::reference::<()>;

            /// Formats the result of `format_args!` in place.
            fn alloc_fmt / try_alloc_fmt [] (text: core::fmt::Arguments<'_>) -> &$life mut str
                = format as crate::regions::verbs::reference::<()>;

            /// Uninitialised bytes, valid for as long as a reference from [`alloc`](Self::alloc).
            fn alloc_layout / try_alloc_layout [] (layout: core::alloc::Layout) -> core::ptr::NonNull<u8>
                = layout as crate::regions::verbs::pointer;
        }
    };
}

/// The verbs that hand out a `$box`.
macro_rules! box_verbs {
    ($box:ident<$life:lifetime $(, $parameter:ty)?>) => {
        $crate::regions::verbs::box_verbs!(pub, source, $box<$life $(, $parameter)?>);
    };
    ($vis:vis, $source:ident, $box:ident<$life:lifetime $(, $parameter:ty)?>) => {
        $crate::regions::verbs::verbs! {
            visibility: $vis, from: $source,

            /// Moves `value` into a box, which runs its destructor.
            fn boxed / try_boxed [T] (value: T) -> $box<$life, T $(, $parameter)?>
                = value as crate::regions::verbs::owned;

            /// Collects `items` into a boxed slice.
            fn boxed_iter / try_boxed_iter [T] (items: impl IntoIterator<Item = T>) -> $box<$life, [T] $(, $parameter)?>
                = iter as crate::regions::verbs::owned;
        }
    };
}

/// The verbs that hand out a [`Kept`](crate::Kept), for a type that implements `Keeper`.
macro_rules! keep_verbs {
    () => {
        $crate::regions::verbs::verbs! {
            /// Moves `value` in, and gives a handle that borrows nothing.
            fn keep / try_keep [T: 'static] (value: T) -> $crate::regions::bump::Kept<T>
                = value as crate::regions::bump::kept::<T>;

            /// A handle to a slice of `len` clones of `value`.
            fn keep_slice / try_keep_slice [T: Clone + 'static] (len: usize, value: T) -> $crate::regions::bump::Kept<[T]>
                = filled as crate::regions::bump::kept::<T>;

            /// A handle to a copy of `items`.
            fn keep_copy / try_keep_copy [T: Copy + 'static] (items: &[T]) -> $crate::regions::bump::Kept<[T]>
                = copy as crate::regions::bump::kept::<T>;

            /// Collects `items`, and gives a handle to the slice.
            fn keep_iter / try_keep_iter [T: 'static] (items: impl IntoIterator<Item = T>) -> $crate::regions::bump::Kept<[T]>
                = iter as crate::regions::bump::kept::<T>;

            /// A handle to a copy of `text`.
            fn keep_str / try_keep_str [] (text: &str) -> $crate::regions::bump::Kept<str>
                = str as crate::regions::bump::kept::<()>;

            /// Formats the result of `format_args!`, and gives a handle to the text.
            fn keep_fmt / try_keep_fmt [] (text: core::fmt::Arguments<'_>) -> $crate::regions::bump::Kept<str>
                = format as crate::regions::bump::kept::<()>;
        }
    };
}

pub(crate) use {alloc_verbs, box_verbs, keep_verbs, verbs};

// The forms. Each is unsafe alike: `placed` must be an initialised value that fills a new block of
// `source`, which is the source of `region`.

#[inline(always)]
#[allow(clippy::mut_from_ref, reason = "the block is new")]
pub(crate) unsafe fn reference<'a, Item, T: ?Sized, R>(
    _region: &R,
    _source: &'a impl Source,
    mut placed: NonNull<T>,
) -> &'a mut T {
    refuse_destructor::<Item>();
    // SAFETY: the block is new, and valid for as long as its source is borrowed.
    unsafe { placed.as_mut() }
}

#[inline(always)]
pub(crate) unsafe fn owned<'a, T: ?Sized, S: Source, R>(
    _region: &R,
    source: &'a S,
    placed: NonNull<T>,
) -> Owned<'a, T, S> {
    // SAFETY: the caller's promise.
    unsafe { Owned::from_raw(placed, source) }
}

#[inline(always)]
pub(crate) unsafe fn pointer<R>(
    _region: &R,
    _source: &impl Source,
    placed: NonNull<u8>,
) -> NonNull<u8> {
    placed
}

#[inline(always)]
pub(crate) const fn refuse_destructor<T>() {
    const {
        assert!(
            !needs_drop::<T>(),
            "this type has a destructor, which would never run: use `boxed`"
        );
    }
}
