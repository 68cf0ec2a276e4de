//! Clearing a half-written tail out of the erase block that it shares with finished groups.
//!
//! The finished bytes go to the index's idle half, a record says so, and they are copied back once
//! the block is erased. A cut after the record is made good when the device is next opened.

use super::Device;
use crate::slots::index::{Record, Rescue, SlotState};
use crate::slots::store::{ERASED, damage};
use crate::slots::{Store, StoreError};

impl<T: Store, I: Store> Device<'_, T, I> {
    /// Makes the rest of the block writable from `end`, where the groups of `slot` end.
    pub(super) fn prepare_tail(&mut self, slot: usize, end: u32) -> Result<(), StoreError> {
        let (state, block) = (self.index.table.slots[slot], self.tiles.shape().erase_size);
        let len = end % block;
        if len == 0 {
            return Ok(());
        }
        if state.torn || !is_erased(&mut self.tiles, end, block - len)? {
            let offset = end - len;
            let rescue = Rescue {
                offset,
                len,
                crc: self.tiles.checksum(offset, len)?,
            };
            self.index.clear_spare()?;
            let spare = self.index.spare();
            copy(
                (&mut self.tiles, offset),
                (&mut self.index.store, spare),
                len,
                self.page,
            )?;
            check_copy(&mut self.index.store, spare, rescue)?;
            self.index.commit(Record::Rescue(rescue))?;
            self.restore(rescue)?;
            check_copy(&mut self.tiles, offset, rescue)?;
        }
        self.update(
            slot,
            SlotState {
                torn: true,
                ..state
            },
        )
    }

    pub(super) fn resume_repair(&mut self) -> Result<(), StoreError> {
        let Some(rescue) = self.index.table.rescue else {
            return Ok(());
        };
        let (geometry, shape) = (self.geometry(), self.tiles.shape());
        let plausible = rescue.offset < geometry.store_bytes()
            && rescue.offset.is_multiple_of(shape.erase_size)
            && rescue.len < shape.erase_size
            && rescue.len.is_multiple_of(shape.write_size);
        if !plausible {
            return Ok(());
        }
        // Only a compaction destroys the copy, and that comes after the block is restored.
        let spare = self.index.spare();
        if damage::checksum(&mut self.index.store, spare, rescue.len)? == Some(rescue.crc) {
            self.restore(rescue)?;
        }
        let slot = (rescue.offset / geometry.bytes(geometry.tiles_per_slot)) as usize;
        self.update(
            slot,
            SlotState {
                torn: true,
                ..self.index.table.slots[slot]
            },
        )
    }

    fn restore(&mut self, Rescue { offset, len, .. }: Rescue) -> Result<(), StoreError> {
        self.tiles.erase(offset, self.tiles.shape().erase_size)?;
        let spare = self.index.spare();
        copy(
            (&mut self.index.store, spare),
            (&mut self.tiles, offset),
            len,
            self.page,
        )
    }
}

fn copy(
    (source, from): (&mut dyn Store, u32),
    (target, to): (&mut dyn Store, u32),
    len: u32,
    page: &mut [u8],
) -> Result<(), StoreError> {
    let word = target.shape().write_size as usize;
    for done in (0..len).step_by(page.len()) {
        let piece = page.len().min((len - done) as usize);
        page.fill(ERASED);
        source.read(from + done, &mut page[..piece])?;
        target.write(to + done, &page[..piece.next_multiple_of(word)])?;
    }
    target.sync()
}

/// A bad copy is a store's error, so the device reports no groups until it has checked them again.
fn check_copy(store: &mut dyn Store, at: u32, rescue: Rescue) -> Result<(), StoreError> {
    if store.checksum(at, rescue.len)? == rescue.crc {
        return Ok(());
    }
    Err(StoreError::Other("it does not hold what was written"))
}

fn is_erased(store: &mut dyn Store, offset: u32, len: u32) -> Result<bool, StoreError> {
    let mut crc = crc32fast::Hasher::new();
    for done in (0..len).step_by(256) {
        crc.update(&[ERASED; 256][..(len - done).min(256) as usize]);
    }
    Ok(damage::checksum(store, offset, len)? == Some(crc.finalize()))
}
