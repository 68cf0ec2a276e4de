//! Bringing devices to a list of groups for each slot.

use core::cell::{RefCell, RefMut};
use core::ffi::{c_char, c_int};
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use memplan_assets::slots::{self, Link, State};

use super::Home;
use super::devices::{Device, Devices, field_of};
use super::pack::{Pack, Reader, reader};
use crate::origin::Origin;
use crate::region::Region;
use crate::status::{Outcome, Status, exclusive, give, items, required, status_of};
use crate::text::Text;

/// Sends devices the groups that they lack. It lasts until its arena is reset.
pub struct Loader {
    devices: &'static Devices,
    load: RefCell<Load>,
}

struct Load {
    loader: slots::Loader<'static>,
    /// That of the last load to be started.
    pack: Option<NonNull<Pack>>,
}

/// The groups that one slot should hold. A slot whose list is empty is left alone.
#[derive(Debug)]
#[repr(C)]
pub struct SlotList {
    /// Their numbers in the pack.
    pub groups: *const u32,
    /// How many there are.
    pub count: usize,
}

/// A list that has as many groups as it says.
#[repr(transparent)]
struct Listed(SlotList);

impl AsRef<[u32]> for Listed {
    fn as_ref(&self) -> &[u32] {
        // SAFETY: this type's invariant.
        unsafe { items(self.0.groups, self.0.count, "groups") }.unwrap_or_default()
    }
}

/// Where a load stands. Over several devices, it is the last of these that any of them is in.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub enum LoadState {
    /// Every group is installed.
    Done = 0,
    /// No load was started, or it was cancelled.
    Idle = 1,
    /// A poll returned an error for the device. Start again to retry.
    Failed = 2,
    /// The device is away. Polling goes on with it when it returns.
    Waiting = 3,
    /// There is more to send.
    Loading = 4,
}

/// The figures of a load, on one device or all.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Progress {
    /// Where it stands.
    pub state: LoadState,
    /// The compressed bytes sent so far.
    pub sent: u64,
    /// Those sent and still to send. It grows when a device needs some again.
    pub total: u64,
    /// The start of the name of the group that is being sent, or an empty string.
    pub group: [c_char; 32],
    /// Room for later versions, which reads as zero.
    pub spare: [u64; 4],
}

impl From<slots::Progress> for Progress {
    fn from(progress: slots::Progress) -> Self {
        Self {
            state: match progress.state {
                State::Done => LoadState::Done,
                State::Idle => LoadState::Idle,
                State::Waiting => LoadState::Waiting,
                State::Loading => LoadState::Loading,
                _ => LoadState::Failed,
            },
            sent: progress.sent,
            total: progress.total,
            group: field_of(progress.group),
            spare: [0; 4],
        }
    }
}

fn load_of(loader: Option<&Loader>) -> Outcome<(RefMut<'_, Load>, &'static Devices)> {
    let loader = required(loader, "loader")?;
    Ok((exclusive(&loader.load, "loader")?, loader.devices))
}

/// Makes `pack` the load's, and has `start` begin it.
///
/// # Safety
///
/// There must be `count` lists, each with as many groups as it says.
unsafe fn begin(
    (loader, pack): (Option<&Loader>, Option<&Pack>),
    (lists, count): (*const SlotList, usize),
    start: impl FnOnce(&mut slots::Loader<'static>, &mut Reader, &mut [Device], &[Listed]) -> Outcome,
) -> Outcome {
    // SAFETY: the caller's promise, and the two types have one layout.
    let lists = unsafe {
        let lists = items(lists.cast::<Listed>(), count, "lists")?;
        for Listed(list) in lists {
            items(list.groups, list.count, "groups")?;
        }
        lists
    };
    let ((mut load, devices), mut reader) = (load_of(loader)?, reader(pack)?);
    devices.change(|all| {
        load.pack = pack.map(NonNull::from);
        start(&mut load.loader, &mut reader, all, lists)
    })
}

/// A loader for `devices`, or null. It takes under 48 KiB of the arena for each of them.
///
/// The way to them carries `bytes_per_second` of compressed tiles, and it will be polled
/// `polls_per_second` times. With both 0, a poll's `max_bytes` is the only limit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_loader_create_at(
    arena: Option<&'static Region>,
    devices: Option<&'static Devices>,
    bytes_per_second: u32,
    polls_per_second: u32,
    file: Text,
    line: c_int,
) -> Option<&'static Loader> {
    let create = || {
        let home = Home::new(arena, Origin { file, line })?;
        let devices = required(devices, "devices")?;
        let link = match (bytes_per_second, polls_per_second) {
            (0, 0) => Link::UNLIMITED,
            (1.., 1..) => Link::new(bytes_per_second, polls_per_second),
            _ => return Err(Status::BadArgument.because("both rates must be 0, or neither")),
        };
        let loader =
            home.lend(|arena| slots::Loader::new(arena, devices.geometry, devices.count(), link))?;
        let load = RefCell::new(Load { loader, pack: None });
        home.keep(Loader { devices, load })
    };
    create().ok()
}

/// Launches `game` with a slot for each of the `count` lists, and loads them before it returns, as far
/// as the devices are there. Lists that cannot fit are `MEMPLAN_BAD_PLAN`, and evict nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_loader_bootstrap(
    loader: Option<&Loader>,
    pack: Option<&Pack>,
    game: Text,
    lists: *const SlotList,
    count: usize,
) -> Status {
    status_of(|| {
        let game = game.required("game")?;
        // SAFETY: by the crate's contract the lists are as they say.
        unsafe {
            begin(
                (loader, pack),
                (lists, count),
                |loader, reader, all, lists| {
                    Ok(loader.bootstrap_with(reader, all, game, lists).map(drop)?)
                },
            )
        }
    })
}

/// Cancels any load, and starts one on devices that are bound. Nothing is written yet. The lists are
/// copied, and the pack must last for as long as the load is loading or waiting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_loader_start(
    loader: Option<&Loader>,
    pack: Option<&Pack>,
    lists: *const SlotList,
    count: usize,
) -> Status {
    // SAFETY: by the crate's contract the lists are as they say.
    status_of(|| unsafe {
        begin(
            (loader, pack),
            (lists, count),
            |loader, reader, all, lists| Ok(loader.start_with(reader, all, lists)?),
        )
    })
}

/// Sends at most `max_bytes`, shared evenly among the devices that need some. An error stops one
/// device, and later polls serve the others. Either way `progress` is that of all, unless it is null.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_loader_poll(
    loader: Option<&Loader>,
    max_bytes: u32,
    progress: Option<&mut MaybeUninit<Progress>>,
) -> Status {
    let progress = progress.map(|out| out.write(slots::Progress::default().into()));
    status_of(|| {
        let (mut load, devices) = load_of(loader)?;
        // Once the load is over, its pack may be gone.
        let is_under_way = matches!(
            load.loader.progress().state,
            State::Loading | State::Waiting
        );
        let polled = load.pack.filter(|_| is_under_way).map_or(Ok(()), |pack| {
            // SAFETY: by the crate's contract it lasts while the load is under way.
            let mut reader = reader(Some(unsafe { pack.as_ref() }))?;
            devices.change(|all| Ok(load.loader.poll(&mut reader, all, max_bytes).map(drop)?))
        });
        if let Some(progress) = progress {
            *progress = load.loader.progress().into();
        }
        polled
    })
}

/// Gives the progress of one device.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_loader_get_progress(
    loader: Option<&Loader>,
    device: usize,
    progress: Option<&mut MaybeUninit<Progress>>,
) -> Status {
    give(progress, "progress", || {
        let (load, devices) = load_of(loader)?;
        let progress = load.loader.devices().nth(devices.admit(device)?);
        Ok(progress.unwrap_or_default().into())
    })
}

/// Stops the load. The groups that it finished stay installed.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_loader_cancel(loader: Option<&Loader>) -> Status {
    status_of(|| load_of(loader).map(|(mut load, _)| load.loader.cancel()))
}
