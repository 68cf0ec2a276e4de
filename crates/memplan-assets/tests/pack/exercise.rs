//! Reading everything in bytes that may be damaged. The fuzzer uses this file too.

use memplan::{Arena, KIB};
use memplan_assets::pack::{BLOCK_BYTES, Decoder, Group, Pack, PackError, TileBuffer};

/// Entries beyond this many add time, and nothing new.
const ENOUGH: u32 = 8;

/// Makes the checksums of the blocks right again, so that damage reaches the parser.
pub fn repair_checksums(pack: &mut Vec<u8>) {
    let Some(&[.., a, b, c, d]) = pack.first_chunk::<16>() else {
        return;
    };
    let body_len = (u32::from_le_bytes([a, b, c, d]) as usize).clamp(16, pack.len());
    pack.truncate(body_len);
    pack[12..16].copy_from_slice(&(body_len as u32).to_le_bytes());
    let mut checksums = Vec::new();
    for (number, block) in (0..).zip(pack.chunks(BLOCK_BYTES)) {
        let mut hasher = crc32fast::Hasher::new_with_initial(number);
        hasher.update(block);
        checksums.extend(hasher.finalize().to_le_bytes());
    }
    pack.extend(checksums);
}

/// Reads each image, blob, animation and group, and gives the first error after trying them all.
pub fn read_everything(bytes: &[u8]) -> Result<(), PackError> {
    let mut memory = Vec::with_capacity(64 * KIB);
    let arena = Arena::new("exercise", memory.spare_capacity_mut());
    let mut pack = Pack::open(bytes, &arena, 2)?;
    let mut decoder = Decoder::new(&arena).unwrap();
    let mut screen = TileBuffer::new(&arena, 20, 20).unwrap();
    let mut outcome = pack.verify();
    for index in 0..pack.image_count().min(ENOUGH) {
        outcome = outcome.and(draw(&mut pack, index, &mut screen));
    }
    for index in 0..pack.blob_count().min(ENOUGH) {
        let blob = pack.blob_at(index);
        outcome = outcome.and(
            blob.and_then(|(_, blob)| pack.read_blob(&blob, 0, &mut vec![0; blob.len as usize])),
        );
    }
    for index in 0..pack.animation_count().min(ENOUGH) {
        outcome = outcome.and(play(&mut pack, index));
    }
    for index in 0..pack.group_count().min(ENOUGH) {
        let group = pack.group_at(index);
        outcome = outcome.and(group.and_then(|(_, group)| decode(&mut pack, &mut decoder, &group)));
    }
    outcome
}

fn draw(
    pack: &mut Pack<'_, &[u8]>,
    index: u32,
    screen: &mut TileBuffer<'_>,
) -> Result<(), PackError> {
    let (name, image) = pack.image_at(index)?;
    pack.draw(&image, 0, 0, screen, (0, 0))?;
    let far_corner = (3 - image.columns() as i32, 3 - image.rows() as i32);
    pack.draw(&image, image.frames - 1, 0, screen, far_corner)?;
    assert!(screen.get(2, 2).unwrap() < image.group.tiles);
    pack.image(&name).map(drop)
}

fn play(pack: &mut Pack<'_, &[u8]>, index: u32) -> Result<(), PackError> {
    let (name, animation) = pack.animation_at(index)?;
    for step in 0..animation.steps.min(ENOUGH) {
        assert!(pack.animation_step(&animation, step)?.frame < animation.image.frames);
    }
    for time in [0, animation.milliseconds / 2, u32::MAX] {
        assert!(pack.animation_frame(&animation, time)? < animation.image.frames);
    }
    pack.animation(&name).map(drop)
}

/// Decodes a stream as it is, and again with its own checksum made right.
fn decode(
    pack: &mut Pack<'_, &[u8]>,
    decoder: &mut Decoder<'_>,
    group: &Group,
) -> Result<(), PackError> {
    let mut stream = vec![0; group.stream_bytes as usize];
    pack.read_stream(group, 0, &mut stream)?;
    let outcome = feed(decoder, group, &stream, 7);
    if let Some((body, checksum)) = stream.split_last_chunk_mut() {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&group.id.to_bytes());
        hasher.update(body);
        *checksum = hasher.finalize().to_le_bytes();
    }
    outcome.and(feed(decoder, group, &stream, usize::MAX))
}

fn feed(
    decoder: &mut Decoder<'_>,
    group: &Group,
    stream: &[u8],
    piece: usize,
) -> Result<(), PackError> {
    let mut tiles = 0;
    decoder.start(group);
    let outcome = stream.chunks(piece).try_for_each(|piece| {
        decoder.feed(piece, |tile| {
            assert_eq!(tile.len(), group.format.tile_bytes());
            tiles += 1;
            Ok(())
        })
    });
    assert!(tiles <= group.tiles);
    assert_eq!(outcome.is_ok(), tiles == group.tiles);
    outcome
}
