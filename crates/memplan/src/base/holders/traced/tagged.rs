//! All that a `Tagged` serves, as one region.

use memplan_engine::level::{Level, MAX_SLACK, Padded, Share};
use memplan_engine::owners::{Row, Stamp};
use memplan_engine::threads::{self, SLOTS};

use super::{mode, note_level};
use crate::base::holders::place::Mode;
use crate::base::holders::rows::TAGGED;
use crate::base::holders::store;

/// The bytes of every block, sampled or not, so that the peak's census is taken at the real peak.
static LEVEL: Level<Padded, SLOTS> =
    Level::new([const { Padded(Share::new()) }; SLOTS], usize::MAX);

#[inline(always)]
pub(crate) fn made(size: usize, tag: impl FnOnce() -> Row) -> Stamp {
    let mode = mode();
    if mode == Mode::Off {
        return Stamp::NONE;
    }
    let stamp = super::made(mode, TAGGED, size, tag);
    if !LEVEL
        .get(threads::slot())
        .is_some_and(|own| own.0.try_add(size))
    {
        rise(size);
    }
    stamp
}

#[inline(never)]
fn rise(size: usize) {
    if store::get().is_none() {
        store::get_or_make();
    }
    note_level(TAGGED, LEVEL.add(threads::claim().unwrap_or(SLOTS), size));
}

#[inline(always)]
pub(crate) fn freed(stamp: Stamp, size: usize) {
    #[inline(never)]
    fn fall(size: usize) {
        LEVEL.subtract(
            threads::claim_eventually().unwrap_or(SLOTS),
            size,
            MAX_SLACK,
        );
    }

    if mode() != Mode::Off {
        super::freed(stamp, size);
        if !LEVEL
            .get(threads::slot())
            .is_some_and(|own| own.0.try_subtract(size))
        {
            fall(size);
        }
    }
}

/// The thread in `slot` has ended.
pub(crate) fn vacate(slot: usize) {
    LEVEL.vacate(slot);
}

pub(crate) fn total() -> Option<usize> {
    let used = LEVEL.used();
    (LEVEL.peak() > 0).then_some(used)
}
