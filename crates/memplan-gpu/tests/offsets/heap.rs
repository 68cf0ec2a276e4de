use memplan_gpu::{BadSpan, OffsetHeap, OffsetStack};

#[test]
fn a_second_free_leaves_the_new_owner_alone() {
    let mut heap = OffsetHeap::new("heap", 100);
    let old = heap.alloc(100, 1);
    heap.free(old).unwrap();
    let new = heap.alloc(100, 1);
    assert_eq!(old.range(), new.range());
    assert_eq!(heap.free(old), Err(BadSpan::Stale));
    assert!(heap.try_alloc(1, 1).is_err());
    assert_eq!(heap.free(new), Ok(()));
}

#[test]
fn a_span_of_another_region_is_refused() {
    let mut heaps = [(); 2].map(|()| OffsetHeap::new("heap", 100));
    let spans = heaps.each_mut().map(|heap| heap.alloc(10, 1));
    for foreign in [spans[1], OffsetStack::new("stack", 100).alloc(10, 1)] {
        assert_eq!(heaps[0].free(foreign), Err(BadSpan::Foreign));
    }
    assert_eq!(heaps[0].used(), 10);
}

#[test]
fn padding_stays_usable() {
    for align in [12, 20, 36, 65_536] {
        let mut heap = OffsetHeap::new("heap", align + 8);
        heap.alloc(1, 1);
        assert_eq!(heap.alloc(8, align).offset(), align);
        assert_eq!(heap.alloc(align - 1, 1).range(), 1..align);
        assert_eq!(heap.remaining(), 0);
    }
}

#[test]
fn the_one_hole_that_fits_is_found_among_many_of_nearly_its_size() {
    let mut heap = OffsetHeap::new("heap", 100 * 10_001 + 1);
    let holes = (0..100).map(|hole| {
        (
            heap.alloc(10_000 + u64::from(hole == 40), 1),
            heap.alloc(1, 1),
        )
    });
    let holes: Vec<_> = holes.collect();
    holes.iter().for_each(|&(hole, _)| heap.free(hole).unwrap());
    assert_eq!(heap.alloc(10_001, 1).range(), holes[40].0.range());
}

#[test]
fn a_scene_that_is_loaded_again_leaves_the_same_free_space() {
    let mut heap = OffsetHeap::new("heap", 2 << 20);
    heap.alloc(1_234_567, 4);
    let mut visit = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut spans: Vec<_> = (0..300)
            .map(|_| heap.alloc(rng.u64(1..3000), rng.u64(1..6) * 4))
            .collect();
        let space = (heap.remaining(), heap.largest_free(), heap.fragmentation());
        rng.shuffle(&mut spans);
        spans.into_iter().for_each(|span| heap.free(span).unwrap());
        space
    };
    let [first, other, again] = [1, 2, 1].map(&mut visit);
    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn freeing_an_empty_span_does_nothing() {
    let mut heap = OffsetHeap::new("heap", 100);
    let [taken, empty] = [10, 0].map(|size| heap.alloc(size, 1));
    assert_eq!(heap.free(empty), Ok(()));
    assert_eq!((heap.used(), heap.free(taken)), (10, Ok(())));
}

#[test]
fn a_small_span_that_was_just_freed_counts_as_free() {
    let mut heap = OffsetHeap::new("heap", 10_030);
    let [_, small] = [10_000, 10].map(|size| heap.alloc(size, 1));
    heap.free(small).unwrap();
    assert_eq!(heap.free(small), Err(BadSpan::Stale));
    assert_eq!(
        (heap.largest_free(), heap.blocks().count(), heap.verify()),
        (30, 1, Ok(()))
    );
    assert_eq!(heap.alloc(30, 1).offset(), 10_000);
}
