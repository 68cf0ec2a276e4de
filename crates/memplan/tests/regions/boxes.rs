//! Boxes as keys, and boxes from a function that takes any region.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};

use memplan::{Alloc, AllocBox, Arena, ArenaPair, KIB, SharedArena, Stack, StackBox};

use crate::support::{Census, Counted};

#[test]
#[allow(clippy::mutable_key_type, reason = "the region takes no part")]
fn a_box_compares_orders_and_hashes_as_a_std_box_does() {
    mapped!(arena: Arena = KIB);
    let numbers = [f32::NAN, -0.0, 0.0, 1.5];
    for (a, b) in numbers.into_iter().flat_map(|a| numbers.map(|b| (a, b))) {
        let ((ours, other), (std, std_other)) =
            ((arena.boxed(a), arena.boxed(b)), (Box::new(a), Box::new(b)));
        assert_eq!(ours.partial_cmp(&other), std.partial_cmp(&std_other));
        assert_eq!(
            (ours == other, ours <= other),
            (std == std_other, std <= std_other)
        );
    }

    let paths = [&[2u8, 1][..], &[1, 9, 9], &[], &[2, 1]];
    let boxes = || paths.map(|path| arena.boxed_iter(path.iter().copied()));
    let hasher = RandomState::new();
    assert_eq!(
        hasher.hash_one(&boxes()[1]),
        hasher.hash_one(Box::<[u8]>::from(paths[1]))
    );
    assert_eq!(boxes()[0].cmp(&boxes()[1]), Ordering::Greater);
    let sorted = BTreeSet::from(boxes());
    assert!(
        sorted
            .iter()
            .map(|path| &**path)
            .eq([paths[2], paths[1], paths[0]])
    );
    let costs: HashMap<_, _> = boxes().into_iter().zip(0..).collect();
    assert_eq!((costs.len(), costs[paths[1]], costs[paths[0]]), (3, 1, 3));
}

#[test]
fn any_alloc_can_box() {
    fn boxes<'a>(memory: impl Alloc<'a>) {
        let census = Census::default();
        let one = memory.boxed(census.make());
        let many = memory.boxed_iter((0..3).map(|_| census.make()));
        assert_eq!((one.id, many[2].id, census.alive()), (0, 3, 4));
        let too_many = memory.try_boxed_iter((0..KIB).map(|_| census.make()));
        assert_eq!(too_many.unwrap_err().site.unwrap().file(), file!());
        drop((many, one));
        assert_eq!(census.alive(), 0);
    }

    mapped!(arena: Arena = KIB);
    mapped!(pair: ArenaPair = KIB);
    mapped!(shared: SharedArena = KIB);
    mapped!(stack: Stack = KIB);
    boxes(&arena);
    boxes(&pair);
    boxes(&shared);
    boxes(&stack);
    boxes(stack.high());
    arena.scope(|scope| boxes(&*scope));
}

#[test]
fn a_stacks_box_from_alloc_is_popped_with_its_padding() {
    fn boxed<'a, 'c, A: Alloc<'a>>(memory: A, census: &'c Census) -> AllocBox<'a, Counted<'c>, A> {
        memory.boxed(census.make())
    }

    mapped!(stack: Stack = KIB);
    let (census, _odd) = (Census::default(), stack.boxed(1u8));
    let block: StackBox<'_, _> = boxed(&stack, &census);
    assert_eq!((stack.pop(block).id, stack.used()), (0, 1));
}
