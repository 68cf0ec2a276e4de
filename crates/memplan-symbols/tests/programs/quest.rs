use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;

struct Counting;

unsafe impl GlobalAlloc for Counting {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        black_box(unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Enemy(Vec<u8>);

impl Clone for Enemy {
    #[inline(never)]
    fn clone(&self) -> Self {
        black_box(Enemy(Vec::with_capacity(self.0.len() + 30_000))) // clone
    }
}

#[inline(never)]
fn reserve_seats(count: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(count)) // seats
}

#[inline(always)]
fn add_props() {
    black_box(Vec::<u8>::with_capacity(50_000)); // props
}

#[derive(Clone)]
struct Tile(#[allow(dead_code)] u8);

#[inline(never)]
fn load() {
    reserve_seats(black_box(10_000));
    shelf::stock(1_u8, black_box(20_000)); // stock
    black_box(black_box(vec![Enemy(Vec::new())]).clone());
    let mut tiles = Vec::with_capacity(40_001);
    tiles.resize(40_000, Tile(1));
    let copy: fn(&Vec<Tile>) -> Vec<Tile> = black_box(Clone::clone);
    black_box(copy(&tiles)); // tiles
    add_props();
}

fn main() {
    load();
    black_box(());
}
