//! Streams the tiles of asset slots into a capture.

use core::fmt::{self, Display, Write};

use super::json::{Members, Text, array, object};

/// The most tiles of one region whose pixels are written.
const MOST_TILES: usize = 32_768;
const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The red, green, blue and alpha of 8 rows of 8 pixels.
type Pixels = [[u8; 4]; 64];

/// Where [`Region::write_slots`](crate::Region::write_slots) lists a device's physical slots.
///
/// ```
/// use memplan::report::SlotWriter;
/// use memplan::{Kind, Region, Usage};
///
/// struct Video;
///
/// impl Region for Video {
///     fn usage(&self) -> Usage<'static> {
///         Usage::new("video", Kind::Slots, 256 * 128)
///     }
///
///     fn write_slots(&self, slots: &mut SlotWriter<'_, '_>) -> core::fmt::Result {
///         let blue = [[0, 0, 255, 255]; 64];
///         slots.slot(256, Some("pong"), 0, |groups| groups.group("sky", 0, 1, [blue]))
///     }
/// }
/// ```
pub struct SlotWriter<'a, 'w> {
    items: &'a mut Members<'w>,
    tiles_left: usize,
}

/// Where the groups of one slot are listed.
///
/// ```standalone_crate
/// use memplan::report::GroupWriter;
///
/// /// Give it to `SlotWriter::slot`. Only the sky has its pixels in the capture.
/// fn list(groups: &mut GroupWriter<'_, '_>) -> core::fmt::Result {
///     groups.group("sky", 0, 1, [[[0, 0, 255, 255]; 64]])?;
///     groups.group("font", 16, 96, [])
/// }
/// # struct Video;
/// # impl memplan::Region for Video {
/// #     fn usage(&self) -> memplan::Usage<'static> {
/// #         memplan::Usage::new("video", memplan::Kind::Slots, 256 * 128)
/// #     }
/// #     fn write_slots(&self, slots: &mut memplan::report::SlotWriter<'_, '_>) -> core::fmt::Result {
/// #         slots.slot(256, Some("pong"), 0, list)
/// #     }
/// # }
/// # let mut capture = String::new();
/// # memplan::Recorder::start("pong", None)?.finish_to(&mut capture, &[&Video])?;
/// # assert!(capture.contains("font"));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
pub struct GroupWriter<'a, 'w> {
    items: &'a mut Members<'w>,
    tiles_left: &'a mut usize,
}

impl fmt::Debug for SlotWriter<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SlotWriter").finish_non_exhaustive()
    }
}

impl fmt::Debug for GroupWriter<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupWriter").finish_non_exhaustive()
    }
}

impl<'a, 'w> SlotWriter<'a, 'w> {
    pub(crate) fn new(items: &'a mut Members<'w>) -> Self {
        Self {
            items,
            tiles_left: MOST_TILES,
        }
    }

    /// Adds the next slot, which has room for `capacity` tiles and is bound to `game`, or is free.
    pub fn slot(
        &mut self,
        capacity: u32,
        game: Option<impl Display>,
        erasures: u32,
        groups: impl FnOnce(&mut GroupWriter<'_, '_>) -> fmt::Result,
    ) -> fmt::Result {
        let tiles_left = &mut self.tiles_left;
        object(self.items.line()?, |fields| {
            fields.field("capacity", capacity)?;
            fields.optional("game", game.map(Text))?;
            fields.field("erasures", erasures)?;
            array(fields.key("groups")?, |items| {
                groups(&mut GroupWriter { items, tiles_left })
            })
        })
    }
}

impl GroupWriter<'_, '_> {
    /// Adds `count` tiles from the slot's tile `first`. Groups come in order and do not overlap.
    ///
    /// A tile is the red, green, blue and alpha of 8 rows of 8 pixels. `tiles` may end early, and
    /// is not read past the region's 32,768th tile.
    pub fn group(
        &mut self,
        name: impl Display,
        first: u32,
        count: u32,
        tiles: impl IntoIterator<Item = [[u8; 4]; 64]>,
    ) -> fmt::Result {
        let tiles_left = &mut *self.tiles_left;
        let mut tiles = tiles.into_iter().take((count as usize).min(*tiles_left));
        object(self.items.line()?, |fields| {
            fields.field("name", Text(name))?;
            fields.field("first", first)?;
            fields.field("count", count)?;
            array(fields.key("tiles")?, |items| {
                tiles.try_for_each(|pixels| {
                    *tiles_left -= 1;
                    write_tile(items.item()?, &pixels)
                })
            })
        })
    }
}

/// The number of colours, the colours, and each pixel's index in as few bits as tell them apart.
fn write_tile(out: &mut dyn Write, pixels: &Pixels) -> fmt::Result {
    let (mut palette, mut colours) = ([[0; 4]; 64], 0);
    let indices = pixels.map(|pixel| {
        let known = palette[..colours].iter().position(|&it| it == pixel);
        known.unwrap_or_else(|| {
            palette[colours] = pixel;
            colours += 1;
            colours - 1
        }) as u8
    });
    let bytes = palette[..colours].as_flattened().iter();
    let index_bits = colours.next_power_of_two().ilog2();
    let fields = ([(colours as u8, 8)].into_iter())
        .chain(bytes.map(|&byte| (byte, 8)))
        .chain(indices.map(|index| (index, index_bits)));

    out.write_char('"')?;
    let (mut held, mut held_bits) = (0u32, 0);
    // Five more bits flush a last, partial digit, and never make one of their own.
    for (value, bits) in fields.chain([(0, 5)]) {
        (held, held_bits) = (held << bits | u32::from(value), held_bits + bits);
        while held_bits >= 6 {
            held_bits -= 6;
            out.write_char(BASE64[(held >> held_bits) as usize % 64].into())?;
        }
    }
    out.write_char('"')
}
