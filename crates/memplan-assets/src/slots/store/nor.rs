//! A store on NOR flash.

use embedded_storage::nor_flash::{NorFlash, NorFlashError};

use super::{Shape, Store, StoreError};

const MAX_READ_SIZE: usize = 256;

/// A store on any `embedded-storage` NOR flash, or partition of one, that reads in units of at
/// most 256 bytes.
///
/// ```
/// # use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
/// # struct Partition(Vec<u8>);
/// # impl ErrorType for Partition {
/// #     type Error = NorFlashErrorKind;
/// # }
/// # impl ReadNorFlash for Partition {
/// #     const READ_SIZE: usize = 1;
/// #     fn read(&mut self, at: u32, out: &mut [u8]) -> Result<(), Self::Error> {
/// #         Ok(out.copy_from_slice(&self.0[at as usize..][..out.len()]))
/// #     }
/// #     fn capacity(&self) -> usize {
/// #         self.0.len()
/// #     }
/// # }
/// # impl NorFlash for Partition {
/// #     const WRITE_SIZE: usize = 4;
/// #     const ERASE_SIZE: usize = 4096;
/// #     fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
/// #         Ok(self.0[from as usize..to as usize].fill(0xFF))
/// #     }
/// #     fn write(&mut self, at: u32, bytes: &[u8]) -> Result<(), Self::Error> {
/// #         Ok(self.0[at as usize..][..bytes.len()].copy_from_slice(bytes))
/// #     }
/// # }
/// # let partition = |len| Partition(vec![0xFF; len]);
/// # let mut memory = [core::mem::MaybeUninit::uninit(); 16 * 1024];
/// # let arena = memplan::Arena::new("slots", &mut memory);
/// use memplan::{KIB, MIB};
/// use memplan_assets::slots::{Device, Geometry, NorStore, Store};
///
/// // Two partitions of a chip, each of which implements `NorFlash`.
/// let tiles = NorStore::new(partition(4 * MIB));
/// let index = NorStore::new(partition(32 * KIB));
/// assert_eq!(tiles.shape().erase_size, 4096);
///
/// let mut device = Device::open(&arena, Geometry::SIFTEO, tiles, index)?;
/// device.bind("dungeon", 2)?;
/// # Ok::<(), memplan_assets::slots::SlotError>(())
/// ```
#[derive(Debug)]
pub struct NorStore<F>(F);

impl<F: NorFlash> NorStore<F> {
    /// Uses the whole of `flash`.
    pub fn new(flash: F) -> Self {
        const {
            assert!(
                F::READ_SIZE <= MAX_READ_SIZE,
                "the flash reads over 256 B at once"
            )
        };
        Self(flash)
    }
}

impl<F: NorFlash> Store for NorStore<F> {
    fn shape(&self) -> Shape {
        Shape {
            capacity: self.0.capacity().try_into().unwrap_or(u32::MAX),
            write_size: F::WRITE_SIZE as u32,
            erase_size: F::ERASE_SIZE as u32,
        }
    }

    fn read(&mut self, offset: u32, mut out: &mut [u8]) -> Result<(), StoreError> {
        let mut at = self.shape().range(offset, out.len())?.start;
        while !out.is_empty() {
            let skip = at % F::READ_SIZE;
            let mut len = out.len() - out.len() % F::READ_SIZE;
            if skip == 0 && len > 0 {
                self.0.read(at as u32, &mut out[..len]).map_err(failed)?;
            } else {
                let unit = &mut [0; MAX_READ_SIZE][..F::READ_SIZE];
                self.0.read((at - skip) as u32, unit).map_err(failed)?;
                len = out.len().min(F::READ_SIZE - skip);
                out[..len].copy_from_slice(&unit[skip..skip + len]);
            }
            at += len;
            out = &mut out[len..];
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), StoreError> {
        self.0.write(offset, bytes).map_err(failed)
    }

    fn erase(&mut self, offset: u32, len: u32) -> Result<(), StoreError> {
        let end = self.shape().range(offset, len as usize)?.end;
        self.0.erase(offset, end as u32).map_err(failed)
    }
}

fn failed(error: impl NorFlashError) -> StoreError {
    StoreError::Flash(error.kind())
}
