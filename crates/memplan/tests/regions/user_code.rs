//! Iterators, `Display`s and destructors that panic, lie, or allocate in the middle of a call.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::fmt;

use memplan::parent::Global;
use memplan::{Arena, BoxPool, GrowingPool, Heap, KIB, Pool};

use crate::support::{Census, Counted, panic_message};

/// Claims that it has exactly `.1` items.
struct Liar<I>(I, usize);

impl<I: Iterator> Iterator for Liar<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.1, Some(self.1))
    }
}

const CLAIMS: [usize; 7] = [0, 1, 19, 20, 21, 500, usize::MAX];

#[test]
fn an_iterator_may_lie_about_its_length() {
    let truth = Vec::from_iter(0..20u32);
    in_every_bump!(16 * KIB, |bump, region| {
        let slices = CLAIMS.map(|claim| bump.alloc_iter(Liar(0..20u32, claim)));
        assert!(slices.iter().all(|slice| **slice == truth));
        assert_eq!((region.failures(), region.verify()), (0, Ok(())));
    });
    in_every_boxing_region!(16 * KIB, |collect, region| {
        let slices = CLAIMS.map(|claim| collect(Liar(0..20u32, claim)).unwrap());
        assert!(slices.iter().all(|slice| **slice == truth));
        assert_eq!((region.failures(), region.verify()), (0, Ok(())));
    });
}

#[test]
fn a_filler_may_allocate_from_the_same_region() {
    in_every_bump!(16 * KIB, |bump, region| {
        let known = bump.alloc_slice_with(50, |index| &*bump.alloc(index));
        let unknown = bump.alloc_iter(Liar((0..50).map(|index| &*bump.alloc(index)), 0));
        for slice in [known, unknown] {
            assert!(slice.iter().map(|number| **number).eq(0..50));
        }
        assert_eq!(region.verify(), Ok(()));
    });
}

#[test]
fn a_filler_may_allocate_and_free_in_the_same_region() {
    mapped!(heap: Heap = 16 * KIB);
    mapped!(stack: memplan::Stack = 16 * KIB);
    let mut neighbours = Vec::new();
    let items = (0..50u32).inspect(|&number| {
        neighbours.push((heap.boxed(number), stack.boxed(number as u8)));
        neighbours.truncate(neighbours.len() - usize::from(number % 3 == 0));
    });
    let on_heap = heap.boxed_iter(Liar(
        stack
            .boxed_iter(Liar(items, 0))
            .iter()
            .map(|&number| *heap.boxed(number)),
        0,
    ));
    assert!(on_heap.iter().copied().eq(0..50));
    let survivors = neighbours.iter().map(|(a, b)| (**a, u32::from(**b)));
    assert!(
        survivors.eq((0..50)
            .filter(|number| number % 3 != 0)
            .map(|number| (number, number)))
    );
}

#[test]
fn a_display_may_allocate_from_the_same_region() {
    in_every_bump!(16 * KIB, |bump, region| {
        let asides = RefCell::new(Vec::new());
        let chatty = fmt::from_fn(|f| {
            (0..30).try_for_each(|number| {
                asides.borrow_mut().push(&*bump.alloc_str("aside"));
                write!(f, "{}", number % 10)
            })
        });
        assert_eq!(
            *bump.alloc_fmt(format_args!("{chatty}")),
            "0123456789".repeat(3)
        );
        assert_eq!(
            (asides.take(), region.verify()),
            (vec!["aside"; 30], Ok(()))
        );
    });
}

#[test]
fn a_display_is_run_once_and_cannot_hide_a_full_region() {
    in_every_bump!(16, |bump, region| {
        let runs = Cell::new(0);
        let careless = fmt::from_fn(|f| {
            runs.set(runs.get() + 1);
            let _ = f.write_str("far more than sixteen bytes");
            f.write_str("ok")
        });
        assert!(bump.try_alloc_fmt(format_args!("{careless}")).is_err());
        assert_eq!((runs.get(), region.failures()), (1, 1));
    });
}

#[test]
fn a_panicking_filler_leaves_the_region_usable() {
    in_every_bump!(KIB, |bump, region| {
        let earlier = bump.alloc_str("earlier");
        let fill =
            || bump.alloc_slice_with(10, |index| if index < 5 { 0u8 } else { panic!("halfway") });
        assert_eq!(panic_message(fill), "halfway");
        assert_eq!((&*bump.alloc_str("later"), &*earlier), ("later", "earlier"));
        assert_eq!(region.verify(), Ok(()));
    });
}

#[test]
fn a_panicking_iterator_drops_each_built_element_once() {
    for claim in [0, 10] {
        in_every_boxing_region!(4 * KIB, |collect, region| {
            let census = Census::default();
            let items = (0..10).map(|index| {
                if index < 6 {
                    census.make()
                } else {
                    panic!("halfway")
                }
            });
            assert_eq!(
                panic_message(|| collect(Liar(items, claim)).is_ok()),
                "halfway"
            );
            assert_eq!(
                (census.made(), census.alive(), region.verify()),
                (6, 0, Ok(()))
            );
        });
    }
}

#[test]
fn an_iterator_whose_destructor_panics_leaks_no_element() {
    in_every_boxing_region!(4 * KIB, |collect, region| {
        let census = Census::default();
        census.explosive.set(Some(0));
        let (explosive, census) = (census.make(), &census);
        let items = (0..5).map(move |_| {
            let _held = &explosive;
            census.make()
        });
        panic_message(|| collect(items).is_ok());
        assert_eq!((census.made(), census.alive()), (6, 0));
        assert_eq!(region.verify(), Ok(()));
    });
}

#[test]
fn running_out_halfway_drops_each_built_element_once() {
    in_every_boxing_region!(4 * KIB, |collect, region| {
        let census = Census::default();
        assert!(collect(Liar(std::iter::repeat_with(|| census.make()), 0)).is_err());
        assert!(census.made() > 10);
        assert_eq!((census.alive(), region.failures()), (0, 1));
    });
}

#[test]
fn a_panicking_destructor_still_drops_the_rest_of_its_slice() {
    let census = Census::default();
    in_every_boxing_region!(4 * KIB, |collect, region| {
        census.explosive.set(Some(census.made() + 4));
        let slice = collect((0..10).map(|_| census.make())).unwrap();
        assert_eq!(panic_message(|| drop(slice)), "a destructor panicked");
        assert_eq!((census.alive(), region.verify()), (0, Ok(())));
        assert!(region.used() == 0 || region.name() == "shared");
    });
}

#[test]
fn a_panicking_destructor_frees_its_slot() {
    let census = Census::default();
    census.explosive.set(Some(0));
    mapped!(pool: BoxPool<Counted> = 1);
    let object = pool.boxed(census.make());
    panic_message(|| drop(object));
    assert_eq!((pool.boxed(census.make()).id, census.made()), (1, 2));
    assert_eq!(census.alive(), 0);
}

#[test]
fn a_pool_survives_a_panic_in_retain_or_clear() {
    let census = Census::default();
    mapped!(pool: Pool<Counted> = 10);
    let handles = [(); 10].map(|()| pool.insert(census.make()));
    panic_message(|| {
        pool.retain(|_, object| {
            if object.id < 3 {
                false
            } else {
                panic!("halfway")
            }
        })
    });
    assert_eq!((pool.len(), census.alive()), (7, 7));

    census.explosive.set(Some(5));
    panic_message(|| pool.clear());
    assert!(!pool.contains(handles[5]));
    assert_eq!((pool.len(), pool.verify()), (census.alive(), Ok(())));
    drop(pool);
    assert_eq!(census.alive(), 0);
}

#[test]
fn a_panicking_destructor_still_drops_the_rest_of_a_dropped_pool() {
    let census = Census::default();
    mapped!(pool: Pool<Counted> = 10);
    for _ in 0..10 {
        pool.insert(census.make());
    }
    census.explosive.set(Some(4));
    panic_message(|| drop(pool));
    assert_eq!(census.alive(), 0);
}

#[test]
fn a_destructor_may_allocate_from_its_own_region() {
    struct Farewell<'a>(&'a Arena<'a>, &'a Cell<&'a str>);

    impl Drop for Farewell<'_> {
        fn drop(&mut self) {
            self.1.set(self.0.alloc_str("farewell"));
        }
    }

    mapped!(arena: Arena = KIB);
    let last_words = Cell::new("");
    drop(arena.boxed(Farewell(&arena, &last_words)));
    arena.alloc_slice(100, 0xFFu8);
    assert_eq!(last_words.get(), "farewell");
}

#[test]
fn a_parent_may_use_the_pool_that_is_asking_it_for_a_chunk() {
    struct Meddler;

    thread_local! {
        static NODES: GrowingPool<u64, Global<'static, Meddler>> =
            GrowingPool::new("nodes", Global(&Meddler), 1000);
        static SHOULD_MEDDLE: Cell<bool> = const { Cell::new(true) };
    }

    // SAFETY: the blocks are the system's.
    unsafe impl GlobalAlloc for Meddler {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            if SHOULD_MEDDLE.replace(false) {
                NODES.with(|nodes| (0..100).for_each(|n| std::mem::forget(nodes.try_boxed(n))));
            }
            // SAFETY: the trait's contract.
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: the trait's contract.
            unsafe { System.dealloc(block, layout) }
        }
    }

    NODES.with(|nodes| {
        let all = Vec::from_iter((0..40).map(|number| nodes.boxed(number)));
        assert!(all.iter().map(|node| **node).eq(0..40));
        assert_eq!((nodes.len(), nodes.failures()), (40, 100));
        assert_eq!(nodes.verify(), Ok(()));
    });
}
