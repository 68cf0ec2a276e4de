//! Files, flash, the cache and blobs in place.

use std::io::Write;

use embedded_storage::nor_flash::{ErrorType, NorFlashErrorKind, ReadNorFlash, check_read};
use memplan_assets::build::Builder;
use memplan_assets::pack::{BLOCK_BYTES, Flash, Pack, PackError, PixelFormat};

use crate::fixture::VERSION_1;
use crate::support::{render, with_arena, with_pack};

/// Refuses any read that is not in whole, aligned units.
struct Chip(Vec<u8>);

impl ErrorType for Chip {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Chip {
    const READ_SIZE: usize = 16;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len())?;
        bytes.copy_from_slice(&self.0[offset as usize..][..bytes.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.0.len()
    }
}

#[test]
fn a_file_and_flash_read_as_memory_does() {
    let expected = with_pack(VERSION_1, |pack| render(pack, "wall", 0));
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(VERSION_1).unwrap();
    let mut chip = Chip(vec![0xff; 8192]);
    chip.0[1003..][..VERSION_1.len()].copy_from_slice(VERSION_1);
    with_arena(|arena| {
        assert_eq!(
            render(&mut Pack::open(file, arena, 1).unwrap(), "wall", 0),
            expected
        );
        assert_eq!(
            render(
                &mut Pack::open(Flash::new(chip, 1003), arena, 1).unwrap(),
                "wall",
                0
            ),
            expected
        );
    });
}

#[test]
fn the_cache_drops_the_block_that_was_used_longest_ago() {
    let mut builder = Builder::new();
    (builder.group("group", PixelFormat::Rgb565)).blob(
        "blob",
        [7; 4 * BLOCK_BYTES],
        BLOCK_BYTES as u32,
    );
    let built = builder.build().unwrap();
    with_arena(|arena| {
        let mut pack = Pack::open(built.bytes(), arena, 2).unwrap();
        let blob = pack.blob("blob").unwrap();
        let hits = [0, 1, 0, 2, 0, 1].map(|block| {
            let before = pack.cache_stats().hits;
            pack.read_blob(&blob, block * BLOCK_BYTES as u32, &mut [0; 8])
                .unwrap();
            pack.cache_stats().hits - before
        });
        assert_eq!((hits, pack.cache_stats().misses), ([0, 0, 1, 0, 1, 0], 5));
        assert!(matches!(
            pack.read_blob(&blob, blob.len, &mut [0]),
            Err(PackError::OutOfRange(_))
        ));
    });
}

#[test]
fn a_cache_that_does_not_fit_says_its_size() {
    let error = with_arena(|arena| Pack::open(VERSION_1, arena, 10_000).err());
    assert!(
        matches!(
            error,
            Some(PackError::Full {
                requested: 5_280_000,
                ..
            })
        ),
        "{error:?}"
    );
}

#[test]
fn a_blob_is_not_handed_out_misaligned() {
    let mut buffer = vec![0; VERSION_1.len() + 1];
    let odd = 1 - buffer.as_ptr().addr() % 2;
    buffer[odd..][..VERSION_1.len()].copy_from_slice(VERSION_1);
    with_pack(&buffer[odd..], |pack| {
        let drip = pack.blob("drip").unwrap();
        assert_eq!(
            pack.blob_in_place(&drip),
            Err(PackError::Misaligned { align: 64 })
        );
    });
}
