//! A map for C, which learns how many regions it has at run time and pays for no more.

#![allow(missing_docs, reason = "the module is hidden")]

use core::ptr::NonNull;

use super::layout::{Draft, Fit, HAS_VIRTUAL_MEMORY, Places};
use super::{MapError, Spec, grant};
use crate::base::report::{Entry, Monitor, Published, Storage, Summary};
use crate::checks::grant::Grant;

type Head = Published<[Entry; 0]>;

/// A [`Plan`](crate::Plan) that borrows its specs.
pub struct BorrowedPlan<'a> {
    summary: Summary,
    specs: &'a [Spec],
}

/// One that has no mistake.
pub struct SoundPlan<'a>(Draft<'a>);

/// The bytes of each region of a new map, in order.
pub struct Grants<'a, 'm> {
    monitor: Monitor<'m>,
    entries: core::slice::Iter<'m, Entry>,
    places: Places<'a>,
    bytes: (NonNull<[u8]>, usize),
}

impl<'a> BorrowedPlan<'a> {
    pub fn new(name: &'static str, origin: usize, total: usize, specs: &'a [Spec]) -> Self {
        let regions = specs.len();
        Self {
            summary: Summary {
                name,
                origin,
                total,
                regions,
            },
            specs,
        }
    }

    pub fn check(&self) -> Result<SoundPlan<'_>, MapError> {
        Draft::new(&self.summary, self.specs, !HAS_VIRTUAL_MEMORY).map(SoundPlan)
    }
}

impl<'a> SoundPlan<'a> {
    pub fn bytes_needed(&self) -> usize {
        self.0.bytes_needed()
    }

    /// The size of what the map's monitor reads, which is a multiple of a word.
    pub fn figures_bytes(&self) -> usize {
        size_of::<Head>() + self.0.summary.regions * size_of::<Entry>()
    }

    /// Like [`Map::over`](crate::Map::over). `None` if there are too few bytes.
    ///
    /// # Safety
    ///
    /// `figures` must be aligned to a word, and lead to [`figures_bytes`](Self::figures_bytes). Those and
    /// `bytes` must be valid, and used by nothing else, for `'m`.
    pub unsafe fn open<'m>(
        &self,
        bytes: NonNull<[u8]>,
        figures: NonNull<u8>,
    ) -> Option<Grants<'a, 'm>> {
        const { assert!(align_of::<Head>() == align_of::<usize>()) };
        let Fit {
            align,
            allowance_halvings,
        } = self.0.fit(bytes.addr().get(), bytes.len()).ok()?;
        let summary = *self.0.summary;
        let whole = NonNull::slice_from_raw_parts(figures, summary.regions).as_ptr()
            as *mut Published<[Entry]>;
        // SAFETY: the caller's promise. The struct is `repr(C)`, and all of it is written before it is lent.
        let published = unsafe {
            (&raw mut (*whole).summary).write(summary);
            (&raw mut (*whole).storage).write(Storage::unknown());
            let mut entry = (&raw mut (*whole).entries).cast::<Entry>();
            let mut places = self.0.places(allowance_halvings);
            while let Some(place) = places.advance() {
                entry.write(place.entry());
                entry = entry.add(1);
            }
            &*whole
        };
        Some(Grants {
            monitor: Monitor { published },
            entries: published.entries.iter(),
            places: self.0.places(allowance_halvings),
            bytes: (bytes, align),
        })
    }
}

impl<'m> Grants<'_, 'm> {
    pub fn monitor(&self) -> Monitor<'m> {
        self.monitor
    }
}

impl<'m> Iterator for Grants<'_, 'm> {
    type Item = Grant<'m>;

    fn next(&mut self) -> Option<Grant<'m>> {
        let (entry, place) = (self.entries.next()?, self.places.advance()?);
        Some(grant(
            self.monitor,
            self.bytes,
            entry,
            place.physical_offset,
        ))
    }
}
