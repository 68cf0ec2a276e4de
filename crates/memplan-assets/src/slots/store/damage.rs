//! Telling a damaged word from a store that has failed.
//!
//! Flash with ECC answers a read of a torn word with an error, and `embedded-storage` gives that
//! the same kind as a lost bus. Damaged data is dropped, so mistaking the second for the first would
//! lose good tiles. Bytes count as damaged only if they fail every time, while the store answers
//! elsewhere in between.

use embedded_storage::nor_flash::NorFlashErrorKind;

use super::{PIECE, Store, StoreError, checksum_by_pieces};

/// What a torn word reads as. No other error is ever taken for damage.
const SUSPECT: StoreError = StoreError::Flash(NorFlashErrorKind::Other);

/// How often a read must fail, so that a glitch on the bus does not pass for damage.
const ATTEMPTS: usize = 4;

/// How many places, spread over the store, may show that it still answers. A torn erase leaves
/// whole blocks unreadable, so one would not do.
const PROBES: u32 = 16;

/// Fills `out`, which has at most [`PIECE`] bytes, and tells whether they are undamaged.
pub fn read(store: &mut dyn Store, offset: u32, out: &mut [u8]) -> Result<bool, StoreError> {
    for _ in 0..ATTEMPTS {
        match store.read(offset, out) {
            Err(SUSPECT) => read_anywhere(store, out)?,
            outcome => return outcome.map(|()| true),
        }
    }
    Ok(false)
}

/// The CRC-32 of a range, or `None` if part of it is damaged.
pub fn checksum(store: &mut dyn Store, offset: u32, len: u32) -> Result<Option<u32>, StoreError> {
    match store.checksum(offset, len) {
        Err(SUSPECT) => {}
        outcome => return outcome.map(Some),
    }
    // On a bad bus a long range may fail every time, though at a different place.
    let crc = checksum_by_pieces(offset, len, |at, piece| match read(store, at, piece) {
        Ok(true) => Ok(()),
        outcome => Err(outcome.err()),
    });
    crc.map(Some).or_else(|error| error.map_or(Ok(None), Err))
}

fn read_anywhere(store: &mut dyn Store, out: &mut [u8]) -> Result<(), StoreError> {
    debug_assert!(out.len() <= PIECE);
    let last = store.shape().capacity.saturating_sub(out.len() as u32);
    (0..PROBES)
        .map(|probe| store.read(last / (PROBES - 1) * probe, out))
        .find(|outcome| *outcome != Err(SUSPECT))
        .unwrap_or(Err(SUSPECT))
}
