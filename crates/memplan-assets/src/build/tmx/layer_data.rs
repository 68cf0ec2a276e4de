//! The encodings of a tile layer's cells.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::bufread::{GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use crate::build::BuildError;

/// Gives each cell's tile number and flags. It stops soon after `expected` cells, however many more
/// a few compressed bytes stand for.
pub(super) fn decode(
    text: &str,
    encoding: &str,
    compression: &str,
    expected: u64,
) -> Result<Vec<u32>, BuildError> {
    match (encoding, compression) {
        ("csv", _) => text.split(',').map(number).collect(),
        ("base64", _) => {
            let text: String = text.split_ascii_whitespace().collect();
            let packed = BASE64_STANDARD.decode(text).map_err(damaged)?;
            let mut bytes = Vec::new();
            let mut cells = decompress(&packed, compression)?.take(4 * (expected + 1));
            cells.read_to_end(&mut bytes).map_err(damaged)?;
            Ok(bytes
                .as_chunks()
                .0
                .iter()
                .map(|&cell| u32::from_le_bytes(cell))
                .collect())
        }
        _ => Err(BuildError::new(format_args!(
            "the encoding `{encoding}` is unknown"
        ))),
    }
}

pub(super) fn number(text: &str) -> Result<u32, BuildError> {
    let text = text.trim();
    (text.parse()).map_err(|_| damaged(format_args!("`{text:.20}` is no tile's number")))
}

fn decompress<'a>(packed: &'a [u8], compression: &str) -> Result<Box<dyn Read + 'a>, BuildError> {
    match compression {
        "" => Ok(Box::new(packed)),
        "gzip" => Ok(Box::new(GzDecoder::new(packed))),
        "zlib" => Ok(Box::new(ZlibDecoder::new(packed))),
        "zstd" => Ok(Box::new(StreamingDecoder::new(packed).map_err(damaged)?)),
        _ => Err(BuildError::new(format_args!(
            "the compression `{compression}` is unknown"
        ))),
    }
}

fn damaged(error: impl std::fmt::Display) -> BuildError {
    BuildError::new(error).at("the layer's data is damaged")
}
