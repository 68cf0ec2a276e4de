//! The JSON that Aseprite exports with a sprite sheet.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::error::ensure;
use super::pixels::Pixels;
use super::sheet::Sheet;
use super::text::Text;
use super::{BuildError, png_file};
use crate::pack::{Rect, Step};

#[derive(Deserialize)]
#[serde(expecting = "an object with `frames`")]
struct Export {
    #[serde(default, deserialize_with = "in_order")]
    frames: Vec<Frame>,
    #[serde(default)]
    meta: Meta,
    tiledversion: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a frame")]
struct Frame {
    /// Where it lies in the picture, with any inner padding.
    frame: Area,
    #[serde(default)]
    rotated: bool,
    /// The part of the sprite that trimming left.
    sprite_source_size: Option<Area>,
    source_size: Option<Size>,
    duration: Option<u32>,
}

#[derive(Clone, Copy, Deserialize)]
struct Area {
    x: u32,
    y: u32,
    w: u32,
    h: u32,
}

#[derive(Clone, Copy, Deserialize)]
struct Size {
    w: u32,
    h: u32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    image: Option<String>,
    size: Option<Size>,
    #[serde(default)]
    frame_tags: Vec<Tag>,
}

#[derive(Default, Deserialize)]
struct Tag {
    name: String,
    from: usize,
    to: usize,
    #[serde(default)]
    direction: Direction,
    /// Aseprite writes this number in quotes.
    #[serde(default)]
    repeat: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Direction {
    #[default]
    Forward,
    Reverse,
    Pingpong,
    PingpongReverse,
}

/// Gives the frames at their size before trimming, and the path of their picture.
pub(super) fn read(path: &Path) -> Result<(Sheet, Vec<PathBuf>), BuildError> {
    let in_file = |error: BuildError| error.at(path.display());
    let export: Export = serde_json::from_str(&Text::read(path)?.contents)
        .map_err(|error| in_file(BuildError::new(error).at("not a valid Aseprite sheet")))?;
    ensure!(
        export.tiledversion.is_none(),
        "{}: Tiled's JSON is not read; save it as .tmx or .tsx",
        path.display()
    );
    ensure!(
        !export.frames.is_empty(),
        "{}: not a valid Aseprite sheet: it has no `frames`",
        path.display()
    );
    let picture = export.meta.picture(path);
    let sheet = png_file::read(&picture).and_then(|picture| export.sheet(&picture));
    Ok((sheet.map_err(in_file)?, vec![picture]))
}

/// Takes an array, or the values of an object, whose keys need not differ.
fn in_order<'de, D: Deserializer<'de>>(frames: D) -> Result<Vec<Frame>, D::Error> {
    struct Frames;

    impl<'de> Visitor<'de> for Frames {
        type Value = Vec<Frame>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an array or an object of frames")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<Vec<Frame>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(array))
        }

        fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Vec<Frame>, A::Error> {
            let mut entries = Vec::new();
            while let Some(entry) = object.next_entry()? {
                entries.push(entry);
            }
            sort_if_numbered(&mut entries);
            Ok(entries.into_iter().map(|(_, frame)| frame).collect())
        }
    }

    frames.deserialize_any(Frames)
}

/// A tool that sorts keys puts `hero 10` before `hero 2`. Where keys differ only in their last
/// number, that tells the order in which Aseprite wrote them.
fn sort_if_numbered(entries: &mut [(String, Frame)]) {
    fn split(key: &str) -> ([&str; 2], Option<u64>) {
        let numbered = key.trim_end_matches(|character: char| !character.is_ascii_digit());
        let before = numbered.trim_end_matches(|character: char| character.is_ascii_digit());
        (
            [before, &key[numbered.len()..]],
            numbered[before.len()..].parse().ok(),
        )
    }
    if entries
        .windows(2)
        .all(|pair| split(&pair[0].0).0 == split(&pair[1].0).0)
    {
        entries.sort_by_key(|(key, _)| split(key).1);
    }
}

impl Meta {
    fn picture(&self, json: &Path) -> PathBuf {
        let Some(path) = self.image.as_ref().map(|path| path.replace('\\', "/")) else {
            return json.with_extension("png");
        };
        // Older versions wrote the whole path that it had on the artist's machine.
        let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
        match path.rsplit_once('/') {
            Some((_, name)) if is_absolute => json.with_file_name(name),
            _ => json.with_file_name(path),
        }
    }
}

impl Export {
    fn sheet(&self, picture: &Pixels) -> Result<Sheet, BuildError> {
        let Pixels { width, height, .. } = *picture;
        if let Some(Size { w, h }) = self.meta.size {
            ensure!(
                (w, h) == (width, height),
                "it describes a picture of {w}x{h}, but that has {width}x{height} pixels; export both again"
            );
        }
        let mut sheet = Sheet::for_sizes(self.frames.iter().map(Frame::untrimmed_size))?;
        for (number, frame) in (0..).zip(&self.frames) {
            let (area, at) = frame
                .content()
                .map_err(|error| error.at(format_args!("frame {number}")))?;
            sheet.place(number, picture, area, at)?;
        }
        for tag in &self.meta.frame_tags {
            (self.animate(&mut sheet, Some(tag.name.clone()), tag))
                .map_err(|error| error.at(format_args!("tag `{}`", tag.name)))?;
        }
        let is_timed = self.frames.iter().all(|frame| frame.duration.is_some());
        if self.meta.frame_tags.is_empty() && self.frames.len() > 1 && is_timed {
            let all = Tag {
                to: self.frames.len() - 1,
                ..Tag::default()
            };
            self.animate(&mut sheet, None, &all)?;
        }
        Ok(sheet)
    }

    fn animate(
        &self,
        sheet: &mut Sheet,
        name: Option<String>,
        tag: &Tag,
    ) -> Result<(), BuildError> {
        let Tag { from, to, .. } = *tag;
        ensure!(
            from <= to && to < self.frames.len(),
            "it runs from frame {from} to {to}, but the last is {}; export all frames, the empty ones too",
            self.frames.len() - 1
        );
        let step = |frame: usize| {
            let milliseconds = (self.frames[frame].duration)
                .ok_or_else(|| BuildError::new(format_args!("frame {frame} has no `duration`")))?;
            Ok(Step {
                frame: frame as u32,
                milliseconds,
            })
        };
        let mut cycle = (from..=to).map(step).collect::<Result<Vec<_>, _>>()?;
        if matches!(
            tag.direction,
            Direction::Reverse | Direction::PingpongReverse
        ) {
            cycle.reverse();
        }
        let (frames, passes) = (cycle.len(), tag.passes()?);
        let mut steps = frames.saturating_mul(passes);
        if frames > 1
            && matches!(
                tag.direction,
                Direction::Pingpong | Direction::PingpongReverse
            )
        {
            // Each way is a pass, and the frame at which it turns shows once.
            cycle.extend_from_within(1..frames - 1);
            cycle[frames..].reverse();
            steps = (frames - 1).saturating_mul(passes).saturating_add(1);
        }
        let steps = if passes == 0 { cycle.len() } else { steps };
        sheet.animate(name, cycle.into_iter().cycle().take(steps), passes == 0)
    }
}

impl Frame {
    fn untrimmed_size(&self) -> (u32, u32) {
        (self.source_size).map_or((self.frame.w, self.frame.h), |size| (size.w, size.h))
    }

    /// Its pixels in the picture, and where they lie in the sprite.
    fn content(&self) -> Result<(Rect, (u32, u32)), BuildError> {
        ensure!(
            !self.rotated,
            "it is rotated; export the sheet without rotation"
        );
        let Area { x, y, w, h } = self.frame;
        let kept = (self.sprite_source_size).unwrap_or(Area { x: 0, y: 0, w, h });
        let padding = w.saturating_sub(kept.w) / 2;
        ensure!(
            (w - 2 * padding, h.checked_sub(2 * padding)) == (kept.w, Some(kept.h)),
            "its `frame` of {w}x{h} does not fit its `spriteSourceSize` of {}x{}",
            kept.w,
            kept.h
        );
        let area = Rect {
            x: x.saturating_add(padding),
            y: y.saturating_add(padding),
            width: kept.w,
            height: kept.h,
        };
        Ok((area, (kept.x, kept.y)))
    }
}

impl Tag {
    /// How often it plays, or 0 for ever.
    fn passes(&self) -> Result<usize, BuildError> {
        let passes = match &self.repeat {
            Value::Null => Ok(0),
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        };
        passes.map_err(|_| {
            BuildError::new(format_args!("its `repeat` of {} is no count", self.repeat))
        })
    }
}
