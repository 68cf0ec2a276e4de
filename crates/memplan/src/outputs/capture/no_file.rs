//! Without std a capture is only ever streamed.

use super::recording::Recording;
use super::write::Ending;

pub(super) struct Destination;

impl Destination {
    pub(super) fn from_environment() -> Self {
        Self
    }
}

pub(super) fn save_or_complain(recording: &mut Recording, _ending: Ending) {
    let Destination = recording.destination;
}
