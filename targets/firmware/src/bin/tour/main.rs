//! Uses each kind of region in two banks of RAM, loads art, and prints the maps and a capture. Then it
//! makes two mistakes on purpose, and the second ends it.

#![no_std]
#![no_main]

extern crate alloc;

mod art;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::alloc::Layout;

use cortex_m_rt::entry;
use cortex_m_semihosting::{debug, hio, hprintln};
use memplan::{
    Arena, CallStack, Heap, JoinedHeap, KIB, Pool, Recorder, Reserved, Stack, StaticBytes,
    memory_map,
};

memory_map! {
    struct Memory: 88 * KIB {
        frame: Arena = KIB,
        ui: Stack = KIB,
        sparks: Pool<u32> = 16,
        #[global_allocator(range)]
        heap: Heap = 8 * KIB,
        assets: Arena = 56 * KIB,
    }
}

memory_map! {
    #[origin(0x2100_0000)]
    #[unsafe(link_section = ".psram")]
    struct Psram: 128 * KIB {
        tiles: Reserved = 40 * KIB,
        #[global_allocator(range)]
        far: Heap = 32 * KIB,
    }
}

#[global_allocator]
static HEAP: JoinedHeap<2> = JoinedHeap::new("both", [Memory::heap(), Psram::far()]);

static RECORDING: StaticBytes<{ 20 * KIB }> = StaticBytes::new();

unsafe extern "C" {
    static mut _stack_end: u8;
    static mut _stack_start: u8;
}

#[entry]
fn main() -> ! {
    memplan::set_fault_handler(|fault| hprintln!("handler: {}", fault.problem));
    let (mut memory, mut psram) = (Memory::take().unwrap(), Psram::take().unwrap());
    HEAP.list();
    let range = &raw mut _stack_end..&raw mut _stack_start;
    // SAFETY: the linker script gives this range to the stack alone, and `main` never returns.
    let _stack = unsafe { CallStack::painted(range, 32 * KIB, Some(memory.monitor())) };
    let maps = [memory.monitor(), psram.monitor()];
    let recorder = Recorder::start_maps_in("tour", &maps, RECORDING.take().unwrap()).unwrap();

    play(&mut memory);
    outgrow_a_bank();
    art::load_and_compare(&memory.assets, &mut psram.tiles).unwrap();
    memory.verify().and(psram.verify()).unwrap();
    CallStack::check();
    memory.publish();
    psram.publish();
    hprintln!("{}\n{}", memory.monitor(), psram.monitor());
    let mut port = hio::hstdout().unwrap();
    recorder.write_to(&mut port, &memory.regions()).unwrap();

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

/// Grows a list until it has to move to the second bank.
fn outgrow_a_bank() {
    let mut squares = Vec::new();
    (0..4096u32).for_each(|it| squares.push(it * it));
    let is_right = (0..).zip(&squares).all(|(it, &square)| square == it * it);
    let (bank, used) = (squares.as_ptr().addr() >> 24, HEAP.used());
    hprintln!("squares: {}, {} B in bank {:#x}", is_right, used, bank);
}
