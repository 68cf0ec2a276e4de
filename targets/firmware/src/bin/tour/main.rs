//! Uses each kind of region, loads art, and prints the map. Then it makes two mistakes on purpose,
//! and the second ends it.

#![no_std]
#![no_main]

extern crate alloc;

mod art;

use alloc::collections::BTreeMap;
use core::alloc::Layout;

use cortex_m_rt::entry;
use cortex_m_semihosting::{debug, hprintln};
use memplan::{Arena, CallStack, Heap, KIB, Pool, Reserved, Stack, memory_map};

memory_map! {
    struct Memory: 128 * KIB {
        frame: Arena = KIB,
        ui: Stack = KIB,
        sparks: Pool<u32> = 16,
        #[global_allocator]
        heap: Heap = 8 * KIB,
        assets: Arena = 56 * KIB,
        tiles: Reserved = 40 * KIB,
    }
}

unsafe extern "C" {
    static mut _stack_end: u8;
    static mut _stack_start: u8;
}

#[entry]
fn main() -> ! {
    memplan::set_fault_handler(|fault| hprintln!("handler: {}", fault.problem));
    let mut memory = Memory::take().unwrap();
    let range = &raw mut _stack_end..&raw mut _stack_start;
    // SAFETY: the linker script gives this range to the stack alone, and `main` never returns.
    let _stack = unsafe { CallStack::painted(range, 32 * KIB, Some(memory.monitor())) };

    play(&mut memory);
    art::load_and_compare(&memory.assets, &mut memory.tiles).unwrap();
    memory.verify().unwrap();
    CallStack::check();
    memory.publish();
    hprintln!("{}", memory.monitor());

    if memplan::CHECKED {
        let name = memory.ui.alloc_layout(Layout::new::<[u8; 8]>()); // overrun
        // SAFETY: in a checked build the ninth byte is the block's canary, inside the region.
        unsafe { name.write_bytes(b'x', 9) };
        hprintln!("verify: {}", memory.verify().unwrap_err());
    }
    memory.frame.alloc_slice(2 * KIB, 0u8); // blown budget
    firmware::exit(debug::EXIT_SUCCESS)
}

/// Each frame lights a spark that lasts ten, and tallies how many are alight.
fn play(memory: &mut Memory) {
    let mut frames_by_sparks = BTreeMap::<usize, u32>::new();
    for frame in 0..60 {
        memory.sparks.retain(|_, lit| frame - *lit < 10);
        memory.sparks.insert(frame);
        *frames_by_sparks.entry(memory.sparks.len()).or_default() += 1;

        let menu = memory.ui.boxed([frame; 25]);
        let shades = memory.frame.alloc_slice(memory.sparks.len(), [0u32; 4]);
        shades.fill([menu[24]; 4]);
        drop(menu);
        memory.frame.reset();
        memplan::end_frame();
    }
    hprintln!("frames with ten sparks: {}", frames_by_sparks[&10]);
}
