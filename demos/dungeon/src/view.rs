//! Draws the game. Every list and label here is frame memory, so drawing never touches the heap.

use crate::game::Game;
use crate::grid::{Point, Size};
use crate::item::Item;
use crate::menu::Menus;
use crate::room;
use crate::scratch::Scratch;
use crate::screen::Screen;

const STATUS_LINES: i16 = 2;
const LOG_LINES: i16 = 3;
const MENU_WIDTH: usize = 16;

/// The status lines, the room, the latest messages and any open menus.
pub fn draw<'frame>(game: &Game, frame: &'frame impl Scratch) -> Screen<'frame> {
    let size = Size {
        width: room::LARGEST.width,
        height: STATUS_LINES + game.room.size.height + LOG_LINES,
    };
    let mut screen = Screen::blank(size, frame);
    draw_status(game, &mut screen, frame);
    draw_room(game, &mut screen, frame);

    let latest = game.journal.log.iter().rev().take(LOG_LINES as usize).rev();
    for (y, message) in (size.height - LOG_LINES..).zip(latest) {
        screen.put(Point::new(0, y), message.chars());
    }
    draw_menus(&game.menus, &mut screen, frame);
    screen
}

fn draw_status(game: &Game, screen: &mut Screen, frame: &impl Scratch) {
    let (hero, title) = (game.hero(), &game.room_arena[game.room.title]);
    let (weapon, armour) = (
        Item::Weapon(game.pack.weapon),
        Item::Armour(game.pack.armour),
    );
    let meter = &"||||||||"[..game.music.loudness()];
    let lines = [
        frame.alloc_fmt(format_args!(
            "{title}, room {} of {}   music [{meter:8}]",
            game.depth, game.rooms
        )),
        frame.alloc_fmt(format_args!(
            "Health {}/{}   {weapon}, {armour}",
            hero.health, hero.full_health
        )),
    ];
    for (y, line) in (0..).zip(lines) {
        screen.put(Point::new(0, y), line.chars());
    }
}

fn draw_room(game: &Game, screen: &mut Screen, frame: &impl Scratch) {
    let rows = game.room_arena[game.room.scenery].chunks(game.room.size.width as usize);
    for (y, row) in (STATUS_LINES..).zip(rows) {
        screen.put(Point::new(0, y), row.iter().copied());
    }

    let draw_list = frame.alloc_iter(game.sprites.values());
    // The glyph breaks ties, so that the picture does not depend on which slot a sprite got.
    draw_list.sort_unstable_by_key(|sprite| (sprite.layer, sprite.glyph));
    for sprite in draw_list {
        screen.put(
            Point::new(sprite.at.x, STATUS_LINES + sprite.at.y),
            [sprite.glyph],
        );
    }
}

/// Each menu stands to the right of the one that opened it.
fn draw_menus(menus: &Menus, screen: &mut Screen, frame: &impl Scratch) {
    let innermost_first = frame.alloc_iter(menus.iter());
    for (column, menu) in (0..).zip(innermost_first.iter().rev()) {
        let x = 2 + column * (MENU_WIDTH as i16 + 4);
        let title = &menus.stack[menu.title];
        let heading = frame.alloc_fmt(format_args!("+-{title:-<MENU_WIDTH$}-+"));
        screen.put(Point::new(x, STATUS_LINES + 1), heading.chars());

        for (line, choice) in menus.stack[menu.choices].iter().enumerate() {
            let cursor = if line == menu.cursor { '>' } else { ' ' };
            let label = frame.alloc_fmt(format_args!("{choice}"));
            let row = frame.alloc_fmt(format_args!("|{cursor}{label:MENU_WIDTH$} |"));
            screen.put(Point::new(x, STATUS_LINES + 2 + line as i16), row.chars());
        }
    }
}
