//! What each device's physical slots hold, for `memplan report`.

use std::fmt;

use serde::Serialize;

use crate::capture::{Capture, Slot};
use crate::console::HEADING;
use crate::text::{number, plain, write_columns, write_rest};

const SLOTS_SHOWN: usize = 64;

/// The slots of every device, without their pixels.
#[derive(Serialize)]
pub struct Slots<'a>(Vec<Line<'a>>);

#[derive(Serialize)]
struct Line<'a> {
    device: &'a str,
    slot: usize,
    game: Option<&'a str>,
    /// Up to the end of its last group.
    tiles: u32,
    capacity: u32,
    erasures: u32,
    groups: Vec<Group<'a>>,
}

#[derive(Serialize)]
struct Group<'a> {
    name: &'a str,
    first: u32,
    count: u32,
}

impl<'a> Slots<'a> {
    pub fn of(capture: &'a Capture) -> Self {
        let lines = capture.regions.iter().flat_map(|region| {
            let slots = region.slots.iter().flatten().enumerate();
            slots.map(|(index, slot)| Line::of(&region.name, index, slot))
        });
        Self(lines.collect())
    }
}

impl<'a> Line<'a> {
    fn of(device: &'a str, index: usize, slot: &'a Slot) -> Self {
        let groups = slot.groups.iter().map(|group| Group {
            name: &group.name,
            first: group.first,
            count: group.count,
        });
        Self {
            device,
            slot: index,
            game: slot.game.as_deref(),
            tiles: slot.groups.last().map_or(0, |last| last.first + last.count),
            capacity: slot.capacity,
            erasures: slot.erasures,
            groups: groups.collect(),
        }
    }

    fn cells(&self) -> [String; 7] {
        let names: Vec<_> = self.groups.iter().map(|group| group.name).collect();
        [
            plain(self.device),
            self.slot.to_string(),
            plain(self.game.unwrap_or("(free)")),
            number(self.tiles.into()),
            number(self.capacity.into()),
            number(self.erasures.into()),
            plain(&names.join(", ")),
        ]
    }
}

impl fmt::Display for Slots<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        writeln!(f, "\n{HEADING}Asset slots{HEADING:#}")?;
        let headings = [
            "device",
            ">slot",
            "game",
            ">tiles",
            ">of",
            ">erasures",
            "groups",
        ];
        let rows = self.0.iter().take(SLOTS_SHOWN).map(Line::cells);
        write_columns(f, "  ", headings, rows)?;
        write_rest(f, "  ", self.0.len() as u64, SLOTS_SHOWN)
    }
}
