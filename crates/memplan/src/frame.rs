//! The program's frame count.

use crate::sync::{AtomicUsize, Ordering::Relaxed};

static FRAMES: AtomicUsize = AtomicUsize::new(0);

/// Marks the end of a frame, for the whole program.
///
/// ```
/// let before = memplan::frame_number();
/// memplan::end_frame();
/// assert!(memplan::frame_number() > before);
/// ```
#[track_caller]
pub fn end_frame() {
    crate::tag::end_frame();
    FRAMES.fetch_add(1, Relaxed);
}

/// How many frames have ended. It wraps after 2³² of them.
#[inline]
pub fn frame_number() -> u32 {
    FRAMES.load(Relaxed) as u32
}
