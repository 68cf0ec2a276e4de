//! The program's frame count.

use crate::call_stack;
use crate::sync::{AtomicUsize, Ordering::Relaxed};

static FRAMES: AtomicUsize = AtomicUsize::new(0);

/// Marks the end of a frame, for the whole program: for tags, the [`Recorder`](crate::Recorder), and
/// a check of the [`CallStack`](crate::CallStack).
///
/// ```
/// let before = memplan::frame_number();
/// memplan::end_frame();
/// assert!(memplan::frame_number() > before);
/// ```
#[track_caller]
pub fn end_frame() {
    crate::tag::end_frame();
    crate::report::external::end_frame();
    call_stack::check_frame();
    crate::capture::end_frame();
    FRAMES.fetch_add(1, Relaxed);
}

/// How many frames have ended. It wraps after 2³² of them.
#[inline]
pub fn frame_number() -> u32 {
    FRAMES.load(Relaxed) as u32
}
