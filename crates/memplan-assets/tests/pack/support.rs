//! Art to pack, and ways to read it back.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use memplan::{Arena, KIB};
use memplan_assets::build::{BuildError, Builder, Built};
use memplan_assets::pack::{
    Decoder, Group, Image, Pack, PackError, PixelFormat, Storage, TileBuffer,
};
use tempfile::TempDir;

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

/// Each step of an animation as its frame and duration, and whether it loops.
pub fn steps(pack: &mut Pack<'_, impl Storage>, name: &str) -> (Vec<(u32, u32)>, bool) {
    let animation = pack.animation(name).unwrap();
    let steps = (0..animation.steps).map(|index| pack.animation_step(&animation, index).unwrap());
    (
        steps.map(|step| (step.frame, step.milliseconds)).collect(),
        animation.looping,
    )
}

/// An opaque colour that tells where in its picture a pixel was.
pub fn position(x: u32, y: u32) -> Rgba {
    [x as u8, y as u8, 99, 255]
}

/// A temporary folder of art.
pub struct Art(TempDir);

impl Art {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn png(
        &self,
        name: &str,
        width: u32,
        height: u32,
        pixel: impl FnMut(u32, u32) -> Rgba,
    ) -> &Self {
        write_png(
            &self.path(name),
            width,
            height,
            &paint(width, height, pixel),
        );
        self
    }

    pub fn build(&self, name: &str) -> Result<Built, BuildError> {
        Builder::from_path(self.path(name), PixelFormat::Rgba8)?.build()
    }

    /// Packs a manifest with the one image `image`, which has these further keys.
    pub fn build_image(&self, path: &str, keys: &str) -> Result<Built, BuildError> {
        let manifest = format!(
            "[[group]]\nname = 'group'\n[[group.image]]\npath = '{path}'\nname = 'image'\n{keys}"
        );
        self.write("art.toml", manifest).build("art.toml")
    }
}

/// The text as Windows programs save it: with a byte-order mark and CRLF, in UTF-8 and in UTF-16.
pub fn from_windows(text: &str) -> [Vec<u8>; 2] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [text.into_bytes(), utf16]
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
