//! A map, asset slots and an offset allocator on a RISC-V core with no atomic instructions. It is
//! linked and not run, so it has no start-up code: a loader must set the stack pointer.

#![no_std]
#![no_main]

use core::hint::black_box;
use core::panic::PanicInfo;

use memplan::{Arena, Heap, KIB, Reserved, memory_map};
use memplan_assets::slots::{Device, Geometry, RamStore};
use memplan_gpu::OffsetHeap;

const GEOMETRY: Geometry = {
    let mut geometry = Geometry::SIFTEO;
    (geometry.tiles_per_slot, geometry.groups_per_slot) = (16, 1);
    geometry
};

memory_map! {
    struct Memory: 64 * KIB {
        assets: Arena = 8 * KIB,
        tiles: Reserved = GEOMETRY.store_bytes() as usize,
        index: Reserved = GEOMETRY.index_bytes() as usize,
        #[global_allocator]
        heap: Heap = 32 * KIB,
    }
}

// SAFETY: nothing else has this name, which the linker takes as the entry point.
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    let mut memory = Memory::take().unwrap();
    let [tiles, index] = [memory.tiles.bytes_mut(), memory.index.bytes_mut()].map(RamStore::new);
    let mut device = Device::open(&memory.assets, GEOMETRY, tiles, index).unwrap();
    device.bind("game", 1).unwrap();
    black_box(OffsetHeap::new("vram", 1 << 16).alloc(1000, 4));
    memplan::end_frame();
    halt()
}

#[panic_handler]
fn panic(_: &PanicInfo<'_>) -> ! {
    halt()
}

fn halt() -> ! {
    loop {
        riscv::asm::wfi();
    }
}
