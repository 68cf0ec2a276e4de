//! One arena for each worker thread.

use core::fmt;
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ops::Range;
use core::ptr::NonNull;

use super::Arena;
use crate::base::address::Way;
use crate::base::address::share_of;
use crate::base::site::Call;
use crate::checks::grant::{Grant, part_of};
use crate::checks::meter::Metered;
use crate::checks::meter::{Meter, Outlet};
use crate::checks::raise;

/// The arenas that [`Arena::split`] makes. Each can be sent to a thread of its own.
///
/// Their bytes are the parent's again when the last one is dropped. A share is a multiple of 16
/// bytes. The parent counts their failures, and its peak becomes what it would take to give every
/// worker as much as the hungriest one used.
///
/// ```
/// use core::mem::MaybeUninit;
///
/// let mut buffer = [MaybeUninit::uninit(); 4096];
/// let mut frame = memplan::Arena::new("frame", &mut buffer);
/// std::thread::scope(|threads| {
///     for worker in frame.split(2) {
///         threads.spawn(move || worker.alloc_slice(160, 0u8).len());
///     }
/// });
/// assert_eq!((frame.used(), frame.peak()), (0, 320));
/// ```
///
/// For results that outlive their threads, keep the arenas and lend each thread a `&mut Arena`.
pub struct Split<'a> {
    parent: &'a Meter<'a>,
    parent_used: usize,
    /// The parent's free bytes, lent for `'a`, and their address in a release build.
    bytes: NonNull<[u8]>,
    start: usize,
    /// The budget of each part.
    share: usize,
    parts_left: Range<usize>,
}

// SAFETY: it has its bytes to itself, and a `Meter` is `Sync`.
unsafe impl Send for Split<'_> {}

impl<'a> Split<'a> {
    #[track_caller]
    pub(super) fn new(arena: &'a mut Arena<'_>, parts: usize) -> Self {
        let bump = &arena.bump;
        Self {
            parent: bump.meter(),
            parent_used: bump.used(),
            bytes: match bump.free_bytes() {
                Ok(bytes) => bytes,
                Err(corruption) => raise::corruption(bump, corruption, Call::direct()),
            },
            start: bump.cursor(Way::Up),
            share: share_of(bump.remaining(), parts),
            parts_left: 0..parts,
        }
    }
}

impl<'a> Iterator for Split<'a> {
    type Item = Arena<'a>;

    fn next(&mut self) -> Option<Arena<'a>> {
        let (index, parts) = (self.parts_left.next()?, self.parts_left.end);
        Some(Arena::from_grant(Grant {
            name: self.parent.name,
            bytes: part_of(self.bytes, index, share_of(self.bytes.len(), parts)),
            start: self.start + index * self.share,
            budget: self.share,
            slots: None,
            outlet: Outlet::Worker {
                parent: self.parent,
                base: self.parent_used,
                parts,
            },
            map: self.parent.map,
            borrow: PhantomData,
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.parts_left.size_hint()
    }
}

impl ExactSizeIterator for Split<'_> {}
impl FusedIterator for Split<'_> {}

impl fmt::Debug for Split<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Split")
            .field("region", &self.parent.name)
            .field("share", &self.share)
            .field("left", &self.len())
            .finish()
    }
}
