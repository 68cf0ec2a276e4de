//! Where each region of a plan goes, at compile time or at run time. No `unsafe`, and no memory that
//! grows with the plan.

use super::error::{MapError, MapErrorKind};
use super::spec::{DEFAULT_ALIGN, Spec};
use crate::base::CHECKED;
use crate::base::address::{max, padding};
use crate::base::region::Kind;
use crate::base::report::{Entry, Summary};
use crate::regions::heap::Heap;
use crate::regions::pool::MAX_SLOTS;

/// Whether pages cost nothing until they are touched.
pub(super) const HAS_VIRTUAL_MEMORY: bool = cfg!(any(unix, windows));

/// Maps start on a page where that is free, so that padding is the same in every run and build.
const BASE_ALIGN: usize = if HAS_VIRTUAL_MEMORY {
    4096
} else {
    DEFAULT_ALIGN
};

/// A plan that has no mistake.
#[derive(Clone, Copy)]
pub(super) struct Draft<'a> {
    pub(super) summary: &'a Summary,
    specs: &'a [Spec],
    is_lean: bool,
    /// Where the last region ends in a release build.
    end: usize,
}

/// How a draft lies in one buffer.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// The map's first byte is the buffer's first that is congruent to the origin modulo this.
    pub(super) align: usize,
    pub(super) allowance_halvings: u32,
}

/// Where a region lies, from the map's first byte.
pub(super) struct Place<'a> {
    pub(super) spec: &'a Spec,
    /// In a release build.
    offset: usize,
    /// In this build, with its allowance.
    pub(super) physical_offset: usize,
    physical_len: usize,
}

/// Steps through a draft's regions. It is no `Iterator`, as constants use it.
///
/// With no allowances, physical places are the release ones. Otherwise a pinned region stays where it
/// is and has the space up to the next pinned one, and the others flow round those.
pub(super) struct Places<'a> {
    draft: Draft<'a>,
    allowance_halvings: u32,
    index: usize,
    /// Where the last region ended in a release build.
    end: usize,
    /// Where the last one that is not pinned ended in this build.
    cursor: usize,
    /// The first pinned region that the cursor has not passed, and its offset.
    obstacle: Option<(usize, usize)>,
}

impl<'a> Draft<'a> {
    /// Finds the first mistake.
    pub(super) const fn new(
        summary: &'a Summary,
        specs: &'a [Spec],
        is_lean: bool,
    ) -> Result<Self, MapError> {
        if summary.origin.checked_add(summary.total).is_none() {
            return Err(MapError::about(
                summary.name,
                MapErrorKind::PastAddressSpace,
            ));
        }
        let (mut index, mut draft) = (
            0,
            Self {
                summary,
                specs,
                is_lean,
                end: 0,
            },
        );
        while index < specs.len() {
            draft.end = match draft.offset_of(index, draft.end) {
                Ok(offset) => offset + specs[index].bytes,
                Err(error) => return Err(error),
            };
            index += 1;
        }
        Ok(draft)
    }

    /// The length of a buffer, at any address, that holds the map and all of its allowances.
    pub(super) const fn bytes_needed(&self) -> usize {
        self.len().saturating_add(self.preferred_align() - 1)
    }

    /// The same, from the map's first byte.
    pub(super) const fn len(&self) -> usize {
        max(self.physical_end(0), self.summary.total)
    }

    /// Where the last physical range ends.
    const fn physical_end(&self, allowance_halvings: u32) -> usize {
        let (mut end, mut places) = (self.end, self.places(allowance_halvings));
        while CHECKED && let Some(place) = places.advance() {
            end = max(
                end,
                place.physical_offset.saturating_add(place.physical_len),
            );
        }
        end
    }

    pub(super) const fn places(&self, allowance_halvings: u32) -> Places<'a> {
        Places {
            draft: *self,
            allowance_halvings,
            index: 0,
            end: 0,
            cursor: 0,
            obstacle: self.next_pinned(0),
        }
    }

    /// For the `len` bytes at `address`: the preferred alignment if they can spare what it skips, and
    /// the allowances halved until they fit.
    pub(super) fn fit(&self, address: usize, len: usize) -> Result<Fit, MapError> {
        let needed = |align, halvings| {
            (self.skip_for(address, align)).saturating_add(self.physical_end(halvings))
        };
        let align = Some(self.preferred_align())
            .filter(|&align| needed(align, 0) <= len)
            .unwrap_or_else(|| self.required_align());
        let most = if CHECKED { usize::BITS } else { 0 };
        let allowance_halvings = (0..most)
            .find(|&it| needed(align, it) <= len)
            .unwrap_or(most);
        match needed(align, allowance_halvings).max(self.summary.total) {
            needed if needed <= len => Ok(Fit {
                align,
                allowance_halvings,
            }),
            needed => Err(MapError::buffer_too_small(self.summary.name, needed, len)),
        }
    }

    /// The map's first byte must be congruent to the origin modulo this.
    const fn required_align(&self) -> usize {
        let (mut align, mut index) = (1, 0);
        while index < self.specs.len() {
            let asked = self.specs[index].start_align();
            if asked.is_power_of_two() {
                align = max(align, asked);
            }
            index += 1;
        }
        align
    }

    #[inline(never)]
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

    /// The release offset of region `index`, where the one before it ends at `previous_end`.
    const fn offset_of(&self, index: usize, previous_end: usize) -> Result<usize, MapError> {
        let spec = &self.specs[index];
        let Summary { origin, total, .. } = *self.summary;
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
        let is_too_large = match *spec.kind {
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

    /// The first pinned region from `index` on, and its offset.
    const fn next_pinned(&self, mut index: usize) -> Option<(usize, usize)> {
        while CHECKED && index < self.specs.len() {
            if let Some(pin) = self.specs[index].pin {
                return Some((index, pin - self.summary.origin));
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

impl Place<'_> {
    pub(super) const fn entry(&self) -> Entry {
        self.spec
            .entry(self.offset, self.physical_len - self.spec.bytes)
    }
}

impl<'a> Places<'a> {
    pub(super) const fn advance(&mut self) -> Option<Place<'a>> {
        let (index, draft) = (self.index, self.draft);
        if index >= draft.specs.len() {
            return None;
        }
        let spec = &draft.specs[index];
        let offset = match spec.pin {
            Some(pin) => pin - draft.summary.origin,
            None => draft.aligned(self.end, spec),
        };
        let physical_len = self.physical_len(index, offset);
        let physical_offset = match spec.pin {
            None if CHECKED => self.flow(spec, physical_len),
            _ => offset,
        };
        (self.index, self.end) = (index + 1, offset + spec.bytes);
        Some(Place {
            spec,
            offset,
            physical_offset,
            physical_len,
        })
    }

    /// That of region `index`, whose release offset is `offset`.
    const fn physical_len(&self, index: usize, offset: usize) -> usize {
        let spec = &self.draft.specs[index];
        let wanted = spec.wanted_allowance(self.draft.is_lean);
        let len = match wanted.checked_shr(self.allowance_halvings) {
            Some(allowance) => spec.bytes.saturating_add(allowance),
            None => spec.bytes,
        };
        match (spec.pin, self.draft.next_pinned(index + 1)) {
            (Some(_), Some((_, next))) if next - offset < len => next - offset,
            _ => len,
        }
    }

    /// Takes `len` bytes for the current region, past the pinned ones that are before it or in its way.
    const fn flow(&mut self, spec: &Spec, len: usize) -> usize {
        let mut start = self.draft.aligned(self.cursor, spec);
        while let Some((pinned, offset)) = self.obstacle
            && (pinned < self.index || start.saturating_add(len) > offset)
        {
            let past = offset.saturating_add(self.physical_len(pinned, offset));
            start = self.draft.aligned(max(start, past), spec);
            self.obstacle = self.draft.next_pinned(pinned + 1);
        }
        self.cursor = start.saturating_add(len);
        start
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
