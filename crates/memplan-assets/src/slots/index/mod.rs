//! The persistent index: a log of records in one half of a store, compacted into the other.

mod record;
mod table;

use memplan::Arena;

use self::record::Bytes;
pub(super) use self::record::{Entry, RECORD, Record, Rescue, SlotState, VERSION};
use self::table::Table;
use super::geometry::at_most;
use super::store::{ERASED, damage};
use super::{Geometry, SlotError, Store, StoreError};

/// A header, a snapshot of a full device, and room for a few more records.
pub(super) const fn least_records(geometry: &Geometry) -> u32 {
    1 + geometry.slots as u32 * (1 + geometry.groups_per_slot as u32) + 4
}

pub(super) struct Index<'m, I> {
    pub store: I,
    pub table: Table<'m>,
    /// One record, padded to whole words.
    padded: &'m mut [u8],
    half: u32,
    tile_erase_size: u32,
    /// Where the half in use starts.
    active: u32,
    sequence: u64,
    /// The bytes at the end of the active half that are known never to have been written.
    room: u32,
}

impl<'m, I: Store> Index<'m, I> {
    pub fn new(
        arena: &'m Arena<'_>,
        geometry: Geometry,
        store: I,
        tile_erase_size: u32,
    ) -> Result<Self, SlotError> {
        let shape = store.shape();
        let stride = shape.write_size.max(RECORD as u32);
        let mut least = u64::from(least_records(&geometry)) * u64::from(stride);
        if geometry.shares_blocks(tile_erase_size) {
            least = least.max(u64::from(stride) + u64::from(tile_erase_size));
        }
        let needed = 2 * least.next_multiple_of(shape.erase_size.into());
        at_most("bytes of index", needed, shape.capacity.into())?;
        Ok(Self {
            table: Table::new(arena, geometry)?,
            padded: arena.try_alloc_slice(stride as usize, ERASED)?,
            half: shape.capacity / 2 / shape.erase_size * shape.erase_size,
            store,
            tile_erase_size,
            active: 0,
            sequence: 0,
            room: 0,
        })
    }

    /// Rebuilds the table from the newer half, as far as its records are whole.
    pub fn load(&mut self) -> Result<(), SlotError> {
        self.table.clear();
        // A torn write can leave words that read as erased and yet must not be written again. So
        // the log that was found is never continued, and the next record compacts it first.
        (self.active, self.sequence, self.room) = (self.half, 0, 0);
        for start in [0, self.half] {
            match record::read_header(&self.read(start)?) {
                Some((version, _)) if version > VERSION => {
                    return Err(SlotError::NewerIndex { version });
                }
                Some((_, sequence)) if sequence > self.sequence => {
                    (self.active, self.sequence) = (start, sequence)
                }
                _ => {}
            }
        }
        if self.read(self.active)? != self.header(self.sequence) {
            return Ok(());
        }
        for place in 1..self.half / self.stride() {
            let bytes = self.read(self.active + place * self.stride())?;
            if Record::decode(&bytes, self.sequence)
                .and_then(|record| self.table.apply(record))
                .is_none()
            {
                break;
            }
        }
        Ok(())
    }

    /// Makes `record` durable, and only then applies it.
    pub fn commit(&mut self, record: Record) -> Result<(), StoreError> {
        self.reserve()?;
        self.write(
            self.active + (self.half - self.room),
            record.encode(self.sequence),
        )?;
        self.store.sync()?;
        self.room -= self.stride();
        let applied = self.table.apply(record);
        debug_assert!(applied.is_some(), "{record:?} contradicts the index");
        Ok(())
    }

    /// Erases the idle half for use as a spare. The next commit is sure to leave it alone.
    pub fn clear_spare(&mut self) -> Result<(), StoreError> {
        self.reserve()?;
        self.store.erase(self.idle(), self.half)
    }

    /// Where the spare starts: after the header's place, so that no tile can pass for one.
    pub fn spare(&self) -> u32 {
        self.idle() + self.stride()
    }

    /// Compacts the log, unless there is room for a record. The header goes last, so the old half
    /// counts until the new one is whole.
    fn reserve(&mut self) -> Result<(), StoreError> {
        if self.room >= self.stride() {
            return Ok(());
        }
        let (start, stride, sequence) =
            (self.idle(), self.stride(), self.sequence.saturating_add(1));
        self.store.erase(start, self.half)?;
        let mut len = stride;
        for record in self.table.snapshot() {
            self.padded[..RECORD].copy_from_slice(&record.encode(sequence));
            self.store.write(start + len, self.padded)?;
            len += stride;
        }
        self.store.sync()?;
        self.write(start, self.header(sequence))?;
        self.store.sync()?;
        (self.active, self.sequence, self.room) = (start, sequence, self.half - len);
        Ok(())
    }

    fn header(&self, sequence: u64) -> Bytes {
        record::header(
            sequence,
            &self.table.geometry,
            self.stride(),
            self.tile_erase_size,
        )
    }

    fn idle(&self) -> u32 {
        self.half - self.active
    }

    fn stride(&self) -> u32 {
        self.padded.len() as u32
    }

    /// Damaged bytes read as erased ones, which are neither a header nor a record.
    fn read(&mut self, offset: u32) -> Result<Bytes, StoreError> {
        let mut bytes = [0; RECORD];
        let is_whole = damage::read(&mut self.store, offset, &mut bytes)?;
        Ok(if is_whole { bytes } else { [ERASED; RECORD] })
    }

    fn write(&mut self, offset: u32, bytes: Bytes) -> Result<(), StoreError> {
        self.padded[..RECORD].copy_from_slice(&bytes);
        self.store.write(offset, self.padded)
    }
}
