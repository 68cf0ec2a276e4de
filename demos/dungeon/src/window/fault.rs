//! A budget that is blown on purpose, and the error screen that the fault handler draws.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use memplan::{Arena, Fault, KIB};

use super::bitmap::Bitmap;
use super::{PAGE, keys};

pub const ZOOM: i16 = 2;

thread_local! {
    static SCREEN: Cell<Option<Bitmap>> = const { Cell::new(None) };
}

/// Asks `frame` for more than it has, and gives the error screen. There is none if overflow is
/// being counted, since the system then lends the rest.
pub fn provoke(frame: &Arena) -> Option<Bitmap> {
    memplan::set_fault_handler(draw_screen);
    // The plain verb panics once the handler returns, and leaves the arena as it was.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        for _ in 0..=frame.budget() / (6 * KIB) {
            frame.alloc_slice(6 * KIB, 0u8);
        }
    }));
    memplan::set_fault_handler(memplan::print_fault);
    outcome.err().and_then(|_| SCREEN.take())
}

/// The system allocator serves a handler, so the bitmap is not the game's to budget.
fn draw_screen(fault: &Fault) {
    memplan::print_fault(fault);
    if fault.is_fatal {
        let mut screen = Bitmap::transparent((PAGE[0] / ZOOM) as u32, (keys::TOP / ZOOM) as u32);
        let Ok(()) = memplan::draw_fault(fault, &mut screen);
        SCREEN.set(Some(screen));
    }
}
