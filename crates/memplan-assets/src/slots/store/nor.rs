//! A store on NOR flash.

use embedded_storage::nor_flash::{NorFlash, NorFlashError};

use super::{Shape, Store, StoreError};

const MAX_READ_SIZE: usize = 256;

/// A store on any `embedded-storage` NOR flash, or partition of one, that reads in units of at
/// most 256 bytes.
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
