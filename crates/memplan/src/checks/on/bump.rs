//! The records of an arena or stack.
//!
//! ```text
//! | low end's records | ghosts ... ghosts | high end's records |
//!                   ^ top               top ^
//! ```
//!
//! One chain holds them all in address order. A rewind only moves a top, so the records that it
//! passes stay behind as *ghosts*, which can still name the block that a late write went to. A
//! ghost is checked and dropped when a new block needs its bytes.

use core::alloc::Layout;
use core::cell::Cell;
use core::ops::Range;
use core::ptr::NonNull;

use memplan_engine::poison;

use super::chain::Chain;
use super::fill::Fill;
use super::inspector::Inspector;
use super::record::{ALIGN, FOOTER, HEADER, Header, OVERHEAD, Record, VACANT};
use crate::base::address::Way;
use crate::base::address::{fit_down, padding};
use crate::base::fault::Trouble;
use crate::base::fault::{Corruption, Damage, Shortage};
use crate::base::region::Block;
use crate::base::site::Call;
use crate::checks::Reclaimed;
use crate::checks::grant::Grant;

const NO_ROOM: Trouble = Trouble::Short(Shortage::Allowance);

/// A record's position is the address that the cursors gave its block.
pub(crate) struct BumpRecords {
    inspector: Inspector,
    chain: Chain,
    /// By [`Way`]: the newest record of each end, and the address where the end stops.
    tops: [Cell<Option<Record>>; 2],
    edges: [Cell<usize>; 2],
    /// The address that the cursors count from.
    start: usize,
    reclaimed: Cell<Reclaimed>,
}

/// An arena's blocks end with it, as a worker's do every frame.
impl Drop for BumpRecords {
    fn drop(&mut self) {
        let headers = self
            .chain
            .walk(&self.inspector)
            .flatten()
            .map(|(_, header)| header);
        headers
            .filter(|header| header.state() != VACANT)
            .for_each(|header| header.count_as_freed());
    }
}

impl BumpRecords {
    pub(crate) fn new(grant: &Grant<'_>) -> Self {
        let inspector = Inspector::new(grant.name, grant.bytes, Fill::Whole);
        Self {
            chain: Chain::default(),
            tops: Default::default(),
            edges: [inspector.start(), inspector.end()].map(Cell::new),
            start: grant.start,
            reclaimed: Cell::default(),
            inspector,
        }
    }

    pub(crate) fn place(
        &self,
        way: Way,
        start: usize,
        layout: Layout,
        call: Call,
    ) -> Result<NonNull<u8>, Trouble> {
        let size = call.real_size(layout.size());
        let payload = self
            .fit(way, size, layout.align().max(ALIGN))
            .ok_or(NO_ROOM)?;
        let record = self.inspector.record_at(payload).ok_or(NO_ROOM)?;
        let mut header = Header::live(
            self.inspector.region,
            size,
            start.saturating_sub(self.start),
            start,
            call,
        );
        let edge = match way {
            Way::Up => record.end(&header),
            Way::Down => record.address(),
        };
        let (top, beyond) = (self.top(way), self.clear_ghosts(way, edge)?);
        (header.previous, header.next) = match way {
            Way::Up => (top, beyond),
            Way::Down => (beyond, top),
        };
        // SAFETY: the record lies between the edges, where no ghost is left.
        unsafe { record.write(self.inspector.key, header) };
        record.fill_fresh(&header, 0, Fill::Whole);
        self.chain.link(record, &header);
        self.tops[way as usize].set(Some(record));
        self.edges[way as usize].set(edge);
        self.count(0, size as i64);
        Ok(record.payload())
    }

    pub(crate) fn locate(&self, block: NonNull<u8>, size: usize) -> Result<usize, Corruption> {
        Ok(self.inspector.find(block, size, &[&self.chain])?.1.position)
    }

    pub(crate) fn retire(&self, block: NonNull<u8>) {
        if let Some((record, header)) = self.located(block) {
            record.retire(&header, Fill::Whole);
            self.count(header.size as u64, -(header.size as i64));
        }
    }

    pub(crate) fn resize(
        &self,
        block: NonNull<u8>,
        new_size: usize,
        owner: Option<Call>,
    ) -> Result<Option<NonNull<u8>>, Corruption> {
        let Some((record, old)) = self.located(block) else {
            return Ok(None);
        };
        let is_on_top = self.top(Way::Up) == Some(record);
        let room = self
            .edge(Way::Down)
            .saturating_sub(record.address() + OVERHEAD);
        if new_size > old.size && !(is_on_top && new_size <= room) {
            return Ok(None);
        }
        let mut header = old;
        header.size = new_size;
        if is_on_top {
            header.next = self.clear_ghosts(Way::Up, record.end(&header))?;
            self.edges[Way::Up as usize].set(record.end(&header));
        }
        if new_size < old.size {
            poison::forbid(
                self.inspector.pointer_to(block.addr().get() + new_size),
                old.size - new_size,
            );
        }
        header.size = old.size;
        let header = header.resized(self.inspector.region, new_size, owner);
        // SAFETY: the record has shrunk, or has grown below the other edge, where no ghost is left.
        unsafe { record.write(self.inspector.key, header) };
        record.fill_fresh(&header, old.size.min(new_size), Fill::Whole);
        self.count(0, new_size as i64 - old.size as i64);
        Ok(Some(record.payload()))
    }

    pub(crate) fn rewind(&self, way: Way, to: usize) -> Result<(), Corruption> {
        let mut edge = [self.inspector.start(), self.inspector.end()][way as usize];
        // Damage is looked for in address order, so that an overrun is blamed before its victim.
        let first_damage = |found| self.chain.verify(&self.inspector).err().unwrap_or(found);
        while let Some(top) = self.top(way) {
            let header = self.inspector.inspect(top).map_err(first_damage)?;
            let (is_rewound, below, stop) = match way {
                Way::Up => (header.position >= to, header.previous, top.end(&header)),
                Way::Down => (header.position < to, header.next, top.address()),
            };
            if !is_rewound {
                edge = stop;
                break;
            }
            if header.state() != VACANT {
                top.retire(&header, Fill::Whole);
                self.count(0, -(header.size as i64));
            }
            self.tops[way as usize].set(below);
        }
        self.edges[way as usize].set(edge);
        Ok(())
    }

    pub(crate) fn take_reclaimed(&self) -> Option<Reclaimed> {
        let reclaimed = self.reclaimed.get();
        self.reclaimed.set(Reclaimed {
            freed: 0,
            ..reclaimed
        });
        Some(reclaimed)
    }

    pub(crate) fn free_bytes(&self, _low: usize, _len: usize) -> Result<NonNull<[u8]>, Corruption> {
        let (low, high) = (self.edge(Way::Up), self.edge(Way::Down));
        self.clear_ghosts(Way::Up, high)?;
        Ok(NonNull::slice_from_raw_parts(
            self.inspector.pointer_to(low),
            high - low,
        ))
    }

    pub(crate) fn out_of_order(
        &self,
        _region: &'static str,
        block: NonNull<u8>,
        size: usize,
        _range: Range<usize>,
    ) -> Corruption {
        // Another stack's block may lie inside a payload of this one, which must not be read.
        let mut links = self.chain.walk(&self.inspector);
        if !links.any(|link| link.is_ok_and(|(record, _)| record.payload() == block)) {
            return self
                .inspector
                .explain_missing_header(block.addr().get(), &[&self.chain]);
        }
        let top = self
            .top(Way::Up)
            .and_then(|top| top.header(self.inspector.key));
        match self.inspector.find(block, size, &[&self.chain]) {
            Ok((_, header)) => {
                let on_top = top
                    .filter(|top| top.position != header.position)
                    .and_then(|top| top.owner().0);
                self.inspector
                    .blame(&header, Damage::OutOfOrder { on_top }, 0)
            }
            Err(corruption) => corruption,
        }
    }

    pub(crate) fn verify(&self) -> Result<(), Corruption> {
        self.chain.verify(&self.inspector)
    }

    pub(crate) fn next_block(
        &self,
        after: Option<&Block>,
        _ends: [Range<usize>; 2],
    ) -> Option<Block> {
        self.chain.next_block(&self.inspector, after, true)
    }

    fn top(&self, way: Way) -> Option<Record> {
        self.tops[way as usize].get()
    }

    fn edge(&self, way: Way) -> usize {
        self.edges[way as usize].get()
    }

    fn located(&self, block: NonNull<u8>) -> Option<(Record, Header)> {
        let record = self.inspector.record_at(block.addr().get())?;
        Some((record, record.header(self.inspector.key)?))
    }

    fn count(&self, freed: u64, live: i64) {
        let reclaimed = self.reclaimed.get();
        self.reclaimed.set(Reclaimed {
            freed: reclaimed.freed + freed,
            live: reclaimed.live.wrapping_add_signed(live),
        });
    }

    /// The address for a payload whose whole record fits between the edges.
    fn fit(&self, way: Way, size: usize, align: usize) -> Option<usize> {
        let lowest = self.edge(Way::Up).checked_add(HEADER)?;
        let limit = self
            .edge(Way::Down)
            .checked_sub(FOOTER)
            .filter(|&limit| limit >= lowest)?;
        match way {
            Way::Up => {
                let payload = lowest.checked_add(padding(lowest, align))?;
                (size <= limit.checked_sub(payload)?).then_some(payload)
            }
            Way::Down => fit_down(limit, lowest, Layout::from_size_align(size, align).ok()?),
        }
    }

    /// Checks and drops what the ghosts have between the top of an end and `edge`. Returns the
    /// record that then lies beyond that top.
    fn clear_ghosts(&self, way: Way, edge: usize) -> Result<Option<Record>, Corruption> {
        loop {
            let beyond = match (way, self.top(way)) {
                (Way::Up, Some(top)) => self.inspector.header(top)?.next,
                (Way::Down, Some(top)) => self.inspector.header(top)?.previous,
                (Way::Up, None) => self.chain.first.get(),
                (Way::Down, None) => self.chain.last.get(),
            };
            let Some(ghost) =
                beyond.filter(|&record| self.tops.iter().all(|top| top.get() != Some(record)))
            else {
                return Ok(beyond);
            };
            let header = self.inspector.header(ghost)?;
            match way {
                Way::Up if ghost.address() < edge => self.trim_front(ghost, header, edge)?,
                Way::Down if ghost.end(&header) > edge => self.trim_back(ghost, header, edge)?,
                _ => return Ok(beyond),
            }
        }
    }

    /// Moves a ghost's header up to `edge`, or drops the ghost if nothing would be left of it.
    fn trim_front(&self, ghost: Record, mut header: Header, edge: usize) -> Result<(), Corruption> {
        let lost = (edge - ghost.address()).next_multiple_of(ALIGN);
        self.inspector.check(ghost, &header, lost)?;
        self.chain.unlink(ghost, &header);
        if lost < header.size
            && let Some(rest) = self
                .inspector
                .record_at(ghost.payload().addr().get() + lost)
        {
            header.size -= lost;
            header.offset += lost;
            // SAFETY: the rest lies within the ghost, and ends where that did.
            unsafe { rest.write(self.inspector.key, header) };
            self.chain.link(rest, &header);
        }
        Ok(())
    }

    /// Moves a ghost's footer down to `edge`, or drops the ghost if nothing would be left of it.
    fn trim_back(&self, ghost: Record, mut header: Header, edge: usize) -> Result<(), Corruption> {
        let kept = header.size.saturating_sub(ghost.end(&header) - edge);
        if let Some(at) = ghost.stray_write(&header, kept..header.size, Fill::Whole) {
            return Err(self
                .inspector
                .blame(&header, Damage::WriteAfterFree, at as isize));
        }
        self.inspector.check(ghost, &header, 0)?;
        if kept == 0 {
            self.chain.unlink(ghost, &header);
        } else {
            header.size = kept;
            // SAFETY: the ghost has only shrunk.
            unsafe { ghost.write(self.inspector.key, header) };
        }
        Ok(())
    }
}
