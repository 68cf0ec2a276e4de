use std::mem::MaybeUninit;

use memplan::{Arena, BoxPool, GrowingPool, Heap, Map, Pool};

fn region_outlives_buffer() -> Arena<'static> {
    let mut buffer = [MaybeUninit::uninit(); 64];
    Arena::new("frame", &mut buffer)
}

fn region_outlives_map(map: Map<'static>) -> Arena<'static> {
    map.take("frame").unwrap()
}

fn box_outlives_heap(heap: Heap) {
    let _value = heap.boxed(1);
    drop(heap);
}

fn box_outlives_pool(pool: BoxPool<u8>) {
    let _value = pool.boxed(1);
    drop(pool);
}

fn iterator_outlives_pool(pool: Pool<u8>) -> usize {
    let objects = pool.iter();
    drop(pool);
    objects.count()
}

fn pool_outlives_parent(mut arena: Arena) {
    let _pool = GrowingPool::<u8, _>::new("nodes", &arena, 8);
    arena.reset();
}

fn box_is_dropped_after_its_pool(arena: &Arena) {
    let _value;
    let pool = GrowingPool::new("nodes", arena, 8);
    _value = pool.boxed(1);
}

fn box_is_stored_beside_its_pool(arena: &Arena) {
    let both = (GrowingPool::new("nodes", arena, 8), std::cell::Cell::new(None));
    both.1.set(Some(both.0.boxed(1)));
}

fn main() {}
