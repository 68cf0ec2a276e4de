//! PNG files, to and from RGBA.

use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::Path;

use png::{ColorType, DecodingError, Transformations};

use super::BuildError;
use super::error::ensure;
use super::pixels::Pixels;
use super::tiles::check_size;

/// Reads a PNG of any colour type, depth and interlacing. Gamma and colour profiles are ignored.
pub(super) fn read(path: &Path) -> Result<Pixels, BuildError> {
    decode(path).map_err(|error| error.at(path.display()))
}

fn decode(path: &Path) -> Result<Pixels, BuildError> {
    let file = File::open(path).map_err(BuildError::new)?;
    let mut decoder = png::Decoder::new(BufReader::new(file));
    decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (width, height) = decoder.read_header_info().map_err(explain)?.size();
    check_size(width, height)?;

    let mut reader = decoder.read_info().map_err(explain)?;
    check_palette(reader.info())?;
    let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut samples).map_err(explain)?;
    reader.finish().map_err(explain)?;
    let rgba = match frame.color_type {
        ColorType::GrayscaleAlpha => (samples.as_chunks().0.iter())
            .flat_map(|&[grey, alpha]| [grey, grey, grey, alpha])
            .collect(),
        _ => samples,
    };
    Ok(Pixels {
        width,
        height,
        rgba,
    })
}

/// The decoder takes a palette of any size, and panics when it comes to use a wrong one.
fn check_palette(info: &png::Info<'_>) -> Result<(), BuildError> {
    let len = info.palette.as_ref().map_or(0, |palette| palette.len());
    ensure!(
        info.color_type != ColorType::Indexed
            || (len.is_multiple_of(3) && (3..=768).contains(&len)),
        "not a valid PNG: its palette has {len} B, and must have from 1 to 256 colours of 3 B each"
    );
    Ok(())
}

pub(super) fn encode(pixels: &Pixels) -> Result<Vec<u8>, BuildError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, pixels.width, pixels.height);
    encoder.set_color(ColorType::Rgba);
    let mut writer = encoder.write_header().map_err(BuildError::new)?;
    (writer.write_image_data(&pixels.rgba))
        .and_then(|()| writer.finish())
        .map_err(BuildError::new)?;
    Ok(bytes)
}

fn explain(error: DecodingError) -> BuildError {
    match error {
        DecodingError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            BuildError::new("not a valid PNG: it ends too soon")
        }
        DecodingError::IoError(error) => BuildError::new(error),
        // The decoder words a bad checksum for its own developers.
        error if error.to_string().starts_with("CRC error") => {
            BuildError::new("not a valid PNG: a chunk fails its checksum")
        }
        error => BuildError::new(error).at("not a valid PNG"),
    }
}
