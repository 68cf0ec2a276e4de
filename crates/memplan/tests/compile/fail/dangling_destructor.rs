use std::mem::MaybeUninit;

use memplan::{Arena, Pool};

struct Reader<'a>(&'a u8);

impl Drop for Reader<'_> {
    fn drop(&mut self) {}
}

fn in_pool(buffer: &mut [MaybeUninit<u8>]) {
    let mut pool = Pool::new("readers", buffer);
    let local = 1;
    pool.insert(Reader(&local));
}

fn in_box(arena: &Arena) {
    let _reader;
    let local = 1;
    _reader = arena.boxed(Reader(&local));
}

fn main() {}
