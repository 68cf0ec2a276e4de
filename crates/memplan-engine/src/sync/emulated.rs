//! Atomics for a chip that cannot compare and swap: every write is made in a critical section.
//!
//! portable-atomic has a feature for this, but refuses to compile if another crate also turns on its
//! `unsafe-assume-single-core`, as the support crates of some such chips do. A library must not
//! force that conflict on a program.

#![allow(missing_docs, reason = "each item is as in `core::sync::atomic`")]

use core::ops::BitOr;

use super::Ordering::{self, Relaxed, Release};

macro_rules! atomic {
    ($name:ident $(<$parameter:ident>)?, $value:ty) => {
        #[derive(Debug)]
        #[repr(transparent)]
        pub struct $name$(<$parameter>)?(portable_atomic::$name$(<$parameter>)?);

        // Deriving it would ask for a default of what a pointer leads to.
        impl$(<$parameter>)? Default for $name$(<$parameter>)? {
            fn default() -> Self {
                Self(Default::default())
            }
        }

        impl$(<$parameter>)? $name$(<$parameter>)? {
            pub const fn new(value: $value) -> Self {
                Self(portable_atomic::$name::new(value))
            }

            #[inline]
            pub fn load(&self, order: Ordering) -> $value {
                self.0.load(order)
            }

            pub fn get_mut(&mut self) -> &mut $value {
                self.0.get_mut()
            }

            pub const fn as_ptr(&self) -> *mut $value {
                self.0.as_ptr()
            }

            /// Another core may be between the load and the store of an update, so this waits too.
            #[inline]
            pub fn store(&self, value: $value, order: Ordering) {
                critical_section::with(|_| self.0.store(value, order));
            }

            #[inline]
            pub fn swap(&self, value: $value, _: Ordering) -> $value {
                self.replace_with(|_| value)
            }

            #[inline]
            pub fn compare_exchange(
                &self,
                expected: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.fetch_update(success, failure, |old| (old == expected).then_some(new))
            }

            #[inline]
            pub fn compare_exchange_weak(
                &self,
                expected: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.compare_exchange(expected, new, success, failure)
            }

            #[inline]
            pub fn fetch_update(
                &self,
                _: Ordering,
                _: Ordering,
                update: impl FnOnce($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut new = None;
                let old = self.replace_with(|old| {
                    new = update(old);
                    new.unwrap_or(old)
                });
                new.map(|_| old).ok_or(old)
            }

            /// Returns the old value. The section orders it with every other write.
            #[inline]
            fn replace_with(&self, change: impl FnOnce($value) -> $value) -> $value {
                critical_section::with(|_| {
                    let old = self.0.load(Relaxed);
                    self.0.store(change(old), Release);
                    old
                })
            }
        }
    };
}

macro_rules! atomic_number {
    ($name:ident, $value:ty) => {
        atomic!($name, $value);
        atomic_number!($name, $value: fetch_add wrapping_add, fetch_sub wrapping_sub, fetch_max max, fetch_min min, fetch_or bitor);
    };
    ($name:ident, $value:ty: $($method:ident $operation:ident),*) => {
        impl $name {$(
            #[inline]
            pub fn $method(&self, operand: $value, _: Ordering) -> $value {
                self.replace_with(|old| old.$operation(operand))
            }
        )*}
    };
}

atomic!(AtomicBool, bool);
atomic!(AtomicPtr<T>, *mut T);
atomic_number!(AtomicU8, u8);
atomic_number!(AtomicU32, u32);
atomic_number!(AtomicUsize, usize);
