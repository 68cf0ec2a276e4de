//! `memplan pack`: from a manifest, one file of art or a folder to a pack.

use std::fmt;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use memplan_assets::build::{Builder, GroupSummary};
use memplan_assets::pack::PixelFormat;
use serde::Serialize;

use crate::console::{CAUTION, Format, print_aside};
use crate::files;
use crate::text::{count, number, plain, write_columns};

/// Pack images and other files into compressed groups of tiles
#[derive(clap::Args)]
pub struct Args {
    /// A .toml manifest, a PNG, a folder of PNGs, Aseprite's .json, or Tiled's .tmx or .tsx
    input: PathBuf,

    /// The pack to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// The pixel format of each group that states none
    #[arg(long, default_value = "rgb565", value_parser = pixel_formats())]
    format: PixelFormat,

    /// Also write Rust constants for the groups, images, blobs and animations
    #[arg(long, value_name = "FILE")]
    rust: Option<PathBuf>,

    /// Also write their numbers for C and C++, in constants that start with this file's name
    #[arg(long, value_name = "FILE")]
    c_header: Option<PathBuf>,

    /// Warn of a group with more tiles than this
    #[arg(long, value_name = "TILES", default_value_t = 4096)]
    slot_tiles: u32,

    #[command(flatten)]
    printing: Format,
}

#[derive(Serialize)]
struct Sizes {
    file: String,
    bytes: u64,
    groups: Vec<GroupSizes>,
}

#[derive(Serialize)]
struct GroupSizes {
    name: String,
    id: String,
    format: String,
    images: u64,
    tiles: u64,
    decoded_bytes: u64,
    stream_bytes: u64,
    index_bytes: u64,
    blob_bytes: u64,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let outputs: Vec<_> = [&args.output]
        .into_iter()
        .chain(&args.rust)
        .chain(&args.c_header)
        .map(PathBuf::as_path)
        .collect();
    files::ensure_writable(&outputs, &args.input)?;
    let progress = Progress::new();
    let builder = Builder::from_path_with_progress(&args.input, args.format, |done, all| {
        progress.show("read", done, all, "file");
    })?;
    for source in builder.sources() {
        files::ensure_writable(&outputs, source)?;
    }
    let built =
        builder.build_with_progress(|done, all| progress.show("compressed", done, all, "group"))?;
    drop(progress);

    // The pack goes last, so that any failure leaves the old one.
    if let Some(path) = &args.rust {
        files::write(path, built.try_constants()?.as_bytes())?;
    }
    if let Some(path) = &args.c_header {
        let prefix = path.file_stem().unwrap_or_default().to_string_lossy();
        files::write(path, built.c_header(&prefix)?.as_bytes())?;
    }
    files::write(&args.output, built.bytes())?;
    for group in built
        .groups()
        .iter()
        .filter(|group| group.tiles > args.slot_tiles)
    {
        print_aside(format_args!(
            "{CAUTION}warning:{CAUTION:#} group `{}` has {}, but a slot holds {}; split it, or give --slot-tiles",
            plain(&group.name),
            count(group.tiles.into(), "tile"),
            number(args.slot_tiles.into()),
        ));
    }
    args.printing.print(&Sizes {
        file: args.output.display().to_string(),
        bytes: built.bytes().len() as u64,
        groups: built.groups().iter().map(GroupSizes::from).collect(),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn pixel_formats() -> impl TypedValueParser<Value = PixelFormat> {
    PossibleValuesParser::new(["rgb565", "rgba8"]).map(|name| match name.as_str() {
        "rgba8" => PixelFormat::Rgba8,
        _ => PixelFormat::Rgb565,
    })
}

/// One line that a terminal redraws, and loses at the end. A log gets a line for each stage.
struct Progress {
    on_terminal: bool,
}

impl Progress {
    fn new() -> Self {
        Self {
            on_terminal: std::io::stderr().is_terminal(),
        }
    }

    fn show(&self, verb: &str, done: usize, all: usize, noun: &str) {
        let line = format!(
            "{verb} {} of {}",
            number(done as u64),
            count(all as u64, noun)
        );
        if self.on_terminal {
            Self::redraw(&line);
        } else if done == all {
            print_aside(line);
        }
    }

    fn redraw(line: &str) {
        // Progress that cannot be shown is no reason to stop.
        let _ = write!(std::io::stderr().lock(), "{line:48}\r");
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.on_terminal {
            Self::redraw("");
        }
    }
}

impl From<&GroupSummary> for GroupSizes {
    fn from(group: &GroupSummary) -> Self {
        Self {
            name: group.name.clone(),
            id: group.id.to_string(),
            format: group.format.to_string(),
            images: group.images.len() as u64,
            tiles: group.tiles.into(),
            decoded_bytes: u64::from(group.tiles) * group.format.tile_bytes() as u64,
            stream_bytes: group.stream_bytes as u64,
            index_bytes: group.index_bytes as u64,
            blob_bytes: group.blob_bytes as u64,
        }
    }
}

impl GroupSizes {
    fn figures(&self) -> [u64; 6] {
        [
            self.images,
            self.tiles,
            self.decoded_bytes,
            self.stream_bytes,
            self.index_bytes,
            self.blob_bytes,
        ]
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |name: &str, format: &str, figures: [u64; 6]| {
            let [images, tiles, decoded, stream, indices, blobs] = figures.map(number);
            [
                plain(name),
                format.to_owned(),
                images,
                tiles,
                decoded,
                stream,
                indices,
                blobs,
            ]
        };
        let totals = std::array::from_fn(|column| {
            self.groups
                .iter()
                .map(|group| group.figures()[column])
                .sum()
        });
        let rows = (self.groups.iter())
            .map(|group| row(&group.name, &group.format, group.figures()))
            .chain((self.groups.len() > 1).then(|| row("total", "", totals)));
        let headings = [
            "group",
            "format",
            ">images",
            ">tiles",
            ">decoded B",
            ">pixels B",
            ">indices B",
            ">blobs B",
        ];
        write_columns(f, "", headings, rows)?;
        let [.., stream, indices, blobs] = totals;
        writeln!(
            f,
            "{}: {} B, of which {} B are directory, padding and checksums",
            plain(&self.file),
            number(self.bytes),
            number(self.bytes - stream - indices - blobs)
        )
    }
}
