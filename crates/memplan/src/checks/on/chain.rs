//! A doubly linked list of records, in order of position.

use core::cell::Cell;
use core::iter;

use super::inspector::{Inspector, describe};
use super::record::{Header, Record, VACANT};
use crate::base::fault::Corruption;
use crate::base::region::Block;

#[derive(Default)]
pub(super) struct Chain {
    pub(super) first: Cell<Option<Record>>,
    pub(super) last: Cell<Option<Record>>,
    len: Cell<usize>,
    /// The record that was listed last or, if that has been unlinked, its next. A heap's walk goes back
    /// from here, so it stays linear while other threads free blocks.
    listed: Cell<Option<Record>>,
}

impl Chain {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len.get()
    }

    /// Links `record` in between the neighbours that its `header` names.
    #[inline(always)]
    pub(super) fn link(&self, record: Record, header: &Header) {
        self.join(header.previous, Some(record), Some(record), header.next);
        self.len.set(self.len() + 1);
    }

    #[inline(always)]
    pub(super) fn unlink(&self, record: Record, header: &Header) {
        self.join(header.previous, header.next, header.previous, header.next);
        self.len.set(self.len() - 1);
        if self.listed.get() == Some(record) {
            self.listed.set(header.next);
        }
    }

    /// Appends `record` to a chain that is used as a queue. A queue does not keep its backward
    /// links, so it can be walked but neither listed nor unlinked from.
    #[inline(always)]
    pub(super) fn enqueue(&self, record: Record) {
        self.link_forwards(self.last.replace(Some(record)), Some(record));
        self.len.set(self.len() + 1);
        record.edit(|header| header.next = None);
    }

    /// Removes the first record of a queue, whose header this is.
    #[inline(always)]
    pub(super) fn dequeue(&self, header: &Header) {
        self.first.set(header.next);
        if header.next.is_none() {
            self.last.set(None);
        }
        self.len.set(self.len() - 1);
    }

    #[inline(always)]
    fn link_forwards(&self, from: Option<Record>, to: Option<Record>) {
        match from {
            Some(from) => from.edit(|header| header.next = to),
            None => self.first.set(to),
        }
    }

    /// Points `before` forwards to `forwards`, and `after` backwards to `backwards`.
    #[inline(always)]
    fn join(
        &self,
        before: Option<Record>,
        forwards: Option<Record>,
        backwards: Option<Record>,
        after: Option<Record>,
    ) {
        self.link_forwards(before, forwards);
        match after {
            Some(after) => after.edit(|header| header.previous = backwards),
            None => self.last.set(backwards),
        }
    }

    /// Every record, first to last, ending at the first damaged header.
    ///
    /// Even a link that passes its check is followed only into the region, and only as often as
    /// the chain has records.
    pub(super) fn walk<'a>(
        &self,
        inspector: &'a Inspector,
    ) -> impl Iterator<Item = Result<(Record, Header), Corruption>> + use<'a> {
        let (mut next, mut left) = (self.first.get(), self.len());
        iter::from_fn(move || {
            let record = next.take()?;
            Some(inspector.header(record).and_then(|header| {
                left = left.saturating_sub(1);
                let is_inside = |link: Record| {
                    inspector
                        .record_at(link.address().wrapping_add(super::record::HEADER))
                        .is_some()
                };
                let is_sound = header.size <= inspector.end() - record.address()
                    && record.end(&header) <= inspector.end()
                    && header
                        .next
                        .map_or(left == 0, |link| left > 0 && is_inside(link));
                if !is_sound {
                    return Err(inspector.bookkeeping(record));
                }
                next = header.next;
                Ok((record, header))
            }))
        })
    }

    pub(super) fn verify(&self, inspector: &Inspector) -> Result<(), Corruption> {
        self.walk(inspector).try_for_each(|link| {
            let (record, header) = link?;
            inspector.check(record, &header, header.size)
        })
    }

    /// The live block after `after`, going from the first to the last or the reverse.
    pub(super) fn next_block(
        &self,
        inspector: &Inspector,
        after: Option<&Block>,
        is_forwards: bool,
    ) -> Option<Block> {
        let read = |record: Record| Some((record, record.header(inspector.key)?));
        let end = if is_forwards { &self.first } else { &self.last };
        let is_ahead = |position: u64| {
            after.is_none_or(|block| {
                position != block.position && (position > block.position) == is_forwards
            })
        };
        let is_behind = |(_, header): &(Record, Header)| {
            header.state() != VACANT && !is_ahead(header.position as u64)
        };
        let start = self.listed.get().and_then(read).filter(is_behind);
        let step = |(_, header): &(Record, Header)| {
            read(if is_forwards {
                header.next
            } else {
                header.previous
            }?)
        };

        let (record, header) = iter::successors(start.or_else(|| read(end.get()?)), step)
            .take(self.len())
            .find(|(_, header)| header.state() != VACANT && is_ahead(header.position as u64))?;
        self.listed.set(Some(record));
        Some(describe(&header))
    }
}
