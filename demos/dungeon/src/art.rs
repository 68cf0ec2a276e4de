//! The game's art, on its way from the pack that `build.rs` made to the display's asset slots.
//!
//! One slot holds what is always needed, and is loaded before the game starts. The other gains each
//! kind of room's group when the hero first meets it, a little in each frame.

use memplan::{Arena, Region, Reserved};
use memplan_assets::pack::{Pack, PixelFormat, TILE_SIDE, VideoBuffer};
use memplan_assets::report::DeviceRow;
pub use memplan_assets::slots::SlotError as ArtError;
use memplan_assets::slots::{Device, Geometry, Installed, Link, Loader, RamStore, Store};

use crate::game::Game;
use crate::grid::{Point, Size};
use crate::room::RoomKind;

include!(concat!(env!("OUT_DIR"), "/art.rs"));

static PACK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/art.pack"));
static DISPLAY: DeviceRow = DeviceRow::new("display");

/// The display's slots.
pub const GEOMETRY: Geometry = {
    let mut geometry = Geometry::SIFTEO;
    (geometry.slots, geometry.banks) = (4, 1);
    (geometry.tiles_per_slot, geometry.groups_per_slot) = (256, 4);
    geometry
};
const BOOTSTRAP: &[&str] = &[groups::TITLE, groups::SPRITES, groups::FONT];
const SIDE: i16 = TILE_SIDE as i16;
const CACHE_BLOCKS: usize = 4;
/// The most compressed bytes that are sent in one frame.
const ALLOWANCE: u32 = 96;

type Ram<'m> = RamStore<&'m mut [u8]>;

/// The pack, the device that shows it, and the loader between them. `T` holds the device's tiles.
pub struct Art<'m, T = Ram<'m>> {
    pack: Pack<'m, &'static [u8]>,
    devices: [Device<'m, T, Ram<'m>>; 1],
    loader: Loader<'m>,
    /// The kind of room that was last asked for.
    room: Option<RoomKind>,
}

impl<'m> Art<'m> {
    /// Art whose slots are in `store`, followed by their index.
    pub fn new(arena: &'m Arena, store: &'m mut Reserved) -> Result<Self, ArtError> {
        let (tiles, index) = store
            .bytes_mut()
            .split_at_mut(GEOMETRY.store_bytes() as usize);
        Self::with_store(arena, RamStore::new(tiles), index)
    }

    /// Visits the opaque pixels of one frame of an image.
    pub(crate) fn for_each_pixel(
        &mut self,
        name: &str,
        frame: usize,
        mut visit: impl FnMut(Point, [u8; 3]),
    ) -> Result<(), ArtError> {
        let mut tile = [0; PixelFormat::Rgb565.tile_bytes()];
        for (corner, address, group) in self.tiles_of(name, frame)? {
            self.devices[0].read_tiles(address, &mut tile)?;
            for (at, [red, green, blue, alpha]) in (0..).zip(group.rgba(&tile)) {
                if alpha > 0 {
                    let at = Point::new(corner.x + at % SIDE, corner.y + at / SIDE);
                    visit(at, [red, green, blue]);
                }
            }
        }
        Ok(())
    }
}

impl<'m, T: Store> Art<'m, T> {
    /// Loads the title, the sprites and the font into `tiles`.
    pub fn with_store(arena: &'m Arena, tiles: T, index: &'m mut [u8]) -> Result<Self, ArtError> {
        let mut art = Self {
            pack: Pack::open(PACK, arena, CACHE_BLOCKS)?,
            devices: [Device::open(arena, GEOMETRY, tiles, RamStore::new(index))?],
            loader: Loader::new(arena, GEOMETRY, 1, Link::UNLIMITED)?,
            room: None,
        };
        (art.loader).bootstrap(
            &mut art.pack,
            &mut art.devices,
            "dungeon",
            &[BOOTSTRAP, &[]],
        )?;
        DISPLAY.publish(&art.devices[0]);
        Ok(art)
    }

    /// Spends one frame's allowance on the room that the hero is in.
    pub fn update(&mut self, game: &Game) -> Result<(), ArtError> {
        let kind = game.room.kind;
        if self.room.replace(kind) != Some(kind) {
            (self.loader).start(&mut self.pack, &self.devices, &[&[], &[scenery_of(kind)]])?;
        }
        self.loader
            .poll(&mut self.pack, &mut self.devices, ALLOWANCE)?;
        DISPLAY.publish(&self.devices[0]);
        Ok(())
    }

    /// How far the room's group has come, or `None` if nothing is loading.
    pub fn percent_loaded(&self) -> Option<u8> {
        let progress = self.loader.progress();
        (!progress.is_done()).then(|| (100 * progress.sent / progress.total.max(1)) as u8)
    }

    /// The device's slots, to lend to the recorder.
    pub fn slots(&mut self) -> impl Region {
        DISPLAY.with_tiles(&mut self.devices[0])
    }

    /// The device, to see what its slots hold.
    pub fn device(&self) -> &Device<'m, T, Ram<'m>> {
        &self.devices[0]
    }

    /// The tiles of one frame of an image: each one's first pixel, its address and its group. The
    /// pack says which, and the device where, so an image whose group is not installed has none.
    pub fn tiles_of(
        &mut self,
        name: &str,
        frame: usize,
    ) -> Result<impl Iterator<Item = (Point, u32, Installed)> + use<T>, ArtError> {
        let image = self.pack.image(name)?;
        let group = self.devices[0].find(image.group.id);
        let mut cells = Cells::default();
        if let Some(group) = group {
            (self.pack).draw(&image, frame as u32, group.address, &mut cells, (0, 0))?;
        }
        let size = Size {
            width: image.columns() as i16,
            height: image.rows() as i16,
        };
        Ok(size.points().map_while(move |Point { x, y }| {
            let address = cells.0[y as usize][x as usize];
            Some((Point::new(x * SIDE, y * SIDE), address, group?))
        }))
    }
}

/// The name of a kind of room's image, which its group shares.
pub fn scenery_of(kind: RoomKind) -> &'static str {
    match kind {
        RoomKind::Hall => images::HALL,
        RoomKind::Cave => images::CAVE,
        RoomKind::Crypt => images::CRYPT,
    }
}

/// Tile addresses, with room for the largest image.
#[derive(Default)]
struct Cells([[u32; 16]; 5]);

impl VideoBuffer for Cells {
    fn size(&self) -> (u32, u32) {
        (self.0[0].len() as u32, self.0.len() as u32)
    }

    fn set(&mut self, x: u32, y: u32, address: u32) {
        self.0[y as usize][x as usize] = address;
    }
}
