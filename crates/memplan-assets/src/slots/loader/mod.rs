//! Bringing several devices to a configuration, a little in each frame.

mod configuration;
mod lane;
mod link;
mod progress;

use core::fmt;

use memplan::Arena;

use self::configuration::{Configuration, GroupKey};
use self::lane::Lane;
pub use self::link::Link;
pub use self::progress::{Progress, State};
use super::geometry::at_most;
use super::{Device, Geometry, SlotError, Store};
use crate::pack::{Decoder, Pack, Storage};

/// Sends devices the groups that they lack.
///
/// A configuration is a list of group names for each virtual slot. Give every call of one load the
/// same pack, and the same devices in the same order.
///
/// ```
#[doc = include_str!("../example.txt")]
/// devices[0].bind("dungeon", 1)?;
/// loader.start(&mut pack, &devices, &[&["cave"]])?;
/// while !loader.poll(&mut pack, &mut devices, 256)?.is_done() {
///     // Draw a frame of the loading screen.
/// }
/// assert!(devices[0].find(pack.group("cave")?.id).is_some());
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
pub struct Loader<'m> {
    configuration: Configuration<'m>,
    lanes: &'m mut [Option<Lane<'m>>],
    /// How many of the lanes the load uses.
    devices: usize,
    /// The lane whose turn is next.
    turn: usize,
    link: Link,
}

impl<'m> Loader<'m> {
    /// A loader for up to `devices` devices, each of which takes a [`Decoder`] from the arena.
    pub fn new(
        arena: &'m Arena<'_>,
        geometry: Geometry,
        devices: usize,
        link: Link,
    ) -> Result<Self, SlotError> {
        let groups = usize::from(geometry.slots_per_game) * usize::from(geometry.groups_per_slot);
        let configuration = Configuration {
            wanted: arena.try_alloc_slice(groups, None)?,
            len: 0,
        };
        let lanes = arena.try_alloc_slice_with(devices, |_| None)?;
        for lane in &mut *lanes {
            *lane = Some(Lane::new(Decoder::new(arena)?));
        }
        Ok(Self {
            configuration,
            lanes,
            devices: 0,
            turn: 0,
            link,
        })
    }

    /// Launches `game` with one slot for each list, and loads the lists before it returns, as far as
    /// the devices are there. An impossible configuration evicts nothing.
    pub fn bootstrap<S: Storage, T: Store, I: Store>(
        &mut self,
        pack: &mut Pack<'_, S>,
        devices: &mut [Device<'_, T, I>],
        game: &str,
        slots: &[&[&str]],
    ) -> Result<Progress, SlotError> {
        self.bootstrap_with(pack, devices, game, slots)
    }

    /// Like [`bootstrap`](Self::bootstrap), for the groups' names or numbers. For the C API alone.
    #[doc(hidden)]
    #[allow(private_bounds, reason = "there are only the two keys")]
    pub fn bootstrap_with<S: Storage, T: Store, I: Store, K: GroupKey>(
        &mut self,
        pack: &mut Pack<'_, S>,
        devices: &mut [Device<'_, T, I>],
        game: &str,
        slots: &[impl AsRef<[K]>],
    ) -> Result<Progress, SlotError> {
        self.configure(pack, devices, slots)?;
        for device in &mut *devices {
            device.bind(game, slots.len())?;
        }
        self.start_with(pack, devices, slots)?;
        while self.poll(pack, devices, u32::MAX)?.state == State::Loading {}
        Ok(self.progress())
    }

    /// Cancels any load, and starts one on devices that are bound. Nothing is written yet, and a
    /// slot whose list is empty is left alone.
    pub fn start<S: Storage, T: Store, I: Store>(
        &mut self,
        pack: &mut Pack<'_, S>,
        devices: &[Device<'_, T, I>],
        slots: &[&[&str]],
    ) -> Result<(), SlotError> {
        self.start_with(pack, devices, slots)
    }

    /// Like [`start`](Self::start), for the groups' names or numbers. For the C API alone.
    #[doc(hidden)]
    #[allow(private_bounds, reason = "there are only the two keys")]
    pub fn start_with<S: Storage, T: Store, I: Store, K: GroupKey>(
        &mut self,
        pack: &mut Pack<'_, S>,
        devices: &[Device<'_, T, I>],
        slots: &[impl AsRef<[K]>],
    ) -> Result<(), SlotError> {
        self.configure(pack, devices, slots)?;
        for device in devices {
            let bound = device.game().map_or(0, |(_, bound)| bound);
            if slots.len() > bound {
                return Err(SlotError::Unbound {
                    slot: slots.len() - 1,
                    bound,
                });
            }
        }
        for (lane, device) in self.lanes.iter_mut().flatten().zip(devices) {
            lane.start(device, &self.configuration);
        }
        (self.devices, self.turn) = (devices.len(), 0);
        Ok(())
    }

    /// Sends at most `max_bytes`, and no more than the link carries, shared evenly among the
    /// devices that need some. An error stops one device; later polls serve the others.
    pub fn poll<S: Storage, T: Store, I: Store>(
        &mut self,
        pack: &mut Pack<'_, S>,
        devices: &mut [Device<'_, T, I>],
        max_bytes: u32,
    ) -> Result<Progress, SlotError> {
        at_most("devices", self.devices as u64, devices.len() as u64)?;
        if !matches!(self.progress().state, State::Loading | State::Waiting) {
            return Ok(self.progress());
        }
        let lanes = &mut self.lanes[..self.devices];
        for (lane, device) in lanes.iter_mut().flatten().zip(&mut *devices) {
            if lane.progress.state != State::Failed {
                lane.greet(device, &self.configuration)
                    .or_else(|error| stop(lane, error))?;
            }
        }
        let mut left = max_bytes.min(self.link.tick());
        loop {
            let busy = lanes
                .iter()
                .flatten()
                .filter(|lane| lane.progress.state == State::Loading)
                .count();
            if busy == 0 || left == 0 {
                return Ok(self.progress());
            }
            let share = (left / busy as u32).max(1);
            for _ in 0..lanes.len() {
                if left == 0 {
                    break;
                }
                let turn = self.turn;
                self.turn = (turn + 1) % lanes.len();
                if let Some(lane) = lanes[turn]
                    .as_mut()
                    .filter(|lane| lane.progress.state == State::Loading)
                {
                    let before = lane.progress.sent;
                    lane.send(pack, &mut devices[turn], &self.configuration, share)
                        .or_else(|error| stop(lane, error))?;
                    left -= (lane.progress.sent - before) as u32;
                }
            }
        }
    }

    /// Stops the load. The groups that it finished stay installed.
    pub fn cancel(&mut self) {
        for lane in self.lanes.iter_mut().flatten() {
            lane.stop(State::Idle);
        }
    }

    /// The figures of all devices together.
    pub fn progress(&self) -> Progress {
        self.devices().reduce(Progress::and).unwrap_or_default()
    }

    /// The figures of each device.
    pub fn devices(&self) -> impl Iterator<Item = Progress> {
        self.lanes[..self.devices]
            .iter()
            .flatten()
            .map(|lane| lane.progress)
    }

    fn configure<S: Storage, T: Store, I: Store, K: GroupKey>(
        &mut self,
        pack: &mut Pack<'_, S>,
        devices: &[Device<'_, T, I>],
        slots: &[impl AsRef<[K]>],
    ) -> Result<(), SlotError> {
        self.cancel();
        at_most("devices", devices.len() as u64, self.lanes.len() as u64)?;
        devices
            .iter()
            .try_for_each(|device| self.configuration.set(pack, &device.geometry(), slots))
    }
}

impl fmt::Debug for Loader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader")
            .field("progress", &self.progress())
            .finish_non_exhaustive()
    }
}

/// Absence pauses a lane. Any other error ends it, and is passed on.
fn stop(lane: &mut Lane<'_>, error: SlotError) -> Result<(), SlotError> {
    if error.is_absence() {
        lane.stop(State::Waiting);
        return Ok(());
    }
    lane.stop(State::Failed);
    Err(error)
}
