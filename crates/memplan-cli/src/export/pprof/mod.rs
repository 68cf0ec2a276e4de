//! A census as a pprof profile, which `go tool pprof` and profile servers read.

mod messages;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use prost::Message;

use self::messages::{Function, Label, Line, Location, Mapping, Profile, Sample, ValueType};
use super::UNATTRIBUTED;
use crate::capture::holders::{NodeId, Paths};
use crate::holders::{Backtraces, Frame, Selection};
use crate::text::plain;

/// A sample's values, in order. Readers that ignore the default take the last.
const SAMPLE_TYPES: [(&str, &str); 3] = [
    ("alloc_objects", "count"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
];

/// All of a profile but its samples.
struct Tables<'a> {
    backtraces: &'a Backtraces<'a>,
    profile: Profile,
    strings: HashMap<String, i64>,
    functions: HashMap<(i64, i64), u64>,
    /// The location of each place, or 0 until a sample needs it.
    locations: Vec<u64>,
}

/// With several selections, each one's region is its outermost frame.
pub fn write(
    out: &mut dyn Write,
    backtraces: &Backtraces<'_>,
    selections: &[Selection<'_>],
) -> io::Result<()> {
    let mut out = BufWriter::new(GzEncoder::new(out, Compression::fast()));
    let mut tables = Tables::new(backtraces);
    // Messages that follow each other merge, so the samples need never be in memory together.
    let mut emit = |sample| {
        let samples = vec![sample];
        let part = Profile {
            samples,
            ..Profile::default()
        };
        out.write_all(&part.encode_to_vec())
    };
    for selection in selections {
        let root = (selections.len() > 1).then(|| tables.stand_in(selection.scope.id().0));
        for ((node, tag), values) in values_by_backtrace(backtraces, selection) {
            let mut location_ids = tables.backtrace(node);
            location_ids.extend(root);
            let label = backtraces.holders.name(tag).map(|tag| Label {
                key: tables.string("tag"),
                text: tables.string(tag),
            });
            emit(Sample {
                location_ids,
                values: values.map(saturated).into(),
                labels: label.into_iter().collect(),
            })?;
        }
        if let bytes @ 1.. = selection.unattributed() {
            emit(Sample {
                location_ids: [tables.stand_in(UNATTRIBUTED)]
                    .into_iter()
                    .chain(root)
                    .collect(),
                values: vec![0, 0, saturated(bytes as u64)],
                labels: Vec::new(),
            })?;
        }
    }
    if selections.iter().any(|it| it.scope.region.estimated) {
        let comment = tables.string("These figures are estimates, from samples.");
        tables.profile.comments.push(comment);
    }
    out.write_all(&tables.profile.encode_to_vec())?;
    out.into_inner()?.finish().map(drop)
}

/// The values of each backtrace and tag.
fn values_by_backtrace(
    backtraces: &Backtraces<'_>,
    selection: &Selection<'_>,
) -> BTreeMap<(NodeId, Option<u32>), [u64; 3]> {
    let mut values: BTreeMap<_, [u64; 3]> = BTreeMap::new();
    let owners = selection.scope.region.owners.iter();
    for owner in owners.filter(|it| it.allocations > 0 && selection.includes(it)) {
        values
            .entry((backtraces.node(owner), owner.tag))
            .or_default()[0] += owner.allocations;
    }
    for held in &selection.held {
        let owner = selection.scope.owner(held.owner);
        let [_, blocks, bytes] = values
            .entry((backtraces.node(owner), owner.tag))
            .or_default();
        *blocks += held.blocks;
        *bytes += held.bytes;
    }
    values
}

fn saturated(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

impl<'a> Tables<'a> {
    fn new(backtraces: &'a Backtraces<'a>) -> Self {
        let holders = backtraces.holders;
        let mut tables = Self {
            backtraces,
            profile: Profile::default(),
            strings: HashMap::default(),
            functions: HashMap::default(),
            locations: vec![0; holders.places.len()],
        };
        tables.string("");
        tables.profile.sample_types = SAMPLE_TYPES.map(|it| tables.value_type(it)).into();
        tables.profile.default_sample_type = tables.string("inuse_space");
        tables.profile.period_type = Some(tables.value_type(("space", "bytes")));
        tables.profile.period = saturated(holders.sample_bytes.unwrap_or(1));

        // Each module is mapped at 0, so that an address is the one in its file.
        let mut mappings: Vec<_> = ((1..).zip(&holders.modules))
            .map(|(id, module)| Mapping {
                id,
                memory_limit: 0,
                file: tables.string(&module.path),
                build_id: tables.string(module.build_id.as_deref().unwrap_or_default()),
                has_functions: true,
            })
            .collect();
        for (module, offset) in holders
            .places
            .iter()
            .filter_map(|it| it.module.zip(it.offset))
        {
            let limit = &mut mappings[module].memory_limit;
            *limit = offset.saturating_add(1).max(*limit);
        }
        // The first is taken for the program.
        mappings.sort_by_key(|it| !holders.modules[it.id as usize - 1].is_program);
        tables.profile.mappings = mappings;
        tables
    }

    fn string(&mut self, text: &str) -> i64 {
        let strings = &mut self.profile.strings;
        *self.strings.entry(plain(text)).or_insert_with_key(|text| {
            strings.push(text.clone());
            strings.len() as i64 - 1
        })
    }

    fn value_type(&mut self, (name, unit): (&str, &str)) -> ValueType {
        let [name, unit] = [name, unit].map(|text| self.string(text));
        ValueType { name, unit }
    }

    /// The locations of the backtrace that ends at `node`.
    fn backtrace(&mut self, node: NodeId) -> Vec<u64> {
        if node == Paths::ROOT {
            return vec![self.stand_in(&Frame::UNKNOWN.name())];
        }
        let places = self.backtraces.holders.paths.places(node);
        places.map(|place| self.place(place)).collect()
    }

    fn place(&mut self, index: u32) -> u64 {
        if self.locations[index as usize] == 0 {
            let (backtraces, holders) = (self.backtraces, self.backtraces.holders);
            let place = &holders.places[index as usize];
            let frames = backtraces.at_place(index).iter().rev();
            let location = Location {
                id: 0,
                mapping_id: place.module.map_or(0, |it| it as u64 + 1),
                // Readers expect the call, not the address after it.
                address: place.offset.unwrap_or(0).saturating_sub(1),
                lines: frames.map(|&it| self.line(backtraces.frame(it))).collect(),
            };
            self.locations[index as usize] = self.add(location);
        }
        self.locations[index as usize]
    }

    /// A location that is no code.
    fn stand_in(&mut self, name: &str) -> u64 {
        let lines = vec![self.line(Frame {
            function: Some(name),
            ..Frame::UNKNOWN
        })];
        self.add(Location {
            lines,
            ..Location::default()
        })
    }

    fn add(&mut self, location: Location) -> u64 {
        let id = self.profile.locations.len() as u64 + 1;
        self.profile.locations.push(Location { id, ..location });
        id
    }

    fn line(&mut self, frame: Frame<'_>) -> Line {
        let name = self.string(&frame.name());
        let file = self.string(frame.file.unwrap_or_default());
        let functions = &mut self.profile.functions;
        let function_id = *self.functions.entry((name, file)).or_insert_with(|| {
            let id = functions.len() as u64 + 1;
            functions.push(Function { id, name, file });
            id
        });
        let line = frame.line.unwrap_or(0).into();
        Line { function_id, line }
    }
}
