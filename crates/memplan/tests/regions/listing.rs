//! `next_block` goes on from a block that the caller may have changed, kept or taken from elsewhere.

#![forbid(unsafe_code)]

use std::alloc::System;

use allocator_api2_02::vec::Vec as VecIn;
use memplan::{
    ArenaPair, Block, Blocks, BoxPool, CHECKED, GrowingPool, KIB, Pool, Region, Reserved,
};

use crate::support::Form;

/// Asks `region` to go on from blocks at every place, and from `old` ones with any size.
fn follow_forgeries(region: &dyn Region, old: &[Block]) {
    let (real, budget) = (Vec::from_iter(Blocks::of(region)), region.usage().budget);
    let extremes = [u32::MAX.into(), 1 << 32, 1 << 63, u64::MAX - 1, u64::MAX];
    let forge = |number: u64, size| {
        let mut block = Block::new(number, size);
        block.position = number;
        block
    };
    let places = (0..budget + 64).step_by(7).chain(extremes);
    let nearby = old.iter().flat_map(|&block| {
        [0, 1, u64::MAX].map(|shift| {
            let mut moved = block;
            moved.position = block.position.wrapping_add(shift);
            moved.size = block.size.wrapping_add(shift);
            moved
        })
    });
    let forgeries = places.flat_map(|place| [0, u64::MAX].map(|size| forge(place, size)));
    for forged in forgeries.chain(nearby) {
        if let Some(next) = region.next_block(Some(&forged)) {
            // Without records, a run is cut where the forged block ends.
            let is_plausible = real.contains(&next) || (!CHECKED && next.end() <= budget);
            assert!(is_plausible, "{next:?} after {forged:?}");
        }
    }
    assert_eq!(Vec::from_iter(Blocks::of(region)), real);
    assert_eq!(region.verify(), Ok(()));
}

/// Fills `region`, frees two in three of its blocks and then all, and forges after each step.
fn forge_while_emptying<T>(region: &dyn Region, make: impl FnMut(usize) -> T) {
    let mut live = Vec::from_iter((0..24).map(make).enumerate());
    let old = Vec::from_iter(Blocks::of(region));
    follow_forgeries(region, &old);
    live.retain(|(index, _)| index % 3 == 1);
    follow_forgeries(region, &old);
    live.clear();
    follow_forgeries(region, &old);
}

#[test]
fn a_forged_block_leads_nowhere_in_a_general_region() {
    Form::each(8 * KIB, |general| {
        forge_while_emptying(general.region, |index| {
            let mut bytes = VecIn::with_capacity_in(1 + index * 17, general.allocator);
            bytes.resize(bytes.capacity(), u8::MAX);
            bytes
        });
    });
}

#[test]
fn a_forged_block_leads_nowhere_in_a_pool() {
    mapped!(boxes: BoxPool<usize> = 30);
    forge_while_emptying(&boxes, |index| boxes.boxed(index));
    let growing = GrowingPool::new("growing", System, 30);
    forge_while_emptying(&growing, |index| growing.boxed(index));

    mapped!(handles: Pool<usize> = 100);
    (0..70).for_each(|index| _ = handles.insert(index));
    let old = Vec::from_iter(handles.blocks());
    handles.retain(|_, index| *index % 3 == 1);
    follow_forgeries(&handles, &old);
}

#[test]
fn a_block_from_before_a_swap_or_of_another_region_leads_nowhere() {
    mapped!(pair: ArenaPair = KIB);
    mapped!(music: Reserved = KIB);
    let mut old = Vec::new();
    for frame in 1..5 {
        (0..9).for_each(|_| _ = pair.alloc_slice(50 / frame, u8::MAX));
        old.extend(pair.blocks());
        pair.swap();
        follow_forgeries(&pair, &old);
    }
    follow_forgeries(&music, &old);
}

#[test]
fn a_walk_of_a_checked_heap_goes_on_while_blocks_are_freed() {
    const BLOCKS: usize = 2000;
    let mut buffer = Box::new_uninit_slice(BLOCKS * 512);
    let heap = memplan::Heap::new("heap", &mut buffer);
    let mut boxes: Vec<_> = (0..BLOCKS).map(|_| Some(heap.boxed(0_u8))).collect();
    let mut listed = 0;
    for _ in Blocks::of(&heap).filter(|_| CHECKED) {
        // The newest is listed first. Every other time, the block that has just been listed goes.
        drop(boxes[BLOCKS - 1 - listed].take_if(|_| listed % 2 == 0));
        drop(heap.boxed(0_u8));
        listed += 1;
    }
    assert_eq!(listed, if CHECKED { BLOCKS } else { 0 });
}
