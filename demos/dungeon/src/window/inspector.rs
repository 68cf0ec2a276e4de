//! The live inspector: a row for each region, and the tiles as they lie in each slot.
//!
//! It formats straight into quads, so watching takes nothing from the arenas or the heap.

use dungeon::{Colour, Point};
use memplan::report::{Commas, Row};
use memplan::{Kind, Monitor, Usage};
use memplan_assets::pack::TILE_SIDE;
use memplan_assets::slots::Slot;

use super::quads::{GOLD, GREY, LETTER, PANEL, Quads, WHITE};
use super::{GpuArt, PAGE};

const TABLE_LEFT: i16 = 654;
const BAR_LEFT: i16 = TABLE_LEFT + 55 * LETTER[0];
const BAR_WIDTH: i16 = 136;
const LINE_HEIGHT: i16 = 20;

const SLOTS_TOP: i16 = 421;
const SLOT_COLUMNS: u32 = 16;
const TILE_ZOOM: i16 = 2;
const TILE: i16 = TILE_SIDE as i16 * TILE_ZOOM;

const GREEN: Colour = [148, 204, 88];
const DARK_GREEN: Colour = [56, 104, 66];
const BLUE: Colour = [70, 100, 176];
const RED: Colour = [255, 104, 96];
const GROUP_COLOURS: [Colour; 4] = [[116, 224, 232], [232, 144, 176], GREEN, [240, 132, 48]];

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Map,
    Apart,
    Gpu,
}

impl Place {
    fn of(row: &Row) -> Self {
        match row.usage.kind {
            _ if row.placement.is_some() => Self::Map,
            Kind::Slots | Kind::Other(_) => Self::Gpu,
            _ => Self::Apart,
        }
    }
}

pub fn draw(quads: &mut Quads, monitor: Monitor, art: &GpuArt) {
    let mut at = Point::new(TABLE_LEFT, 8);
    let mut legend = Point::new(BAR_LEFT, at.y);
    for (word, colour) in [("used ", GREEN), ("peak ", DARK_GREEN)] {
        quads.fill(Point::new(legend.x, at.y + 1), 11, LETTER[1] - 2, colour);
        legend = quads.text(format_args!("  {word}"), legend, GREY);
    }
    for (place, heading) in [
        (Place::Map, "CPU, in the map"),
        (Place::Apart, "CPU, shown apart"),
        (Place::Gpu, "GPU"),
    ] {
        let headings = format_args!("{heading:20}{:>11}{:>11}{:>11}", "used", "peak", "budget");
        quads.text(headings, at, GOLD);
        at.y += LINE_HEIGHT;
        for row in monitor.rows().filter(|row| Place::of(row) == place) {
            draw_row(quads, row.usage, at);
            at.y += LINE_HEIGHT;
        }
        at.y += LINE_HEIGHT / 2;
    }
    for slot in art.device().slots() {
        draw_slot(quads, slot, art);
    }
}

fn draw_row(quads: &mut Quads, usage: Usage, at: Point) {
    let colour = if usage.failures > 0 { RED } else { WHITE };
    let mut end = quads.text(format_args!("{:12}", usage.name), at, colour);
    end = quads.text(format_args!("{:8}", usage.kind), end, GREY);
    for bytes in [usage.used, usage.peak] {
        end = quads.text(format_args!("{:>11}", Commas(bytes)), end, colour);
    }
    if usage.peak_is_lower_bound {
        quads.text('+', end, GREY);
    }
    if usage.budget == Usage::NO_BUDGET {
        quads.text(format_args!("{:>11}", '-'), end, GREY);
        return;
    }
    quads.text(format_args!("{:>11}", Commas(usage.budget)), end, colour);

    // It rounds up, so that any use shows.
    let share = |bytes: u64, whole: i16| (bytes * whole as u64).div_ceil(usage.budget.max(1));
    let used = match usage.kind {
        _ if usage.failures > 0 => RED,
        Kind::Reserved => BLUE,
        _ => GREEN,
    };
    let bar = Point::new(BAR_LEFT, at.y + 1);
    for (bytes, colour) in [
        (usage.budget, PANEL),
        (usage.peak, DARK_GREEN),
        (usage.used, used),
    ] {
        let width = share(bytes.min(usage.budget), BAR_WIDTH) as i16;
        quads.fill(bar, width, LETTER[1] - 2, colour);
    }
    let percent = format_args!("{:4}%", share(usage.peak, 100));
    quads.text(percent, Point::new(BAR_LEFT + BAR_WIDTH, at.y), GREY);
}

/// Its tiles come straight from the texture. A stripe marks the rows of each group.
fn draw_slot(quads: &mut Quads, slot: Slot, art: &GpuArt) {
    let device = art.device();
    let left = 4 + slot.number as i16 * (PAGE[0] / i16::from(device.geometry().slots));
    let corner = Point::new(left, SLOTS_TOP + LETTER[1] + 3);
    let place = |tile: u32| {
        let (column, row) = ((tile % SLOT_COLUMNS) as i16, (tile / SLOT_COLUMNS) as i16);
        Point::new(corner.x + column * TILE, corner.y + row * TILE)
    };

    let name = format_args!("slot {}  ", slot.number);
    let end = quads.text(name, Point::new(left, SLOTS_TOP), GOLD);
    match slot.game {
        Some(_) => {
            let tiles = format_args!("{} of {} tiles", slot.used, slot.capacity);
            quads.text(tiles, end, WHITE)
        }
        None => quads.text("free", end, GREY),
    };
    let width = SLOT_COLUMNS as i16 * TILE;
    quads.fill(corner, width, place(slot.capacity).y - corner.y, PANEL);

    for (group, colour) in (device.groups(slot.number)).zip(GROUP_COLOURS.into_iter().cycle()) {
        for tile in 0..group.tiles {
            let origin = device.store().origin(group.address + tile);
            let at = place(group.first_tile + tile);
            quads.tile(origin, group.key_colour, at, TILE_ZOOM, WHITE);
        }
        let top = place(group.first_tile).y;
        let bottom = place(group.first_tile + group.tiles.saturating_sub(1)).y + TILE;
        quads.fill(Point::new(left + width, top), 2, bottom - top - 1, colour);
        quads.text(group.name, Point::new(left + width + 4, top), colour);
    }
}
