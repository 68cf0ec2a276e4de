//! talc as the global allocator, to compare with: the same 4 KiB, behind a critical section too.

use core::cell::Cell;

use critical_section::RestoreState;
use talc::TalcLock;
use talc::lock_api::{GuardNoSend, RawMutex};
use talc::source::Claim;

static mut BYTES: [u8; 4096] = [0; 4096];

#[global_allocator]
// SAFETY: nothing else names the bytes.
static HEAP: TalcLock<Section, Claim> = TalcLock::new(unsafe { Claim::array(&raw mut BYTES) });

struct Section(Cell<RestoreState>);

// SAFETY: the cell is used only inside the critical section.
unsafe impl Sync for Section {}

// SAFETY: the section keeps all other code out, and talc never locks twice.
unsafe impl RawMutex for Section {
    const INIT: Self = Self(Cell::new(RestoreState::invalid()));
    type GuardMarker = GuardNoSend;

    fn lock(&self) {
        // SAFETY: talc unlocks before it returns, so sections nest.
        self.0.set(unsafe { critical_section::acquire() });
    }

    fn try_lock(&self) -> bool {
        self.lock();
        true
    }

    unsafe fn unlock(&self) {
        // SAFETY: this is the state that `lock` got.
        unsafe { critical_section::release(self.0.get()) };
    }
}
