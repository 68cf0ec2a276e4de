//! A heap of several ranges: as the global allocator, and apart from it, where no other test moves its figures.

#![cfg(feature = "std")]

mod measure_cases;
mod tag_support;

use std::alloc::{GlobalAlloc, Layout};
use std::mem::MaybeUninit;
use std::{slice, thread};

use allocator_api2_04::vec::Vec as RegionVec;
use memplan::{
    CHECKED, Damage, GlobalHeap, Heap, JoinedHeap, KIB, MIB, Owned, Problem, SharedHeap, Shortage,
    StaticBytes, Unmapped, memory_map, with_system_allocator,
};
use tag_support::{block, faults_of, printed_by};

static NEAR_BYTES: StaticBytes<{ 16 * KIB }> = StaticBytes::new();
static FAR_BYTES: StaticBytes<{ 4 * MIB }> = StaticBytes::new();
static NEAR: GlobalHeap = GlobalHeap::new("global near", &NEAR_BYTES);
static FAR: GlobalHeap = GlobalHeap::new("global far", &FAR_BYTES);
#[global_allocator]
static GLOBAL: JoinedHeap<2> = JoinedHeap::new("global", [&NEAR, &FAR]);

/// A new heap of 8 KiB in one map and 32 KiB in another, and those two ranges.
macro_rules! joined {
    ($name:literal) => {{
        memory_map! {
            struct Fast: 8 * KIB {
                #[global_allocator(range)]
                near: Heap = 8 * KIB,
            }
        }
        memory_map! {
            struct Slow: 32 * KIB {
                /// A range may have other attributes.
                #[global_allocator(range)]
                #[align(64)]
                far: Heap = 32 * KIB,
            }
        }
        static HEAP: JoinedHeap<2> = JoinedHeap::new($name, [Fast::near(), Slow::far()]);
        (&HEAP, Fast::take().unwrap().near, Slow::take().unwrap().far)
    }};
}

#[test]
fn the_global_allocator_uses_every_range_and_frees_the_systems_blocks_too() {
    let mut editor = with_system_allocator(|| vec![7u8; 100]);
    let level = block(100 * KIB);
    assert!(NEAR.peak() > 0 && FAR.used() >= level.capacity());
    editor.resize(KIB, 7);
    with_system_allocator(|| editor.resize(8 * MIB, 7));
    assert!(editor[..KIB].iter().all(|&it| it == 7) && GLOBAL.peak() < 4 * MIB);
}

#[test]
fn a_block_goes_to_the_first_range_with_room_and_the_peak_is_of_one_instant() {
    let (heap, near, far) = joined!("instant");
    heap.list();
    let (first, second) = (heap.boxed([1u8; 5000]), heap.boxed([2u8; 5000]));
    assert_eq!([near.used(), far.used(), heap.used()], [5008, 5008, 10_016]);
    drop((first, second));
    let large = heap.boxed([3u8; 9000]);
    assert_eq!([near.peak(), far.peak(), heap.peak()], [5008, 9008, 10_016]);

    let direct = near.boxed(0u8);
    assert_eq!([near.used(), heap.used()], [16, large.len() + 8]);
    drop(direct);
    let row = Unmapped.rows().find(|it| it.usage.name == "instant");
    let usage = row.unwrap().usage;
    assert_eq!(
        [usage.budget, usage.used, usage.peak],
        [40_960, 9008, 10_016]
    );
}

#[test]
fn it_is_full_only_when_every_range_is_and_says_so_once() {
    let (heap, near, far) = joined!("both");
    let full = heap.try_boxed([0u8; 33 * KIB]).unwrap_err();
    let refusal =
        "asked for 33,792 B, and 40,960 of 40,960 B are free, but not in one aligned piece";
    assert!(
        full.region == "both" && full.to_string().contains(refusal),
        "{full}"
    );

    let held = Vec::from_iter((0..).map_while(|_| heap.try_boxed([0u8; 256]).ok()));
    assert!(heap.largest_free() < 256 && heap.remaining() < 512);
    assert!(near.used() > 6 * KIB && heap.used() == held.len() * 256);
    assert_eq!(
        [heap.failures(), near.failures(), far.failures()],
        [2, 0, 2]
    );
    // SAFETY: the size is not zero.
    let faults = faults_of(|| assert!(unsafe { heap.alloc(Layout::new::<[u8; 256]>()) }.is_null()));
    assert!(matches!(faults[..], [(Problem::Full(full), _)] if full.region == "both"));
    assert_eq!(
        heap.blocks().map(|it| it.size).sum::<u64>(),
        heap.used() as u64
    );
}

#[test]
fn a_collection_grows_out_of_one_range_into_the_next() {
    let (heap, near, far) = joined!("growing");
    let mut numbers = RegionVec::new_in(heap);
    (0..4096u32).for_each(|it| numbers.push(it));
    assert!(numbers.iter().copied().eq(0..4096));
    assert_eq!(
        [near.used(), far.used(), heap.used()],
        [0, 16 * KIB, 16 * KIB]
    );
    numbers.truncate(5);
    numbers.shrink_to_fit();
    assert_eq!(heap.used(), 32);
}

#[test]
fn any_calls_keep_the_contents_and_the_total() {
    let ((heap, near, far), mut random) = (joined!("random"), fastrand::Rng::with_seed(18));
    let (mut live, mut highest) = (Vec::<(*mut u8, Layout, u8)>::new(), 0);
    faults_of(|| {
        for stamp in (0..3000).map(|it: u32| it as u8) {
            let size = random.usize(1..4000);
            let old = (!live.is_empty() && random.bool())
                .then(|| live.swap_remove(random.usize(..live.len())));
            // SAFETY: each block is live, was filled, and is given with its own layout.
            unsafe {
                let holds = |block, len, stamp| {
                    slice::from_raw_parts(block, len)
                        .iter()
                        .all(|&it| it == stamp)
                };
                let (block, align) = match old {
                    None => {
                        let align = 1 << random.u32(..8);
                        (
                            heap.alloc(Layout::from_size_align(size, align).unwrap()),
                            align,
                        )
                    }
                    Some((block, layout, stamp)) if random.bool() => {
                        assert!(holds(block, layout.size(), stamp));
                        heap.dealloc(block, layout);
                        continue;
                    }
                    Some((block, layout, stamp)) => {
                        let moved = heap.realloc(block, layout, size);
                        live.extend(old.filter(|_| moved.is_null()));
                        assert!(moved.is_null() || holds(moved, size.min(layout.size()), stamp));
                        (moved, layout.align())
                    }
                };
                if !block.is_null() {
                    assert!(block.addr().is_multiple_of(align));
                    block.write_bytes(stamp, size);
                    live.push((block, Layout::from_size_align(size, align).unwrap(), stamp));
                }
            }
            let used: usize = live.iter().map(|it| it.1.size().next_multiple_of(16)).sum();
            assert_eq!([heap.used(), near.used() + far.used()], [used; 2]);
            highest = highest.max(used);
        }
    });
    assert!((highest..=heap.budget()).contains(&heap.peak()) && heap.failures() > 0);
    heap.verify().unwrap();
}

#[test]
fn a_range_inside_another_gets_its_own_blocks_back() {
    static BYTES: StaticBytes<{ 16 * KIB }> = StaticBytes::new();
    static OUTER: GlobalHeap = GlobalHeap::new("outer", &BYTES);
    fn inner() -> Option<SharedHeap<'static>> {
        let bytes = Owned::leak(OUTER.boxed([MaybeUninit::uninit(); 12 * KIB]));
        Some(SharedHeap::new("inner", bytes))
    }
    // SAFETY: it is no part of the global allocator.
    static INNER: GlobalHeap = unsafe { GlobalHeap::from_map("inner", inner) };
    let heap = JoinedHeap::new("nested", [&OUTER, &INNER]);
    let taken = INNER.budget();
    drop(heap.boxed([0u8; 8 * KIB]));
    assert_eq!(
        [OUTER.used(), INNER.used(), INNER.peak()],
        [taken, 0, 8 * KIB]
    );
}

#[test]
fn threads_lose_no_count() {
    let (heap, near, far) = joined!("shared");
    thread::scope(|threads| {
        for _ in 0..4 {
            threads
                .spawn(|| (0..500).for_each(|_| drop([(); 2].map(|()| heap.boxed([0u8; 3008])))));
        }
    });
    assert_eq!([heap.used(), near.used(), far.used()], [0; 3]);
    assert!((2 * 3008..=8 * 3008).contains(&heap.peak()));
}

#[test]
#[cfg_attr(
    any(feature = "asan", feature = "valgrind"),
    ignore = "writes past a block"
)]
fn the_checks_cover_each_range_and_name_it() {
    let (heap, ..) = joined!("checked");
    if !CHECKED {
        return assert!(heap.fail_allocation(1).is_err());
    }
    heap.fail_allocation(2).unwrap();
    let first = heap.boxed(1u8);
    assert_eq!(heap.try_boxed(2u8).unwrap_err().shortage, Shortage::Planned);
    assert_eq!(
        heap.leaks().map(|it| it.bytes).sum::<u64>(),
        u64::from(*first)
    );

    for (size, range) in [(9000, "far"), (100, "near")] {
        // SAFETY: the byte after a checked block is its canary, inside the range.
        unsafe {
            heap.alloc(Layout::array::<u8>(size).unwrap())
                .add(size)
                .write(0)
        };
        let found = heap.verify().unwrap_err();
        assert_eq!((found.region, found.damage), (range, Damage::Overrun));
    }
}

#[test]
#[cfg_attr(miri, ignore = "starts a child")]
fn counted_overflow_goes_to_the_last_range() {
    if !CHECKED {
        return assert!(memplan::count_overflow(true).is_err());
    }
    let printed = printed_by(&[], || {
        memplan::count_overflow(true).unwrap();
        let (heap, near, far) = joined!("overflowing");
        let held = [(); 10].map(|()| heap.boxed([0u8; 6 * KIB]));
        assert_eq!(
            [near.peak(), far.peak(), heap.peak()],
            [1, 9, held.len()].map(|it| it * 6 * KIB)
        );
    });
    assert_eq!(printed.matches("region `far`").count(), 1, "{printed}");
}
