//! Devices, whose stores are divided into slots.

use core::cell::{RefCell, RefMut};
use core::ffi::{c_char, c_int, c_void};
use core::mem::MaybeUninit;
use core::slice;

use memplan_assets::report::DeviceRow;
use memplan_assets::slots::{self, Label};
use memplan_engine::owners::Table;

use super::Home;
use super::directory::{Group, format_numbered};
use super::store::{Medium, Store};
use crate::origin::Origin;
use crate::platform::{self, Shared};
use crate::region::Region;
use crate::status::{
    Outcome, Status, exclusive, expect_no_spare, give, items, required, status_of, zeroed,
};
use crate::text::{self, Text};

/// cbindgen:ignore
pub(super) type Device = slots::Device<'static, Medium>;

/// The number and size of a device's slots. `MEMPLAN_SIFTEO` is one to start from.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Geometry {
    /// That of every tile: `MEMPLAN_RGB565` or `MEMPLAN_RGBA8`.
    pub format: u32,
    /// The most tiles in a slot.
    pub tiles_per_slot: u32,
    /// Each group takes a multiple of this many tiles.
    pub group_padding: u32,
    /// The most groups in a slot.
    pub groups_per_slot: u8,
    /// The physical slots, in all banks together.
    pub slots: u8,
    /// The banks. All of a game's slots lie in one.
    pub banks: u8,
    /// The most slots that a game may bind.
    pub slots_per_game: u8,
    /// Room for later versions. It must be zero.
    pub spare: [usize; 4],
}

/// What a device is opened from.
#[derive(Debug)]
#[repr(C)]
pub struct DeviceSpec {
    /// Its row in reports, which is copied, or null for no row.
    pub name: Text,
    /// Its tiles, which need `memplan_tile_store_bytes`.
    pub tiles: Store,
    /// Its index, which needs `memplan_index_store_bytes`. Flash may need more, and opening says so.
    pub index: Store,
    /// Room for later versions. It must be zero.
    pub spare: [usize; 4],
}

/// A physical slot, whoever owns it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Slot {
    /// Its bank.
    pub bank: u32,
    /// The tiles that its groups take, padding included.
    pub used: u32,
    /// How many groups it holds.
    pub groups: u32,
    /// How often it has been emptied.
    pub erasures: u32,
    /// Which of its game's slots it is, or -1 if it is free.
    pub virtual_slot: i32,
    /// The name of that game, or an empty string.
    pub game: [c_char; 32],
    /// Room for later versions, which reads as zero.
    pub spare: [u32; 4],
}

/// One or more devices of one geometry, numbered from 0. They last until their arena is reset.
pub struct Devices {
    all: RefCell<&'static mut [Device]>,
    rows: &'static [Option<&'static DeviceRow>],
    pub(super) geometry: slots::Geometry,
}

/// Rows last for good, so a device that is opened again takes its old one.
fn row_called(name: &str) -> Outcome<&'static DeviceRow> {
    const MOST_ROWS: usize = if cfg!(bare) { 16 } else { 256 };
    static ROWS: Table<(&'static str, DeviceRow), MOST_ROWS> = Table::new();
    static ADDING: Shared<()> = Shared::new(());
    let name = platform::keep_name(name)?;
    let named = ADDING.with(|()| {
        let known = ROWS.iter().find(|(_, (other, _))| *other == name);
        known.or_else(|| {
            ROWS.find([name.as_ptr().addr(), 0], || {
                Some((name, DeviceRow::new(name)))
            })
        })
    });
    let named = named.ok_or_else(|| {
        Status::Unsupported.because(format_args!("there is no room for a row called `{name}`"))
    });
    let (_, (_, row)) = named?;
    Ok(row)
}

/// A name as a field of a struct.
pub(super) fn field_of(label: Option<Label>) -> [c_char; 32] {
    let mut field = [MaybeUninit::new(0); 32];
    text::fill(&mut field, label.as_deref().unwrap_or(""));
    // SAFETY: every byte began as zero, and was only written over.
    field.map(|byte| unsafe { byte.assume_init() } as c_char)
}

fn translate(geometry: Option<&Geometry>) -> Outcome<slots::Geometry> {
    let from = required(geometry, "geometry")?;
    expect_no_spare(&from.spare, "geometry")?;
    let mut to = slots::Geometry::SIFTEO;
    to.format = format_numbered(from.format)?;
    (to.tiles_per_slot, to.group_padding) = (from.tiles_per_slot, from.group_padding);
    (to.groups_per_slot, to.slots_per_game) = (from.groups_per_slot, from.slots_per_game);
    (to.slots, to.banks) = (from.slots, from.banks);
    Ok(to)
}

impl Devices {
    /// Runs `change`, and then brings the rows up to date.
    pub(super) fn change<R>(&self, change: impl FnOnce(&mut [Device]) -> Outcome<R>) -> Outcome<R> {
        let mut all = exclusive(&self.all, "devices")?;
        let outcome = change(&mut all);
        for (device, row) in all.iter().zip(self.rows) {
            row.inspect(|row| row.publish(device));
        }
        outcome
    }

    pub(super) fn count(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn admit(&self, device: usize) -> Outcome<usize> {
        if device < self.count() {
            return Ok(device);
        }
        Err(Status::BadArgument.because(format_args!(
            "there is no device {device}: {} were opened",
            self.count()
        )))
    }
}

fn one_of(devices: Option<&Devices>, device: usize) -> Outcome<RefMut<'_, Device>> {
    let devices = required(devices, "devices")?;
    let (device, all) = (devices.admit(device)?, exclusive(&devices.all, "devices")?);
    Ok(RefMut::map(all, |all| &mut all[device]))
}

fn change_one(
    devices: Option<&Devices>,
    device: usize,
    change: impl FnOnce(&mut Device) -> Result<(), slots::SlotError>,
) -> Status {
    status_of(|| {
        let devices = required(devices, "devices")?;
        devices.change(|all| Ok(change(&mut all[devices.admit(device)?])?))
    })
}

/// The size of a device's store for tiles. Returns 0 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_tile_store_bytes(geometry: Option<&Geometry>) -> u32 {
    translate(geometry).map_or(0, |geometry| geometry.store_bytes())
}

/// The least size of a device's store for its index. Returns 0 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_index_store_bytes(geometry: Option<&Geometry>) -> u32 {
    translate(geometry).map_or(0, |geometry| geometry.index_bytes())
}

/// Opens `count` devices, or returns null. It reads each index, finishes what a power cut interrupted,
/// and checks the tiles. Stores with no index for this geometry give an empty device, and absent ones
/// a device that is checked when it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_devices_open_at(
    arena: Option<&'static Region>,
    geometry: Option<&Geometry>,
    specs: *const DeviceSpec,
    count: usize,
    file: Text,
    line: c_int,
) -> Option<&'static Devices> {
    let home = Home::new(arena, Origin { file, line }).ok()?;
    // SAFETY: by the crate's contract there are `count` specs, whose stores last as long as the devices.
    unsafe {
        open(
            home,
            translate(geometry).ok()?,
            items(specs, count, "specs").ok()?,
        )
    }
    .ok()
}

/// # Safety
///
/// Each spec's stores must be good for as long as the devices are used.
unsafe fn open(
    home: Home,
    geometry: slots::Geometry,
    specs: &[DeviceSpec],
) -> Outcome<&'static Devices> {
    let count = specs.len();
    if count == 0 {
        return Err(Status::BadArgument.because("there must be at least one device"));
    }
    let (all, rows) = (home.room_for::<Device>(count)?, home.room_for(count)?);
    for (number, spec) in specs.iter().enumerate() {
        expect_no_spare(&spec.spare, "specs")?;
        let name = spec.name.bytes().map(|_| spec.name.required("name"));
        let row = name.map(|name| row_called(name?)).transpose()?;
        // SAFETY: the caller's promise, and each array has room for `count`.
        unsafe {
            let tiles = Medium::new(&spec.tiles, "tiles", true)?;
            let index = Medium::new(&spec.index, "index", true)?;
            let device = home.lend(|arena| Device::open(arena, geometry, tiles, index))?;
            row.inspect(|row| row.publish(&device));
            all.add(number).write(device);
            rows.add(number).write(row);
        }
    }
    // SAFETY: both arrays have been filled, and last as long as the object does.
    home.keep(unsafe {
        Devices {
            all: RefCell::new(slice::from_raw_parts_mut(all.as_ptr(), count)),
            rows: slice::from_raw_parts(rows.as_ptr(), count),
            geometry,
        }
    })
}

/// Launches `game`, a name of at most 28 bytes, with this many slots on each device. Those that it had
/// keep their groups. The others take free slots, and then evict.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_devices_bind(
    devices: Option<&Devices>,
    game: Text,
    slots: usize,
) -> Status {
    status_of(|| {
        let game = game.required("game")?;
        required(devices, "devices")?
            .change(|all| Ok(all.iter_mut().try_for_each(|it| it.bind(game, slots))?))
    })
}

/// Gives the address of a group's first tile, which is the `base` to draw with. It is
/// `MEMPLAN_NOT_FOUND` unless the group is whole, and in one of the running game's slots.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_device_find(
    devices: Option<&Devices>,
    device: usize,
    group: Option<&Group>,
    address: Option<&mut MaybeUninit<u32>>,
) -> Status {
    give(address, "address", || {
        let (id, held) = (
            required(group, "group")?.identity(),
            one_of(devices, device)?,
        );
        match held.find(id) {
            Some(installed) => Ok(installed.address),
            None if held.is_connected() => {
                Err(Status::NotFound
                    .because(format_args!("device {device} does not hold the group")))
            }
            None => Err(Status::Absent.because(format_args!("device {device} is not connected"))),
        }
    })
}

/// Copies `size` bytes of the tiles from `address` on, which lie in one of the running game's groups.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_device_read_tiles(
    devices: Option<&Devices>,
    device: usize,
    address: u32,
    out: *mut c_void,
    size: usize,
) -> Status {
    status_of(|| {
        // SAFETY: by the crate's contract `out` has `size` bytes.
        let out = unsafe { zeroed(out, size, "out") }?;
        Ok(one_of(devices, device)?.read_tiles(address, out)?)
    })
}

/// Empties one of the running game's slots.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_device_erase(
    devices: Option<&Devices>,
    device: usize,
    slot: usize,
) -> Status {
    change_one(devices, device, |device| device.erase(slot))
}

/// Starts again from what a device's stores hold, after one has failed or been away. A load does so
/// by itself.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_device_reconnect(devices: Option<&Devices>, device: usize) -> Status {
    change_one(devices, device, Device::reconnect)
}

/// Describes a physical slot, for tools.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_device_get_slot(
    devices: Option<&Devices>,
    device: usize,
    physical: usize,
    slot: Option<&mut MaybeUninit<Slot>>,
) -> Status {
    give(slot, "slot", || {
        let device = one_of(devices, device)?;
        let slot = device.slots().nth(physical).ok_or_else(|| {
            Status::BadArgument.because(format_args!("a device has no slot {physical}"))
        })?;
        Ok(Slot {
            bank: slot.bank as u32,
            used: slot.used,
            groups: device.groups(physical).count() as u32,
            erasures: slot.erasures,
            virtual_slot: slot.virtual_slot.map_or(-1, |it| it as i32),
            game: field_of(slot.game),
            spare: [0; 4],
        })
    })
}
