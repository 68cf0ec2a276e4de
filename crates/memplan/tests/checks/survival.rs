//! The walk over a region survives any damage.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use memplan::{Arena, Blocks, BoxPool, Heap, Pool, Region, Stack, report::Sites};

const LEN: usize = 8192;

/// Fills a region with `fill`, scribbles on its buffer, and then walks it in every way.
fn survives<R: Region>(
    new: fn(&'static str, &'static mut [MaybeUninit<u8>]) -> R,
    fill: fn(&mut R, &mut fastrand::Rng),
) {
    let mut noticed = 0;
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let base = NonNull::from(Vec::leak(vec![MaybeUninit::new(0u8); LEN])).cast::<u8>();
        // SAFETY: the buffer is leaked, and is reached only through `base`.
        let mut region = new("subject", unsafe {
            std::slice::from_raw_parts_mut(base.cast().as_ptr(), LEN)
        });
        fill(&mut region, &mut rng);
        for _ in 0..8 {
            let len = rng.usize(1..200);
            let (from, to) = (rng.usize(..LEN - len), rng.usize(..LEN - len));
            // SAFETY: both ranges are in the buffer. A copy brings well-formed links along.
            unsafe {
                match rng.u8(..3) {
                    0 => base.add(to).write_bytes(rng.u8(..), len),
                    1 => (0..len).for_each(|index| base.add(to + index).write(rng.u8(..))),
                    _ => base.add(to & !7).copy_from(base.add(from & !7), len),
                }
            }
            noticed += usize::from(region.verify().is_err());
            assert!(Blocks::of(&region).nth(LEN).is_none());
            assert!(
                Sites::of(&region)
                    .all(|total| total.site.is_some_and(|site| site.file() == file!()))
            );
        }
    }
    assert!(noticed > 800, "only {noticed} of 1,600 walks met damage");
}

#[test]
fn an_arena() {
    survives(Arena::new, |arena, rng| {
        while arena.try_alloc_slice(rng.usize(1..50), 0u8).is_ok() {}
        arena.reset();
        (0..20).for_each(|_| _ = arena.alloc(1u64));
    });
}

#[test]
fn a_stack() {
    survives(Stack::new, |stack, rng| {
        while stack.try_alloc_slice(rng.usize(1..50), 0u8).is_ok()
            && stack.high().try_alloc(1u32).is_ok()
        {}
    });
}

#[test]
fn a_heap() {
    survives(Heap::new, |heap, rng| {
        let blocks: Vec<_> =
            std::iter::from_fn(|| heap.try_boxed_iter(0..rng.u8(1..90)).ok()).collect();
        blocks
            .into_iter()
            .filter(|_| rng.bool())
            .for_each(std::mem::forget);
        if rng.bool() {
            heap.merge_free();
        }
    });
}

#[test]
fn a_pool() {
    survives(Pool::<u64>::new, |pool, rng| {
        while pool.try_insert(1).is_ok() {}
        pool.retain(|_, _| rng.bool());
    });
}

#[test]
fn a_pool_of_boxes() {
    survives(BoxPool::<u64>::new, |pool, rng| {
        let blocks: Vec<_> = std::iter::from_fn(|| pool.try_boxed(1).ok()).collect();
        blocks
            .into_iter()
            .filter(|_| rng.bool())
            .for_each(std::mem::forget);
    });
}
