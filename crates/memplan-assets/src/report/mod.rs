//! Showing a device's slots in memplan's table, its captures and its inspector.
//!
//! ```standalone_crate
//! # let mut memory = vec![core::mem::MaybeUninit::uninit(); 64 * 1024];
//! # let arena = memplan::Arena::new("assets", &mut memory);
//! # use memplan_assets::slots::{Device, Geometry, RamStore};
//! # let geometry = Geometry::SIFTEO;
//! # let [tiles, index] = [geometry.store_bytes(), geometry.index_bytes()]
//! #     .map(|len| RamStore::new(vec![0; len as usize]));
//! # let mut device = Device::open(&arena, geometry, tiles, index)?;
//! use memplan::{Recorder, Unmapped};
//! use memplan_assets::report::DeviceRow;
//!
//! static CUBE: DeviceRow = DeviceRow::new("cube");
//!
//! let recorder = Recorder::start("game", None)?;
//! CUBE.publish(&device);
//! memplan::end_frame();
//! assert!(Unmapped.to_string().contains("slots[8]"));
//! recorder.finish(&[&CUBE.with_tiles(&mut device)])?;
//! # Ok::<(), Box<dyn core::error::Error>>(())
//! ```

use core::cell::RefCell;
use core::fmt;

use memplan::report::{GroupWriter, SlotWriter};
use memplan::{External, Kind, Region, Usage};

use crate::pack::PixelFormat;
use crate::slots::{Device, Installed, Store};

/// One device's row in the report.
///
/// ```
#[doc = include_str!("../slots/example.txt")]
/// use memplan_assets::report::DeviceRow;
///
/// static CUBE: DeviceRow = DeviceRow::new("cube");
///
/// loader.bootstrap(&mut pack, &mut devices, "dungeon", &[&["cave"]])?;
/// CUBE.publish(&devices[0]);
/// let row = memplan::Unmapped.rows().find(|row| row.usage.name == "cube");
/// assert_eq!(row.map(|row| row.usage.used), Some(16 * 128));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct DeviceRow(External);

impl DeviceRow {
    /// A row that appears once it has published. Keep it in a `static`, under a name of its own.
    pub const fn new(name: &'static str) -> Self {
        Self(External::new(name, Kind::Slots))
    }

    /// Shows how much of `device` is in use, by any game and with padding. Call it after a poll.
    pub fn publish<T: Store, I: Store>(&'static self, device: &Device<'_, T, I>) {
        let geometry = device.geometry();
        let bytes = |tiles: u32| u64::from(tiles) * geometry.format.tile_bytes() as u64;
        let mut usage = self.0.usage();
        usage.budget = geometry.store_bytes().into();
        usage.slot_size = Some(bytes(geometry.tiles_per_slot));
        usage.used = device.slots().map(|slot| bytes(slot.used)).sum();
        self.0.set(usage);
    }

    /// A region to lend to a [`Recorder`](memplan::Recorder), whose capture then has every physical
    /// slot of `device`, with its game, its groups and their tiles.
    pub fn with_tiles<T: Store, I: Store>(
        &'static self,
        device: &mut Device<'_, T, I>,
    ) -> impl Region {
        self.publish(device);
        Lent {
            row: self,
            device: RefCell::new(device),
        }
    }
}

struct Lent<'d, 'm, T, I> {
    row: &'static DeviceRow,
    /// Reading a store changes it, and a recorder has only a shared reference.
    device: RefCell<&'d mut Device<'m, T, I>>,
}

impl<T: Store, I: Store> Region for Lent<'_, '_, T, I> {
    fn usage(&self) -> Usage<'static> {
        self.row.0.usage()
    }

    fn write_slots(&self, out: &mut SlotWriter<'_, '_>) -> fmt::Result {
        let slots = (0..).map_while(|number| self.device.borrow().slots().nth(number));
        for slot in slots {
            out.slot(slot.capacity, slot.game, slot.erasures, |out| {
                (0..)
                    .map_while(|index| self.device.borrow().groups(slot.number).nth(index))
                    .try_for_each(|group| self.write_group(out, group))
            })?;
        }
        Ok(())
    }
}

impl<T: Store, I: Store> Lent<'_, '_, T, I> {
    /// A device that drops out costs the capture its tiles, and nothing else.
    fn write_group(&self, out: &mut GroupWriter<'_, '_>, group: Installed) -> fmt::Result {
        let tiles = (group.address..).map_while(|address| {
            let tile = &mut [0; PixelFormat::Rgba8.tile_bytes()][..group.format.tile_bytes()];
            self.device.borrow_mut().read_raw(address, tile).ok()?;
            Some(group.rgba(tile))
        });
        out.group(group.name, group.first_tile, group.tiles, tiles)
    }
}
