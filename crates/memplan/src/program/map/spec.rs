//! One region of a plan.

use core::num::NonZeroUsize;

use super::MapRegion;
use crate::base::CHECKED;
use crate::base::address::max;
use crate::base::gauge::Gauge;
use crate::base::region::Kind;
use crate::base::report::Entry;
use crate::checks;
use crate::regions::pool::Shape;

/// Every region starts at a multiple of this, unless it is pinned or asks for more.
pub(super) const DEFAULT_ALIGN: usize = 16;

/// The name, kind and budget of one region of a [`Plan`](crate::Plan).
///
/// ```
/// use memplan::{KIB, Reserved, Spec};
///
/// const SCREEN: Spec = Spec::of::<Reserved>("screen", 150 * KIB).at(0x4_0000).align(256);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub(crate) name: &'static str,
    pub(super) kind: &'static Kind,
    /// As declared: slots for a pool, otherwise bytes.
    pub(super) amount: usize,
    /// What it takes of the map's total.
    pub(crate) bytes: usize,
    pub(super) shape: Option<Shape>,
    pub(crate) pin: Option<usize>,
    pub(super) align: Option<usize>,
    allowance: Option<usize>,
    /// Its line in `memory_map!`, up to the `=`.
    pub(crate) declaration: Option<&'static &'static str>,
}

impl Spec {
    pub(super) const EMPTY: Self = Self::of::<crate::regions::reserved::Reserved<'static>>("", 0);

    /// A region of type `R`. Its budget is in slots for a pool, and otherwise in bytes.
    pub const fn of<'m, R: MapRegion<'m>>(name: &'static str, budget: usize) -> Self {
        Self::new(name, &R::KIND, R::SHAPE, budget)
    }

    pub(crate) const fn new(
        name: &'static str,
        kind: &'static Kind,
        shape: Option<Shape>,
        budget: usize,
    ) -> Self {
        Self {
            name,
            kind,
            amount: budget,
            bytes: match shape {
                Some(shape) => shape.release_bytes(budget),
                None => budget,
            },
            shape,
            pin: None,
            align: None,
            allowance: None,
            declaration: None,
        }
    }

    /// Pins it at `offset`, which counts the map's origin, as the report does.
    #[must_use]
    pub const fn at(mut self, offset: usize) -> Self {
        self.pin = Some(offset);
        self
    }

    /// Starts it at a multiple of `align`, a power of two, both in the map and in memory.
    #[must_use]
    pub const fn align(mut self, align: usize) -> Self {
        self.align = Some(align);
        self
    }

    /// Gives the checks `bytes` outside the map's total for this region's records. A release
    /// build ignores it.
    #[must_use]
    pub const fn allowance(mut self, bytes: usize) -> Self {
        self.allowance = Some(bytes);
        self
    }

    /// The alignment that its start must have.
    pub(crate) const fn start_align(&self) -> usize {
        let asked = match (self.align, self.pin) {
            (Some(align), _) => align,
            (None, Some(_)) => 1,
            (None, None) => DEFAULT_ALIGN,
        };
        match self.shape {
            Some(shape) => max(asked, shape.align),
            None => asked,
        }
    }

    /// The bytes that the checks would like beyond `bytes`.
    pub(super) const fn wanted_allowance(&self, is_lean: bool) -> usize {
        match (self.allowance, self.shape, *self.kind) {
            _ if !CHECKED => 0,
            (_, _, Kind::Reserved) => checks::GUARD_BYTES,
            (Some(bytes), _, _) => bytes,
            (_, Some(shape), _) => {
                (shape.bytes(self.amount) - self.bytes).saturating_add(checks::GUARD_BYTES)
            }
            _ => checks::default_allowance(self.bytes, is_lean),
        }
    }

    /// How a monitor shows it, at `offset` and with `allowance` bytes for the checks.
    pub(super) const fn entry(&self, offset: usize, allowance: usize) -> Entry {
        let (slot_size, budget) = match self.shape {
            Some(Shape { slot_size, .. }) => {
                (NonZeroUsize::new(slot_size), self.amount * slot_size)
            }
            None => (None, self.amount),
        };
        Entry {
            name: self.name,
            kind: self.kind,
            budget,
            slot_size,
            offset,
            size: self.bytes,
            allowance: [allowance; CHECKED as usize],
            align_log2: self.start_align().trailing_zeros() as u8,
            is_pinned: self.pin.is_some(),
            declaration: self.declaration,
            gauge: Gauge::new(),
        }
    }
}
