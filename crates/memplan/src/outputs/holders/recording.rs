//! The recorder's side of `holders`: when censuses are taken, and which regions a capture has.

use core::cell::Cell;
use core::fmt;
use std::time::Instant;
use std::vec::Vec;

use memplan_engine::owners::PlaceId;

use super::{Censuses, Clock, HeldRegion, Holders};
use crate::base::holders::place::{Frame, Mode, Place};
use crate::base::holders::rows::{self, Sort, TAGGED};
use crate::base::holders::{self, store};
use crate::base::hooks;
use crate::base::region::{Kind, Usage};
use crate::base::report::json::Members;
use crate::base::sync::{AtomicUsize, Ordering::Relaxed};
use crate::base::system::while_naming;
use crate::checks;
use crate::outputs::capture::locks::{self, Reader};
use crate::outputs::capture::stream::Detail;

/// In a program that marks no frames, a thread looks at the clock once in this many allocations.
const GLANCE: u8 = 16;
/// The time since `START`, in these units, at which the next sample is due.
static DUE: AtomicUsize = AtomicUsize::new(0);
const MICROSECONDS: u64 = 64;
static START: std::sync::OnceLock<Instant> = std::sync::OnceLock::new();

/// The sampler's censuses, if this build has owners.
pub(crate) struct Recording {
    censuses: Option<Censuses>,
    started: u64,
}

impl Recording {
    pub(crate) fn new() -> Self {
        let censuses = store::get_or_make().and_then(|&store| Censuses::new(store));
        let is_timed = censuses.is_some() && holders::has_backtraces();
        if is_timed {
            DUE.store(0, Relaxed);
            hooks::RECORD_TIME.set(Some(&(record_time as fn(bool))));
        }
        Self {
            censuses,
            started: if is_timed { now() } else { 0 },
        }
    }

    /// `frames` have now ended.
    #[inline]
    pub(crate) fn end_frame(&mut self, frames: u64) {
        if let Some(censuses) = &mut self.censuses {
            if frames == 1 {
                hooks::RECORD_TIME.set(None);
            }
            censuses.tick(Clock::Frames, frames, &rows::total);
        }
    }

    pub(crate) fn add_moment(&mut self, frame: u64, name: impl fmt::Display) {
        if let Some(censuses) = &mut self.censuses {
            censuses.add_moment(frame, name, &rows::total);
        }
    }

    pub(crate) fn add_fault(&mut self, frame: u64, region: &str) {
        if let Some(censuses) = &mut self.censuses {
            censuses.add_fault(frame, region, &rows::total);
        }
    }

    /// Something that writes `holders`, if there are any. `listed` gives the capture's region of a name.
    pub(crate) fn writer<'a>(
        reader: &'a Reader<'_>,
        (first_frame, frames): (u32, u64),
        listed: &'a dyn Fn(&str) -> Option<Usage<'static>>,
        detail: Detail,
    ) -> Option<impl FnOnce(&mut Members<'_>) -> fmt::Result + 'a> {
        let store = *store::get()?;
        let room = reader.read(|it| it.holders.censuses.as_ref().map(Censuses::room_for_copy))?;
        let write = move |fields: &mut Members<'_>| {
            let (mut taken, mut memory) = (room(), holders::other_memory());
            reader.read(|sampler| {
                if let Some(censuses) = &sampler.holders.censuses {
                    censuses.copy_to(&mut taken);
                    memory = (memory.0 + censuses.memory(), memory.1 + Censuses::BYTES);
                }
            });
            let mut by_address = holders::namer(detail == Detail::Names);
            let holders = Holders {
                store,
                mode: holders::mode(),
                other_memory: memory,
                first_frame,
                frames,
                regions: regions(listed),
                tags: tags(),
                taken,
                lost: None,
            };
            let mut namer = |place| plain_site(place).unwrap_or_else(|| by_address(place));
            Holders::write(&[holders], &mut namer, fields)
        };
        Some(|fields: &mut Members<'_>| while_naming(|| write(fields)))
    }
}

fn now() -> u64 {
    START.get_or_init(Instant::now).elapsed().as_micros() as u64
}

fn record_time(is_rare: bool) {
    std::thread_local! {
        static COUNT: Cell<u8> = const { Cell::new(0) };
    }
    let count = COUNT.replace(COUNT.get().wrapping_add(1));
    if !(is_rare || count.is_multiple_of(GLANCE))
        || ((now() / MICROSECONDS) as usize) < DUE.load(Relaxed)
    {
        return;
    }
    // The sampler may be gone, or this thread may be in it.
    DUE.store(usize::MAX, Relaxed);
    locks::sample(|sampler| {
        let Recording { censuses, started } = &mut sampler.holders;
        if let Some(censuses) = censuses {
            censuses.tick(Clock::Microseconds, now() - *started, &rows::total);
            DUE.store(
                ((*started + censuses.due()) / MICROSECONDS) as usize,
                Relaxed,
            );
        }
    });
}

fn regions(listed: &dyn Fn(&str) -> Option<Usage<'static>>) -> Vec<HeldRegion<'static>> {
    let is_sampled = holders::mode() == Mode::Sampled;
    let tagged = holders::tagged_total().map(|total| HeldRegion {
        row: TAGGED,
        name: "global allocator",
        kind: Kind::Other("global"),
        is_global: true,
        is_estimated: is_sampled,
        has_tag_peaks: true,
        total: Some(total),
    });
    let is_traced = |name: &str| {
        rows::all().any(|(_, it)| matches!(it.sort, Sort::Traced(_)) && it.name == name)
    };
    let mut regions: Vec<_> = rows::all()
        .filter_map(|(row, entry)| {
            let (kind, total) = match entry.sort {
                Sort::Traced(kind) => (kind, entry.total()),
                Sort::Plain if !is_traced(entry.name) => {
                    listed(entry.name).map(|it| (it.kind, Some(it.used as usize)))?
                }
                _ => return None,
            };
            Some(HeldRegion {
                row,
                name: entry.name,
                kind,
                is_global: entry.is_global.load(Relaxed),
                is_estimated: is_sampled && entry.sort != Sort::Plain,
                has_tag_peaks: false,
                total,
            })
        })
        .collect();
    regions.sort_by_key(|it| (!it.is_global, it.name));
    tagged.into_iter().chain(regions).collect()
}

/// None for a program that has entered no tag.
fn tags() -> Vec<(memplan_engine::owners::Row, &'static str)> {
    let tags =
        rows::all().filter(|(_, it)| it.sort == Sort::Tag && hooks::CURRENT_TAG.get().is_some());
    let mut tags: Vec<_> = tags.map(|(row, it)| (row, it.name)).collect();
    tags.sort_by_key(|&(_, name)| name);
    tags
}

fn plain_site(place: PlaceId) -> Option<Place> {
    let site = checks::site_at(place)?;
    let frame = site.map(|site| Frame {
        function: None,
        file: Some(site.file().into()),
        line: Some(site.line()),
        package: None,
        role: "user",
    });
    Some(Place {
        module: None,
        frames: frame.into_iter().collect(),
    })
}
