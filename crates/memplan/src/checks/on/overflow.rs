//! Counted overflow: a region trades its own bytes for far more of the system's address space.

use core::ptr::NonNull;

use memmap2::{MmapMut, MmapOptions};

use crate::base::MIB;
use crate::base::fault::NotChecked;
use crate::base::system::overflow;
use crate::checks::grant::Grant;
use crate::checks::meter::Outlet;

/// A loan is the region's budget and this many bytes more.
const EXTRA: usize = if usize::BITS < 64 {
    32 * MIB
} else {
    1024 * MIB
};

pub(in crate::checks) fn set_counts_overflow(is_on: bool) -> Result<(), NotChecked> {
    overflow::set_counted(is_on);
    Ok(())
}

pub(super) struct Loan {
    _mapping: MmapMut,
}

impl Loan {
    /// Puts the loan's bytes in `grant`. `None` if overflow is not counted, or the system refuses.
    pub(super) fn for_region(grant: &mut Grant<'_>) -> Option<Self> {
        let is_on = match grant.outlet {
            Outlet::Worker { parent, .. } => parent.checks.overdraft() > 0,
            _ => overflow::is_counted(),
        };
        let len = grant
            .budget
            .checked_add(EXTRA)
            .filter(|&len| is_on && len < usize::MAX / 8)?;
        let mut mapping = MmapOptions::new()
            .len(len)
            .no_reserve_swap()
            .map_anon()
            .ok()?;
        grant.bytes = NonNull::from(&mut *mapping);
        // The cursors need room to pass both ends without wrapping, and the same padding as before.
        grant.start = (1 << (usize::BITS - 2)) + grant.start % MIB;
        Some(Self { _mapping: mapping })
    }

    pub(super) fn len(&self) -> usize {
        EXTRA
    }
}
