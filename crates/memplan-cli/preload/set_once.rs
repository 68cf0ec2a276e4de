//! A static that gets its value while the program runs.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

pub struct SetOnce<T> {
    is_set: AtomicBool,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: whoever sets it promises that threads may share the value, which never changes afterwards.
unsafe impl<T> Sync for SetOnce<T> {}

impl<T> SetOnce<T> {
    pub const fn new() -> Self {
        Self {
            is_set: AtomicBool::new(false),
            value: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the flag is set after the value.
        (self.is_set.load(Acquire)).then(|| unsafe { self.get_unchecked() })
    }

    /// # Safety
    ///
    /// It must have been set, before this call.
    #[inline(always)]
    pub unsafe fn get_unchecked(&self) -> &T {
        // SAFETY: the caller's promise.
        unsafe { (*self.value.get()).assume_init_ref() }
    }

    /// # Safety
    ///
    /// It may be called once, with a value that threads may share.
    pub unsafe fn set(&self, value: T) -> &T {
        // SAFETY: nothing refers to the value before the flag is set.
        let value = unsafe { (*self.value.get()).write(value) };
        self.is_set.store(true, Release);
        value
    }
}
