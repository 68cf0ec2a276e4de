//! Bytes that are set aside and handed over raw.

use core::mem::MaybeUninit;
use core::ptr::NonNull;

use crate::base::fault::Corruption;
use crate::base::region::{Block, Kind, Region, Usage, region_methods};
use crate::checks::grant::{Grant, slice_of};
use crate::checks::meter::Meter;

/// Named bytes for something that manages them itself, such as a sound chip or a frame buffer.
///
/// They count as used in full.
///
/// ```
/// use core::mem::MaybeUninit;
///
/// let mut buffer = [MaybeUninit::uninit(); 512];
/// let mut music = memplan::Reserved::new("music", &mut buffer);
/// music.bytes_mut()[..4].copy_from_slice(b"RIFF");
/// assert!(music.bytes().is_some_and(|bytes| bytes.starts_with(b"RIFF\0")));
/// ```
pub struct Reserved<'m> {
    /// Borrowed for `'m`.
    bytes: NonNull<[u8]>,
    is_initialised: bool,
    meter: Meter<'m>,
}

// SAFETY: it is no more than an exclusive reference to bytes.
unsafe impl Send for Reserved<'_> {}
// SAFETY: as above.
unsafe impl Sync for Reserved<'_> {}

impl<'m> Reserved<'m> {
    /// Names all of `buffer`.
    pub fn new(name: &'static str, buffer: &'m mut [MaybeUninit<u8>]) -> Self {
        Self::from_grant(Grant::over(name, buffer))
    }

    pub(crate) fn from_grant(mut grant: Grant<'m>) -> Self {
        let meter = Meter::new(&Kind::Reserved, &mut grant);
        meter.record(grant.budget, grant.budget);
        Self {
            bytes: slice_of(grant.bytes, 0, grant.budget),
            is_initialised: false,
            meter,
        }
    }

    /// The bytes, for hardware or foreign code. To read what that writes through
    /// [`bytes`](Self::bytes), call [`bytes_mut`](Self::bytes_mut) first, as it zeroes them once.
    pub fn as_ptr(&self) -> NonNull<[u8]> {
        self.bytes
    }

    /// The bytes, which may be uninitialised.
    pub fn uninit_mut(&mut self) -> &mut [MaybeUninit<u8>] {
        self.is_initialised = false;
        // SAFETY: the bytes are ours, and are lent as `self` is.
        unsafe { &mut *(self.bytes.as_ptr() as *mut [MaybeUninit<u8>]) }
    }

    /// The bytes, or `None` while they may be uninitialised: until [`bytes_mut`](Self::bytes_mut)
    /// is first called, and again after [`uninit_mut`](Self::uninit_mut).
    pub fn bytes(&self) -> Option<&[u8]> {
        if !self.is_initialised {
            return None;
        }
        // SAFETY: the bytes are ours and initialised, and are lent as `self` is.
        Some(unsafe { self.bytes.as_ref() })
    }

    /// The bytes. They are zeroed on the first call, and on the first after [`uninit_mut`](Self::uninit_mut).
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        if !self.is_initialised {
            self.uninit_mut().fill(MaybeUninit::new(0));
            self.is_initialised = true;
        }
        // SAFETY: the bytes are ours and initialised, and are lent as `self` is.
        unsafe { self.bytes.as_mut() }
    }

    /// Hands the bytes over for good, for instance to make a region of your own.
    pub fn into_uninit(self) -> &'m mut [MaybeUninit<u8>] {
        // SAFETY: the bytes are borrowed for `'m`, and nothing else is left that can reach them.
        unsafe { &mut *(self.bytes.as_ptr() as *mut [MaybeUninit<u8>]) }
    }
}

impl Region for Reserved<'_> {
    fn usage(&self) -> Usage<'static> {
        self.meter.usage(self.bytes.len())
    }

    fn verify(&self) -> Result<(), Corruption> {
        self.meter.checks.verify()
    }

    fn next_block(&self, after: Option<&Block>) -> Option<Block> {
        (after.is_none() && !self.bytes.is_empty()).then(|| Block::spanning(0..self.bytes.len()))
    }
}

region_methods!([] Reserved<'_>);
