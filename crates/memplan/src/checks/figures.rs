//! What stands in for a region in the faults of a firmware in C.
//!
//! Such a library always has the code that tells a handler. A region's own vtable would bring `verify`
//! and the listing of blocks with it, though C's handler gets only figures.

use core::ptr;

use memplan_engine::optimiser::FOR_C_FIRMWARE;

use super::meter::{Meter, Metered};
use crate::base::fault::{Fault, Full, Problem, Unmet, handler};
use crate::base::region::{Region, Usage};
use crate::base::site::Call;
use crate::base::{CHECKED, hooks};

pub(super) struct Figures<'a> {
    meter: &'a Meter<'a>,
    used: u64,
    budget: u64,
}

impl<'a> Figures<'a> {
    /// A checked build's messages name the largest holders, which needs the blocks.
    pub(super) const STAND_IN: bool = FOR_C_FIRMWARE && !CHECKED;

    #[inline(always)]
    pub(super) fn of(region: &'a impl Metered) -> Self {
        let (meter, Usage { used, budget, .. }) = (region.meter(), region.usage());
        Self {
            meter,
            used,
            budget,
        }
    }

    /// A capture lists the blocks at a fault, so it gets the real region.
    #[inline(never)]
    pub(super) fn tell(&self, problem: Problem, is_fatal: bool) {
        let address = ptr::from_ref(self.meter).addr();
        let recorded = hooks::REGION_AT.get().and_then(|find| find(address));
        handler::tell(&Fault {
            map: self.meter.map,
            ..Fault::unmapped(recorded.unwrap_or(self), problem, is_fatal)
        });
    }

    #[inline(never)]
    pub(super) fn tell_of_refusal(&self, unmet: Unmet, call: Call) -> Full {
        let full = Full::of(self, unmet, call);
        self.tell(Problem::Full(full), false);
        full
    }
}

impl Region for Figures<'_> {
    fn usage(&self) -> Usage<'static> {
        Usage {
            budget: self.budget,
            ..self.meter.usage(self.used as usize)
        }
    }
}
