//! Whatever has words on it: the title, the status line, the messages and the menus.

use super::canvas::{Canvas, Colour, LETTER_WIDTH, WHITE};
use super::{HEIGHT, INK, WIDTH};
use crate::art::{ArtError, images};
use crate::game::Game;
use crate::grid::Point;
use crate::menu::Menus;

pub const STATUS_HEIGHT: i16 = 12;
pub const MESSAGES_TOP: i16 = HEIGHT - 20;

const LINE_HEIGHT: i16 = 9;
const GOLD: Colour = [255, 220, 96];
const GREY: Colour = [150, 148, 176];
const EDGE: Colour = [74, 69, 96];

/// The first frames of the sprites are the hero and the monsters.
const CAST: usize = 6;
const HEART: usize = 12;
const LOST_HEART: usize = 13;
const HEARTS: u16 = 10;

pub fn title(canvas: &mut Canvas) -> Result<(), ArtError> {
    canvas
        .surface
        .stamp(images::TITLE, 0, Point::new(32, 24), 2, WHITE)?;
    canvas.fill(Point::new(32, 154), WIDTH - 64, 2, EDGE);
    for (x, frame) in (44..).step_by(40).zip(0..CAST) {
        canvas
            .surface
            .stamp(images::SPRITES, frame, Point::new(x, 122), 2, WHITE)?;
    }
    canvas.centred_text("A game in a fixed amount of memory", 174, GREY)
}

pub fn loading(canvas: &mut Canvas, game: &Game, percent: u8) -> Result<(), ArtError> {
    let bar = Point::new(WIDTH / 2 - 50, HEIGHT / 2);
    canvas.fill(bar, 100, 4, EDGE);
    canvas.fill(bar, percent.into(), 4, GOLD);
    canvas.centred_text(&game.room_arena[game.room.title], bar.y - 14, WHITE)
}

pub fn status(canvas: &mut Canvas, game: &Game) -> Result<(), ArtError> {
    canvas.fill(Point::new(0, 0), WIDTH, STATUS_HEIGHT, INK);
    canvas.fill(Point::new(0, STATUS_HEIGHT - 1), WIDTH, 1, EDGE);
    let (health, full) = (game.hero().health, game.hero().full_health);
    for heart in 0..HEARTS {
        let frame = if heart * full < health * HEARTS {
            HEART
        } else {
            LOST_HEART
        };
        canvas.image(images::SPRITES, frame, Point::new(4 + 8 * heart as i16, 3))?;
    }
    canvas.text(format_args!("{health}/{full}"), Point::new(88, 2), WHITE)?;

    let (title, depth, rooms) = (&game.room_arena[game.room.title], game.depth, game.rooms);
    let place = canvas
        .frame
        .alloc_fmt(format_args!("{title}  {depth}/{rooms}"));
    let x = WIDTH - 3 - place.len() as i16 * LETTER_WIDTH;
    canvas.text(place, Point::new(x, 2), GOLD)
}

pub fn messages(canvas: &mut Canvas, game: &Game) -> Result<(), ArtError> {
    canvas.fill(
        Point::new(0, MESSAGES_TOP),
        WIDTH,
        HEIGHT - MESSAGES_TOP,
        INK,
    );
    canvas.fill(Point::new(0, MESSAGES_TOP), WIDTH, 1, EDGE);
    let lines = [(HEIGHT - 8, WHITE), (HEIGHT - 8 - LINE_HEIGHT, GREY)];
    for (message, (y, tint)) in game.journal.log.iter().rev().zip(lines) {
        canvas.text(message, Point::new(4, y), tint)?;
    }
    Ok(())
}

/// Each menu stands to the right of the one that opened it.
pub fn menus(canvas: &mut Canvas, menus: &Menus) -> Result<(), ArtError> {
    const MENU_WIDTH: i16 = 100;
    let innermost_first = canvas.frame.alloc_iter(menus.iter());
    for (column, menu) in (0..).zip(innermost_first.iter().rev()) {
        let (x, y) = (6 + column * (MENU_WIDTH + 4), STATUS_HEIGHT + 6);
        let choices = &menus.stack[menu.choices];
        let height = 17 + choices.len() as i16 * LINE_HEIGHT;
        canvas.fill(Point::new(x, y), MENU_WIDTH, height, GREY);
        canvas.fill(Point::new(x + 1, y + 1), MENU_WIDTH - 2, height - 2, INK);
        canvas.text(&menus.stack[menu.title], Point::new(x + 4, y + 4), GOLD)?;
        for (line, choice) in choices.iter().enumerate() {
            let (cursor, tint) = if line == menu.cursor {
                ('>', WHITE)
            } else {
                (' ', GREY)
            };
            let at = Point::new(x + 4, y + 15 + line as i16 * LINE_HEIGHT);
            canvas.text(format_args!("{cursor}{choice}"), at, tint)?;
        }
    }
    Ok(())
}
