//! Handles, iteration, and pools that grow.

use std::collections::BTreeMap;
use std::{iter, ptr, thread};

use memplan::{Arena, BoxPool, GrowingPool, Handle, Heap, KIB, Pool, PoolBox, Shortage};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Census, Counted, Fenced, for_all, panic_message};

#[derive(Clone, Debug)]
enum Step {
    Insert(usize),
    Remove(Index),
    Pair(Index, Index),
    RetainMultiplesOf(usize),
    Clear,
}

#[test]
fn a_pool_follows_a_model() {
    const SLOTS: usize = 140;
    let step = prop_oneof![
        10 => (1..40usize).prop_map(Step::Insert),
        20 => any::<Index>().prop_map(Step::Remove),
        5 => any::<(Index, Index)>().prop_map(|(a, b)| Step::Pair(a, b)),
        2 => (1..100usize).prop_map(Step::RetainMultiplesOf),
        1 => Just(Step::Clear),
    ];
    for_all(40, vec(step, 0..80), |steps| {
        let census = Census::default();
        mapped!(pool: Pool<Counted<'_>> = SLOTS);
        let mut issued = vec![pool.insert(census.make())];
        let mut model = BTreeMap::from([(issued[0], 0)]);
        for step in steps {
            match step {
                Step::Insert(count) => {
                    for object in iter::repeat_with(|| census.make()).take(count) {
                        let (id, handle) = (object.id, pool.try_insert(object).ok());
                        assert_eq!(handle.is_some(), model.len() < SLOTS);
                        issued.extend(handle);
                        model.extend(handle.map(|handle| (handle, id)));
                    }
                }
                Step::Remove(which) => {
                    let handle = *which.get(&issued);
                    assert_eq!(
                        pool.remove(handle).map(|object| object.id),
                        model.remove(&handle)
                    );
                }
                Step::Pair(a, b) => {
                    let (a, b) = (*a.get(&issued), *b.get(&issued));
                    let expected = model.get(&a).zip(model.get(&b)).filter(|_| a != b);
                    assert_eq!(
                        pool.get_pair_mut(a, b).map(|(a, b)| (&a.id, &b.id)),
                        expected
                    );
                }
                Step::RetainMultiplesOf(factor) => {
                    pool.retain(|handle, _| model[&handle] % factor == 0);
                    model.retain(|_, id| *id % factor == 0);
                }
                Step::Clear => {
                    pool.clear();
                    model.clear();
                }
            }
            for handle in &issued {
                assert_eq!(
                    pool.get(*handle).map(|object| &object.id),
                    model.get(handle)
                );
            }
            assert!(
                pool.iter()
                    .map(|(handle, object)| (handle, object.id))
                    .eq(model.clone())
            );
            assert_eq!(
                [pool.len(), pool.iter().len(), census.alive()],
                [model.len(); 3]
            );
            assert_eq!(pool.verify(), Ok(()));
        }
        drop(pool);
        assert_eq!(census.alive(), 0);
    });
}

#[test]
fn iteration_finds_objects_at_the_edges_of_bitmap_words() {
    const SURVIVORS: [usize; 9] = [0, 7, 8, 31, 32, 63, 64, 320, 499];
    mapped!(pool: Pool<usize> = 500);
    for number in 0..500 {
        pool.insert(number);
    }
    pool.retain(|_, number| SURVIVORS.contains(number));
    pool.values_mut().for_each(|number| *number += 1);
    for (handle, number) in &mut pool {
        *number += handle.index();
    }
    assert!(pool.handles().map(Handle::index).eq(SURVIVORS));
    assert!(
        pool.values()
            .copied()
            .eq(SURVIVORS.map(|number| 2 * number + 1))
    );
}

#[test]
fn an_iterator_splits_anywhere_into_parts_that_share_no_object() {
    mapped!(pool: Pool<usize> = 400);
    for number in 0..400 {
        pool.insert(number);
    }
    pool.retain(|_, number| !(70..260).contains(number) && (*number < 64 || *number % 9 == 0));
    let all = Vec::from_iter(pool.handles());
    for (start, middle) in (0..=all.len()).flat_map(|end| [(0, end), (end / 2, end), (end, end)]) {
        let (before_middle, last) = pool.iter_mut().split_at(middle);
        let (first, second) = before_middle.split_at(start);
        assert_eq!([first.len(), second.len()], [start, middle - start]);
        let objects = Vec::from_iter(first.chain(second).chain(last));
        let found = objects.iter().map(|(handle, number)| (*handle, **number));
        assert!(found.eq(all.iter().map(|handle| (*handle, handle.index()))));
    }
    let message = panic_message(|| pool.iter().split_at(all.len() + 1).0.len());
    assert!(
        message.contains("cannot split 80 objects at 81"),
        "{message}"
    );
}

#[test]
fn a_slot_number_leads_to_the_handle_of_its_present_object() {
    mapped!(pool: Pool<u8> = 4);
    let [kept, removed] = [1, 2].map(|number| pool.insert(number));
    pool.remove(removed);
    assert_eq!(
        [0, 1, 2, 4, usize::MAX].map(|index| pool.handle_at(index)),
        [Some(kept), None, None, None, None]
    );
    let successor = pool.insert(3);
    assert_eq!(pool.handle_at(removed.index()), Some(successor));
}

#[test]
fn an_optional_handle_costs_nothing_extra() {
    assert_eq!(
        [size_of::<Handle<u8>>(), size_of::<Option<Handle<u8>>>()],
        [8; 2]
    );
}

#[test]
fn a_stale_handle_never_reaches_its_slots_later_objects() {
    mapped!(actors: Pool<u32> = 1);
    let stale = actors.insert(0);
    for number in 1..1000 {
        actors.clear();
        let fresh = actors.insert(number);
        assert_eq!((fresh.index(), actors.remove(stale)), (stale.index(), None));
        assert!(actors.get_mut(stale).is_none() && actors.get_pair_mut(fresh, stale).is_none());
    }
    assert!(panic_message(|| actors[stale]).contains("stale, or is not of region `actors`"));
}

#[test]
fn a_handle_of_another_pool_is_rejected() {
    let mut buffer = Fenced::new(Pool::<u32>::bytes_for(100), 0);
    let mut large = Pool::new("large", buffer.bytes());
    let handles = Vec::from_iter((0..100u32).map(|number| large.insert(number)));
    drop(large);

    mapped!(small: Pool<u32> = 2);
    for mut other in [
        small,
        Pool::new("reused", buffer.bytes()),
        Pool::new("empty", &mut []),
    ] {
        let _ = other.try_insert(7);
        assert!(handles.iter().all(|&handle| other.remove(handle).is_none()));
    }
}

#[test]
fn a_forged_handle_reaches_only_live_objects() {
    mapped!(pool: Pool<String> = 8);
    let (live, dead) = (pool.insert("live".into()), pool.insert("dead".into()));
    pool.remove(dead);
    assert_eq!(Handle::from_bits(live.to_bits()), Some(live));
    for index in [0, 1, 2, 7, 8, u64::from(u32::MAX)] {
        for generation in (0..6).map(|step| (live.to_bits() as u32).wrapping_add(step)) {
            let forged = Handle::from_bits(index << 32 | u64::from(generation));
            assert_eq!(
                forged.is_some_and(|forged| pool.contains(forged)),
                forged == Some(live)
            );
        }
    }
}

#[test]
fn objects_smaller_than_a_link_keep_apart() {
    mapped!(bytes: Pool<u8> = 70);
    mapped!(units: Pool<()> = 70);
    mapped!(boxes: BoxPool<u8> = 70);
    let mut all = Vec::from_iter(
        (0..70).map(|number| (bytes.insert(number), units.insert(()), boxes.boxed(number))),
    );
    for (byte, unit, _) in all.extract_if(.., |(_, _, number)| **number % 2 == 0) {
        assert!(bytes.remove(byte).is_some() && units.remove(unit).is_some());
    }
    assert!(
        all.iter()
            .map(|(byte, _, boxed)| [bytes[*byte], **boxed])
            .eq((1..70).step_by(2).map(|odd| [odd; 2]))
    );
    assert_eq!([bytes.len(), units.values().count(), boxes.len()], [35; 3]);
}

#[test]
fn bytes_for_is_enough_at_any_address() {
    for (slots, offset) in (0..70).flat_map(|slots| (0..16).map(move |offset| (slots, offset))) {
        let mut buffer = Fenced::new(Pool::<u128>::bytes_for(slots), offset);
        assert!(Pool::<u128>::new("handles", buffer.bytes()).capacity() >= slots);
        let mut buffer = Fenced::new(BoxPool::<u128>::bytes_for(slots), offset);
        assert!(BoxPool::<u128>::new("boxes", buffer.bytes()).capacity() >= slots);
    }
}

#[test]
fn a_growing_pool_never_moves_an_object_and_gives_its_chunks_back() {
    mapped!(heap: Heap = 256 * KIB);
    let nodes = GrowingPool::new("nodes", &heap, 500);
    assert_eq!(heap.used(), 0);
    let all = Vec::from_iter((0..500u64).map(|number| {
        let node = nodes.boxed(number);
        (ptr::from_ref(&*node), node)
    }));
    assert!(
        (0..)
            .zip(&all)
            .all(|(number, (address, node))| **node == number && ptr::eq(*address, &**node))
    );
    assert_eq!(nodes.try_boxed(0).unwrap_err().shortage, Shortage::Budget);
    drop(all);
    drop(nodes);
    assert_eq!(heap.used(), 0);
}

#[test]
fn a_growing_pool_says_when_its_parent_is_what_ran_out() {
    mapped!(level: Arena = KIB);
    let nodes = GrowingPool::new("nodes", &level, 1000);
    let mut all = Vec::from_iter(iter::from_fn(|| nodes.try_boxed([7u64; 2]).ok()));
    let full = nodes.try_boxed([0; 2]).unwrap_err();
    assert_eq!((full.region, full.shortage), ("nodes", Shortage::Parent));
    assert!(level.remaining() < 64 && all.iter().all(|node| **node == [7; 2]));
    all.pop();
    assert!(nodes.try_boxed([0; 2]).is_ok());
}

#[test]
fn an_object_is_made_only_once_it_has_a_slot() {
    mapped!(pool: Pool<u64> = 2);
    let stale = pool.insert(0);
    pool.remove(stale);
    for handle in [(); 2].map(|()| pool.insert_with(Handle::to_bits)) {
        assert_eq!(pool[handle], handle.to_bits());
    }
    let full = pool.try_insert_with(|_| unreachable!()).unwrap_err();
    assert_eq!((full.shortage, pool.get(stale)), (Shortage::Budget, None));

    pool.clear();
    if pool.fail_allocation(1).is_ok() {
        let full = pool.try_insert_with(|_| unreachable!()).unwrap_err();
        assert_eq!(full.shortage, Shortage::Planned);
    }
}

#[test]
fn a_panic_while_making_an_object_leaves_its_slot_free() {
    let census = Census::default();
    mapped!(pool: Pool<Counted<'_>> = 1);
    let mut promised = None;
    panic_message(|| {
        pool.insert_with(|handle| {
            promised = Some(handle);
            panic!("halfway")
        })
    });
    assert!(!pool.contains(promised.unwrap()) && pool.iter().next().is_none());
    assert_eq!(
        (Some(pool.insert(census.make())), pool.verify()),
        (promised, Ok(()))
    );
    drop(pool);
    assert_eq!((census.made(), census.alive()), (1, 0));
}

#[test]
fn a_tree_may_own_boxes_of_its_own_pool() {
    struct Tree<'a>(#[expect(dead_code, reason = "it is only dropped")] [Branch<'a>; 2]);
    type Branch<'a> = Option<PoolBox<'a, Tree<'a>>>;

    fn grow<'a>(height: u8, boxed: &impl Fn(Tree<'a>) -> PoolBox<'a, Tree<'a>>) -> Branch<'a> {
        let below = height.checked_sub(1)?;
        Some(boxed(Tree([(); 2].map(|()| grow(below, boxed)))))
    }

    mapped!(heap: Heap = 64 * KIB);
    mapped!(fixed: BoxPool<Tree<'_>> = 63);
    let growing = GrowingPool::new("growing", &heap, 63);
    let trees = [
        grow(6, &|tree| fixed.boxed(tree)),
        grow(6, &|tree| growing.boxed(tree)),
    ];
    assert_eq!([fixed.len(), growing.len()], [63; 2]);
    drop(trees);
    assert_eq!([fixed.len(), growing.len()], [0; 2]);
}

/// Under a sanitizer, one reader must not close a record that another has open.
#[test]
fn threads_may_verify_and_list_one_pool_at_once() {
    mapped!(pool: Pool<u32> = 4);
    let handles = [1, 2, 3].map(|number| pool.insert(number));
    pool.remove(handles[1]);
    thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                for _ in 0..2000 {
                    assert_eq!((pool.verify(), pool.blocks().count()), (Ok(()), 2));
                }
            });
        }
    });
}

#[test]
fn objects_aligned_beyond_their_buffer_are_aligned_or_refused() {
    #[repr(align(4096))]
    struct Page;
    #[repr(align(4096))]
    struct Filled(#[expect(dead_code, reason = "it gives the type a size")] u8);

    for (len, offset) in [(0, 0), (4095, 1), (4097, 1), (5 * 4096, 7)] {
        let mut buffer = Fenced::new(len, offset);
        let mut pool = Pool::new("pages", buffer.bytes());
        while pool.try_insert(Page).is_ok() {}
        assert!(pool.values().all(|page| ptr::from_ref(page).is_aligned()));
        assert_eq!((pool.len(), pool.verify()), (pool.capacity(), Ok(())));
        assert!(pool.len() <= len / 4096 && (len < 5 * 4096 || !pool.is_empty()));
    }
    let growing = GrowingPool::new("pages", std::alloc::System, usize::MAX);
    let pages = [0; 20].map(|byte| growing.boxed(Filled(byte)));
    assert!(pages.iter().all(|page| ptr::from_ref(&**page).is_aligned()));
    assert!(growing.budget() <= isize::MAX as usize);
}
