//! From frames that lie anywhere in a picture to a sheet in which they lie side by side.

use memplan::report::Commas;

use super::BuildError;
use super::error::ensure;
use super::pixels::Pixels;
use super::tiles::{check_frames, check_size};
use crate::pack::{MAX_SIDE, Rect, Step};

/// Frames of one size, row by row, with nothing between them.
pub(super) struct Sheet {
    pub pixels: Pixels,
    pub frame: (u32, u32),
    /// Each with what its name adds to the image's, if anything.
    pub animations: Vec<(Option<String>, Timeline)>,
}

/// What an animation shows.
#[derive(Debug)]
pub(super) struct Timeline {
    pub steps: Vec<Step>,
    pub looping: bool,
}

/// How a manifest divides a picture into frames.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Cut {
    #[default]
    Whole,
    Evenly(Cells),
    Rectangles(Vec<Rect>),
}

/// Frames in rows and columns, as Tiled describes them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cells {
    pub frame: (u32, u32),
    /// The pixels before the first column, and above the first row.
    pub margin: u32,
    /// The pixels between two frames.
    pub spacing: u32,
}

impl Cells {
    /// How many columns and rows fit whole.
    pub fn count(self, picture: &Pixels) -> (u32, u32) {
        let along =
            |side: u32, frame: u32| match side.checked_sub(self.margin.saturating_add(frame)) {
                Some(rest) if frame > 0 => 1 + rest / frame.saturating_add(self.spacing),
                _ => 0,
            };
        (
            along(picture.width, self.frame.0),
            along(picture.height, self.frame.1),
        )
    }

    pub fn area(self, column: u32, row: u32) -> Rect {
        let (width, height) = self.frame;
        Rect {
            x: self.margin + column * width + column * self.spacing,
            y: self.margin + row * height + row * self.spacing,
            width,
            height,
        }
    }

    /// Leaves out what lies past the last whole frame.
    pub fn cut(self, picture: &Pixels) -> Result<Sheet, BuildError> {
        let (columns, rows) = self.count(picture);
        let mut sheet = Sheet::blank(self.frame, (columns * rows).into(), columns)?;
        for (frame, (column, row)) in (0..).zip(Rect::sized(columns, rows).cells()) {
            sheet.place(frame, picture, self.area(column, row), (0, 0))?;
        }
        Ok(sheet)
    }

    /// More than a margin and a gap after the last frame is a sign of a wrong number.
    fn check_fills(self, picture: &Pixels) -> Result<(), BuildError> {
        let Self {
            frame,
            margin,
            spacing,
        } = self;
        let Pixels { width, height, .. } = *picture;
        let (columns, rows) = self.count(picture);
        let fills = columns > 0 && rows > 0 && {
            let last = self.area(columns - 1, rows - 1);
            let left_over = (width - last.x - last.width).max(height - last.y - last.height);
            left_over <= margin.saturating_add(spacing)
        };
        ensure!(
            fills,
            "its {width}x{height} pixels do not divide into frames of {}x{} with a margin of {margin} and a spacing of {spacing}",
            frame.0,
            frame.1
        );
        Ok(())
    }
}

impl Cut {
    pub fn apply(&self, picture: Pixels) -> Result<Sheet, BuildError> {
        match *self {
            Self::Whole => Ok(Sheet::of((picture.width, picture.height), picture)),
            Self::Evenly(Cells {
                frame,
                margin: 0,
                spacing: 0,
            }) => Ok(Sheet::of(frame, picture)),
            Self::Evenly(cells) => cells
                .check_fills(&picture)
                .and_then(|()| cells.cut(&picture)),
            Self::Rectangles(ref areas) => {
                let mut sheet =
                    Sheet::for_sizes(areas.iter().map(|area| (area.width, area.height)))?;
                for (frame, &area) in (0..).zip(areas) {
                    sheet.place(frame, &picture, area, (0, 0))?;
                }
                Ok(sheet)
            }
        }
    }
}

impl Sheet {
    fn of(frame: (u32, u32), pixels: Pixels) -> Self {
        Self {
            pixels,
            frame,
            animations: Vec::new(),
        }
    }

    /// Has a transparent frame for each size, and each is large enough for any of them.
    pub fn for_sizes(sizes: impl ExactSizeIterator<Item = (u32, u32)>) -> Result<Self, BuildError> {
        let frames = sizes.len() as u64;
        let largest = sizes.fold((0, 0), |most, size| {
            (size.0.max(most.0), size.1.max(most.1))
        });
        Self::blank(largest, frames, u32::MAX)
    }

    /// Has rows that are all full, and as long as they can be up to `columns`.
    fn blank(frame: (u32, u32), frames: u64, columns: u32) -> Result<Self, BuildError> {
        let (width, height) = frame;
        ensure!(frames > 0, "it has no frames");
        check_frames(frames)?;
        check_size(width, height).map_err(|error| error.at("a frame"))?;
        let frames = frames as u32;
        let columns =
            (1..=columns.min(MAX_SIDE / width)).rfind(|&columns| frames.is_multiple_of(columns));
        let columns = columns.unwrap_or(1);
        let pixels = Pixels::transparent(columns * width, frames / columns * height);
        let pixels = pixels.map_err(|error| {
            error.at(format_args!(
                "the sheet that its {} frames of {width}x{height} make in full rows",
                Commas(frames.into())
            ))
        })?;
        Ok(Self::of(frame, pixels))
    }

    /// Copies `area` of `picture` into a frame, with its top left corner `at` a pixel of that.
    pub fn place(
        &mut self,
        frame: u32,
        picture: &Pixels,
        area: Rect,
        at: (u32, u32),
    ) -> Result<(), BuildError> {
        let (width, height) = self.frame;
        let in_frame = |error: BuildError| error.at(format_args!("frame {frame}"));
        picture.check_holds(area).map_err(in_frame)?;
        ensure!(
            at.0.saturating_add(area.width) <= width && at.1.saturating_add(area.height) <= height,
            "frame {frame}: it was trimmed to a part that lies outside its {width}x{height} pixels"
        );
        let columns = self.pixels.width / width;
        let (left, top) = (frame % columns * width, frame / columns * height);
        self.pixels.copy(picture, area, (left + at.0, top + at.1));
        Ok(())
    }

    /// Adds an animation. `steps` may be of any length, since only as many are taken as fit.
    #[cfg(any(feature = "aseprite", feature = "tiled"))]
    pub fn animate(
        &mut self,
        name: Option<String>,
        steps: impl Iterator<Item = Step>,
        looping: bool,
    ) -> Result<(), BuildError> {
        let timelines = self.animations.iter().map(|(_, timeline)| timeline);
        let room = crate::pack::MAX_ENTRIES
            - timelines
                .map(|timeline| timeline.steps.len())
                .sum::<usize>();
        let steps: Vec<_> = steps.take(room + 1).collect();
        ensure!(
            steps.len() <= room,
            "it takes the image's animations past 65,535 steps, which is the limit"
        );
        let frames = (self.pixels.width / self.frame.0) * (self.pixels.height / self.frame.1);
        let mut milliseconds = 0;
        for step in &steps {
            ensure!(
                step.frame < frames,
                "it shows frame {}, but the last is {}",
                step.frame,
                frames - 1
            );
            milliseconds += u64::from(step.milliseconds);
        }
        ensure!(
            u32::try_from(milliseconds).is_ok(),
            "it lasts longer than 49 days, which is the limit"
        );
        self.animations.push((name, Timeline { steps, looping }));
        Ok(())
    }
}
