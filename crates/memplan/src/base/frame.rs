//! The program's frame count.

use crate::base::sync::{AtomicUsize, Ordering::Relaxed};

static FRAMES: AtomicUsize = AtomicUsize::new(0);

/// How many frames have ended. It wraps after 2³² of them.
#[inline]
pub fn frame_number() -> u32 {
    FRAMES.load(Relaxed) as u32
}

pub(crate) fn count_frame() {
    FRAMES.fetch_add(1, Relaxed);
}
