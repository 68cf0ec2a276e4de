//! The part of the room that is near the hero, by the light of the hero's lamp.

use super::canvas::Canvas;
use super::panels::{MESSAGES_TOP, STATUS_HEIGHT};
use super::{INK, Lamp, WIDTH};
use crate::art::{ArtError, images, scenery_of};
use crate::game::Game;
use crate::grid::{Direction, Point, Size};

/// The side of one of the room's squares, in pixels.
const CELL: i16 = 16;
const VIEW: Size = Size {
    width: WIDTH / CELL,
    height: (MESSAGES_TOP - STATUS_HEIGHT) / CELL,
};
/// The sprites' glyphs, in the order of their frames.
const GLYPHS: &str = "@LrbsO~*!?/[";

/// The frames of a room's image.
enum Scenery {
    WallTop,
    WallFace,
    Ornament,
    LoneBlock,
    Floor,
    WornFloor,
    Detail,
    Stairs,
}

pub fn paint(canvas: &mut Canvas, game: &Game) -> Result<(), ArtError> {
    let (hero, size) = (game.hero().at, game.room.size);
    let corner = Point::new(
        (hero.x - VIEW.width / 2).clamp(0, size.width - VIEW.width),
        (hero.y - VIEW.height / 2).clamp(0, size.height - VIEW.height),
    );
    let on_screen = |at: Point| {
        Point::new(
            (at.x - corner.x) * CELL,
            STATUS_HEIGHT + (at.y - corner.y) * CELL,
        )
    };

    for cell in VIEW.points() {
        let at = Point::new(corner.x + cell.x, corner.y + cell.y);
        let frame = scenery_at(game, at) as usize;
        canvas.image(scenery_of(game.room.kind), frame, on_screen(at))?;
    }

    let draw_list = canvas.frame.alloc_iter(game.sprites.values());
    draw_list.sort_unstable_by_key(|sprite| (sprite.layer, sprite.glyph));
    for sprite in draw_list {
        let frame = GLYPHS.find(sprite.glyph).expect("every sprite has a frame");
        canvas.image(images::SPRITES, frame, on_screen(sprite.at))?;
    }
    for (_, monster) in game.monsters() {
        if monster.health < monster.full_health {
            let at = on_screen(monster.at);
            let left = (CELL as u16 * monster.health).div_ceil(monster.full_health);
            canvas.fill(Point::new(at.x, at.y - 2), CELL, 2, INK);
            canvas.fill(Point::new(at.x, at.y - 2), left as i16, 2, [208, 56, 60]);
        }
    }

    let Point { x, y } = on_screen(hero);
    let centre = Point::new(x + CELL / 2, y + CELL / 2);
    canvas.surface.light(Lamp { centre });
    Ok(())
}

fn scenery_at(game: &Game, at: Point) -> Scenery {
    let room = &game.room;
    let is_floor = |at| room.size.encloses(at) && room.is_floor(at, game.room_arena);
    let is_open = |way| is_floor(at.step(way));
    // Variety comes from the place, so that painting draws no random numbers from the game.
    let chance = (at.x * at.x + at.y * 11 + at.x * at.y * 3) % 7;
    match game.room_arena[room.scenery][room.size.index(at)] {
        '>' => Scenery::Stairs,
        '"' | '+' => Scenery::Detail,
        '.' if chance == 0 => Scenery::WornFloor,
        '.' => Scenery::Floor,
        _ if !is_open(Direction::Down) => Scenery::WallTop,
        _ if Direction::ALL.into_iter().all(is_open) => Scenery::LoneBlock,
        _ if (at.x + at.y) % 4 == 0 => Scenery::Ornament,
        _ => Scenery::WallFace,
    }
}
