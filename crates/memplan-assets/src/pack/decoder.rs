//! The device's side: from a group's compressed stream to its tiles.

use core::fmt;

use memplan::{Arena, Full, KIB};
use miniz_oxide::inflate::TINFLStatus;
use miniz_oxide::inflate::core::inflate_flags::TINFL_FLAG_HAS_MORE_INPUT;
use miniz_oxide::inflate::core::{DecompressorOxide, decompress};

use super::format::{CHECKSUM_BYTES, stream_hasher};
use super::tiles::{DAMAGED, Tiles};
use super::{Group, PackError, PixelFormat};

const WINDOW_BYTES: usize = 32 * KIB;

const _: () = assert!(Decoder::BYTES + size_of::<Decoder<'_>>() <= 48 * KIB);

/// Decodes one group's tile stream at a time, in a fixed amount of memory.
///
/// The last tile is held back until the stream's checksum has been seen, so whoever has received
/// every tile has received the right ones.
///
/// ```
#[doc = include_str!("example.txt")]
/// use memplan_assets::pack::{Decoder, PackError};
///
/// let cave = pack.group("cave")?;
/// let mut decoder = Decoder::new(&arena)?;
/// decoder.start(&cave);
/// let mut tiles = Vec::new();
/// for offset in 0..cave.stream_bytes {
///     let mut byte = [0];
///     pack.read_stream(&cave, offset, &mut byte)?;
///     decoder.feed(&byte, |tile| {
///         tiles.extend_from_slice(tile);
///         Ok::<_, PackError>(())
///     })?;
/// }
/// assert_eq!(tiles, [0xff; 128]);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
pub struct Decoder<'m> {
    inflater: &'m mut DecompressorOxide,
    /// A ring of the latest inflated bytes.
    window: &'m mut [u8],
    cursor: usize,
    tiles: &'m mut Tiles,
    /// How much of the stream, with its checksum, is still to come.
    remaining: usize,
    inflated_all: bool,
    hasher: crc32fast::Hasher,
    checksum: [u8; CHECKSUM_BYTES],
}

impl<'m> Decoder<'m> {
    /// How much a decoder takes from its arena, with room for alignment.
    pub const BYTES: usize =
        size_of::<DecompressorOxide>() + size_of::<Tiles>() + WINDOW_BYTES + 16;

    /// A decoder that takes [`BYTES`](Self::BYTES) of `arena`, which is under 48 KiB.
    pub fn new(arena: &'m Arena<'_>) -> Result<Self, Full> {
        Ok(Self {
            inflater: arena.try_alloc(DecompressorOxide::new())?,
            tiles: arena.try_alloc(Tiles::new(PixelFormat::Rgb565, 0))?,
            window: arena.try_alloc_zeroed(WINDOW_BYTES)?,
            cursor: 0,
            remaining: 0,
            inflated_all: false,
            hasher: crc32fast::Hasher::new(),
            checksum: [0; CHECKSUM_BYTES],
        })
    }

    /// Gets ready for the first byte of `group`'s stream, and forgets any other.
    pub fn start(&mut self, group: &Group) {
        self.inflater.init();
        // A forged stream can refer to bytes before its start, which must not be another group's.
        self.window.fill(0);
        self.cursor = 0;
        *self.tiles = Tiles::new(group.format, group.tiles);
        self.remaining = group.stream_bytes as usize;
        self.inflated_all = false;
        self.hasher = stream_hasher(group.id);
    }

    /// Consumes the next piece of the stream, of any size, and calls `tile` with the bytes of each
    /// tile that it finishes. The last byte of a good stream finishes the last tile; a damaged one
    /// gives an error by then. After any error, [`start`](Self::start) again.
    pub fn feed<E: From<PackError>>(
        &mut self,
        input: &[u8],
        mut tile: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if input.is_empty() {
            return Ok(());
        }
        // Nothing remains if this call fails.
        let remaining = core::mem::take(&mut self.remaining);
        let after = (remaining.checked_sub(input.len()))
            .ok_or(PackError::OutOfRange("the input to the decoder"))?;
        let (body, checksum) =
            input.split_at(input.len().min(remaining.saturating_sub(CHECKSUM_BYTES)));
        self.hasher.update(body);
        self.inflate(body, &mut tile)?;
        for &byte in checksum {
            self.checksum.rotate_left(1);
            self.checksum[CHECKSUM_BYTES - 1] = byte;
        }
        self.remaining = after;
        if after > 0 {
            return Ok(());
        }
        let intact =
            self.inflated_all && self.hasher.clone().finalize().to_le_bytes() == self.checksum;
        tile(self.tiles.last().filter(|_| intact).ok_or(DAMAGED)?)
    }

    fn inflate<E: From<PackError>>(
        &mut self,
        mut input: &[u8],
        tile: &mut impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut more = !input.is_empty();
        while more {
            if self.inflated_all {
                return Err(DAMAGED.into());
            }
            let (status, read, written) = decompress(
                self.inflater,
                input,
                self.window,
                self.cursor,
                TINFL_FLAG_HAS_MORE_INPUT,
            );
            input = &input[read..];
            (self.tiles).push(&self.window[self.cursor..][..written], tile)?;
            self.cursor = (self.cursor + written) % WINDOW_BYTES;
            self.inflated_all = status == TINFLStatus::Done;
            more = match status {
                TINFLStatus::HasMoreOutput => true,
                TINFLStatus::Done | TINFLStatus::NeedsMoreInput => !input.is_empty(),
                _ => return Err(DAMAGED.into()),
            };
        }
        Ok(())
    }
}

impl fmt::Debug for Decoder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Decoder")
            .field("remaining", &self.remaining))
        .finish_non_exhaustive()
    }
}
