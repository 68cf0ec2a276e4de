//! Lays regions out, at compile time or at run time. No `unsafe`.

use super::error::{MapError, MapErrorKind};
use super::spec::{DEFAULT_ALIGN, Spec};
use crate::base::address::{max, padding};
use crate::base::region::Kind;
use crate::base::report::{Entry, Published, Storage, Summary};
use crate::base::sync::AtomicBool;
use crate::regions::heap::Heap;
use crate::regions::pool::{MAX_SLOTS, Shape, ShapeKey};

/// Whether pages cost nothing until they are touched.
const HAS_VIRTUAL_MEMORY: bool = cfg!(any(unix, windows));

/// Maps start on a page where that is free, so that padding is the same in every run and build.
const BASE_ALIGN: usize = if HAS_VIRTUAL_MEMORY {
    4096
} else {
    DEFAULT_ALIGN
};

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

impl<const REGIONS: usize> LaidOut<REGIONS> {
    /// Where the last physical range ends.
    pub(super) const fn physical_end(&self) -> usize {
        let (mut index, mut end) = (0, 0);
        while index < self.published.summary.regions {
            let (entry, part) = (&self.published.entries[index], &self.parts[index]);
            let len = entry.size + entry.allowance;
            end = max(end, part.physical_offset.saturating_add(len));
            index += 1;
        }
        end
    }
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

/// Where a region lies, from the map's first byte.
#[derive(Clone, Copy)]
struct Extent {
    /// In a release build.
    offset: usize,
    /// In this build, with its allowance.
    physical_offset: usize,
    physical_len: usize,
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
        match self.lay_out(0) {
            Ok(_) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// The length of a buffer, at any address, that holds the map and all of its allowances.
    pub const fn bytes_needed(&self) -> Result<usize, MapError> {
        match self.lay_out(0) {
            Ok(laid_out) => Ok(max(laid_out.physical_end(), self.summary.total)
                .saturating_add(self.preferred_align() - 1)),
            Err(error) => Err(error),
        }
    }

    #[cfg(feature = "std")]
    pub(super) const fn name(&self) -> &'static str {
        self.summary.name
    }

    pub(super) const fn total(&self) -> usize {
        self.summary.total
    }

    /// Takes the small default allowances, for backing whose untouched pages are not free.
    pub(super) const fn lean(mut self) -> Self {
        self.is_lean = true;
        self
    }

    /// The map's first byte must be congruent to the origin modulo this.
    pub(super) const fn required_align(&self) -> usize {
        let (mut align, mut index) = (1, 0);
        while index < self.summary.regions {
            let asked = self.specs[index].start_align();
            if asked.is_power_of_two() {
                align = max(align, asked);
            }
            index += 1;
        }
        align
    }

    pub(super) const fn preferred_align(&self) -> usize {
        max(
            self.required_align(),
            if self.is_lean {
                DEFAULT_ALIGN
            } else {
                BASE_ALIGN
            },
        )
    }

    /// The bytes from `address` to the first that can be the map's own, aligned to `align`.
    pub(super) const fn skip_for(&self, address: usize, align: usize) -> usize {
        padding(address.wrapping_sub(self.summary.origin), align)
    }

    /// The preferred alignment, if the buffer can spare the bytes that it skips.
    pub(super) fn affordable_align(&self, address: usize, len: usize) -> usize {
        let preferred = self.skip_for(address, self.preferred_align());
        let physical_end = self
            .lay_out(0)
            .map_or(0, |laid_out| laid_out.physical_end());
        if preferred.saturating_add(physical_end) <= len {
            self.preferred_align()
        } else {
            self.required_align()
        }
    }

    /// The layout for a buffer of `len` bytes, with the allowances halved until it fits.
    pub(super) fn lay_out_within(
        &self,
        len: usize,
        skip: usize,
    ) -> Result<LaidOut<REGIONS>, MapError> {
        let mut needed = self.summary.total;
        for halvings in 0..=usize::BITS {
            let laid_out = self.lay_out(halvings)?;
            needed = self
                .summary
                .total
                .max(skip.saturating_add(laid_out.physical_end()));
            if needed <= len {
                return Ok(laid_out);
            }
        }
        Err(MapError::buffer_too_small(self.summary.name, needed, len))
    }

    pub(super) const fn lay_out(
        &self,
        allowance_halvings: u32,
    ) -> Result<LaidOut<REGIONS>, MapError> {
        if let Some(name) = self.one_too_many {
            return Err(MapError::with_number(
                name,
                MapErrorKind::TooManyRegions,
                REGIONS,
            ));
        }
        if self
            .summary
            .origin
            .checked_add(self.summary.total)
            .is_none()
        {
            return Err(MapError::about(
                self.summary.name,
                MapErrorKind::PastAddressSpace,
            ));
        }
        let mut extents = [Extent {
            offset: 0,
            physical_offset: 0,
            physical_len: 0,
        }; REGIONS];
        let (mut index, mut end) = (0, 0);
        while index < self.summary.regions {
            extents[index].offset = match self.offset_of(index, end) {
                Ok(offset) => offset,
                Err(error) => return Err(error),
            };
            end = extents[index].offset + self.specs[index].bytes;
            index += 1;
        }
        self.place_physically(&mut extents, allowance_halvings);
        let mut parts = [const { Part::new(0, None) }; REGIONS];
        let mut entries = [const { Spec::EMPTY.entry(0, 0) }; REGIONS];
        index = 0;
        while index < self.summary.regions {
            let (spec, extent) = (&self.specs[index], extents[index]);
            entries[index] = spec.entry(extent.offset, extent.physical_len - spec.bytes);
            parts[index] = Part::new(extent.physical_offset, spec.shape);
            index += 1;
        }
        let summary = self.summary;
        Ok(LaidOut {
            published: Published {
                summary,
                storage: Storage::unknown(),
                entries,
            },
            parts,
        })
    }

    /// The release offset of region `index`, where the one before it ends at `previous_end`.
    const fn offset_of(&self, index: usize, previous_end: usize) -> Result<usize, MapError> {
        let spec = &self.specs[index];
        let Summary { origin, total, .. } = self.summary;
        if let Err(error) = self.check_alone(index) {
            return Err(error);
        }
        let offset = match spec.pin {
            None => self.aligned(previous_end, spec),
            Some(pin) if pin < origin => {
                return Err(MapError::with_number(
                    spec.name,
                    MapErrorKind::BeforeOrigin,
                    origin - pin,
                ));
            }
            Some(pin) if pin - origin < previous_end => {
                return Err(MapError::overlap(
                    spec.name,
                    self.specs[index - 1].name,
                    previous_end - (pin - origin),
                ));
            }
            Some(pin) if padding(pin, spec.start_align()) != 0 => {
                return Err(MapError::with_number(
                    spec.name,
                    MapErrorKind::MisalignedPin,
                    spec.start_align(),
                ));
            }
            Some(pin) => pin - origin,
        };
        match offset.checked_add(spec.bytes) {
            Some(end) if end <= total => Ok(offset),
            Some(end) => Err(MapError::with_number(
                spec.name,
                MapErrorKind::DoesNotFit,
                end - total,
            )),
            None => Err(MapError::about(spec.name, MapErrorKind::PastAddressSpace)),
        }
    }

    const fn check_alone(&self, index: usize) -> Result<(), MapError> {
        let spec = &self.specs[index];
        if let Some(align) = spec.align
            && !align.is_power_of_two()
        {
            return Err(MapError::with_number(
                spec.name,
                MapErrorKind::BadAlignment,
                align,
            ));
        }
        let is_too_large = match spec.kind {
            Kind::Heap => spec.bytes as u64 > Heap::MAX_BYTES,
            Kind::Pool => spec.amount > MAX_SLOTS,
            _ => false,
        };
        if is_too_large {
            return Err(MapError::about(spec.name, MapErrorKind::TooLarge));
        }
        let mut earlier = 0;
        while earlier < index {
            if is_same_text(self.specs[earlier].name, spec.name) {
                return Err(MapError::about(spec.name, MapErrorKind::DuplicateName));
            }
            earlier += 1;
        }
        Ok(())
    }

    /// Gives each region its place in this build.
    ///
    /// With no allowances, these are the release offsets. Otherwise a pinned region stays where it
    /// is and has the space up to the next pinned one, and the others flow round those.
    const fn place_physically(&self, extents: &mut [Extent; REGIONS], allowance_halvings: u32) {
        let regions = self.summary.regions;
        let mut index = 0;
        while index < regions {
            let spec = &self.specs[index];
            let allowance = match spec
                .wanted_allowance(self.is_lean)
                .checked_shr(allowance_halvings)
            {
                Some(allowance) => allowance,
                None => 0,
            };
            extents[index].physical_offset = extents[index].offset;
            extents[index].physical_len = spec.bytes.saturating_add(allowance);
            if let (Some(_), Some(next)) = (spec.pin, self.next_pinned(index + 1)) {
                let room = extents[next].offset - extents[index].offset;
                if room < extents[index].physical_len {
                    extents[index].physical_len = room;
                }
            }
            index += 1;
        }

        let (mut cursor, mut obstacle) = (0, self.next_pinned(0));
        index = 0;
        while index < regions {
            let len = extents[index].physical_len;
            if self.specs[index].pin.is_none() {
                cursor = self.aligned(cursor, &self.specs[index]);
                while let Some(pinned) = obstacle
                    && (pinned < index || cursor.saturating_add(len) > extents[pinned].offset)
                {
                    let past = extents[pinned]
                        .offset
                        .saturating_add(extents[pinned].physical_len);
                    cursor = self.aligned(max(cursor, past), &self.specs[index]);
                    obstacle = self.next_pinned(pinned + 1);
                }
                extents[index].physical_offset = cursor;
                cursor = cursor.saturating_add(len);
            }
            index += 1;
        }
    }

    const fn next_pinned(&self, mut index: usize) -> Option<usize> {
        while index < self.summary.regions {
            if self.specs[index].pin.is_some() {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    const fn aligned(&self, offset: usize, spec: &Spec) -> usize {
        offset.saturating_add(padding(
            self.summary.origin.wrapping_add(offset),
            spec.start_align(),
        ))
    }
}

const fn is_same_text(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([first_a, rest_a @ ..], [first_b, rest_b @ ..]) = (a, b) {
        if *first_a != *first_b {
            return false;
        }
        (a, b) = (rest_a, rest_b);
    }
    a.is_empty() && b.is_empty()
}
