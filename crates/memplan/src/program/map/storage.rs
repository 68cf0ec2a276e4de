//! Bytes in a static.

use core::cell::UnsafeCell;
use core::fmt;
use core::mem::MaybeUninit;

use crate::base::sync::{AtomicBool, claim_once};

/// Bytes for a static, which safe code can take once. They add nothing to the executable's size.
///
/// ```
/// use memplan::{Arena, KIB, StaticBytes};
///
/// static BYTES: StaticBytes<{ 64 * KIB }> = StaticBytes::new();
///
/// let frame: Arena<'static> = Arena::new("frame", BYTES.take().unwrap());
/// assert!(BYTES.take().is_none());
/// ```
#[repr(C, align(16))]
pub struct StaticBytes<const LEN: usize> {
    bytes: UnsafeCell<[MaybeUninit<u8>; LEN]>,
    is_taken: AtomicBool,
}

// SAFETY: only the one caller that claims the flag reaches the bytes.
unsafe impl<const LEN: usize> Sync for StaticBytes<LEN> {}

impl<const LEN: usize> StaticBytes<LEN> {
    /// Uninitialised bytes that nobody has taken.
    pub const fn new() -> Self {
        Self {
            bytes: UnsafeCell::new([MaybeUninit::uninit(); LEN]),
            is_taken: AtomicBool::new(false),
        }
    }

    /// The bytes, aligned to 16, the first time.
    #[allow(clippy::mut_from_ref, reason = "only the first call gets them")]
    pub fn take(&self) -> Option<&mut [MaybeUninit<u8>]> {
        // SAFETY: the flag lets one caller through, ever.
        claim_once(&self.is_taken).then(|| unsafe { &mut *self.bytes.get() }.as_mut_slice())
    }
}

impl<const LEN: usize> Default for StaticBytes<LEN> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const LEN: usize> fmt::Debug for StaticBytes<LEN> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StaticBytes<{LEN}>")
    }
}

/// [`StaticBytes`] of any length.
pub(crate) trait Claim: Sync {
    #[allow(clippy::mut_from_ref, reason = "only the first call gets them")]
    fn claim(&'static self) -> Option<&'static mut [MaybeUninit<u8>]>;
}

impl<const LEN: usize> Claim for StaticBytes<LEN> {
    fn claim(&'static self) -> Option<&'static mut [MaybeUninit<u8>]> {
        self.take()
    }
}
