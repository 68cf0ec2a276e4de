//! Saves one frame as a PNG. The encoder is no part of the game, so its memory is the system's.

use std::path::Path;
use std::{fs, io, iter};

use dungeon::{Art, Game, Picture};
use memplan::{Arena, Reserved, with_system_allocator};

use crate::Outcome;

/// How many pixels of the file, across and down, show one of the game's.
const ZOOM: usize = 3;

/// Waits for the frame that is to be saved. Nobody sees the others, so they are not painted.
pub struct Camera<'m> {
    /// `None` once it is saved, or if none is wanted.
    path: Option<&'m Path>,
    frame_number: u32,
    picture: Picture<'m>,
}

impl<'m> Camera<'m> {
    pub fn new(path: Option<&'m Path>, frame_number: u32, video: &'m mut Reserved) -> Self {
        Self {
            path,
            frame_number,
            picture: Picture::new(video),
        }
    }

    /// Saves this frame if it is the one, or if there will be no other.
    pub fn watch(&mut self, game: Option<&Game>, art: &mut Art, frame: &Arena) -> Outcome {
        let is_due =
            memplan::frame_number() == self.frame_number || game.is_some_and(Game::is_over);
        if let Some(path) = self.path.take_if(|_| is_due) {
            self.picture.paint(game, art, frame)?;
            save(&self.picture, path)?;
        }
        Ok(())
    }
}

fn save(picture: &Picture, path: &Path) -> io::Result<()> {
    with_system_allocator(|| {
        fs::write(path, encode(picture)?)
            .map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))
    })
}

fn encode(picture: &Picture) -> io::Result<Vec<u8>> {
    let rows = picture.rows().flat_map(|row| iter::repeat_n(row, ZOOM));
    let pixels: Vec<_> = rows.flatten().flat_map(|&pixel| [pixel; ZOOM]).collect();

    let (width, height) = Picture::SIZE;
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, (width * ZOOM) as u32, (height * ZOOM) as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    Ok(file)
}
