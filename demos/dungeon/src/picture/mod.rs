//! Paints the game. Each of its pictures comes from the tiles in the device's slots.

mod canvas;
mod lamp;
mod panels;
mod pixels;
mod scene;

use memplan::Arena;

use self::canvas::Canvas;
pub use self::canvas::{Colour, Surface};
pub use self::lamp::Lamp;
pub use self::pixels::Picture;
use crate::art::ArtError;
use crate::game::Game;
use crate::grid::Point;

const WIDTH: i16 = 320;
const HEIGHT: i16 = 208;
const INK: Colour = [20, 16, 28];

/// Paints the game, or the title if there is none yet. `percent_loaded` is the [art's](crate::Art).
pub fn paint(
    surface: &mut dyn Surface,
    game: Option<&Game>,
    percent_loaded: Option<u8>,
    frame: &Arena,
) -> Result<(), ArtError> {
    let canvas = &mut Canvas { surface, frame };
    canvas.fill(Point::new(0, 0), WIDTH, HEIGHT, INK);
    let Some(game) = game else {
        return panels::title(canvas);
    };
    match percent_loaded {
        Some(percent) => panels::loading(canvas, game, percent)?,
        None => scene::paint(canvas, game)?,
    }
    panels::status(canvas, game)?;
    panels::messages(canvas, game)?;
    panels::menus(canvas, &game.menus)
}
