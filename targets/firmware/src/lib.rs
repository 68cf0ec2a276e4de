//! How the firmware ends on a Cortex-M. It talks to the emulator by semihosting.

#![no_std]
#![cfg(target_arch = "arm")]

use core::panic::PanicInfo;

// It provides the critical section.
use cortex_m as _;
use cortex_m_rt::{ExceptionFrame, exception};
use cortex_m_semihosting::{debug, hprintln};

/// Stops the emulator, which exits with 0 or 1.
pub fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    hprintln!("panic: {}", info.message());
    exit(debug::EXIT_FAILURE)
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    hprintln!("hard fault at {:#x}", frame.pc());
    exit(debug::EXIT_FAILURE)
}
