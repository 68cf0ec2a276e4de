//! Growing and shrinking, in every general region.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::slice;

use memplan::{CHECKED, KIB};

use crate::support::{Form, General, Shadow, layout};

/// Blocks that are checked whenever one changes. None is ever freed.
struct Bench<'a> {
    general: General<'a>,
    shadow: Shadow,
}

type Block = (NonNull<u8>, Layout);

impl Bench<'_> {
    fn allocate(&mut self, size: usize, align: usize) -> Block {
        let layout = layout(size, align);
        let block = self.general.allocator.allocate(layout).unwrap().cast();
        // SAFETY: only `resize` gives a block up, and it tells the shadow.
        unsafe { self.shadow.claim(block, layout) };
        (block, layout)
    }

    /// Updates `block`, and tells whether there was room.
    fn resize(&mut self, block: &mut Block, size: usize, align: usize) -> bool {
        let (allocator, (start, old), new) = (self.general.allocator, *block, layout(size, align));
        // SAFETY: the block is live with this layout, and the sizes suit each call.
        unsafe {
            let resized = if size > old.size() {
                allocator.grow(start, old, new)
            } else {
                allocator.shrink(start, old, new)
            };
            if let Ok(resized) = resized {
                *block = (resized.cast(), new);
                self.shadow.reclaim(start, block.0, new);
            }
            self.shadow.assert_intact();
            resized.is_ok()
        }
    }

    fn used(&self) -> u64 {
        self.general.region.usage().used
    }
}

fn on_every_bench(budget: usize, test: impl Fn(&mut Bench<'_>)) {
    Form::each(budget, |general| {
        let mut bench = Bench {
            shadow: Shadow::new(general.addresses.clone()),
            general,
        };
        test(&mut bench);
        assert_eq!(bench.general.region.verify(), Ok(()));
    });
}

#[test]
fn a_block_that_moves_takes_only_its_own_bytes_along() {
    on_every_bench(16 * KIB, |bench| {
        bench.allocate(64, 1);
        let mut block = bench.allocate(16, 1);
        bench.allocate(64, 1);
        let old_start = block.0;
        assert!(bench.resize(&mut block, 4096, 1));
        assert_ne!(block.0, old_start);
    });
}

#[test]
fn a_block_that_moves_does_not_copy_its_neighbours() {
    const SECRET: u8 = 0x5E;
    Form::each(16 * KIB, |General { allocator, .. }| {
        let [below, block, above] =
            [(); 3].map(|()| allocator.allocate(layout(16, 1)).unwrap().cast::<u8>());
        // SAFETY: the blocks are live and this large, and the whole buffer was painted beforehand.
        let gained = unsafe {
            below.write_bytes(SECRET, 16);
            above.write_bytes(SECRET, 16);
            let grown = allocator
                .grow(block, layout(16, 1), layout(1024, 1))
                .unwrap();
            slice::from_raw_parts(grown.cast::<u8>().add(16).as_ptr(), 1008)
        };
        assert!(!gained.windows(16).any(|run| run == [SECRET; 16]));
    });
}

#[test]
fn a_stricter_alignment_is_honoured() {
    for new_size in [8, 40, 200] {
        on_every_bench(64 * KIB, |bench| {
            for align in [2, 16, 64, 1024] {
                bench.allocate(3, 1);
                let mut block = bench.allocate(40, 1);
                assert!(bench.resize(&mut block, new_size, align));
            }
        });
    }
}

#[test]
fn a_refused_resize_leaves_the_old_block_valid() {
    on_every_bench(4 * KIB, |bench| {
        bench.allocate(1, 1);
        let mut block = bench.allocate(100, 1);
        for (size, align) in [
            (8 * KIB, 1),
            (isize::MAX as usize, 1),
            (200, 1 << 30),
            (50, 1 << 30),
        ] {
            assert!(!bench.resize(&mut block, size, align));
        }
        assert_eq!(bench.general.region.usage().failures, 4);
        assert!(bench.resize(&mut block, 200, 1));
    });
}

#[test]
fn the_last_block_shrinks_by_a_little_or_not_at_all() {
    on_every_bench(4 * KIB, |bench| {
        let mut block = bench.allocate(256, 8);
        let start = block.0;
        for size in [256, 255, 254, 248, 240, 239, 128, 1, 1] {
            assert!(bench.resize(&mut block, size, 8));
            assert!(block.0 == start || (CHECKED && bench.general.form.is_heap()));
        }
        assert!(bench.resize(&mut block, 0, 8));
    });
}

#[test]
fn the_last_block_grows_in_place_to_the_whole_budget() {
    on_every_bench(4 * KIB, |bench| {
        if bench.general.form.is_heap() || bench.general.form == Form::HighScope {
            return;
        }
        let mut block = bench.allocate(1, 1);
        let start = block.0;
        for size in [2, 100, 3000, 4096] {
            assert!(bench.resize(&mut block, size, 1));
            assert_eq!((block.0, bench.used()), (start, size as u64));
        }
        assert!(!bench.resize(&mut block, 4097, 1));
    });
}

#[test]
fn growing_zeroed_clears_only_what_is_new() {
    Form::each(4 * KIB, |General { allocator, .. }| {
        let block = allocator.allocate(layout(10, 1)).unwrap().cast::<u8>();
        // SAFETY: the block is live with this layout, and is then initialised in full.
        let bytes = unsafe {
            block.write_bytes(7, 10);
            allocator
                .grow_zeroed(block, layout(10, 1), layout(300, 1))
                .unwrap()
                .as_ref()
        };
        assert_eq!(bytes, [&[7; 10][..], &[0; 290]].concat());
    });
}
