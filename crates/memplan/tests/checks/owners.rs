//! Every block has an owner, and the figures read as in a release build.

use std::alloc::Layout;
use std::mem::{MaybeUninit, forget};

use allocator_api2_02::vec::Vec as RegionVec;
use memplan::{
    Arena, Block, GrowingPool, Heap, KIB, Map, Plan, Pool, Problem, Reserved, Shortage, Spec,
    Stack, Tag,
};

use crate::harness::{faults_in, mapped};
use crate::subjects::SUBJECTS;

fn line_of(block: &Block) -> u32 {
    block.site.unwrap().line()
}

#[test]
fn blocks_are_listed_with_their_release_offsets_and_lines() {
    let stack: Stack = mapped(1024);
    let line = line!();
    stack.alloc(1u8);
    stack.alloc([2u32; 3]);
    stack.high().alloc([3u16; 5]);
    let listed: Vec<_> = stack
        .blocks()
        .map(|block| (block.offset, block.size, line_of(&block) - line))
        .collect();
    assert_eq!(listed, [(0, 1, 1), (4, 12, 2), (1014, 10, 3)]);
}

#[test]
fn a_block_records_its_tag_and_frame_and_a_collection_gets_the_line_of_its_tag() {
    static PHYSICS: Tag = Tag::new("physics");
    let arena: Arena = mapped(1024);
    memplan::end_frame();
    let (frame, line) = (memplan::frame_number(), line!());
    let under_physics = PHYSICS.enter();
    arena.alloc(1u8);
    let _contacts = RegionVec::<u8, _>::with_capacity_in(8, &arena);
    drop(under_physics);
    let _others = RegionVec::<u8, _>::with_capacity_in(8, &arena);

    let owners: Vec<_> = arena
        .blocks()
        .map(|block| (block.tag, block.site.map(|site| site.line() - line)))
        .collect();
    assert_eq!(
        owners,
        [
            (Some("physics"), Some(2)),
            (Some("physics"), Some(1)),
            (None, None)
        ]
    );
    assert!(arena.blocks().all(|block| block.frame == Some(frame)));
}

#[test]
fn a_listing_goes_on_and_ends_while_its_heap_changes() {
    let heap: Heap = mapped(16 * KIB);
    let mut old: Vec<_> = (1..=20).map(|len| heap.boxed_iter(0..len as u8)).collect();
    let mut sizes = Vec::new();
    for block in heap.blocks() {
        sizes.push(block.size);
        drop(old.pop());
        forget(heap.boxed([0u8; 99]));
    }
    assert_eq!(sizes, (1..=20).rev().collect::<Vec<_>>());
}

#[test]
fn fresh_and_freed_memory_have_patterns_of_their_own() {
    let mut arena: Arena = mapped(1024);
    let block = arena
        .alloc_layout(Layout::new::<[u8; 5]>())
        .cast::<[u8; 5]>();
    // SAFETY: a checked build has filled the block, and fills it again on a reset.
    let read = || unsafe { block.read() };
    assert_eq!(read(), [0xCD; 5]);
    arena.reset();
    assert_eq!(read(), [0xDD; 5]);
}

#[test]
fn a_reset_tells_what_had_been_freed_and_what_was_live() {
    let mut arena: Arena = mapped(1024);
    let (buried, _, on_top) = (
        arena.boxed([0u8; 100]),
        arena.alloc([0u8; 30]),
        arena.boxed([0u8; 7]),
    );
    drop((buried, on_top));
    arena.scope(|scope| _ = scope.alloc([0u8; 500]));
    let mut tally = || arena.reset_counted().map(|held| (held.freed, held.live));
    assert_eq!([tally(), tally()], [Some((107, 30)), Some((0, 0))]);
}

#[test]
fn leaks_are_summed_by_line_largest_first() {
    let (heap, mut pool): (Heap, Pool<u64>) = (mapped(16 * KIB), mapped(8));
    let line = line!();
    (0..3).for_each(|_| forget(heap.boxed([0u8; 10])));
    forget(heap.boxed([0u8; 500]));
    drop(heap.boxed([0u8; 900]));
    let handles = [1, 2, 3].map(|value| pool.insert(value));
    pool.remove(handles[1]);

    let summed = |total: memplan::report::SiteTotal| {
        (total.site.unwrap().line() - line, total.bytes, total.blocks)
    };
    assert_eq!(
        heap.leaks().map(summed).collect::<Vec<_>>(),
        [(2, 500, 1), (1, 30, 3)]
    );
    assert_eq!(pool.leaks().map(summed).collect::<Vec<_>>(), [(4, 16, 2)]);
}

#[test]
#[rustfmt::skip]
fn leaks_are_exact_for_more_sites_than_one_walk_can_sum() {
    let arena: Arena = mapped(32 * KIB);
    let leak = |len: usize| [
        arena.alloc_slice(len + 7, 0u8).len(),
        arena.alloc_slice(len + 19, 0u8).len(),
        arena.alloc_slice(len + 3, 0u8).len(),
        arena.alloc_slice(len + 12, 0u8).len(),
        arena.alloc_slice(len + 1, 0u8).len(),
        arena.alloc_slice(len + 16, 0u8).len(),
        arena.alloc_slice(len + 9, 0u8).len(),
        arena.alloc_slice(len + 9, 0u8).len(),
        arena.alloc_slice(len + 5, 0u8).len(),
        arena.alloc_slice(len + 14, 0u8).len(),
        arena.alloc_slice(len + 2, 0u8).len(),
        arena.alloc_slice(len + 18, 0u8).len(),
        arena.alloc_slice(len + 6, 0u8).len(),
        arena.alloc_slice(len + 11, 0u8).len(),
        arena.alloc_slice(len + 4, 0u8).len(),
        arena.alloc_slice(len + 3, 0u8).len(),
        arena.alloc_slice(len + 8, 0u8).len(),
        arena.alloc_slice(len + 20, 0u8).len(),
        arena.alloc_slice(len + 13, 0u8).len(),
    ];
    let mut expected: Vec<u64> = leak(0).into_iter().zip(leak(100)).map(|(a, b)| (a + b) as u64).collect();
    expected.sort_by(|a, b| b.cmp(a));
    assert_eq!(arena.leaks().map(|total| total.bytes).collect::<Vec<_>>(), expected);
}

#[test]
fn the_nth_allocation_fails_once_in_every_region() {
    for (name, make_subject) in SUBJECTS {
        let (subject, mut made) = (make_subject(), 0);
        subject.region().fail_allocation(3).unwrap();
        let faults = faults_in(|| {
            for _ in 0..10 {
                subject.make(10);
                made += 1;
            }
        });
        assert!(
            matches!(faults[..], [Problem::Full(full)] if full.shortage == Shortage::Planned),
            "{name}"
        );
        subject.make(10);
        assert_eq!((made, subject.region().usage().failures), (2, 1), "{name}");
    }
}

#[test]
fn a_mapped_arena_holds_its_whole_budget_in_single_bytes() {
    let plan = Plan::new("test", 8 * KIB).with(Spec::of::<Arena>("bytes", 8 * KIB));
    let map = Map::from_os(&plan).unwrap();
    let arena: Arena = map.take("bytes").unwrap();
    (0..8 * KIB).for_each(|_| _ = arena.alloc(0u8));
    assert_eq!(arena.try_alloc(0u8).unwrap_err().shortage, Shortage::Budget);
}

#[test]
fn a_growing_pool_charges_its_parent_as_a_release_build_does() {
    let arena: Arena = mapped(4 * KIB);
    let pool = GrowingPool::new("nodes", &arena, 16);
    let nodes: Vec<_> = (0..16u64).map(|value| pool.boxed(value)).collect();
    assert_eq!(arena.used(), 4 * size_of::<usize>() + 16 * 8);
    drop(nodes);
    drop(pool);
    assert_eq!((arena.used(), arena.verify()), (0, Ok(())));
}

#[test]
fn pinned_regions_stay_put_while_the_others_make_room_for_records() {
    let plan = Plan::new("test", 16 * KIB)
        .with(Spec::of::<Arena>("low", 4 * KIB))
        .with(Spec::of::<Reserved>("screen", 4 * KIB).at(4 * KIB))
        .with(Spec::of::<Reserved>("sound", 4 * KIB).at(8 * KIB))
        .with(Spec::of::<Arena>("high", 4 * KIB));
    let mut buffer = vec![MaybeUninit::uninit(); plan.bytes_needed().unwrap()];
    let base = buffer.as_ptr().addr().next_multiple_of(4 * KIB);
    let map = Map::over(&plan, &mut buffer).unwrap();
    let mut pinned = ["screen", "sound"].map(|name| map.take::<Reserved>(name).unwrap());
    let arenas = ["low", "high"].map(|name| map.take::<Arena>(name).unwrap());

    arenas
        .iter()
        .for_each(|arena| (0..KIB).for_each(|_| _ = arena.alloc(1u32)));
    pinned
        .iter_mut()
        .for_each(|region| region.bytes_mut().fill(0xFF));
    assert_eq!(
        pinned
            .each_ref()
            .map(|region| region.as_ptr().addr().get() - base),
        [4 * KIB, 8 * KIB]
    );
    assert!(
        arenas
            .iter()
            .all(|arena| arena.verify().is_ok() && arena.remaining() == 0)
    );
}
