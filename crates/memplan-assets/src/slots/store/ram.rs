//! A store in memory.

use super::{ERASED, Shape, Store, StoreError};

/// A store over the caller's bytes: a slice from an arena, an array or a `Vec`.
///
/// ```
/// use memplan_assets::slots::{RamStore, Store};
///
/// let mut bytes = [0; 4];
/// let mut store = RamStore::new(&mut bytes);
/// store.erase(0, 3)?;
/// store.write(0, &[1, 2])?;
/// assert_eq!(bytes, [1, 2, 0xFF, 0]);
/// # Ok::<(), memplan_assets::slots::StoreError>(())
/// ```
#[derive(Debug)]
pub struct RamStore<B>(B);

impl<B: AsRef<[u8]> + AsMut<[u8]>> RamStore<B> {
    /// Takes `bytes` with whatever they hold.
    pub fn new(bytes: B) -> Self {
        Self(bytes)
    }
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> Store for RamStore<B> {
    fn shape(&self) -> Shape {
        Shape::bytewise(self.0.as_ref().len().try_into().unwrap_or(u32::MAX))
    }

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), StoreError> {
        out.copy_from_slice(&self.0.as_ref()[self.shape().range(offset, out.len())?]);
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), StoreError> {
        let range = self.shape().range(offset, bytes.len())?;
        self.0.as_mut()[range].copy_from_slice(bytes);
        Ok(())
    }

    fn erase(&mut self, offset: u32, len: u32) -> Result<(), StoreError> {
        let range = self.shape().range(offset, len as usize)?;
        self.0.as_mut()[range].fill(ERASED);
        Ok(())
    }
}
