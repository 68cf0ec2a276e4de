//! The records of a heap.
//!
//! Live blocks form one chain, oldest first. A freed block waits in a second, the quarantine,
//! before the algorithm gets it back. While it waits, a second free or a late write can name it.

use core::alloc::Layout;
use core::ptr::NonNull;

use memplan_engine::heap::{GRANULE, RawHeap};

use memplan_engine::poison;

use super::chain::Chain;
use super::fill::Fill;
use super::inspector::Inspector;
use super::record::{FOOTER, HEADER, Header, Record};
use crate::base::fault::Trouble;
use crate::base::fault::{Corruption, Damage, Shortage};
use crate::base::region::Block;
use crate::base::site::{Call, Site};
use crate::checks::grant::Grant;

/// The quarantine holds the newest freed block, and older ones up to these limits. It is emptied
/// when the heap would otherwise be full.
const QUARANTINE_BLOCKS: usize = 128;
const QUARANTINE_BYTES: usize = 256 * crate::base::KIB;

/// Which block a call found damaged. Unlike a [`Corruption`], it fits in a register.
#[derive(Clone, Copy)]
enum Damaged {
    /// The one that the caller gave, which may also not be what the caller says.
    Given,
    /// The oldest in the quarantine.
    Oldest,
}

/// Why no block was handed out.
#[derive(Clone, Copy)]
enum Refusal {
    Short(Shortage),
    /// The oldest block in the quarantine is damaged.
    Quarantine,
}

pub(crate) struct RecordedHeap {
    raw: RawHeap,
    inspector: Inspector,
    live: Chain,
    quarantine: Chain,
    /// The bytes of the algorithm's that the quarantine holds.
    quarantined: usize,
    allocations: usize,
    /// As a release build counts them, without the records.
    used: usize,
    peak: usize,
    budget: usize,
    overdraft: usize,
}

impl RecordedHeap {
    pub(crate) unsafe fn new(grant: &Grant<'_>, overdraft: usize, skew: usize) -> Self {
        Self {
            // SAFETY: the caller's promise, and a grant is exclusive.
            raw: unsafe { RawHeap::with_skew(grant.bytes, skew) },
            inspector: Inspector::new(grant.name, grant.bytes, Fill::FOR_HEAPS),
            live: Chain::default(),
            quarantine: Chain::default(),
            quarantined: 0,
            allocations: 0,
            used: 0,
            peak: 0,
            budget: grant.budget,
            overdraft,
        }
    }

    #[inline(always)]
    pub(crate) fn alloc(&mut self, layout: Layout, call: Call) -> Result<NonNull<u8>, Trouble> {
        let outcome = match call {
            Call::Chunk { .. } | Call::Malloc { .. } => self.alloc_for(layout, call),
            _ => self.alloc_block(layout, call.site()),
        };
        match outcome {
            Ok(block) => Ok(block),
            Err(Refusal::Short(shortage)) => Err(Trouble::Short(shortage)),
            Err(Refusal::Quarantine) => Err(Trouble::Corrupt(self.explain_oldest())),
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn free(
        &mut self,
        block: NonNull<u8>,
        size: usize,
    ) -> Result<(), Corruption> {
        match self.try_free(block, size) {
            Ok(()) => Ok(()),
            Err(Damaged::Given) => Err(self.explain_given(block, size)),
            Err(Damaged::Oldest) => Err(self.explain_oldest()),
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn resize_in_place(
        &mut self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        match self.try_resize_in_place(block, size, new_size, owner) {
            Ok(is_resized) => Ok(is_resized.then(|| self.inspector.pointer_to(block.addr().get()))),
            Err(_) => Err(self.explain_given(block, size)),
        }
    }

    /// Declines, so that each step of a resize is checked.
    pub(crate) unsafe fn resize(
        &mut self,
        _block: NonNull<u8>,
        _size: usize,
        _new_size: usize,
    ) -> Option<NonNull<u8>> {
        None
    }

    /// The old block is not quarantined, since the new one may need its bytes.
    pub(crate) unsafe fn grow_downwards(
        &mut self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
        call: Call,
    ) -> Option<NonNull<u8>> {
        let extra = charge(new.size()).checked_sub(charge(old.size()))?;
        (self.affords(extra) && new.align() <= old.align() && new.size() >= old.size())
            .then_some(())?;
        self.empty_quarantine().ok()?;
        let (old_record, before) = self.inspector.find_intact(block, old.size())?;
        let (lead, align) = (lead_of(&before), 1 << before.align_log2());
        let whole = Layout::from_size_align(new.size().checked_add(lead + FOOTER)?, align).ok()?;
        let (from, size) = (self.block_of(old_record, &before), whole_size(&before));
        // SAFETY: the record is live, so this is the algorithm's block and size. The block that
        // comes back is new, has the old one's bytes at its start, and has room for the new record.
        let (record, header) = unsafe {
            let to = self.raw.grow_downwards(from, size, whole).or_else(|| {
                let to = self.raw.alloc(whole)?;
                poison::allow(to, size);
                poison::peek(from, size, || to.copy_from_nonoverlapping(from, size));
                self.raw.free(from, size);
                Some(to)
            })?;
            poison::forbid(to, lead);
            let mut header = before.resized(self.inspector.region, new.size(), Some(call));
            header.offset = to.addr().get() + lead - self.inspector.start();
            let record = Record::before(to.add(lead));
            record.write(self.inspector.key, header);
            (record, header)
        };
        self.live.unlink(old_record, &before);
        self.live.link(record, &header);
        record.fill_fresh(&header, old.size(), Fill::FOR_HEAPS);
        self.set_used(self.used + extra);
        Some(record.payload())
    }

    pub(crate) fn raw(&mut self) -> &mut RawHeap {
        &mut self.raw
    }

    #[inline]
    pub(crate) fn used(&self) -> usize {
        self.used
    }

    #[inline]
    pub(crate) fn take_peak(&mut self) -> usize {
        core::mem::replace(&mut self.peak, self.used)
    }

    pub(crate) fn peak(&self) -> usize {
        self.peak
    }

    pub(crate) fn high_water(&self) -> Option<usize> {
        None
    }

    pub(crate) fn remaining(&self) -> usize {
        self.payload_in(self.raw.capacity() - self.raw.used() + self.quarantined)
    }

    /// A damaged block stays in the quarantine, for the next free or `verify` to report.
    pub(crate) fn drain(&mut self) {
        if self.empty_quarantine().is_ok() {
            self.raw.drain();
        }
    }

    pub(crate) fn largest_free(&mut self) -> usize {
        self.drain();
        let largest = self.raw.largest_free();
        self.payload_in(largest)
    }

    pub(crate) fn verify(&self, region: &'static str) -> Result<(), Corruption> {
        let outcome = self
            .live
            .verify(&self.inspector)
            .and(self.quarantine.verify(&self.inspector));
        outcome.map_err(|found| self.culprit(found))?;
        self.raw
            .verify()
            .map_err(|offset| Corruption::new(region, Damage::Bookkeeping, offset))
    }

    /// Newest first, so that a listing ends even if it allocates from this heap as it goes.
    pub(crate) fn next_block(&mut self, after: Option<&Block>) -> Option<Block> {
        self.live.next_block(&self.inspector, after, false)
    }

    /// Of any call but a chunk's or `malloc`'s, a record keeps only the site, which fits in a register.
    #[inline(never)]
    fn alloc_block(&mut self, layout: Layout, site: Option<Site>) -> Result<NonNull<u8>, Refusal> {
        self.try_alloc(layout, site.map_or(Call::Trait, Call::Direct))
    }

    #[inline(never)]
    fn alloc_for(&mut self, layout: Layout, call: Call) -> Result<NonNull<u8>, Refusal> {
        self.try_alloc(layout, call)
    }

    #[inline(always)]
    fn try_alloc(&mut self, layout: Layout, call: Call) -> Result<NonNull<u8>, Refusal> {
        const NO_ROOM: Refusal = Refusal::Short(Shortage::Allowance);
        if !self.affords(charge(layout.size())) {
            return Err(Refusal::Short(Shortage::Budget));
        }
        let (size, lead) = (call.real_size(layout.size()), lead(layout.align()));
        let whole = size.checked_add(lead + FOOTER).ok_or(NO_ROOM)?;
        let whole = Layout::from_size_align(whole, layout.align()).map_err(|_| NO_ROOM)?;
        let block = match self.raw.alloc(whole) {
            Some(block) => block,
            None => {
                self.empty_quarantine().map_err(|_| Refusal::Quarantine)?;
                self.raw.alloc(whole).ok_or(NO_ROOM)?
            }
        };
        self.set_used(self.used + charge(layout.size()));
        self.allocations = self.allocations.wrapping_add(1);
        let offset = block.addr().get() + lead - self.inspector.start();
        let mut header = Header::live(self.inspector.region, size, offset, self.allocations, call)
            .aligned_to(layout.align());
        header.previous = self.live.last.get();
        // SAFETY: the block is new, and was sized for the header, this payload and the footer.
        let record = unsafe {
            let record = Record::before(block.add(lead));
            record.write(self.inspector.key, header);
            record
        };
        self.live.link(record, &header);
        record.fill_fresh(&header, 0, Fill::FOR_HEAPS);
        Ok(record.payload())
    }

    #[inline(never)]
    fn try_free(&mut self, block: NonNull<u8>, size: usize) -> Result<(), Damaged> {
        let (record, header) = self
            .inspector
            .find_intact(block, size)
            .ok_or(Damaged::Given)?;
        self.used -= charge(size);
        self.quarantined += whole_size(&header);
        self.live.unlink(record, &header);
        self.quarantine.enqueue(record);
        record.retire(&header, Fill::FOR_HEAPS);

        if self.quarantine.len() > QUARANTINE_BLOCKS {
            self.release_oldest()?;
        }
        if self.quarantined > QUARANTINE_BYTES {
            return self.shed_bytes();
        }
        Ok(())
    }

    #[inline(never)]
    fn shed_bytes(&mut self) -> Result<(), Damaged> {
        while self.quarantined > QUARANTINE_BYTES && self.quarantine.len() > 1 {
            self.release_oldest()?;
        }
        Ok(())
    }

    #[inline(never)]
    fn try_resize_in_place(
        &mut self,
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<bool, Damaged> {
        let (record, old) = self
            .inspector
            .find_intact(block, size)
            .ok_or(Damaged::Given)?;
        let mut header = old;
        header.size = new_size;
        let is_affordable = self.affords(charge(new_size).saturating_sub(charge(size)));
        if !is_affordable || new_size > self.raw.capacity() {
            return Ok(false);
        }
        if new_size < size {
            record.erase_footer(&old);
            poison::forbid(
                self.inspector.pointer_to(block.addr().get() + new_size),
                size - new_size,
            );
        }
        // SAFETY: the record is live, so this is the algorithm's block and size.
        if !unsafe {
            self.raw.resize_in_place(
                self.block_of(record, &old),
                whole_size(&old),
                whole_size(&header),
            )
        } {
            return Ok(false);
        }
        let header = old.resized(self.inspector.region, new_size, owner);
        // SAFETY: the block now has the size for this record.
        unsafe { record.write(self.inspector.key, header) };
        record.fill_fresh(&header, size.min(new_size), Fill::FOR_HEAPS);
        self.set_used(self.used - charge(size) + charge(new_size));
        Ok(true)
    }

    #[cold]
    fn explain_given(&self, block: NonNull<u8>, size: usize) -> Corruption {
        (self.inspector).explain_given(block, size, &[&self.live, &self.quarantine])
    }

    #[cold]
    fn explain_oldest(&self) -> Corruption {
        match self.quarantine.first.get() {
            Some(oldest) => self.inspector.explain(oldest),
            None => Corruption::new(self.inspector.region, Damage::Bookkeeping, 0),
        }
    }

    /// A smashed header is most often the work of an overrun, which may lie later in the chain.
    #[cold]
    fn culprit(&self, found: Corruption) -> Corruption {
        let newest_first = core::iter::successors(self.live.last.get(), |record| {
            record.header(self.inspector.key)?.previous
        });
        let mut damage = newest_first
            .take(self.live.len())
            .filter_map(|record| self.inspector.inspect(record).err());
        match found.damage {
            Damage::SmashedHeader => damage
                .find(|other| other.damage == Damage::Overrun)
                .unwrap_or(found),
            _ => found,
        }
    }

    #[inline]
    fn affords(&self, bytes: usize) -> bool {
        bytes <= self.budget + self.overdraft - self.used
    }

    #[inline]
    fn set_used(&mut self, used: usize) {
        (self.used, self.peak) = (used, self.peak.max(used));
    }

    /// The largest payload that `bytes` free bytes and the budget allow.
    fn payload_in(&self, bytes: usize) -> usize {
        let payload = bytes
            .saturating_sub(lead(GRANULE) + FOOTER)
            .min(self.budget.saturating_sub(self.used));
        payload - payload % GRANULE
    }

    #[inline]
    fn block_of(&self, record: Record, header: &Header) -> NonNull<u8> {
        self.inspector
            .pointer_to(record.payload().addr().get() - lead_of(header))
    }

    #[cold]
    fn empty_quarantine(&mut self) -> Result<(), Damaged> {
        (0..self.quarantine.len()).try_for_each(|_| self.release_oldest())
    }

    #[inline(always)]
    fn release_oldest(&mut self) -> Result<(), Damaged> {
        if let Some(record) = self.quarantine.first.get() {
            let header = self
                .inspector
                .vacant_intact(record)
                .ok_or(Damaged::Oldest)?;
            record.erase_footer(&header);
            self.quarantine.dequeue(&header);
            self.quarantined -= whole_size(&header);
            // SAFETY: the record was in the quarantine, so the algorithm still counts it as live.
            unsafe {
                self.raw
                    .free(self.block_of(record, &header), whole_size(&header))
            };
        }
        Ok(())
    }
}

/// What a block takes of the budget.
#[inline]
fn charge(size: usize) -> usize {
    size.wrapping_add(GRANULE - 1) & !(GRANULE - 1)
}

/// The bytes of the algorithm's block that come before the payload.
#[inline]
fn lead(align: usize) -> usize {
    let mask = (align - 1) | (GRANULE - 1);
    (HEADER + mask) & !mask
}

/// Nearly every block has the shortest lead.
#[inline]
fn lead_of(header: &Header) -> usize {
    #[cold]
    fn wide(header: &Header) -> usize {
        lead(1 << header.align_log2())
    }

    match u32::from(header.align_log2()) <= GRANULE.ilog2() {
        true => lead(GRANULE),
        false => wide(header),
    }
}

#[inline]
fn whole_size(header: &Header) -> usize {
    lead_of(header) + header.size + FOOTER
}
