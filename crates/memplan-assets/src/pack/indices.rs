//! Decoding one patch of a compressed image.

use super::PackError;
use super::format::{MAX_GROUP_TILES, bits_for, op};

/// Fills `indices` with the leading cells of a patch that is `width` cells wide.
pub(crate) fn decode_patch(
    indices: &mut [u32],
    width: usize,
    group_tiles: u32,
    next_byte: impl FnMut() -> Result<u8, PackError>,
) -> Result<(), PackError> {
    let mut bits = Bits {
        next_byte,
        held: 0,
        count: 0,
    };
    let index_bits = bits_for(group_tiles);
    // The tile after the last one that the patch used for the first time.
    let mut fresh = bits.take(index_bits)?;
    let mut done = 0;
    while done < indices.len() {
        let operation = bits.ones(op::SKIP)?;
        let operand = match operation {
            op::COPY => bits.take(bits_for(done as u32))?,
            op::LITERAL => bits.take(index_bits)?,
            op::SKIP => fresh + bits.number()?,
            _ => fresh,
        };
        let len = (bits.number()? as usize).min(indices.len() - done);
        let source = match operation {
            op::COPY => Some(operand as usize),
            op::LEFT => Some(done.wrapping_sub(1)),
            op::UP => Some(done.wrapping_sub(width)),
            _ => None,
        };
        match source {
            Some(source) if source >= done => return Err(PackError::Damaged("a compressed image")),
            Some(source) => (0..len).for_each(|step| indices[done + step] = indices[source + step]),
            None => {
                for (cell, index) in indices[done..][..len].iter_mut().zip(operand..) {
                    *cell = index;
                }
            }
        }
        if matches!(operation, op::FRESH | op::SKIP) {
            fresh = operand + len as u32;
        }
        done += len;
    }
    Ok(())
}

/// Reads bits, from the lowest of each byte up.
struct Bits<F> {
    next_byte: F,
    held: u32,
    count: u32,
}

impl<F: FnMut() -> Result<u8, PackError>> Bits<F> {
    /// Takes at most 24 bits.
    fn take(&mut self, count: u32) -> Result<u32, PackError> {
        while self.count < count {
            self.held |= u32::from((self.next_byte)()?) << self.count;
            self.count += 8;
        }
        let value = self.held & ((1 << count) - 1);
        self.held >>= count;
        self.count -= count;
        Ok(value)
    }

    /// Counts one bits up to a zero, or up to `most` of them.
    fn ones(&mut self, most: u32) -> Result<u32, PackError> {
        let mut ones = 0;
        while ones < most && self.take(1)? == 1 {
            ones += 1;
        }
        Ok(ones)
    }

    /// A number from 1 up, in which small ones are short.
    fn number(&mut self) -> Result<u32, PackError> {
        let len = self.ones(bits_for(MAX_GROUP_TILES))?;
        Ok(1 << len | self.take(len)?)
    }
}
