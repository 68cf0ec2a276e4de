//! A region's name, budget and counters, and how they reach its map.

use memplan_engine::caches::Group;
use memplan_engine::optimiser::{FOR_C_FIRMWARE, FOR_FLASH};

use crate::base::address::bytes_for_shares;
use crate::base::gauge::Gauge;
use crate::base::region::{Kind, Region, Usage};
use crate::base::report::Monitor;
use crate::base::sync::Ordering::Relaxed;
use crate::base::sync::{AtomicUsize, raise_alone, raise_to};
use crate::checks::RegionChecks;
use crate::checks::grant::Grant;

/// A region with our counters.
pub trait Metered: Region + Sized {
    fn meter(&self) -> &Meter<'_>;
}

/// Where a region's figures go.
#[derive(Clone, Copy)]
pub(crate) enum Outlet<'m> {
    Nowhere,
    Map(&'m Gauge),
    /// One half of a mapped pair, which needs twice what its fuller half does.
    Half(&'m Gauge),
    /// One of `parts` equal shares of what `parent` had free above `base`.
    Worker {
        parent: &'m Meter<'m>,
        base: usize,
        parts: usize,
    },
}

pub struct Meter<'m> {
    pub(crate) name: &'static str,
    /// A reference, as that is a third of the size.
    kind: &'static Kind,
    pub(crate) budget: usize,
    peak: AtomicUsize,
    failures: AtomicUsize,
    outlet: Outlet<'m>,
    pub(crate) map: Option<Monitor<'m>>,
    pub(crate) checks: RegionChecks,
}

impl<'m> Meter<'m> {
    /// Leaves in `grant` the bytes that the checks have not taken.
    pub(crate) fn new(kind: &'static Kind, grant: &mut Grant<'m>) -> Self {
        Self {
            name: grant.name,
            kind,
            budget: grant.budget,
            peak: AtomicUsize::new(0),
            failures: AtomicUsize::new(0),
            outlet: grant.outlet,
            map: grant.map,
            checks: RegionChecks::new(*kind, grant),
        }
    }

    /// Takes note that use has been as high as `peak` and is now `used`.
    ///
    /// Threads may call this at once only if they give the same figures.
    #[inline]
    pub(crate) fn record(&self, peak: usize, used: usize) {
        match FOR_FLASH {
            true => self.record_out_of_line(peak, used),
            false => self.record_inline(peak, used),
        }
    }

    #[inline(never)]
    fn record_out_of_line(&self, peak: usize, used: usize) {
        self.record_inline(peak, used);
    }

    #[inline(always)]
    fn record_inline(&self, peak: usize, used: usize) {
        match self.outlet {
            Outlet::Nowhere => raise_alone(&self.peak, peak),
            Outlet::Map(gauge) => {
                gauge.used.store(used, Relaxed);
                // Both all-time peaks are at least this frame's, so a lower figure changes none.
                if peak > gauge.recent_peak.load(Relaxed) {
                    self.record_peak(peak);
                }
            }
            _ => self.record_peak(peak),
        }
    }

    /// Like [`record`](Self::record), for threads that may each have seen a different figure.
    pub(crate) fn record_shared(&self, used: usize) {
        if let Outlet::Map(gauge) = self.outlet {
            gauge.used.store(used, Relaxed);
        }
        raise_to(&self.peak, used);
        self.pass_peak_on(used);
    }

    pub(crate) fn record_high_water(&self, high_water: Option<usize>) {
        if let (Outlet::Map(gauge), Some(bytes)) = (self.outlet, high_water) {
            gauge.high_water.store(bytes, Relaxed);
        }
    }

    /// Tells the map where to read a heap's figures, or with `None` that they are recorded again.
    pub(crate) fn read_from(&self, caches: Option<&'static Group>) {
        if let Outlet::Map(gauge) = self.outlet {
            gauge.caches.iter().for_each(|link| link.set(caches));
        }
    }

    #[inline(always)]
    pub(crate) fn is_mapped(&self) -> bool {
        !matches!(self.outlet, Outlet::Nowhere)
    }

    /// Where its map reads its figures.
    #[cfg(feature = "std")]
    pub(crate) fn gauge(&self) -> Option<&Gauge> {
        match self.outlet {
            Outlet::Map(gauge) => Some(gauge),
            _ => None,
        }
    }

    #[inline(never)]
    pub(crate) fn count_failure(&self) {
        self.failures.fetch_add(1, Relaxed);
        match self.outlet {
            Outlet::Nowhere => {}
            Outlet::Map(gauge) | Outlet::Half(gauge) => {
                gauge.failures.fetch_add(1, Relaxed);
            }
            Outlet::Worker { parent, .. } => parent.count_failure(),
        }
    }

    /// The region's figures, given that `used` bytes are in use now.
    #[inline(always)]
    pub(crate) fn usage(&self, used: usize) -> Usage<'static> {
        Usage {
            used: used as u64,
            peak: self.peak.load(Relaxed).max(used) as u64,
            failures: self.failures.load(Relaxed) as u64,
            ..Usage::new(self.name, *self.kind, self.budget as u64)
        }
    }

    #[cold]
    #[inline(never)]
    fn record_peak(&self, peak: usize) {
        raise_alone(&self.peak, peak);
        match self.outlet {
            Outlet::Map(gauge) => gauge.note_peak(peak, raise_alone),
            // C has neither pairs nor workers.
            _ if FOR_C_FIRMWARE => {}
            _ => self.pass_peak_on(peak),
        }
    }

    #[inline(never)]
    fn pass_peak_on(&self, peak: usize) {
        let (gauge, need) = match self.outlet {
            Outlet::Nowhere => return,
            Outlet::Map(gauge) => (gauge, peak),
            Outlet::Half(gauge) => (gauge, bytes_for_shares(peak, 2)),
            Outlet::Worker {
                parent,
                base,
                parts,
            } => {
                let need = bytes_for_shares(peak, parts).saturating_add(base);
                raise_to(&parent.peak, need);
                return parent.pass_peak_on(need);
            }
        };
        gauge.note_peak(need, raise_to);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_peak_is_kept_though_only_a_frames_highest_is_passed_on() {
        let gauge = Gauge::new();
        let mut grant = Grant::over("test", &mut []);
        grant.outlet = Outlet::Map(&gauge);
        let meter = Meter::new(&Kind::Stack, &mut grant);
        let mut highest = 0;
        for (peaks, of_frame) in [([5, 9, 7], 9), ([4, 2, 6], 6), ([8, 12, 3], 12)] {
            peaks.into_iter().for_each(|peak| meter.record(peak, 1));
            highest = highest.max(of_frame);
            assert_eq!(gauge.take_frame_peak(), of_frame);
            assert_eq!(gauge.peak.load(Relaxed), highest);
            assert_eq!(meter.usage(0).peak, highest as u64);
        }
    }
}
