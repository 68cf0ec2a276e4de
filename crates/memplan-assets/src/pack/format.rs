//! The numbers that the reader and the builder agree on. `docs/pack-format.md` explains them.

/// The width and height of a tile, in pixels.
pub const TILE_SIDE: u32 = 8;
/// The size of the blocks in which a pack is checksummed and cached.
pub const BLOCK_BYTES: usize = 512;
/// The most groups in a pack, and likewise the most images, blobs and frames of an image.
pub const MAX_ENTRIES: usize = 65_535;
/// The most tiles in a group.
pub const MAX_GROUP_TILES: u32 = 1 << 20;
/// The most tiles that all frames of one image cover together.
pub const MAX_IMAGE_TILES: u32 = 1 << 20;
/// The longest side of an image or a sheet of frames, in pixels.
pub const MAX_SIDE: u32 = 32_768;
/// The longest name, in bytes.
pub const MAX_NAME: usize = 255;
/// The largest alignment of a blob.
pub const MAX_ALIGN: u32 = 4096;

pub(crate) const MAGIC: [u8; 4] = *b"MPAK";
/// The version of a pack without animations, which every release reads.
pub(crate) const FIRST_VERSION: u16 = 1;
pub(crate) const VERSION: u16 = 2;

/// The header of version 1. That of version 2 goes on with the number of animations.
pub(crate) const HEADER_BYTES: usize = 16;
pub(crate) const COUNT_BYTES: usize = 2;
pub(crate) const GROUP_BYTES: usize = 36;
pub(crate) const IMAGE_BYTES: usize = 19;
pub(crate) const BLOB_BYTES: usize = 15;
pub(crate) const ANIMATION_BYTES: usize = 17;
pub(crate) const STEP_BYTES: usize = 6;
pub(crate) const CHECKSUM_BYTES: usize = 4;

pub(crate) const TILE_PIXELS: usize = 64;
pub(crate) const PALETTE_COLOURS: usize = 256;
/// The side, in tiles, of the squares in which a compressed image is coded.
pub(crate) const PATCH_SIDE: u32 = 16;

/// The kinds of run in an inflated tile stream.
pub(crate) mod run {
    pub const DIRECT: u8 = 0;
    pub const COLOURS: u8 = 1;
    pub const INDEXED: u8 = 2;
}

/// The operations of a compressed patch, each named by how many one bits it starts with.
pub(crate) mod op {
    pub const FRESH: u32 = 0;
    pub const COPY: u32 = 1;
    pub const LITERAL: u32 = 2;
    pub const LEFT: u32 = 3;
    pub const UP: u32 = 4;
    pub const SKIP: u32 = 5;
}

/// Starting from the block's number tells a misplaced block from the right one.
pub(crate) fn block_checksum(number: u32, bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let mut hasher = crc32fast::Hasher::new_with_initial(number);
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

/// Starting from the group's identity tells another group's stream from the right one.
pub(crate) fn stream_hasher(id: super::GroupId) -> crc32fast::Hasher {
    crc32fast::Hasher::new_with_initial(crc32fast::hash(&id.to_bytes()))
}

/// How many bits tell `count` values apart.
pub(crate) const fn bits_for(count: u32) -> u32 {
    u32::BITS - count.saturating_sub(1).leading_zeros()
}

/// The size of an index in a flat image.
pub(crate) const fn flat_index_bytes(group_tiles: u32) -> usize {
    if group_tiles <= 1 << 16 { 2 } else { 3 }
}

/// Takes little-endian fields off the front of a record that is known to hold them.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let (field, rest) = (self.0.split_first_chunk()).expect("a record holds its fields");
        self.0 = rest;
        *field
    }

    pub fn u8(&mut self) -> u8 {
        u8::from_le_bytes(self.bytes())
    }

    pub fn u16(&mut self) -> u16 {
        u16::from_le_bytes(self.bytes())
    }

    pub fn u32(&mut self) -> u32 {
        u32::from_le_bytes(self.bytes())
    }
}
