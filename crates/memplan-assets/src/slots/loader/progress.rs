//! How far a load has come.

use crate::slots::Label;

/// Where a load stands. Over several devices, it is the last of these that any of them is in.
///
/// ```
#[doc = include_str!("../example.txt")]
/// devices[0].bind("dungeon", 1)?;
/// loader.start(&mut pack, &devices, &[&["cave"]])?;
/// assert_eq!(loader.poll(&mut pack, &mut devices, 1)?.state, State::Loading);
/// loader.cancel();
/// assert_eq!(loader.progress().state, State::Idle);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum State {
    /// Every group is installed.
    Done,
    /// No load was started, or it was cancelled.
    #[default]
    Idle,
    /// A poll returned an error for the device. Start again to retry.
    Failed,
    /// The device is away. Polling goes on with it when it returns.
    Waiting,
    /// There is more to send.
    Loading,
}

/// The figures of a load, on one device or all.
///
/// ```
#[doc = include_str!("../example.txt")]
/// devices[0].bind("dungeon", 1)?;
/// loader.start(&mut pack, &devices, &[&["cave"]])?;
/// let progress = loader.poll(&mut pack, &mut devices, 4)?;
/// assert_eq!(progress.sent, 4);
/// println!("loading: {}%", 100 * progress.sent / progress.total);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Where the load stands.
    pub state: State,
    /// The bytes of compressed stream sent so far.
    pub sent: u64,
    /// The bytes sent and still to send. It grows when a device needs some again.
    pub total: u64,
    /// The group that is being sent.
    pub group: Option<Label>,
}

impl Progress {
    /// Whether every group is installed.
    pub fn is_done(&self) -> bool {
        self.state == State::Done
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            state: self.state.max(other.state),
            sent: self.sent + other.sent,
            total: self.total + other.total,
            group: self.group.or(other.group),
        }
    }
}
