//! The tilesets and maps of Tiled.

mod maps;
mod rasterizer;
mod tilesets;

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

const FLIP_X: u32 = 1 << 31;
const FLIP_Y: u32 = 1 << 30;
const FLIP_DIAGONAL: u32 = 1 << 29;

const ENCODINGS: [&str; 6] = ["csv", "xml", "base64", "gzip", "zlib", "zstd"];

/// The attributes of a `<data>`, and its content or that of a chunk.
fn encode(cells: &[u32], encoding: &str) -> (String, String) {
    let bytes = Vec::from_iter(cells.iter().flat_map(|cell| cell.to_le_bytes()));
    let mut packed = Vec::new();
    match encoding {
        "csv" => {
            let numbers = Vec::from_iter(cells.iter().map(u32::to_string));
            return (
                "encoding='csv'".into(),
                format!("\n{}\n", numbers.join(",\n")),
            );
        }
        "xml" => {
            let tile = |&gid: &u32| {
                if gid == 0 {
                    "<tile/>\n".into()
                } else {
                    format!("<tile gid='{gid}'/>\n")
                }
            };
            return (String::new(), cells.iter().map(tile).collect());
        }
        "base64" => return ("encoding='base64'".into(), BASE64_STANDARD.encode(bytes)),
        "gzip" => GzEncoder::new(&mut packed, Compression::fast())
            .write_all(&bytes)
            .unwrap(),
        "zlib" => ZlibEncoder::new(&mut packed, Compression::fast())
            .write_all(&bytes)
            .unwrap(),
        _ => packed = compress_to_vec(&bytes[..], CompressionLevel::Fastest),
    }
    (
        format!("encoding='base64' compression='{encoding}'"),
        format!("\n {}\n", BASE64_STANDARD.encode(packed)),
    )
}

fn layer(attributes: &str, width: usize, cells: &[u32], encoding: &str) -> String {
    let (how, content) = encode(cells, encoding);
    let height = cells.len() / width;
    format!(
        "<layer {attributes} width='{width}' height='{height}'>\n<data {how}>{content}</data></layer>\n"
    )
}

/// A layer of an infinite map, with a square chunk of the same cells at each of `corners`.
fn chunked_layer(corners: &[(i32, i32)], cells: &[u32], encoding: &str) -> String {
    let (how, content) = encode(cells, encoding);
    let side = cells.len().isqrt();
    let chunk = |(x, y): &(i32, i32)| {
        format!("<chunk x='{x}' y='{y}' width='{side}' height='{side}'>{content}</chunk>")
    };
    let chunks: String = corners.iter().map(chunk).collect();
    format!("<layer name='chunks' width='1' height='1'><data {how}>{chunks}</data></layer>\n")
}

fn map(attributes: &str, content: &str) -> String {
    format!(
        "<?xml version='1.0' encoding='UTF-8'?>\n<map version='1.8' {attributes}>\n{content}</map>\n"
    )
}
