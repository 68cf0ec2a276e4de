//! Bytes in memory or behind callbacks, as a pack's storage or a device's store.

use core::ffi::{c_int, c_void};
use core::ptr::{self, NonNull};

use embedded_storage::nor_flash::NorFlashErrorKind;
use memplan_assets::pack::{PackError, Storage};
use memplan_assets::slots::{self, RamStore, Shape, StoreError};

use crate::status::{Outcome, Status, expect_no_spare};

/// A store's callback did what was asked.
pub const MEMPLAN_IO_OK: c_int = 0;
/// A store's callback failed. So it did if it returns any number that is not one of these.
pub const MEMPLAN_IO_FAILED: c_int = 1;
/// A store's device is away. The loader waits for it, and serves the others.
pub const MEMPLAN_IO_ABSENT: c_int = 2;
/// A read met a word of flash that fails its ECC, as a power cut can leave one.
pub const MEMPLAN_IO_TORN: c_int = 3;

/// Where a pack, a device's tiles or their index is kept. Give either `bytes`, or the callbacks, of
/// which a pack needs only `read`. Each returns `MEMPLAN_IO_OK` or the like. It is copied.
///
/// A store is treated as NOR flash is: a word is written once between erases.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Store {
    /// The store's size in bytes.
    pub size: u32,
    /// A word, the least that can be written: a power of two. 0 is 1.
    pub write_size: u32,
    /// A block, the least that can be erased: a multiple of the word. 0 is one word.
    pub erase_size: u32,
    /// A store in memory, which must be initialised.
    pub bytes: *mut c_void,
    /// What the callbacks are given.
    pub user: *mut c_void,
    /// Reads at any offset. A size of 0 asks whether the device is there.
    pub read: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            offset: u32,
            out: *mut c_void,
            size: usize,
        ) -> c_int,
    >,
    /// Writes whole words that are erased.
    pub write: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            offset: u32,
            bytes: *const c_void,
            size: usize,
        ) -> c_int,
    >,
    /// Sets whole blocks to 0xFF.
    pub erase: Option<unsafe extern "C" fn(user: *mut c_void, offset: u32, size: usize) -> c_int>,
    /// Returns once all so far would survive a power cut. It may be null.
    pub sync: Option<unsafe extern "C" fn(user: *mut c_void) -> c_int>,
    /// Room for later versions. It must be zero.
    pub spare: [usize; 4],
}

/// A `Store` whose bytes, or whose callbacks and `user`, stay valid for as long as it is used.
pub(super) enum Medium {
    /// They are written only through `slots::Store`.
    Memory(NonNull<[u8]>),
    Callbacks(Store),
}

impl Medium {
    /// # Safety
    ///
    /// The store must keep this type's invariant.
    pub(super) unsafe fn new(store: &Store, name: &'static str, is_written: bool) -> Outcome<Self> {
        expect_no_spare(&store.spare, name)?;
        let callbacks = [
            store.read.is_some(),
            store.write.is_some(),
            store.erase.is_some(),
        ];
        let fault = match (NonNull::new(store.bytes.cast()), callbacks) {
            (Some(first), [false, false, false]) => {
                let bytes = NonNull::slice_from_raw_parts(first, store.size as usize);
                return Ok(Self::Memory(bytes));
            }
            (Some(_), _) => "has both `bytes` and callbacks",
            (None, [true, true, true]) => return Ok(Self::Callbacks(*store)),
            (None, [true, ..]) if !is_written => return Ok(Self::Callbacks(*store)),
            (None, _) if is_written => "needs `bytes`, or all of `read`, `write` and `erase`",
            (None, _) => "needs `bytes` or `read`",
        };
        Err(Status::BadArgument.because(format_args!("`{name}` {fault}")))
    }

    pub(super) fn in_memory(&self) -> Option<&[u8]> {
        match self {
            // SAFETY: this type's invariant.
            Self::Memory(bytes) => Some(unsafe { bytes.as_ref() }),
            Self::Callbacks(_) => None,
        }
    }

    /// Refuses a range that leaves the store, so that no callback has to.
    fn admit(&self, offset: u32, len: usize) -> Result<(), StoreError> {
        let capacity = slots::Store::shape(self).capacity;
        let is_inside = u64::from(offset) + len as u64 <= capacity.into();
        is_inside.then_some(()).ok_or(StoreError::OutOfBounds {
            offset,
            len,
            capacity,
        })
    }
}

/// `None` stands for a callback that is null.
fn outcome(returned: Option<c_int>, failure: &'static str) -> Result<(), StoreError> {
    match returned.unwrap_or(MEMPLAN_IO_FAILED) {
        MEMPLAN_IO_OK => Ok(()),
        MEMPLAN_IO_ABSENT => Err(StoreError::Absent),
        MEMPLAN_IO_TORN => Err(StoreError::Flash(NorFlashErrorKind::Other)),
        _ => Err(StoreError::Other(failure)),
    }
}

impl slots::Store for Medium {
    fn shape(&self) -> Shape {
        match self {
            Self::Memory(bytes) => Shape::bytewise(bytes.len().try_into().unwrap_or(u32::MAX)),
            Self::Callbacks(store) => {
                let write_size = store.write_size.max(1);
                Shape {
                    capacity: store.size,
                    write_size,
                    erase_size: match store.erase_size {
                        0 => write_size,
                        size => size,
                    },
                }
            }
        }
    }

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), StoreError> {
        self.admit(offset, out.len())?;
        let (to, len) = (out.as_mut_ptr(), out.len());
        // SAFETY: this type's invariant, and the range is inside the store.
        let returned = unsafe {
            match self {
                Self::Memory(bytes) => {
                    ptr::copy(bytes.cast().add(offset as usize).as_ptr(), to, len);
                    return Ok(());
                }
                Self::Callbacks(it) => it.read.map(|read| read(it.user, offset, to.cast(), len)),
            }
        };
        outcome(returned, "its `read` returned an error")
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), StoreError> {
        self.admit(offset, bytes.len())?;
        let (from, len) = (bytes.as_ptr().cast(), bytes.len());
        // SAFETY: this type's invariant.
        let returned = unsafe {
            match self {
                Self::Memory(all) => return RamStore::new(all.as_mut()).write(offset, bytes),
                Self::Callbacks(it) => it.write.map(|write| write(it.user, offset, from, len)),
            }
        };
        outcome(returned, "its `write` returned an error")
    }

    fn erase(&mut self, offset: u32, len: u32) -> Result<(), StoreError> {
        self.admit(offset, len as usize)?;
        // SAFETY: this type's invariant.
        let returned = unsafe {
            match self {
                Self::Memory(all) => return RamStore::new(all.as_mut()).erase(offset, len),
                Self::Callbacks(it) => it.erase.map(|erase| erase(it.user, offset, len as usize)),
            }
        };
        outcome(returned, "its `erase` returned an error")
    }

    fn sync(&mut self) -> Result<(), StoreError> {
        let Self::Callbacks(Store {
            sync: Some(sync),
            user,
            ..
        }) = *self
        else {
            return Ok(());
        };
        // SAFETY: this type's invariant.
        outcome(Some(unsafe { sync(user) }), "its `sync` returned an error")
    }
}

impl Storage for Medium {
    fn size(&mut self) -> Result<u64, PackError> {
        Ok(slots::Store::shape(self).capacity.into())
    }

    fn read_at(&mut self, offset: u32, out: &mut [u8]) -> Result<(), PackError> {
        slots::Store::read(self, offset, out).map_err(|_| PackError::Storage { offset })
    }
}
