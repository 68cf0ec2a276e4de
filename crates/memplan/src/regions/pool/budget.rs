//! How many slots a pool may use, and the figures that it reports for them.

use core::ptr::NonNull;

use super::shape::Shape;
use crate::base::fault::Shortage;
use crate::base::region::{Kind, Usage};
use crate::checks;
use crate::checks::grant::{Grant, slice_of};
use crate::checks::meter::Meter;

/// Divides a grant into slots. Gives the meter, how many slots the budget allows, how many the
/// bytes hold, and those bytes from the first slot on.
pub(super) fn lay_out<'m>(
    shape: Shape,
    grant: &mut Grant<'m>,
) -> (Meter<'m>, usize, usize, NonNull<[u8]>) {
    let own_bytes = grant.bytes.len().saturating_sub(checks::GUARD_BYTES);
    let declared = grant
        .slots
        .unwrap_or(shape.fit(grant.bytes.addr().get(), own_bytes).1);
    let mut meter = Meter::new(&Kind::Pool, grant);
    let (skip, present) = shape.fit(grant.bytes.addr().get(), grant.bytes.len());
    meter.budget = declared * shape.slot_size;
    (
        meter,
        declared,
        present,
        slice_of(grant.bytes, skip, grant.bytes.len() - skip),
    )
}

/// Whether slot `index` may be used.
#[inline]
pub(super) fn admit(
    index: usize,
    declared: usize,
    present: usize,
    meter: &Meter<'_>,
) -> Result<(), Shortage> {
    if index >= declared && meter.checks.overdraft() == 0 {
        Err(Shortage::Budget)
    } else if index >= present {
        Err(Shortage::Allowance)
    } else {
        Ok(())
    }
}

/// The figures of a pool that holds `len` objects.
pub(super) fn usage(meter: &Meter<'_>, shape: Shape, len: usize) -> Usage<'static> {
    Usage {
        slot_size: Some(shape.slot_size as u64),
        ..meter.usage(len * shape.slot_size)
    }
}
