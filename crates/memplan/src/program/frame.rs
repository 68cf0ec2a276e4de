//! The end of a frame.

use super::{call_stack, tag};
use crate::base::fault::postponed;
use crate::base::report::external;
use crate::base::{frame, hooks};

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
    postponed::tell_all();
    tag::end_frame();
    external::end_frame();
    call_stack::check_frame();
    if let Some(record) = hooks::RECORD_FRAME.get() {
        record();
    }
    frame::count_frame();
}
