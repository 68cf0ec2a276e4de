//! Appending a group: its tiles first, and its record only once they are durable and checked.

use super::{Device, Installed};
use crate::pack::{Decoder, Group, GroupId, Pack, Storage};
use crate::slots::index::{Entry, Record};
use crate::slots::store::{ERASED, damage};
use crate::slots::{Label, SlotError, Store, StoreError};

/// A group on its way into a slot.
pub(super) struct Append {
    slot: usize,
    /// Its checksum covers the tiles decoded so far.
    entry: Entry,
    received: u32,
    start: u32,
    /// Where the page will be written, and how full it is.
    next: u32,
    filled: usize,
    /// The end of the blocks that are ready for writing.
    erased: u32,
}

impl<T: Store, I: Store> Device<'_, T, I> {
    /// Installs the group `name` at the end of one of the game's slots, unless it is in that slot
    /// already. This does it all at once; a [`Loader`](crate::slots::Loader) spreads it over frames.
    pub fn append<S: Storage>(
        &mut self,
        slot: usize,
        pack: &mut Pack<'_, S>,
        name: &str,
        decoder: &mut Decoder<'_>,
    ) -> Result<Installed, SlotError> {
        let (group, name) = (pack.group(name)?, Label::new(name));
        if self.find_in(slot, group.id).is_none() {
            self.begin(slot, name, &group, decoder)?;
            self.receive(pack, &group, decoder, group.stream_bytes)?;
        }
        self.find_in(slot, group.id)
            .ok_or(SlotError::Unverified { group: name })
    }

    /// How much of the stream of `id` has arrived, if that group is being appended to `slot`.
    pub(in crate::slots) fn received(&self, slot: usize, id: GroupId) -> Option<u32> {
        let append = self.append.as_ref()?;
        (append.entry.id == id && self.physical(slot).ok()? == append.slot)
            .then_some(append.received)
    }

    pub(in crate::slots) fn begin(
        &mut self,
        slot: usize,
        name: Label,
        group: &Group,
        decoder: &mut Decoder<'_>,
    ) -> Result<(), SlotError> {
        let (geometry, physical) = (self.geometry(), self.physical(slot)?);
        let used = self.index.table.used(physical);
        let groups = usize::from(self.index.table.slots[physical].groups) + 1;
        geometry.admit_format(name, group)?;
        geometry.admit(slot, u64::from(used) + geometry.padded(group.tiles), groups)?;
        let start = geometry.bytes(physical as u32 * geometry.tiles_per_slot + used);
        self.guarded(|device| Ok(device.prepare_tail(physical, start)?))?;
        decoder.start(group);
        self.append = Some(Append {
            slot: physical,
            entry: Entry {
                id: group.id,
                name,
                tiles: group.tiles,
                key_colour: group.key_colour,
                crc: 0,
            },
            received: 0,
            start,
            next: start,
            filled: 0,
            erased: start.next_multiple_of(self.tiles.shape().erase_size),
        });
        Ok(())
    }

    /// Takes the next `len` bytes of the stream, and installs the group if they are its last.
    pub(in crate::slots) fn receive<S: Storage>(
        &mut self,
        pack: &mut Pack<'_, S>,
        group: &Group,
        decoder: &mut Decoder<'_>,
        len: u32,
    ) -> Result<(), SlotError> {
        self.guarded(|device| {
            let mut append = device.append.take().ok_or(StoreError::Absent)?;
            let mut buffer = [0; 256];
            for done in (0..len).step_by(buffer.len()) {
                let piece = &mut buffer[..(len - done).min(256) as usize];
                pack.read_stream(group, append.received + done, piece)?;
                decoder.feed(piece, |tile| device.push(&mut append, tile))?;
            }
            append.received += len;
            if append.received == group.stream_bytes {
                return device.finish(append);
            }
            device.append = Some(append);
            Ok(())
        })
    }

    fn push(&mut self, append: &mut Append, tile: &[u8]) -> Result<(), SlotError> {
        let mut crc = crc32fast::Hasher::new_with_initial(append.entry.crc);
        crc.update(tile);
        append.entry.crc = crc.finalize();
        self.page[append.filled..][..tile.len()].copy_from_slice(tile);
        append.filled += tile.len();
        if append.filled == self.page.len() {
            self.flush(append)?;
        }
        Ok(())
    }

    fn flush(&mut self, append: &mut Append) -> Result<(), StoreError> {
        let len = append
            .filled
            .next_multiple_of(self.tiles.shape().write_size as usize);
        if len > 0 {
            self.page[append.filled..].fill(ERASED);
            self.erase_to(append, append.next + len as u32)?;
            self.tiles.write(append.next, &self.page[..len])?;
            (append.next, append.filled) = (append.next + len as u32, 0);
        }
        Ok(())
    }

    fn erase_to(&mut self, append: &mut Append, end: u32) -> Result<(), StoreError> {
        let end = end.next_multiple_of(self.tiles.shape().erase_size);
        if end > append.erased {
            self.tiles.erase(append.erased, end - append.erased)?;
            append.erased = end;
        }
        Ok(())
    }

    fn finish(&mut self, mut append: Append) -> Result<(), SlotError> {
        let (geometry, entry, start) = (self.geometry(), append.entry, append.start);
        self.flush(&mut append)?;
        self.erase_to(
            &mut append,
            start + geometry.bytes(geometry.padded(entry.tiles) as u32),
        )?;
        self.tiles.sync()?;
        let crc = damage::checksum(&mut self.tiles, start, geometry.bytes(entry.tiles))?;
        if crc != Some(entry.crc) {
            return Err(SlotError::Unverified { group: entry.name });
        }
        Ok(self.index.commit(Record::Group(append.slot as u8, entry))?)
    }
}
