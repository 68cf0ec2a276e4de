//! What is checked for a region as a whole: its end guard, a planned failure, an overflow.

use core::ptr::NonNull;

use memplan_engine::poison;

use super::census;
use super::overflow::Loan;
use crate::base::fault::NotChecked;
use crate::base::fault::Trouble;
use crate::base::fault::{Corruption, Damage, Shortage};
use crate::base::hooks;
use crate::base::region::Kind;
use crate::base::site::Call;
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicBool, AtomicUsize, claim_once};
use crate::checks::grant::{Grant, slice_of};
use crate::checks::meter::Metered;
use crate::checks::meter::Outlet;
use crate::checks::raise;

pub(crate) const GUARD_BYTES: usize = 16;

const GUARD: [u8; GUARD_BYTES] = 0xF5E3_D1C7_B9AB_9D8F_F7E9_DBC5_B3A1_978B_u128.to_le_bytes();

pub(crate) struct RegionChecks {
    name: &'static str,
    /// `None` if there was no room for one. It is never handed out.
    guard: Option<NonNull<[u8; GUARD_BYTES]>>,
    /// Where reports put the guard.
    budget: usize,
    /// The bytes that the sanitizers are told about, the guard's included.
    poisoned: Option<NonNull<[u8]>>,
    /// A worker's bytes go back to its parent as free ones, and any other region's to the program.
    is_lent: bool,
    /// The allocation that takes this from 1 to 0 fails.
    countdown: AtomicUsize,
    loan: Option<Loan>,
    has_overflowed: AtomicBool,
    is_reporting_overflow: AtomicBool,
}

// SAFETY: the guard is only read after it is written, and the rest is atomic or constant.
unsafe impl Send for RegionChecks {}
// SAFETY: as above.
unsafe impl Sync for RegionChecks {}

impl RegionChecks {
    pub(crate) fn new(kind: Kind, grant: &mut Grant<'_>) -> Self {
        let is_raw = kind == Kind::Reserved;
        let loan = if is_raw {
            None
        } else {
            Loan::for_region(grant)
        };
        let poisoned = (!is_raw).then_some(grant.bytes);
        let guard_at = match grant.bytes.len().checked_sub(GUARD_BYTES) {
            Some(last) if is_raw => (grant.budget <= last).then_some(grant.budget),
            last => last,
        };
        let guard = guard_at.map(|offset| {
            let guard = slice_of(grant.bytes, offset, GUARD_BYTES).cast();
            grant.bytes = slice_of(grant.bytes, 0, offset);
            poison::allow(guard.cast(), GUARD_BYTES);
            // SAFETY: the bytes were granted, and have just been taken out of the grant.
            unsafe { guard.write(GUARD) };
            guard
        });
        if !is_raw {
            poison::forbid(grant.bytes.cast(), grant.bytes.len());
        }
        let is_lent = loan.is_none() && matches!(grant.outlet, Outlet::Worker { .. });
        Self {
            name: grant.name,
            guard,
            budget: grant.budget,
            poisoned,
            is_lent,
            countdown: AtomicUsize::new(0),
            loan,
            has_overflowed: AtomicBool::new(false),
            is_reporting_overflow: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(crate) fn overdraft(&self) -> usize {
        self.loan.as_ref().map_or(0, Loan::len)
    }

    #[cfg(feature = "std")]
    pub(crate) fn is_reporting_overflow(&self) -> bool {
        self.is_reporting_overflow.load(Relaxed)
    }

    pub(crate) fn fail_allocation(&self, nth: usize) -> Result<(), NotChecked> {
        self.countdown.store(nth, Relaxed);
        Ok(())
    }

    pub(crate) fn verify(&self) -> Result<(), Corruption> {
        match self.is_guard_intact() {
            true => Ok(()),
            false => Err(self.smashed()),
        }
    }

    #[inline(always)]
    fn is_guard_intact(&self) -> bool {
        self.guard.is_none() || self.read_guard() == GUARD
    }

    #[inline(always)]
    fn read_guard(&self) -> [u8; GUARD_BYTES] {
        // SAFETY: the guard is ours, and was written when the region was made.
        self.guard.map_or(GUARD, |guard| unsafe { guard.read() })
    }

    #[cold]
    fn smashed(&self) -> Corruption {
        let found = self.read_guard();
        let intact = found
            .iter()
            .zip(GUARD)
            .take_while(|&(&found, expected)| found == expected);
        Corruption::new(
            self.name,
            Damage::SmashedGuard,
            self.budget + intact.count(),
        )
    }

    #[inline]
    fn is_planned_failure(&self) -> bool {
        self.countdown.load(Relaxed) != 0
            && self
                .countdown
                .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
                == Ok(1)
    }
}

impl Drop for RegionChecks {
    fn drop(&mut self) {
        match self.poisoned {
            Some(bytes) if self.is_lent => poison::forbid(bytes.cast(), bytes.len()),
            Some(bytes) => poison::allow(bytes.cast(), bytes.len()),
            None => {}
        }
    }
}

#[inline(always)]
pub(crate) fn before_allocation(region: &impl Metered, call: Call) -> Result<(), Trouble> {
    if let Some(sample) = hooks::SAMPLE_CALL_STACK.get() {
        sample(call);
    }
    census::prepare();
    before_free(region)?;
    if region.meter().checks.is_planned_failure() {
        return Err(Trouble::Short(Shortage::Planned));
    }
    Ok(())
}

#[inline(always)]
pub(crate) fn after_allocation(region: &impl Metered, size: usize, call: Call) {
    census::note_level(region);
    if region.meter().checks.loan.is_some() {
        report_first_overflow(region, size, call);
    }
}

#[cold]
#[inline(never)]
fn report_first_overflow(region: &impl Metered, size: usize, call: Call) {
    let watch = &region.meter().checks;
    if !watch.has_overflowed.load(Relaxed) {
        let usage = region.usage();
        if usage.used > usage.budget && claim_once(&watch.has_overflowed) {
            watch.is_reporting_overflow.store(true, Relaxed);
            raise::report_overflow(region, size, call);
            watch.is_reporting_overflow.store(false, Relaxed);
        }
    }
}

#[inline(always)]
pub(crate) fn before_free(region: &impl Metered) -> Result<(), Corruption> {
    match region.meter().checks.is_guard_intact() {
        true => Ok(()),
        false => Err(explain_guard(region)),
    }
}

/// The region's own walk may find the block that smashed the guard.
#[cold]
#[inline(never)]
fn explain_guard(region: &impl Metered) -> Corruption {
    (region.verify().err()).unwrap_or_else(|| region.meter().checks.smashed())
}
