//! The largest, smallest and tightest requests.

use std::alloc::System;
use std::iter;

use memplan::{Arena, ArenaPair, BoxPool, CHECKED, GrowingPool, Heap, KIB, Pool, Reserved, Stack};

use crate::support::{Backing, Fenced, Form, General, Shadow, last_fault, layout};

#[derive(Clone, Copy, Debug)]
#[repr(align(256))]
struct Nothing;

#[test]
fn a_size_near_the_largest_fails_cleanly() {
    let largest = isize::MAX as usize;
    Form::each(
        4 * KIB,
        |General {
             region, allocator, ..
         }| {
            allocator.allocate(layout(3, 1)).unwrap();
            let used = region.usage().used;
            for align in [1, 8, 16, 4096, largest / 2 + 1] {
                for headroom in (0..200).step_by(8) {
                    let huge = layout(largest - (align - 1) - headroom, align);
                    assert!(
                        allocator.allocate(huge).is_err()
                            && allocator.allocate_zeroed(huge).is_err()
                    );
                }
            }
            assert_eq!((region.usage().used, region.verify()), (used, Ok(())));
            assert!(allocator.allocate(layout(100, 8)).is_ok());
        },
    );
}

#[test]
fn a_length_whose_product_wraps_fails_cleanly() {
    in_every_bump!(KIB, |bump, region| {
        for len in [
            usize::MAX / 8 + 2,
            usize::MAX / 16 + 1,
            usize::MAX / 16,
            usize::MAX,
        ] {
            assert!(bump.try_alloc_zeroed::<u64>(len).is_err());
            assert!(bump.try_alloc_uninit::<u64>(len).is_err());
            assert!(bump.try_alloc_slice(len, 0u64).is_err());
            assert!(
                bump.try_alloc_slice_with(len, |_| -> u64 { unreachable!() })
                    .is_err()
            );
        }
        assert_eq!((region.peak(), region.failures()), (0, 16));
        assert!(bump.try_alloc_iter(iter::repeat(0u64)).is_err());
    });
}

/// Each length below 160 at each offset, and longer ones at some.
fn short_buffers() -> impl Iterator<Item = (usize, usize)> {
    let shortest = (0..160).flat_map(|len| (0..16).map(move |offset| (len, offset)));
    let longer = (160..1600).map(|len| (len, len * 7 % 61));
    shortest
        .chain(longer)
        .step_by(if cfg!(miri) { 499 } else { 1 })
}

#[test]
fn a_short_or_misaligned_buffer_is_never_overrun() {
    for form in Form::ALL {
        for (len, offset) in short_buffers() {
            form.with(len, Backing::Bare { offset }, &|general| {
                let mut shadow = Shadow::new(general.addresses);
                for layout in [layout(256, 16), layout(40, 8), layout(7, 1), layout(1, 1)] {
                    while let Ok(block) = general.allocator.allocate(layout) {
                        // SAFETY: the block is never freed.
                        unsafe { shadow.claim(block.cast(), layout) };
                    }
                }
                shadow.assert_intact();
                assert_eq!(
                    general.region.verify(),
                    Ok(()),
                    "{form:?}, {len} B at {offset}"
                );
            });
        }
    }
}

#[test]
fn a_pool_never_overruns_a_short_or_misaligned_buffer() {
    for (len, offset) in short_buffers() {
        let mut buffer = Fenced::new(len, offset);
        let mut pool = Pool::new("handles", buffer.bytes());
        while pool.try_insert([u64::MAX; 3]).is_ok() {}
        assert_eq!((pool.len(), pool.verify()), (pool.capacity(), Ok(())));
        assert!(pool.values().all(|value| *value == [u64::MAX; 3]));
        drop(pool);

        let pool = BoxPool::new("boxes", buffer.bytes());
        let boxes: Vec<_> = iter::from_fn(|| pool.try_boxed([u8::MAX; 21]).ok()).collect();
        assert_eq!((boxes.len(), pool.verify()), (pool.capacity(), Ok(())));
    }
}

#[test]
fn reserved_bytes_stay_inside_a_short_buffer() {
    for len in 0..200 {
        let mut buffer = Fenced::new(len, len % 16);
        let mut music = Reserved::new("music", buffer.bytes());
        assert!(music.bytes_mut().iter().all(|&byte| byte == 0));
        music.bytes_mut().fill(0xFF);
        assert_eq!((music.used(), music.verify()), (music.budget(), Ok(())));
        assert!(CHECKED || music.budget() == len);
    }
}

#[test]
fn zero_sized_blocks_succeed_and_touch_nothing() {
    let take_nothing = |general: &General<'_>| {
        let before = general.region.usage();
        for layout in [1, 8, 4096, 1 << 30].map(|align| layout(0, align)) {
            let block = general.allocator.allocate(layout).unwrap();
            assert!(block.addr().get().is_multiple_of(layout.align()));
            // SAFETY: the block is live, with this layout.
            unsafe { general.allocator.deallocate(block.cast(), layout) };
        }
        assert_eq!(general.region.usage(), before);
    };
    for form in Form::ALL {
        form.with(0, Backing::Bare { offset: 1 }, &|no_bytes| {
            take_nothing(&no_bytes)
        });
    }
    Form::each(2 * KIB, |general| {
        take_nothing(&general);
        while general.allocator.allocate(layout(1, 1)).is_ok() {}
        take_nothing(&general);
    });
}

#[test]
fn zero_sized_values_fit_in_a_full_region() {
    in_every_bump!(16, |bump, region| {
        bump.alloc([0u8; 16]);
        assert!(std::ptr::from_mut(bump.alloc(Nothing)).is_aligned());
        assert_eq!(bump.alloc_uninit::<Nothing>(usize::MAX).len(), usize::MAX);
        assert_eq!(
            bump.alloc_iter((0..9).filter(|_| true).map(|_| Nothing))
                .len(),
            9
        );
        assert!(bump.alloc_slice(0, 0u128).as_ptr().is_aligned());
        assert_eq!(bump.alloc_fmt(format_args!("")), "");
        assert_eq!(
            (region.used(), region.failures(), last_fault()),
            (16, 0, None)
        );
    });
}

#[test]
fn zero_sized_boxes_need_no_bytes() {
    let (stack, heap) = (Stack::new("ui", &mut []), Heap::new("scripts", &mut []));
    let (pool, growing) = (
        BoxPool::new("sparks", &mut []),
        GrowingPool::new("nodes", &heap, 0),
    );
    let is_aligned = |value: &Nothing| std::ptr::from_ref(value).is_aligned();
    assert!(is_aligned(&stack.boxed(Nothing)) && is_aligned(&heap.boxed(Nothing)));
    assert!(is_aligned(&pool.boxed(Nothing)) && is_aligned(&growing.boxed(Nothing)));
    assert_eq!(
        [stack.peak(), heap.peak(), pool.peak(), growing.peak()],
        [0; 4]
    );
}

#[test]
fn a_budget_of_64_kib_holds_64_kib_and_not_a_byte_more() {
    in_every_bump!(64 * KIB, |bump, region| {
        for _ in 0..64 {
            bump.alloc_uninit::<u64>(KIB / 8);
        }
        assert_eq!((region.used(), region.remaining()), (64 * KIB, 0));
        assert!(bump.try_alloc(0u8).is_err());
    });
}

#[test]
fn a_bare_buffer_is_the_budget() {
    let mut buffer = Fenced::new(64 * KIB, 0);
    assert_eq!(ArenaPair::new("frames", buffer.bytes()).budget(), 64 * KIB);
    assert_eq!(Heap::new("scripts", buffer.bytes()).budget(), 64 * KIB);
    let arena = Arena::new("frame", buffer.bytes());
    assert_eq!(arena.budget(), 64 * KIB);
    assert_eq!(arena.try_alloc_uninit::<u8>(64 * KIB).is_ok(), !CHECKED);
}

#[test]
fn a_pool_holds_exactly_its_slots() {
    for slots in [0, 1, 31, 32, 33, 63, 64, 65, 200] {
        mapped!(handles: Pool<u16> = slots);
        mapped!(boxes: BoxPool<u16> = slots);
        let growing = GrowingPool::new("growing", System, slots);
        assert_eq!(iter::from_fn(|| handles.try_insert(0).ok()).count(), slots);
        assert_eq!(
            Vec::from_iter(iter::from_fn(|| boxes.try_boxed(0).ok())).len(),
            slots
        );
        assert_eq!(
            Vec::from_iter(iter::from_fn(|| growing.try_boxed(0u16).ok())).len(),
            slots
        );
        assert_eq!(growing.grown_to(), slots);
    }
}
