//! The records of a pool, one in each slot. A vacant slot keeps its link in its header.

use core::ptr::NonNull;

use super::fill::Fill;
use super::inspector::{Inspector, describe};
use super::record::{FOOTER, HEADER, Header, Record, VACANT};
use crate::base::fault::Corruption;
use crate::base::region::Block;
use crate::base::site::Call;

pub(crate) const fn slot_layout(size: usize, _slot_size: usize, align: usize) -> (usize, usize) {
    let object_offset = HEADER.next_multiple_of(align);
    (
        object_offset,
        (object_offset + size + FOOTER).next_multiple_of(align),
    )
}

pub(crate) struct SlotRecords {
    inspector: Inspector,
    /// The size of an object, and what its slot takes of the budget.
    size: usize,
    slot_size: usize,
}

impl SlotRecords {
    pub(crate) fn new(region: &'static str, size: usize, slot_size: usize) -> Self {
        // The slots are found by number, never by a link, so the inspector needs no bytes.
        let inspector = Inspector::new(
            region,
            NonNull::slice_from_raw_parts(NonNull::dangling(), 0),
            Fill::Whole,
        );
        Self {
            inspector,
            size,
            slot_size,
        }
    }

    pub(crate) fn index_if_needed(&self, find: impl FnOnce() -> Option<usize>) -> usize {
        find().unwrap_or(0)
    }

    pub(crate) unsafe fn prepare<Link>(&self, object: NonNull<u8>, index: usize, link: Link) {
        let header = Header::vacant(self.size, index * self.slot_size);
        // SAFETY: a slot has room for a record round its object, and this one is not in use.
        let record = unsafe {
            let record = Record::before(object);
            record.write(self.inspector.key, header);
            record
        };
        record.retire(&header, Fill::Whole);
        set_link(record, link);
    }

    pub(crate) unsafe fn link<Link>(&self, object: NonNull<u8>) -> Option<Link> {
        // SAFETY: a touched slot has a record, and a vacant one's holds a link of this type.
        unsafe { Some(link_in(&Record::before(object).header(self.inspector.key)?)) }
    }

    pub(crate) unsafe fn occupy<Link>(
        &self,
        object: NonNull<u8>,
        index: usize,
        call: Call,
    ) -> Result<Link, Corruption> {
        // SAFETY: the slot is touched.
        let (record, vacant) = unsafe { self.read(object, index) }?;
        self.inspector.check(record, &vacant, vacant.size)?;
        let header = Header::live(
            self.inspector.region,
            vacant.size,
            vacant.offset,
            index,
            call,
        );
        // SAFETY: the record keeps its place and size.
        unsafe { record.write(self.inspector.key, header) };
        record.fill_fresh(&header, 0, Fill::Whole);
        // SAFETY: a vacant slot's header holds a link of this type.
        Ok(unsafe { link_in(&vacant) })
    }

    pub(crate) unsafe fn vacate<Link>(
        &self,
        object: NonNull<u8>,
        index: usize,
        link: Link,
    ) -> Result<(), Corruption> {
        // SAFETY: the slot is touched.
        let (record, header) = unsafe { self.read(object, index) }?;
        self.inspector.check_given(record, &header, self.size)?;
        record.retire(&header, Fill::Whole);
        set_link(record, link);
        Ok(())
    }

    pub(crate) unsafe fn verify(
        &self,
        object: NonNull<u8>,
        index: usize,
    ) -> Result<(), Corruption> {
        // SAFETY: the slot is touched.
        let (record, header) = unsafe { self.read(object, index) }?;
        self.inspector.check(record, &header, header.size)
    }

    pub(crate) unsafe fn describe(&self, object: NonNull<u8>, index: usize) -> Option<Block> {
        // SAFETY: the slot is touched.
        let (_, header) = unsafe { self.read(object, index) }.ok()?;
        (header.state() != VACANT).then(|| Block {
            offset: (index * self.slot_size) as u64,
            size: self.slot_size as u64,
            ..describe(&header)
        })
    }

    /// # Safety
    ///
    /// `object` must be that of a touched slot.
    unsafe fn read(
        &self,
        object: NonNull<u8>,
        index: usize,
    ) -> Result<(Record, Header), Corruption> {
        // SAFETY: a touched slot has a record, and the pool owns the bytes to its end.
        unsafe {
            let record = Record::before(object);
            let end = object.addr().get() + self.size + FOOTER;
            let header = record.header(self.inspector.key);
            Ok((
                record,
                header
                    .ok_or_else(|| self.inspector.smashed(record, index * self.slot_size, end))?,
            ))
        }
    }
}

/// Keeps a link, an index or a pointer, in the header's pointer field.
fn set_link<Link>(record: Record, link: Link) {
    const { assert!(size_of::<Link>() <= size_of::<Option<Record>>()) };
    record.edit(|header| {
        header.next = None;
        // SAFETY: the link fits, and any bits are valid there. A pool never follows the field.
        unsafe { (&raw mut header.next).cast::<Link>().write_unaligned(link) };
    });
}

/// # Safety
///
/// `set_link` must have stored a link of this type.
unsafe fn link_in<Link>(header: &Header) -> Link {
    // SAFETY: the caller's promise.
    unsafe { (&raw const header.next).cast::<Link>().read_unaligned() }
}
