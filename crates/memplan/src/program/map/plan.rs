//! A map's regions, as they are declared. No `unsafe`.

use super::error::{MapError, MapErrorKind};
use super::layout::{Draft, HAS_VIRTUAL_MEMORY};
use super::spec::Spec;
use crate::base::report::{Entry, Published, Storage, Summary};
use crate::base::sync::AtomicBool;
use crate::regions::pool::{Shape, ShapeKey};

/// The layout of a map: its size, and its regions in address order.
///
/// Every method is `const`, and [`memory_map!`](crate::memory_map) is a thin layer over them. The
/// first mistake is kept, and comes out of [`check`](Self::check) or of making the
/// [`Map`](crate::Map).
///
/// ```
/// use memplan::{Arena, KIB, Plan, Spec};
///
/// let plan = Plan::new("game", 64 * KIB).with(Spec::of::<Arena>("room", 65 * KIB));
/// assert_eq!(
///     plan.check().unwrap_err().to_string(),
///     "region `room` does not fit: it ends 1,024 B past the end of the map",
/// );
/// ```
#[derive(Clone, Debug)]
pub struct Plan<const REGIONS: usize = 32> {
    summary: Summary,
    specs: [Spec; REGIONS],
    is_lean: bool,
    one_too_many: Option<&'static str>,
}

/// A plan that has been laid out.
pub(super) struct LaidOut<const REGIONS: usize> {
    pub(super) published: Published<[Entry; REGIONS]>,
    /// One for each of the entries.
    pub(super) parts: [Part; REGIONS],
}

/// What a map needs, beside a region's entry, to hand it out. A firmware pays for it in RAM.
pub(super) struct Part {
    /// From the map's first byte, in this build. The region has its size and its allowance there.
    pub(super) physical_offset: usize,
    /// What the entry lacks of a [`ShapeKey`].
    shape: (u8, u8, bool),
    pub(super) is_taken: AtomicBool,
}

impl Part {
    const fn new(physical_offset: usize, shape: Option<Shape>) -> Self {
        Self {
            physical_offset,
            shape: Shape::key(shape).1,
            is_taken: AtomicBool::new(false),
        }
    }

    pub(super) fn shape_key(&self, entry: &Entry) -> ShapeKey {
        (entry.slot_size.map_or(0, usize::from), self.shape)
    }
}

impl Plan {
    /// An empty plan of `total` bytes, with room for 32 regions.
    pub const fn new(name: &'static str, total: usize) -> Self {
        Self::with_capacity(name, total)
    }
}

impl<const REGIONS: usize> Plan<REGIONS> {
    /// An empty plan of `total` bytes, with room for `REGIONS` regions.
    pub const fn with_capacity(name: &'static str, total: usize) -> Self {
        Self {
            summary: Summary {
                name,
                origin: 0,
                total,
                regions: 0,
            },
            specs: [Spec::EMPTY; REGIONS],
            is_lean: !HAS_VIRTUAL_MEMORY,
            one_too_many: None,
        }
    }

    /// Counts offsets from `origin`, to match a console's manual or a linker script.
    #[must_use]
    pub const fn origin(mut self, origin: usize) -> Self {
        self.summary.origin = origin;
        self
    }

    /// Adds a region after those so far.
    #[must_use]
    pub const fn with(mut self, spec: Spec) -> Self {
        if self.summary.regions < REGIONS {
            self.specs[self.summary.regions] = spec;
            self.summary.regions += 1;
        } else if self.one_too_many.is_none() {
            self.one_too_many = Some(spec.name);
        }
        self
    }

    /// Whether the regions fit, do not overlap, and have names of their own.
    pub const fn check(&self) -> Result<(), MapError> {
        match self.draft() {
            Ok(_) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// The length of a buffer, at any address, that holds the map and all of its allowances.
    pub const fn bytes_needed(&self) -> Result<usize, MapError> {
        match self.draft() {
            Ok(draft) => Ok(draft.bytes_needed()),
            Err(error) => Err(error),
        }
    }

    #[cfg(feature = "std")]
    pub(super) const fn name(&self) -> &'static str {
        self.summary.name
    }

    /// Takes the small default allowances, for backing whose untouched pages are not free.
    pub(super) const fn lean(mut self) -> Self {
        self.is_lean = true;
        self
    }

    pub(super) const fn draft(&self) -> Result<Draft<'_>, MapError> {
        if let Some(name) = self.one_too_many {
            return Err(MapError::with_number(
                name,
                MapErrorKind::TooManyRegions,
                REGIONS,
            ));
        }
        let specs = self.specs.split_at(self.summary.regions).0;
        Draft::new(&self.summary, specs, self.is_lean)
    }
}

impl<const REGIONS: usize> LaidOut<REGIONS> {
    /// `draft` has at most `REGIONS` regions.
    pub(super) const fn new(draft: &Draft<'_>, allowance_halvings: u32) -> Self {
        let mut parts = [const { Part::new(0, None) }; REGIONS];
        let mut entries = [const { Spec::EMPTY.entry(0, 0) }; REGIONS];
        let (mut index, mut places) = (0, draft.places(allowance_halvings));
        while let Some(place) = places.advance() {
            entries[index] = place.entry();
            parts[index] = Part::new(place.physical_offset, place.spec.shape);
            index += 1;
        }
        Self {
            published: Published {
                summary: *draft.summary,
                storage: Storage::unknown(),
                entries,
            },
            parts,
        }
    }
}
