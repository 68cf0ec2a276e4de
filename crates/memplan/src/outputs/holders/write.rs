//! Writes a capture's `holders`.

#![allow(missing_docs, reason = "`docs/capture-format.md` describes each field")]

use core::fmt::{self, Write};
use std::vec;
use std::vec::Vec;

use memplan_engine::owners::{
    AccountId, Amount, Key, PlaceId, ROOT, ROWS, Reading, Row, SAMPLE_BYTES, Store,
};

use super::censuses::{Census, Clock, Item, Taken};
use super::numbers::numbers;
use super::paths::Paths;
use super::places::Places;
use crate::base::holders::place::{Mode, Place};
use crate::base::region::Kind;
use crate::base::report::json::{Members, Text, array, object};

/// Those of one process.
pub struct Holders<'a> {
    pub store: Store<'a>,
    pub mode: Mode,
    /// What recording takes besides the store, and the most that it could.
    pub other_memory: (usize, usize),
    /// The store's number for frame 0, and how many frames there have been since.
    pub first_frame: u32,
    pub frames: u64,
    pub regions: Vec<HeldRegion<'a>>,
    pub tags: Vec<(Row, &'a str)>,
    pub taken: Taken,
    /// What each account holds that no pointer leads to.
    pub lost: Option<&'a [(AccountId, Amount)]>,
}

pub struct HeldRegion<'a> {
    pub row: Row,
    pub name: &'a str,
    pub kind: Kind,
    pub is_global: bool,
    pub is_estimated: bool,
    /// Whether its tags have peaks of their own.
    pub has_tag_peaks: bool,
    /// What it uses now, if that is known.
    pub total: Option<usize>,
}

/// An account, under the key of its owner. There, `path` is an index into the capture's paths.
#[derive(Clone, Copy)]
struct Filed {
    key: Key,
    account: AccountId,
}

/// One region's owners.
struct Owners<'a> {
    holders: &'a Holders<'a>,
    region: &'a HeldRegion<'a>,
    /// Its accounts, in the order of their owners.
    filed: &'a [Filed],
    /// For each account of any region, its region and the index of its owner there.
    owner_of: &'a [(Row, u32)],
    /// How many of the capture's paths are those of other processes, and come first.
    paths_before: u32,
}

impl Holders<'_> {
    /// The processes must have one mode, and number their places and their moments alike.
    pub fn write(
        processes: &[Self],
        namer: &mut dyn FnMut(PlaceId) -> Place,
        fields: &mut Members<'_>,
    ) -> fmt::Result {
        let mut places = Places::new(namer);
        Self::write_head(processes, fields)?;
        let (filed, paths): (Vec<_>, Vec<_>) =
            processes.iter().map(|it| it.file(&mut places)).unzip();
        places.write(fields.key("places")?, paths.iter().flat_map(Paths::places))?;
        Paths::write(&paths, fields.key("paths")?, |place| places.index_of(place))?;
        let path_counts: Vec<_> = paths.into_iter().map(|it| it.count()).collect();

        array(fields.key("regions")?, |items| {
            let mut paths_before = 0;
            for ((process, filed), count) in processes.iter().zip(filed).zip(path_counts) {
                process.write_regions(items, (&filed, paths_before), &mut places)?;
                paths_before += count;
            }
            Ok(())
        })?;
        places.write_modules_and_names(fields)
    }

    fn write_regions(
        &self,
        items: &mut Members<'_>,
        (filed, paths_before): (&[Filed], u32),
        places: &mut Places<'_>,
    ) -> fmt::Result {
        let last = filed.iter().map(|it| it.account as usize).max();
        let mut owner_of = vec![(0, 0); last.map_or(0, |last| last + 1)];
        for of_region in filed.chunk_by(|a, b| a.key.region == b.key.region) {
            for (index, of_owner) in (0..).zip(of_region.chunk_by(|a, b| a.key == b.key)) {
                of_owner
                    .iter()
                    .for_each(|it| owner_of[it.account as usize] = (it.key.region, index));
            }
        }
        self.regions.iter().try_for_each(|region| {
            let filed = &filed[filed.partition_point(|it| it.key.region < region.row)..];
            let filed = &filed[..filed.partition_point(|it| it.key.region == region.row)];
            let owners = Owners {
                holders: self,
                region,
                filed,
                owner_of: &owner_of,
                paths_before,
            };
            object(items.line()?, |fields| owners.write(fields, places))
        })
    }

    fn write_head(processes: &[Self], fields: &mut Members<'_>) -> fmt::Result {
        // One that has ended lacks the later moments.
        let longest = processes
            .iter()
            .max_by_key(|it| (it.taken.moments.len(), it.taken.moment_count));
        let longest = longest.ok_or(fmt::Error)?;
        let mode = match longest.mode {
            Mode::All => "all",
            Mode::Sampled => "sampled",
            Mode::Off => "off",
        };
        let (mut used, mut most, taken) = (0, 0, &longest.taken);
        for process in processes {
            let memory = process.store.memory();
            used += memory.0 + process.other_memory.0;
            most += memory.1 + process.other_memory.1;
        }
        fields.field("backtraces", Text(mode))?;
        fields.optional(
            "sample_bytes",
            (longest.mode == Mode::Sampled).then_some(SAMPLE_BYTES),
        )?;
        fields.field("own_memory", used)?;
        fields.field("own_memory_limit", most)?;
        array(fields.key("moments")?, |items| {
            taken.moments.iter().try_for_each(|moment| {
                object(items.line()?, |fields| {
                    fields.field("frame", moment.at)?;
                    fields.field("name", Text(moment.name))
                })
            })
        })?;
        fields.field(
            "moments_omitted",
            taken.moment_count - taken.moments.len() as u64,
        )
    }

    /// The accounts of the regions, sorted by owner, and their paths.
    fn file(&self, places: &mut Places<'_>) -> (Vec<Filed>, Paths<'_>) {
        let (store, taken) = (self.store, &self.taken);
        let mut rows: Vec<_> = self.regions.iter().map(|it| it.row).collect();
        rows.sort_unstable();
        let accounts = store.ids().filter_map(|account| {
            Some(Filed {
                key: store.owner(account)?.0,
                account,
            })
        });
        let mut filed: Vec<_> = accounts
            .filter(|it| rows.binary_search(&it.key.region).is_ok())
            .collect();
        let node_count = store.node_count();
        for Filed { key, .. } in &mut filed {
            if key.path as usize >= node_count {
                key.path = ROOT;
            }
            while let Some((caller, _)) = store
                .split(key.path)
                .filter(|&(_, place)| places.says_nothing(place))
            {
                key.path = caller;
            }
            key.stretch =
                (key.stretch.saturating_sub(taken.first_stretch)).min(taken.moments.len() as u16);
        }
        let paths = Paths::new(
            store,
            node_count,
            filed.iter().map(|it| it.key.path).collect(),
        );
        filed
            .iter_mut()
            .for_each(|it| it.key.path = paths.index_of(it.key.path));
        filed.sort_unstable_by_key(|it| it.key);
        (filed, paths)
    }

    fn frame(&self, frame: u32) -> u64 {
        // A peak from before the recording wraps.
        Some(frame.wrapping_sub(self.first_frame).into())
            .filter(|&it| it <= self.frames)
            .unwrap_or(0)
    }
}

/// The index of an owner, some bytes and some blocks.
type Held = (u32, u64, u64);

impl Owners<'_> {
    fn write(&self, fields: &mut Members<'_>, places: &mut Places<'_>) -> fmt::Result {
        let Self {
            holders, region, ..
        } = self;
        fields.field("name", Text(region.name))?;
        fields.field("kind", Text(region.kind))?;
        fields.field("global", region.is_global)?;
        fields.field("estimated", region.is_estimated)?;
        self.write_owners(fields.key("owners")?, places)?;
        self.write_peak(
            fields.key("peak")?,
            region.row,
            self.gather(|it| it.at_peaks[0]),
        )?;
        let now = self.gather(|it| it.now);
        self.write_census(
            fields.key("end")?,
            ("frame", holders.frames),
            region.total.map(|it| it as u64),
            now,
        )?;

        let taken = &holders.taken;
        self.write_taken(fields.key("moments")?, "frame", taken.moments.iter())?;
        let is_ours = |fault: &&Census| {
            let is_a_tag = || {
                holders
                    .tags
                    .iter()
                    .any(|&(_, name)| fault.name.stands_for(name))
            };
            fault.name.stands_for(region.name) || (region.is_global && is_a_tag())
        };
        self.write_taken(
            fields.key("faults")?,
            "frame",
            taken.faults.iter().filter(is_ours),
        )?;
        fields.optional_with("lost", holders.lost, |out, lost| {
            let held = lost
                .iter()
                .filter_map(|&(account, it)| self.held(account, it.bytes as u64, it.blocks as u64));
            self.write_census(out, ("frame", holders.frames), None, held.collect())
        })?;
        if region.has_tag_peaks {
            self.write_tags(fields.key("tags")?)?;
        }
        object(fields.key("history")?, |fields| {
            let clock = if taken.clock == Clock::Frames {
                "frames"
            } else {
                "microseconds"
            };
            fields.field("clock", Text(clock))?;
            self.write_taken(fields.key("samples")?, "at", taken.samples.iter())
        })
    }

    fn write_owners(&self, out: &mut dyn Write, places: &mut Places<'_>) -> fmt::Result {
        let mut last_path = 0;
        let mut tags = vec![0; ROWS];
        for &(row, name) in &self.holders.tags {
            tags[usize::from(row)] = places.name_index(name) as u64 + 1;
        }
        let mut counts = vec![(0_u64, 0_u64); self.filed.len()];
        for (owner, reading) in self.readings() {
            let (allocations, most) = &mut counts[owner as usize];
            *allocations = allocations.saturating_add(reading.allocations as u64);
            *most += u64::from(reading.most_in_frame);
        }
        let owners = self.filed.chunk_by(|a, b| a.key == b.key).zip(counts);
        let owners = owners.flat_map(|(accounts, (allocations, most))| {
            let Key {
                path, tag, stretch, ..
            } = accounts[0].key;
            let path = self.paths_before + path;
            let step = path - core::mem::replace(&mut last_path, path);
            let tag = tags.get(usize::from(tag)).copied().unwrap_or(0);
            [step.into(), tag, stretch.into(), allocations, most]
        });
        numbers(out, owners)
    }

    fn held(&self, account: AccountId, bytes: u64, blocks: u64) -> Option<Held> {
        let &(row, owner) = self.owner_of.get(account as usize)?;
        (row == self.region.row && (bytes > 0 || blocks > 0)).then_some((owner, bytes, blocks))
    }

    /// Each account's figures, with the index of its owner. They come in the order of their memory.
    fn readings(&self) -> impl Iterator<Item = (u32, Reading)> {
        let ours = (0..)
            .zip(self.owner_of)
            .filter(|(_, (row, _))| *row == self.region.row);
        ours.filter_map(|(account, &(_, owner))| Some((owner, self.holders.store.read(account)?)))
    }

    fn gather(&self, pick: impl Fn(Reading) -> Amount) -> Vec<Held> {
        let amounts = self.readings().map(|(owner, it)| (owner, pick(it)));
        let held = amounts.filter(|&(_, it)| it != Amount::default());
        held.map(|(owner, it)| (owner, it.bytes as u64, it.blocks as u64))
            .collect()
    }

    /// One pass serves all the tags, of which there may be hundreds.
    fn write_tags(&self, out: &mut dyn Write) -> fmt::Result {
        let mut by_tag = vec![Vec::new(); ROWS];
        for (
            owner,
            Reading {
                key,
                at_peaks: [_, it],
                ..
            },
        ) in self.readings()
        {
            if it != Amount::default() {
                by_tag[usize::from(key.tag) % ROWS].push((
                    owner,
                    it.bytes as u64,
                    it.blocks as u64,
                ));
            }
        }
        array(out, |items| {
            self.holders.tags.iter().try_for_each(|&(row, name)| {
                object(items.line()?, |fields| {
                    fields.field("name", Text(name))?;
                    self.write_peak(
                        fields.key("peak")?,
                        row,
                        core::mem::take(&mut by_tag[usize::from(row)]),
                    )
                })
            })
        })
    }

    fn write_peak(&self, out: &mut dyn Write, row: Row, held: Vec<Held>) -> fmt::Result {
        let (level, frame) = self.holders.store.peak(row).get();
        self.write_census(
            out,
            ("frame", self.holders.frame(frame)),
            Some(level as u64),
            held,
        )
    }

    fn write_taken<'c>(
        &self,
        out: &mut dyn Write,
        when: &str,
        mut censuses: impl Iterator<Item = &'c Census>,
    ) -> fmt::Result {
        array(out, |list| {
            censuses.try_for_each(|census| {
                let (mut held, mut total) = (Vec::new(), None);
                for &item in self.holders.taken.items_of(census) {
                    match item {
                        Item::Held {
                            account,
                            blocks,
                            bytes,
                        } => held.extend(self.held(account, bytes, blocks.into())),
                        Item::Total { region, bytes } if region == self.region.row => {
                            total = Some(bytes)
                        }
                        Item::Total { .. } => {}
                    }
                }
                self.write_census(list.line()?, (when, census.at), total, held)
            })
        })
    }

    /// With several threads a region's own figure may be low, and the owners' sum is then nearer.
    fn write_census(
        &self,
        out: &mut dyn Write,
        (when, at): (&str, u64),
        total: Option<u64>,
        mut held: Vec<Held>,
    ) -> fmt::Result {
        held.sort_unstable();
        let sum = |held: &[Held], part: fn(&Held) -> u64| {
            held.iter().map(part).fold(0, u64::saturating_add)
        };
        let total = match total {
            Some(total) if self.region.is_estimated => total,
            _ => sum(&held, |it| it.1).max(total.unwrap_or(0)),
        };
        let mut last = 0;
        let owners = held.chunk_by(|a, b| a.0 == b.0).flat_map(|of_owner| {
            let step = of_owner[0].0 - core::mem::replace(&mut last, of_owner[0].0);
            [
                step.into(),
                sum(of_owner, |it| it.1),
                sum(of_owner, |it| it.2),
            ]
        });
        object(out, |fields| {
            fields.field(when, at)?;
            fields.field("total", total)?;
            numbers(fields.key("held")?, owners)
        })
    }
}
