//! Writes the pictures into the folder that the command line names.

use std::fs::File;
use std::path::PathBuf;

use super::art::SCREEN;
use super::game::Outcome;

pub fn save(pictures: &[Vec<u8>]) -> Outcome<()> {
    let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from) else {
        println!("To see the two levels, name a folder for their pictures.");
        return Ok(());
    };
    for (name, rgba) in ["cave.png", "forest.png"].into_iter().zip(pictures) {
        let path = folder.join(name);
        let file = File::create(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let mut encoder = png::Encoder::new(file, SCREEN[0], SCREEN[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(rgba)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
