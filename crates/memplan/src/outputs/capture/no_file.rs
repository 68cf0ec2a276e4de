//! Without std a capture is only ever streamed.

use super::format::Ending;
use super::locks::{Reader, Sinks};
use crate::base::fault::Fault;

pub(super) struct FileSink;

impl FileSink {
    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn is_due(&mut self, _fault: &Fault<'_>) -> bool {
        false
    }
}

pub(super) fn save_or_complain(_reader: &Reader<'_>, _sinks: &mut Sinks, _ending: Ending) {}

pub(super) fn open_from_environment() {}

pub(super) fn stop_snapshots() {}
