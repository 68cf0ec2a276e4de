//! Where tiles and the index are kept.

pub(super) mod damage;
#[cfg(feature = "std")]
mod file;
mod nor;
mod ram;

use core::fmt;

use embedded_storage::nor_flash::NorFlashErrorKind;

#[cfg(feature = "std")]
pub use self::file::FileStore;
pub use self::nor::NorStore;
pub use self::ram::RamStore;

/// What erased bytes read as.
pub(super) const ERASED: u8 = 0xFF;

/// The bytes that a checksum reads at a time.
const PIECE: usize = 256;

/// Bytes that obey the rules of NOR flash, which any other memory can obey too.
///
/// Writes and erases are aligned as [`Shape`] says, and a word is written once between erases.
///
/// ```
/// use memplan_assets::slots::{RamStore, Store, StoreError};
///
/// fn overwrite(store: &mut impl Store, offset: u32, block: &[u8]) -> Result<(), StoreError> {
///     store.erase(offset, store.shape().erase_size)?;
///     store.write(offset, block)?;
///     store.sync()
/// }
///
/// let mut bytes = [0; 3];
/// overwrite(&mut RamStore::new(&mut bytes), 1, &[7])?;
/// assert_eq!(bytes, [0, 7, 0]);
/// # Ok::<(), StoreError>(())
/// ```
pub trait Store {
    /// The sizes, which never change.
    fn shape(&self) -> Shape;

    /// Reads at any offset. An empty read asks whether the device is there.
    ///
    /// A word that fails its ECC is `StoreError::Flash(NorFlashErrorKind::Other)`. It counts as damage
    /// if it keeps failing while other parts of the store can be read.
    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), StoreError>;

    /// Writes whole words that are erased.
    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), StoreError>;

    /// Sets whole erase blocks to `0xFF`.
    fn erase(&mut self, offset: u32, len: u32) -> Result<(), StoreError>;

    /// Returns once everything so far would survive a power cut.
    fn sync(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    /// The CRC-32 of a range. A store across a link should work it out on the far side.
    fn checksum(&mut self, offset: u32, len: u32) -> Result<u32, StoreError> {
        checksum_by_pieces(offset, len, |at, piece| self.read(at, piece))
    }
}

fn checksum_by_pieces<E>(
    offset: u32,
    len: u32,
    mut read: impl FnMut(u32, &mut [u8]) -> Result<(), E>,
) -> Result<u32, E> {
    let mut crc = crc32fast::Hasher::new();
    let mut buffer = [0; PIECE];
    for done in (0..len).step_by(PIECE) {
        let piece = &mut buffer[..(len - done).min(PIECE as u32) as usize];
        read(offset + done, piece)?;
        crc.update(piece);
    }
    Ok(crc.finalize())
}

/// A store's sizes, in bytes.
///
/// ```
/// use memplan_assets::slots::{RamStore, Shape, Store};
///
/// let shape = Shape { capacity: 64, write_size: 1, erase_size: 1 };
/// assert_eq!(RamStore::new([0; 64]).shape(), shape);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The whole store.
    pub capacity: u32,
    /// A word, the least that can be written: a power of two.
    pub write_size: u32,
    /// A block, the least that can be erased: a multiple of the word.
    pub erase_size: u32,
}

impl Shape {
    /// A store that writes and erases single bytes.
    pub const fn bytewise(capacity: u32) -> Self {
        Self {
            capacity,
            write_size: 1,
            erase_size: 1,
        }
    }

    fn range(self, offset: u32, len: usize) -> Result<core::ops::Range<usize>, StoreError> {
        match (offset as usize).checked_add(len) {
            Some(end) if end <= self.capacity as usize => Ok(offset as usize..end),
            _ => Err(StoreError::OutOfBounds {
                offset,
                len,
                capacity: self.capacity,
            }),
        }
    }
}

/// Why a store failed.
///
/// ```
/// use memplan_assets::slots::{RamStore, Store, StoreError};
///
/// let written = RamStore::new([0; 4]).write(3, &[1, 2]);
/// assert!(matches!(written, Err(StoreError::OutOfBounds { capacity: 4, .. })));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreError {
    /// The device is away. The loader waits for it, and serves the others.
    Absent,
    /// The range ends beyond the store.
    OutOfBounds {
        /// Where the range starts.
        offset: u32,
        /// Its length.
        len: usize,
        /// The size of the store.
        capacity: u32,
    },
    /// The flash driver failed.
    Flash(NorFlashErrorKind),
    /// The file failed.
    #[cfg(feature = "std")]
    File(std::io::ErrorKind),
    /// Any other cause, in words.
    Other(&'static str),
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("the device is away"),
            Self::OutOfBounds {
                offset,
                len,
                capacity,
            } => write!(f, "{len} B at {offset} lie outside a store of {capacity} B"),
            Self::Flash(kind) => write!(f, "the flash failed: {kind}"),
            #[cfg(feature = "std")]
            Self::File(kind) => write!(f, "the store's file failed: {kind}"),
            Self::Other(cause) => write!(f, "the store failed: {cause}"),
        }
    }
}

impl core::error::Error for StoreError {}
