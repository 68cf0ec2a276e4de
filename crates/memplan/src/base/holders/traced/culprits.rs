//! Names the lines behind a fault, from backtraces.

use core::cmp::Reverse;
use std::boxed::Box;
use std::collections::BTreeMap;
use std::format;
use std::string::String;
use std::sync::Mutex;
use std::vec::Vec;

use memplan_engine::fork;
use memplan_engine::os::unnoticed;
use memplan_engine::owners::{CUT, FOLDED, Key, PlaceId, Row};
use memplan_symbols::{Role, role_of_module};

use super::process::{self, Process};
use super::{TRACER, mode};
use crate::base::holders::Culprits;
use crate::base::holders::place::{Mode, Place};
use crate::base::holders::rows::{self, Sort, TAGGED};
use crate::base::holders::store;
use crate::base::region::{Kind, Region};
use crate::base::report::SiteTotal;
use crate::base::site::{ForeignLine, Site};
use crate::base::sync::Ordering::Relaxed;
use crate::base::system::while_naming;

/// Stands for the blocks whose backtraces have no frame of the user's.
static ELSEWHERE: ForeignLine = ForeignLine {
    file: "(other code)",
    line: 0,
};

/// The user's line at each place that has been named, if it has one. A program that survives its
/// refusals then reads its debug information only for new places.
static LINES: Mutex<BTreeMap<PlaceId, Option<Site>>> = Mutex::new(BTreeMap::new());

pub(crate) fn culprits(region: &dyn Region) -> Option<Culprits> {
    let usage = store::get().map(|_| region.usage())?;
    if usage.kind == Kind::GROUP {
        // The store does not know its tags, so only the line that asked is named.
        return among(|_| false);
    }
    let sort = if usage.kind == Kind::Tag {
        Sort::Tag
    } else {
        Sort::Traced(usage.kind)
    };
    let named = rows::all().filter(|(_, it)| it.sort == sort && it.name == usage.name);
    // Two maps may have regions of one name, which their use then tells apart.
    let distance = |total: usize| usage.used.abs_diff(total as u64);
    let row = named
        .min_by_key(|(_, it)| it.total().map(distance))
        .map(|(row, _)| row);
    match sort {
        // A tag has no row until one of its blocks has been recorded.
        Sort::Tag => among(|key| key.region == TAGGED && Some(key.tag) == row),
        _ => row.and_then(among_region),
    }
}

pub(crate) fn global_culprits() -> Option<Culprits> {
    let heap = || {
        rows::all()
            .find(|(_, it)| it.is_global.load(Relaxed))
            .map(|(row, _)| row)
    };
    among_region(super::tagged_total().map(|_| TAGGED).or_else(heap)?)
}

fn among_region(row: Row) -> Option<Culprits> {
    among(|key| key.region == row)
}

#[inline(never)]
fn among(is_wanted: impl Fn(Key) -> bool) -> Option<Culprits> {
    let store = store::get().filter(|_| mode() != Mode::Off)?;
    let find = || {
        let _one_at_a_time = fork::Output::lock();
        // A forked child may find it held for good.
        let (mut shared, mut own) = (LINES.try_lock(), BTreeMap::new());
        let lines = shared.as_deref_mut().unwrap_or(&mut own);
        let mut namer = process::namer(true);
        let mut site_of = |places: &mut dyn Iterator<Item = PlaceId>| {
            places
                .filter(|place| ![CUT, FOLDED].contains(place))
                .find_map(|place| {
                    *(lines.entry(place)).or_insert_with(|| users_line(namer(place)).map(keep))
                })
        };
        // SAFETY: the route starts in this closure, which has not returned.
        let asking = unsafe { TRACER.path((store, &Process), process::route()) };
        let asker = asking.and_then(|path| site_of(&mut store.places(path)));

        let mut sums = BTreeMap::<Site, SiteTotal>::new();
        for reading in store.ids().filter_map(|id| store.read(id)) {
            if reading.now.blocks > 0 && is_wanted(reading.key) {
                let site = site_of(&mut store.places(reading.key.path)).unwrap_or(ELSEWHERE.site());
                let sum = sums.entry(site).or_default();
                sum.site = Some(site);
                sum.bytes += reading.now.bytes as u64;
                sum.blocks += reading.now.blocks as u64;
            }
        }
        let mut sums: Vec<_> = sums.into_values().collect();
        sums.sort_by_key(|it| Reverse(it.bytes));
        Culprits {
            asker,
            largest: core::array::from_fn(|index| sums.get(index).copied().unwrap_or_default()),
            are_estimates: mode() == Mode::Sampled,
        }
    };
    Some(unnoticed(|| while_naming(find)))
}

/// A file and a line, or else a function or an offset with line 0.
fn users_line(Place { module, frames }: Place) -> Option<(String, u32)> {
    if frames.is_empty() {
        let (module, offset) = module?;
        let name = module.path.file_name()?.display();
        let is_users = matches!(role_of_module(&module.path, module.is_program), Role::User);
        return is_users.then(|| (format!("{name}+{offset:#x}"), 0));
    }
    let frame = frames
        .into_iter()
        .find(|it| it.role == Role::User.as_str())?;
    frame
        .file
        .zip(frame.line)
        .or(frame.function.map(|function| (function, 0)))
}

/// A site lives for the rest of the program. There is at most one for each place.
fn keep((file, line): (String, u32)) -> Site {
    let file = file.leak();
    Box::leak(Box::new(ForeignLine { file, line })).site()
}
