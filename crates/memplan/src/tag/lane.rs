//! Gives each thread a lane: the index of its own account in every tag.
//!
//! A thread has none if all were taken when it first asked, once it has begun to exit, and without
//! std. It then counts with read-modify-writes, which is slower and just as right.

#[cfg(feature = "std")]
pub(super) use self::threads::own;
use super::roll;

pub(super) const LANES: usize = if cfg!(feature = "std") { 64 } else { 0 };
pub(super) const UNCLAIMED: usize = usize::MAX;

#[cfg(not(feature = "std"))]
pub(super) fn own() -> Option<usize> {
    roll::start_counting();
    None
}

#[cfg(feature = "std")]
mod threads {
    use super::super::{context, steps};
    use super::{LANES, UNCLAIMED, roll};
    use crate::sync::AtomicBool;

    const NONE: usize = LANES;

    static IS_TAKEN: [AtomicBool; LANES] = [const { AtomicBool::new(false) }; LANES];

    std::thread_local! {
        static TENANCY: Tenancy = const { Tenancy };
    }

    /// Gives the lane back when its thread exits.
    struct Tenancy;

    impl Drop for Tenancy {
        fn drop(&mut self) {
            let lane = get();
            set(NONE);
            if let Some(is_taken) = IS_TAKEN.get(lane) {
                roll::counted().for_each(|tag| tag.tally.settle(lane));
                steps::vacate(is_taken);
            }
        }
    }

    #[inline(always)]
    pub(in crate::tag) fn own() -> Option<usize> {
        let lane = get();
        if lane < LANES {
            return Some(lane);
        }
        claim().filter(|&lane| lane < LANES)
    }

    #[cold]
    fn claim() -> Option<usize> {
        if get() != UNCLAIMED {
            return None;
        }
        // First, in case registering the destructor allocates.
        set(NONE);
        roll::start_counting();
        TENANCY.try_with(|_| ()).ok()?;
        let lane = IS_TAKEN.iter().position(steps::occupy)?;
        set(lane);
        Some(lane)
    }

    #[inline(always)]
    fn get() -> usize {
        context::with(|context| context.lane())
    }

    fn set(lane: usize) {
        context::with(|context| context.set_lane(lane));
    }
}
