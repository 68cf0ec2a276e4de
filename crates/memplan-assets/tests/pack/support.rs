//! Art to pack, and ways to read it back.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use memplan::{Arena, KIB};
use memplan_assets::build::Builder;
use memplan_assets::pack::{
    Decoder, Group, Image, Pack, PackError, PixelFormat, Storage, TileBuffer,
};

pub type Rgba = [u8; 4];

pub fn paint(width: u32, height: u32, mut pixel: impl FnMut(u32, u32) -> Rgba) -> Vec<u8> {
    (0..width * height)
        .flat_map(|index| pixel(index % width, index / width))
        .collect()
}

pub fn with_arena<T>(body: impl FnOnce(&Arena<'_>) -> T) -> T {
    let mut memory = Vec::with_capacity(64 * KIB);
    body(&Arena::new("test", memory.spare_capacity_mut()))
}

pub fn with_pack<T>(bytes: &[u8], body: impl FnOnce(&mut Pack<'_, &[u8]>) -> T) -> T {
    with_arena(|arena| body(&mut Pack::open(bytes, arena, 4).unwrap()))
}

/// A pack of the group `group`, with the image `image`.
pub fn one_image(format: PixelFormat, width: u32, height: u32, rgba: &[u8]) -> Vec<u8> {
    let mut builder = Builder::new();
    builder
        .group("group", format)
        .image("image", width, height, rgba);
    builder.build().unwrap().into_bytes()
}

pub fn stream(pack: &mut Pack<'_, impl Storage>, group: &Group) -> Vec<u8> {
    let mut stream = vec![0; group.stream_bytes as usize];
    pack.read_stream(group, 0, &mut stream).unwrap();
    stream
}

pub fn decode(group: &Group, stream: &[u8], piece: usize) -> Result<Vec<Vec<u8>>, PackError> {
    with_arena(|arena| {
        let mut decoder = Decoder::new(arena).unwrap();
        let mut tiles = Vec::new();
        decoder.start(group);
        for piece in stream.chunks(piece) {
            decoder.feed(piece, |tile| {
                tiles.push(tile.to_vec());
                Ok::<_, PackError>(())
            })?;
        }
        Ok(tiles)
    })
}

pub fn indices(pack: &mut Pack<'_, impl Storage>, image: &Image, frame: u32) -> Vec<u32> {
    with_arena(|arena| {
        let mut buffer = TileBuffer::new(arena, image.columns(), image.rows()).unwrap();
        pack.draw(image, frame, 0, &mut buffer, (0, 0)).unwrap();
        buffer.addresses().to_vec()
    })
}

/// A frame's pixels, by way of the decoder and of drawing.
pub fn render(pack: &mut Pack<'_, impl Storage>, name: &str, frame: u32) -> Vec<u8> {
    let image = pack.image(name).unwrap();
    let tiles = decode(&image.group, &stream(pack, &image.group), 100).unwrap();
    let tiles: Vec<_> = tiles.iter().map(|tile| image.group.rgba(tile)).collect();
    let indices = indices(pack, &image, frame);
    paint(image.width, image.height, |x, y| {
        tiles[indices[(y / 8 * image.columns() + x / 8) as usize] as usize]
            [(y % 8 * 8 + x % 8) as usize]
    })
}

pub fn write_png(path: &Path, width: u32, height: u32, rgba: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut encoder = png::Encoder::new(fs::File::create(path).unwrap(), width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(rgba)
        .unwrap();
}

pub fn read_png(path: &Path) -> (u32, u32, Vec<u8>) {
    let mut reader = png::Decoder::new(Cursor::new(fs::read(path).unwrap()))
        .read_info()
        .unwrap();
    let mut rgba = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut rgba).unwrap();
    (frame.width, frame.height, rgba)
}

#[track_caller]
pub fn assert_says(message: impl ToString, phrase: &str) {
    let message = message.to_string();
    assert!(message.contains(phrase), "no `{phrase}` in: {message}");
}
