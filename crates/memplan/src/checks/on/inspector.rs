//! Judges the records of one region, and words what is wrong with them.

use core::ptr::NonNull;

use super::chain::Chain;
use super::fill::Fill;
use super::record::{ALIGN, CHUNK, HEADER, Header, Key, LIVE, OVERHEAD, Record, VACANT};
use crate::base::fault::{Corruption, Damage};
use crate::base::region::Block;
use crate::base::sync::AtomicUsize;
use crate::base::sync::Ordering::Relaxed;

pub(super) struct Inspector {
    pub(super) region: &'static str,
    pub(super) key: Key,
    fill: Fill,
    /// The region's bytes, which hold every record of its chains.
    base: NonNull<u8>,
    len: usize,
    /// How many of those bytes a record could start at.
    starts: usize,
}

impl Inspector {
    pub(super) fn new(region: &'static str, bytes: NonNull<[u8]>, fill: Fill) -> Self {
        const SCATTER: usize = 0x9E37_79B9_7F4A_7C15_u64 as usize;
        static MADE: AtomicUsize = AtomicUsize::new(1);
        Self {
            region,
            key: Key(MADE.fetch_add(1, Relaxed).wrapping_mul(SCATTER)),
            fill,
            base: bytes.cast(),
            len: bytes.len(),
            starts: bytes.len().saturating_sub(OVERHEAD - 1),
        }
    }

    #[inline(always)]
    pub(super) fn start(&self) -> usize {
        self.base.addr().get()
    }

    #[inline(always)]
    pub(super) fn end(&self) -> usize {
        self.start() + self.len
    }

    /// A pointer to `address`, which is in the region or at its end.
    #[inline(always)]
    pub(super) fn pointer_to(&self, address: usize) -> NonNull<u8> {
        // SAFETY: no region holds address 0.
        unsafe { NonNull::new_unchecked(self.base.as_ptr().with_addr(address)) }
    }

    /// The record that a payload at `address` would have, if one could lie there.
    #[inline(always)]
    pub(super) fn record_at(&self, address: usize) -> Option<Record> {
        let offset = address.wrapping_sub(self.start()).wrapping_sub(HEADER);
        let is_possible = offset < self.starts && address.is_multiple_of(ALIGN);
        // SAFETY: the header's bytes are in the region, aligned, and reached from its base. They
        // are a payload's only if the caller has broken the contract of a free.
        is_possible.then(|| unsafe { Record::before(self.pointer_to(address)) })
    }

    /// The header of a record that is known to exist.
    #[inline(always)]
    pub(super) fn header(&self, record: Record) -> Result<Header, Corruption> {
        record.header(self.key).ok_or_else(|| {
            let offset = record.payload().addr().get().wrapping_sub(self.start());
            // SAFETY: the record is in the region, which owns the bytes up to its end.
            unsafe { self.smashed(record, offset, self.end()) }
        })
    }

    /// The header of a record that is known to exist, if all of the record is intact.
    #[inline(always)]
    pub(super) fn inspect(&self, record: Record) -> Result<Header, Corruption> {
        let header = self.header(record)?;
        self.check(record, &header, header.size)?;
        Ok(header)
    }

    /// Checks the canaries, and the first `len` bytes of a vacant payload.
    #[inline(always)]
    pub(super) fn check(
        &self,
        record: Record,
        header: &Header,
        len: usize,
    ) -> Result<(), Corruption> {
        if header.state() == VACANT
            && let Some(at) = record.stray_write(header, 0..len, self.fill)
        {
            return Err(self.blame(header, Damage::WriteAfterFree, at as isize));
        }
        if let Some(at) = record.overrun(self.key, header) {
            return Err(self.blame(header, Damage::Overrun, at as isize));
        }
        match Record::underrun(header) {
            Some(back) => Err(self.blame(header, Damage::Underrun, -(back as isize))),
            None => Ok(()),
        }
    }

    /// Checks a block that is being freed or resized, which its caller says has `size` bytes.
    #[inline(always)]
    pub(super) fn check_given(
        &self,
        record: Record,
        header: &Header,
        size: usize,
    ) -> Result<(), Corruption> {
        if header.state() == VACANT {
            return Err(self.blame(header, Damage::DoubleFree, 0));
        }
        if header.size != size && header.state() != CHUNK {
            return Err(self.blame(header, Damage::WrongSize { given: size as u64 }, 0));
        }
        self.check(record, header, 0)
    }

    /// The record of a pointer that a caller gives back, trusting nothing about it.
    #[inline(always)]
    pub(super) fn find(
        &self,
        block: NonNull<u8>,
        size: usize,
        chains: &[&Chain],
    ) -> Result<(Record, Header), Corruption> {
        self.find_intact(block, size)
            .ok_or_else(|| self.explain_given(block, size, chains))
    }

    /// Like [`find`](Self::find), but leaves it to [`explain_given`](Self::explain_given) to say
    /// what is wrong, so that the header can stay in registers.
    #[inline(always)]
    pub(super) fn find_intact(&self, block: NonNull<u8>, size: usize) -> Option<(Record, Header)> {
        let record = self.record_at(block.addr().get())?;
        let header = record.header(self.key)?;
        let is_as_given = match header.state() {
            LIVE => header.size == size,
            state => state == CHUNK,
        };
        (is_as_given && record.has_canaries(self.key, &header)).then_some((record, header))
    }

    /// Like [`inspect`](Self::inspect) for a vacant record, but leaves it to
    /// [`explain`](Self::explain) to say what is wrong.
    #[inline(always)]
    pub(super) fn vacant_intact(&self, record: Record) -> Option<Header> {
        let header = record.header(self.key)?;
        let is_intact = record.has_canaries(self.key, &header)
            && (record.stray_write(&header, 0..header.size, self.fill)).is_none();
        is_intact.then_some(header)
    }

    /// What is wrong with a record that is not intact.
    #[cold]
    #[inline(never)]
    pub(super) fn explain(&self, record: Record) -> Corruption {
        (self.inspect(record).err()).unwrap_or_else(|| self.bookkeeping(record))
    }

    /// What is wrong with a pointer that a caller gives back.
    #[cold]
    #[inline(never)]
    pub(super) fn explain_given(
        &self,
        block: NonNull<u8>,
        size: usize,
        chains: &[&Chain],
    ) -> Corruption {
        let record = self.record_at(block.addr().get());
        match record.and_then(|record| Some((record, record.header(self.key)?))) {
            Some((record, header)) => (self.check_given(record, &header, size).err())
                .unwrap_or_else(|| self.bookkeeping(record)),
            None => self.explain_missing_header(block.addr().get(), chains),
        }
    }

    /// Damage at `record` that is of no particular kind.
    #[cold]
    pub(super) fn bookkeeping(&self, record: Record) -> Corruption {
        let offset = record.address() - self.start();
        Corruption::new(self.region, Damage::Bookkeeping, offset)
    }

    /// Either the chains are damaged, perhaps at this very block, or it is none of ours.
    #[cold]
    pub(super) fn explain_missing_header(&self, address: usize, chains: &[&Chain]) -> Corruption {
        for link in chains.iter().flat_map(|chain| chain.walk(self)) {
            let (record, header) =
                match link.and_then(|(record, _)| Ok((record, self.inspect(record)?))) {
                    Ok(intact) => intact,
                    Err(corruption) => return corruption,
                };
            let within = address.wrapping_sub(record.payload().addr().get());
            if within < header.size {
                return self.blame(&header, Damage::ForeignPointer, within as isize);
            }
        }
        let offset = address.wrapping_sub(self.start());
        Corruption {
            offset: (offset < self.len).then_some(offset as i64),
            ..Corruption::new(self.region, Damage::ForeignPointer, 0)
        }
    }

    /// `damage` at `at` bytes from the start of the block's payload. The block is described as the
    /// program knows it, without `malloc`'s header.
    #[cold]
    pub(super) fn blame(&self, header: &Header, damage: Damage, at: isize) -> Corruption {
        let (mut block, lead) = (describe(header), header.lead());
        let (damage, at) = match (damage, at - lead as isize) {
            (Damage::DoubleFree | Damage::WrongSize { .. } | Damage::OutOfOrder { .. }, _) => {
                (damage, 0)
            }
            (Damage::WriteAfterFree, before @ ..0) => (Damage::Underrun, before),
            (Damage::ForeignPointer, ..0) => return self.in_block(block, damage, at),
            (_, at) => (damage, at),
        };
        (block.offset, block.size) = (block.offset + lead as u64, block.size - lead as u64);
        self.in_block(block, damage, at)
    }

    /// # Safety
    ///
    /// The region must own the bytes from `record` to the address `limit`.
    #[cold]
    pub(super) unsafe fn smashed(&self, record: Record, offset: usize, limit: usize) -> Corruption {
        // SAFETY: the caller's promise.
        let (size, site) = unsafe { record.recover(self.key, limit) }.unwrap_or((0, None));
        let block = Block {
            site,
            ..Block::new(offset as u64, size as u64)
        };
        self.in_block(block, Damage::SmashedHeader, -(HEADER as isize))
    }

    fn in_block(&self, block: Block, damage: Damage, at: isize) -> Corruption {
        Corruption {
            offset: Some(block.offset as i64 + at as i64),
            block: Some(block),
            ..Corruption::new(self.region, damage, 0)
        }
    }
}

pub(super) fn describe(header: &Header) -> Block {
    let (site, tag) = header.owner();
    Block {
        offset: header.offset as u64,
        size: header.size as u64,
        site,
        tag: tag.copied(),
        frame: Some(header.frame),
        position: header.position as u64,
    }
}
