//! Decoding a group's tiles, for a game that places them itself.

use core::cell::RefCell;
use core::ffi::{c_int, c_void};

use memplan_assets::pack;

use super::Home;
use super::pack::{Pack, reader};
use crate::origin::Origin;
use crate::region::Region;
use crate::status::{Status, exclusive, required, status_of};
use crate::text::Text;

/// How much of a compressed stream is on the call stack at a time.
const PIECE: usize = 256;

/// What expands a group's tiles. It lasts until its arena is reset.
pub struct Decoder(RefCell<pack::Decoder<'static>>);

/// Takes the `size` bytes of a group's tile number `index`. Returns false to stop the decoding.
pub type TileFn = Option<
    unsafe extern "C" fn(user: *mut c_void, index: u32, tile: *const c_void, size: usize) -> bool,
>;

/// A decoder, or null. It takes under 48 KiB of the arena. A loader has its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_decoder_create_at(
    arena: Option<&'static Region>,
    file: Text,
    line: c_int,
) -> Option<&'static Decoder> {
    let home = Home::new(arena, Origin { file, line }).ok()?;
    let decoder = home.lend(pack::Decoder::new).ok()?;
    home.keep(Decoder(RefCell::new(decoder))).ok()
}

/// Gives each tile of a group to `take`, in order. The last comes only if the stream's checksum is right.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_pack_decode(
    pack: Option<&Pack>,
    group: u32,
    decoder: Option<&Decoder>,
    take: TileFn,
    user: *mut c_void,
) -> Status {
    status_of(|| {
        let mut decoder = exclusive(&required(decoder, "decoder")?.0, "decoder")?;
        let (take, mut reader) = (required(take, "take")?, reader(pack)?);
        let (_, group) = reader.group_at(group)?;
        let (mut index, mut buffer) = (0, [0; PIECE]);
        decoder.start(&group);
        for offset in (0..group.stream_bytes).step_by(PIECE) {
            let piece = &mut buffer[..PIECE.min((group.stream_bytes - offset) as usize)];
            reader.read_stream(&group, offset, piece)?;
            decoder.feed(piece, |tile| {
                // SAFETY: by the crate's contract `take` accepts `user`, and the tile has this size.
                if !unsafe { take(user, index, tile.as_ptr().cast(), tile.len()) } {
                    return Err(Status::WriteFailed.because("the tile callback returned false"));
                }
                index += 1;
                Ok(())
            })?;
        }
        Ok(())
    })
}
