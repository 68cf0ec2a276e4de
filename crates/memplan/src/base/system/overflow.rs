//! Whether overflow is counted, for regions and tags alike.

use super::environment::variable;
use crate::base::CHECKED;
use crate::base::sync::AtomicU8;
use crate::base::sync::Ordering::Relaxed;

/// A `bool`, or `UNDECIDED`. A lazy static would not do: it may block, which a browser forbids.
static IS_COUNTED: AtomicU8 = AtomicU8::new(UNDECIDED);
const UNDECIDED: u8 = 2;

/// Never in a release build.
pub(crate) fn is_counted() -> bool {
    if CHECKED && IS_COUNTED.load(Relaxed) == UNDECIDED {
        let is_on = variable(c"MEMPLAN_OVERFLOW", |it| !it.is_empty() && it != c"0") == Some(true);
        let _ = IS_COUNTED.compare_exchange(UNDECIDED, is_on.into(), Relaxed, Relaxed);
    }
    CHECKED && IS_COUNTED.load(Relaxed) == u8::from(true)
}

#[allow(dead_code, reason = "a release build never overflows")]
pub(crate) fn set_counted(is_on: bool) {
    IS_COUNTED.store(is_on.into(), Relaxed);
}
