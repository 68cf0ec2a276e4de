//! Rewriting a file of Tiled's into the part of the format that the crate `tiled` reads safely.
//!
//! That crate lacks two encodings that Tiled writes, XML and (without C) Zstandard, and it believes
//! the sizes in a file: a short layer makes it panic. So every layer reaches it as CSV of the right
//! length, and what has no bearing on the picture does not reach it at all.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use memplan::report::Commas;
use quick_xml::events::{BytesEnd, BytesStart, BytesText, Event};
use quick_xml::{Reader, Writer};

use super::layer_data;
use crate::build::BuildError;
use crate::build::error::ensure;
use crate::build::text::Text;

const MAX_DEPTH: u32 = 64;
/// In all layers together. It also bounds how far a chunk lies from the origin.
const MAX_CELLS: u64 = 1 << 24;

const FLAGS: u32 = 0xf000_0000;
/// The flags that turn a hexagon. Other maps ignore the second.
const TURN_60: u32 = 0x2000_0000;
const TURN_120: u32 = 0x1000_0000;

struct Element {
    name: String,
    attributes: BTreeMap<String, String>,
}

struct Rewriter<'a> {
    reader: Reader<&'a [u8]>,
    writer: Writer<Vec<u8>>,
    /// The text that was passed on the way to the last element, or to its parent's end.
    text: String,
    /// Where the last element started, for messages.
    offset: usize,
    infinite: bool,
    hexagonal: bool,
    first_gid: u32,
    cells: u64,
}

/// Reads a map, a tileset or a template.
pub(super) fn read(path: &Path) -> Result<Vec<u8>, BuildError> {
    let text = Text::read(path)?;
    ensure!(
        !text.contents.trim_start().starts_with('{'),
        "{}: Tiled's JSON is not read; save it as .tmx or .tsx",
        path.display()
    );
    let mut rewriter = Rewriter {
        reader: Reader::from_str(&text.contents),
        writer: Writer::new(Vec::new()),
        text: String::new(),
        offset: 0,
        infinite: false,
        hexagonal: false,
        first_gid: u32::MAX,
        cells: 0,
    };
    rewriter.reader.expand_empty_elements(true);
    match rewriter.document() {
        Ok(()) => Ok(rewriter.writer.into_inner()),
        Err(error) => Err(error.at(text.place(rewriter.offset))),
    }
}

fn bears_on_picture(parent: &str, child: &str) -> bool {
    matches!(
        (parent, child),
        (
            "map" | "group",
            "layer" | "imagelayer" | "objectgroup" | "group"
        ) | ("map" | "template", "tileset")
            | ("tileset", "tileoffset" | "tile")
            | ("tileset" | "tile" | "imagelayer", "image")
            | ("tile", "animation")
            | ("animation", "frame")
            | ("layer", "data")
            | ("objectgroup" | "template", "object")
    )
}

impl Rewriter<'_> {
    fn document(&mut self) -> Result<(), BuildError> {
        let root = self
            .next_child()?
            .ok_or_else(|| invalid("it has no element"))?;
        self.infinite = root.get("infinite") == "1";
        self.hexagonal = root.get("orientation") == "hexagonal";
        self.copy(root, 0)
    }

    fn copy(&mut self, mut element: Element, depth: u32) -> Result<(), BuildError> {
        ensure!(
            depth <= MAX_DEPTH,
            "its groups lie more than {MAX_DEPTH} deep, which is the limit"
        );
        if element.name == "tileset" && depth > 0 {
            self.first_gid = self.first_gid.min(element.number("firstgid")?);
            // The crate reads no further than the start of a tileset that is in another file.
            if !element.get("source").is_empty() {
                element.attributes.remove("tilecount");
                self.write(Event::Empty(element.start()))?;
                return self.skip(&element);
            }
        }
        element.tidy()?;
        self.write(Event::Start(element.start()))?;
        while let Some(mut child) = self.next_child()? {
            match (element.name.as_str(), child.name.as_str()) {
                (parent, name) if !bears_on_picture(parent, name) => self.skip(&child)?,
                // Older versions give an image layer without a picture an empty path.
                ("imagelayer", _)
                    if child.attributes.get("source").is_some_and(String::is_empty) =>
                {
                    self.skip(&child)?
                }
                ("layer", _) => (self.copy_data(&element, &child))
                    .map_err(|error| error.at(format_args!("layer `{}`", element.get("name"))))?,
                (parent, _) => {
                    // A template that had one could lead back to itself.
                    if parent == "template" {
                        child.attributes.remove("template");
                    }
                    self.copy(child, depth + 1)?;
                }
            }
        }
        self.write(Event::End(BytesEnd::new(&element.name)))
    }

    fn copy_data(&mut self, layer: &Element, data: &Element) -> Result<(), BuildError> {
        self.write(Event::Start(
            BytesStart::new("data").with_attributes([("encoding", "csv")]),
        ))?;
        if self.infinite {
            while let Some(chunk) = self.next_child()? {
                let (x, y): (i32, i32) = (chunk.number("x")?, chunk.number("y")?);
                ensure!(
                    u64::from(x.unsigned_abs().max(y.unsigned_abs())) <= MAX_CELLS,
                    "its chunk at ({x}, {y}) lies more than {} cells out, which is the limit",
                    Commas(MAX_CELLS)
                );
                self.write(Event::Start(chunk.start()))?;
                self.copy_cells(&chunk, data)?;
                self.write(Event::End(BytesEnd::new(&chunk.name)))?;
            }
            ensure!(
                self.text.trim().is_empty(),
                "the map is infinite, so its cells must be in chunks"
            );
        } else {
            self.copy_cells(layer, data)?;
        }
        self.write(Event::End(BytesEnd::new("data")))
    }

    /// Reads to the end of the open element, which holds the cells of `area`.
    fn copy_cells(&mut self, area: &Element, data: &Element) -> Result<(), BuildError> {
        let (width, height): (u32, u32) = (area.number("width")?, area.number("height")?);
        let expected = u64::from(width) * u64::from(height);
        self.cells += expected;
        ensure!(expected > 0, "it is {width}x{height} cells");
        ensure!(
            self.cells <= MAX_CELLS,
            "it takes the map's layers past {} cells, which is the limit",
            Commas(MAX_CELLS)
        );
        let mut cells = Vec::new();
        while let Some(tile) = self.next_child()? {
            ensure!(
                tile.name == "tile",
                "it has a <{}> among its cells",
                tile.name
            );
            let gid = tile.attributes.get("gid");
            cells.push(gid.map_or(Ok(0), |gid| layer_data::number(gid))?);
            self.skip(&tile)?;
        }
        if let Some(encoding) = data.attributes.get("encoding") {
            cells = layer_data::decode(&self.text, encoding, data.get("compression"), expected)?;
        }
        let found = cells.len() as u64;
        ensure!(
            found == expected,
            "it is {width}x{height} cells, but its data has {}",
            if found < expected {
                Commas(found).to_string()
            } else {
                "more".to_owned()
            }
        );
        let mut csv = String::new();
        for cell in cells {
            let gid = cell & !FLAGS;
            ensure!(
                gid == 0 || gid >= self.first_gid,
                "its tile {gid} is in no tileset"
            );
            ensure!(
                !self.hexagonal || gid == 0 || cell & (TURN_60 | TURN_120) == 0,
                "it has a hexagon that is turned, which cannot be drawn in whole pixels; make that a tile of its own"
            );
            csv += &(cell & !TURN_120).to_string();
            csv.push(',');
        }
        csv.pop();
        self.write(Event::Text(BytesText::from_escaped(csv)))
    }

    /// The next element in the open one, or none at the end of that.
    fn next_child(&mut self) -> Result<Option<Element>, BuildError> {
        self.text.clear();
        loop {
            let offset = self.reader.buffer_position();
            let event = self.reader.read_event();
            if matches!(event, Ok(Event::Start(_) | Event::Eof) | Err(_)) {
                self.offset = offset;
            }
            match event.map_err(invalid)? {
                Event::Start(start) => return Element::parse(&start).map(Some).map_err(invalid),
                Event::End(_) => return Ok(None),
                Event::Text(text) => self.text += &text.unescape().map_err(invalid)?,
                Event::CData(text) => self.text += &String::from_utf8_lossy(&text),
                Event::Eof => return Err(invalid("it ends too soon")),
                _ => {}
            }
        }
    }

    fn skip(&mut self, element: &Element) -> Result<(), BuildError> {
        let end = BytesEnd::new(&element.name);
        self.reader
            .read_to_end(end.name())
            .map(drop)
            .map_err(invalid)
    }

    fn write(&mut self, event: Event<'_>) -> Result<(), BuildError> {
        self.writer.write_event(event).map_err(BuildError::new)
    }
}

impl Element {
    fn parse(start: &BytesStart<'_>) -> quick_xml::Result<Self> {
        let mut attributes = BTreeMap::new();
        for attribute in start.attributes() {
            let attribute = attribute?;
            let name = String::from_utf8_lossy(attribute.key.local_name().as_ref()).into_owned();
            attributes.insert(name, attribute.unescape_value()?.into_owned());
        }
        Ok(Self {
            name: String::from_utf8_lossy(start.name().as_ref()).into_owned(),
            attributes,
        })
    }

    fn get(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", String::as_str)
    }

    fn number<T: FromStr>(&self, name: &str) -> Result<T, BuildError> {
        self.get(name).parse().map_err(|_| self.wrong(name))
    }

    fn wrong(&self, name: &str) -> BuildError {
        BuildError::new(format_args!("<{}> has no valid `{name}`", self.name))
    }

    /// Sizes are taken from the pictures themselves, so those in the file are set to 0.
    fn tidy(&mut self) -> Result<(), BuildError> {
        // The crate cuts a colour at fixed bytes.
        let colours = ["backgroundcolor", "color", "tintcolor", "trans"];
        if let Some(name) = colours.iter().find(|name| !self.get(name).is_ascii()) {
            return Err(self.wrong(name));
        }
        let zeroed: &[&str] = match self.name.as_str() {
            "tileset" => {
                // Of a tileset in a map, the crate would only say that it lacks a `source`.
                for name in ["columns", "margin", "spacing"] {
                    self.attributes.entry(name.into()).or_insert("0".into());
                }
                for name in ["columns", "margin", "spacing", "tilewidth", "tileheight"] {
                    self.number::<u32>(name)?;
                }
                &["tilecount"]
            }
            "image" => {
                ensure!(
                    !self.get("source").is_empty(),
                    "<image> has no `source`; save its picture as a PNG file"
                );
                &["width", "height"]
            }
            // Older versions give its offset as a position.
            "imagelayer" if self.get("offsetx").is_empty() => {
                for (old, new) in [("x", "offsetx"), ("y", "offsety")] {
                    let value = self.attributes.remove(old);
                    self.attributes
                        .extend(value.map(|value| (new.into(), value)));
                }
                &[]
            }
            _ => &[],
        };
        (self.attributes).extend(zeroed.iter().map(|&name| (name.into(), "0".into())));
        Ok(())
    }

    fn start(&self) -> BytesStart<'_> {
        let attributes = self
            .attributes
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        BytesStart::new(&self.name).with_attributes(attributes)
    }
}

fn invalid(error: impl std::fmt::Display) -> BuildError {
    BuildError::new(error).at("not valid XML")
}
