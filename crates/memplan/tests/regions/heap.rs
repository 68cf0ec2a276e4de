//! What a heap adds: its own verbs, and figures about its free space.

use std::iter;

use memplan::{CHECKED, Heap, KIB};

use crate::support::{layout, panic_message};

#[test]
fn the_largest_free_block_is_exactly_what_fits() {
    mapped!(heap: Heap = 64 * KIB);
    let mut blocks = Vec::from_iter((1..30).map(|len| heap.boxed_iter(0..len * 20u32)));
    blocks.retain(|block| block.len() % 3 == 0);
    let largest = heap.largest_free();
    assert!(CHECKED || heap.try_alloc_layout(layout(largest + 1, 16)).is_err());
    assert!(heap.try_alloc_layout(layout(largest, 16)).is_ok());
}

#[test]
fn fragmentation_rises_with_holes_and_falls_when_they_merge() {
    let mut buffer = Box::new_uninit_slice(64 * KIB);
    let heap = Heap::new("scripts", &mut buffer);
    let (whole, free) = (heap.largest_free(), heap.remaining());
    assert!(whole > 60 * KIB && heap.fragmentation() < 0.01);

    let mut blocks = Vec::from_iter((0..).map_while(|number| heap.try_boxed([number; 64]).ok()));
    blocks.retain(|block| block[0] % 2 == 0u32);
    assert!(heap.fragmentation() > 0.9);
    let full = heap.try_alloc_layout(layout(4 * KIB, 16)).unwrap_err();
    assert!(
        CHECKED
            || full
                .to_string()
                .ends_with("are free, but not in one aligned piece")
    );

    blocks.clear();
    assert_eq!(
        (heap.largest_free(), heap.remaining(), heap.used()),
        (whole, free, 0)
    );
}

#[test]
fn small_freed_blocks_merge_for_a_large_request() {
    let mut buffer = Box::new_uninit_slice(32 * KIB);
    let heap = Heap::new("scripts", &mut buffer);
    let whole = heap.largest_free();
    drop(Vec::from_iter(iter::from_fn(|| heap.try_boxed(0u128).ok())));
    assert!(heap.try_alloc_layout(layout(whole, 16)).is_ok());
}

#[test]
fn raw_blocks_are_resized_and_freed() {
    mapped!(heap: Heap = 16 * KIB);
    let [small, large, too_large] = [8, 4 * KIB, 32 * KIB].map(|size| layout(size, 8));
    let block = heap.alloc_layout(small);
    // SAFETY: each call gets the live block with its current layout, and the word is initialised.
    unsafe {
        block.cast().write(0x0102_0304_0506_0708u64);
        let block = heap.resize(block, small, large);
        assert_eq!(
            heap.try_resize(block, large, too_large)
                .unwrap_err()
                .requested,
            32 << 10
        );
        assert!(panic_message(|| heap.resize(block, large, too_large)).contains("`heap` is full"));
        assert_eq!(block.cast::<u64>().read(), 0x0102_0304_0506_0708);
        heap.free(block, large);
    }
    assert_eq!((heap.used(), heap.failures()), (0, 2));
}

#[test]
fn a_block_that_grows_moves_down_into_free_room() {
    let mut buffer = Box::new_uninit_slice(64 * KIB);
    let heap = Heap::new("scripts", &mut buffer);
    let [old, new] = [24 * KIB, 56 * KIB].map(|size| layout(size, 16));
    let below = heap.boxed_iter(iter::repeat_n(0u8, 24 * KIB));
    let block = heap.alloc_layout(old);
    drop(below);
    // SAFETY: each call gets the live block with its current layout, and reads what was written.
    unsafe {
        (0..old.size()).for_each(|at| block.add(at).write((at % 251) as u8));
        let block = heap.try_resize(block, old, new).unwrap();
        assert!((0..old.size()).all(|at| block.add(at).read() == (at % 251) as u8));
        assert_eq!((heap.used(), heap.verify()), (new.size(), Ok(())));
        heap.free(block, new);
    }
}

#[test]
fn a_resized_block_belongs_to_the_line_that_resized_it() {
    mapped!(heap: Heap = 16 * KIB);
    let mut block = (heap.alloc_layout(layout(64, 16)), layout(64, 16));
    let _neighbour = heap.boxed(0u8);
    // It shrinks in place, and then has to move.
    for size in [32, 4 * KIB] {
        let new = layout(size, 16);
        // SAFETY: the block is live, with this layout.
        let (resized, line) = (unsafe { heap.resize(block.0, block.1, new) }, line!());
        block = (resized, new);
        let lines = heap.blocks().filter(|block| block.size == size as _);
        let lines = Vec::from_iter(lines.filter_map(|block| Some(block.site?.line())));
        assert_eq!(lines, Vec::from_iter(CHECKED.then_some(line)));
    }
}

#[test]
fn no_byte_of_a_payload_is_mistaken_for_a_tag() {
    let mut buffer = Box::new_uninit_slice(32 * KIB);
    let heap = Heap::new("scripts", &mut buffer);
    let whole = heap.largest_free();
    let single_bits = (0..u64::BITS).map(|bit| 1 << bit);
    for word in single_bits.chain([0, u64::MAX]) {
        let mut blocks =
            Vec::from_iter((1..24).map(|len| Some(heap.boxed_iter(iter::repeat_n(word, len * 5)))));
        for start in [1, 0] {
            blocks
                .iter_mut()
                .skip(start)
                .step_by(2)
                .for_each(|block| *block = None);
            heap.merge_free();
            assert!(
                blocks
                    .iter()
                    .flatten()
                    .all(|block| block.iter().all(|&item| item == word))
            );
        }
        assert_eq!((heap.largest_free(), heap.verify()), (whole, Ok(())));
    }
}

#[test]
#[cfg(all(target_pointer_width = "64", target_os = "linux", not(miri)))]
fn a_heap_may_be_larger_than_4_gib() {
    use memplan::{GIB, Map, Plan, Spec};

    let map =
        Map::from_os(&Plan::new("world", 5 * GIB).with(Spec::of::<Heap>("heap", 5 * GIB))).unwrap();
    let heap: Heap = map.take("heap").unwrap();
    assert!(heap.largest_free() > 4 * GIB);
    // The checks write to every byte of a block, which is too much at this size.
    if !CHECKED {
        let vast = heap.alloc_layout(layout(4 * GIB + 16, 16));
        let beyond = heap.boxed(7u8);
        // SAFETY: the block is live, with this layout.
        unsafe { heap.free(vast, layout(4 * GIB + 16, 16)) };
        assert_eq!((*beyond, heap.used(), heap.verify()), (7, 16, Ok(())));
    }
}
