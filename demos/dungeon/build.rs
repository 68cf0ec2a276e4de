//! Packs the pictures in `art/`, each as a group of its own, and writes constants for their names.
//!
//! A picture is a grid of the characters in `palette.txt`. Spaces, blank lines and lines that start
//! with `#` are only there for the reader.

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use memplan_assets::build::Builder;
use memplan_assets::pack::PixelFormat;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Palette = HashMap<char, [u8; 4]>;

/// Each picture, with the width and height of its frames.
const PICTURES: [(&str, u32, u32); 6] = [
    ("title", 128, 40),
    ("font", 8, 8),
    ("sprites", 16, 16),
    ("hall", 16, 16),
    ("cave", 16, 16),
    ("crypt", 16, 16),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=art");
    let palette = read_palette()?;
    let mut builder = Builder::new();
    for (name, frame_width, frame_height) in PICTURES {
        let rows = read_picture(name, &palette)?;
        let (width, height) = (rows.first().map_or(0, Vec::len), rows.len());
        let rgba = rows.concat().into_flattened();
        builder
            .group(name, PixelFormat::Rgb565)
            .image(name, width as u32, height as u32, rgba)
            .frames(frame_width, frame_height);
    }
    let built = builder.build()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(out.join("art.pack"), built.bytes())?;
    fs::write(out.join("art.rs"), built.constants())?;
    Ok(())
}

fn read_palette() -> Result<Palette> {
    let entry = |line: &str| {
        let colour = u32::from_str_radix(line.split_whitespace().nth(1)?, 16).ok()?;
        Some((line.chars().next()?, (colour << 8 | 0xff).to_be_bytes()))
    };
    let mut palette = Palette::from([('.', [0; 4])]);
    for (place, line) in read_lines("palette")? {
        palette
            .extend([entry(&line).ok_or(format!("{place}: expected a character and a colour"))?]);
    }
    Ok(palette)
}

fn read_picture(name: &str, palette: &Palette) -> Result<Vec<Vec<[u8; 4]>>> {
    let mut rows: Vec<Vec<_>> = Vec::new();
    for (place, line) in read_lines(name)? {
        let colour = |key| {
            let found = palette.get(&key).copied();
            found.ok_or_else(|| format!("{place}: `{key}` is not in the palette").into())
        };
        let keys = line.chars().filter(|&key| key != ' ');
        let row = keys.map(colour).collect::<Result<Vec<_>>>()?;
        if rows.first().is_some_and(|first| first.len() != row.len()) {
            return Err(format!("{place}: this row is not as long as the first").into());
        }
        rows.push(row);
    }
    Ok(rows)
}

/// The lines that matter, each after its `file:line`.
fn read_lines(name: &str) -> Result<Vec<(String, String)>> {
    let path = format!("art/{name}.txt");
    let text = fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        .map(|(number, line)| (format!("{path}:{number}"), line.to_owned()));
    Ok(lines.collect())
}
