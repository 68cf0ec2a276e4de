//! Pools that are copied, and pools whose handles repeat.

use std::cell::Cell;
use std::fmt::Debug;

use fastrand::Rng;
use memplan::{Handle, Pool};

use crate::support::{Census, Counted, Fenced, panic_message};

pub const SLOTS: usize = 140;

/// Inserts and removes at random, and gives the handles that were issued.
pub fn play<T>(
    pool: &mut Pool<'_, T>,
    seed: u64,
    mut make: impl FnMut(Handle<T>) -> T,
) -> Vec<Handle<T>> {
    let (mut rng, mut issued) = (Rng::with_seed(seed), Vec::new());
    for _ in 0..rng.u32(0..6) {
        for _ in 0..rng.u32(0..60) {
            issued.extend(pool.try_insert_with(&mut make));
        }
        for _ in 0..rng.u32(0..200) {
            if let Some(handle) = pool.handle_at(rng.u32(0..SLOTS as u32) as usize) {
                pool.remove(handle);
            }
        }
    }
    issued
}

#[track_caller]
pub fn assert_same<T: Debug + PartialEq>(a: &Pool<'_, T>, b: &Pool<'_, T>) {
    assert_eq!(Vec::from_iter(a.iter()), Vec::from_iter(b.iter()));
    assert_eq!(
        (a.verify(), b.verify(), a.used()),
        (Ok(()), Ok(()), b.used())
    );
}

/// Fills the pool, which must not give any slot twice or lose one.
#[track_caller]
pub fn assert_usable<T>(pool: &mut Pool<'_, T>, mut make: impl FnMut(Handle<T>) -> T) {
    while pool.try_insert_with(&mut make).is_ok() {}
    assert_eq!(
        (pool.iter().count(), pool.verify()),
        (pool.capacity(), Ok(()))
    );
}

fn label(handle: Handle<String>) -> String {
    format!("{handle:?}")
}

#[test]
fn a_game_that_is_rolled_back_plays_the_same_again() {
    mapped!(units: Pool<String> = SLOTS);
    mapped!(snapshot: Pool<String> = SLOTS);
    for seed in 0..40 {
        if seed % 4 == 0 {
            units.restart(seed as u32);
        }
        let earlier = play(&mut units, seed, label);
        let found = |pool: &Pool<'_, String>| {
            Vec::from_iter(earlier.iter().map(|&it| pool.get(it).cloned()))
        };
        let before = found(&units);
        snapshot.copy_from(&units);
        assert_same(&snapshot, &units);

        let later = play(&mut units, seed + 100, label);
        units.copy_from(&snapshot);
        assert_same(&snapshot, &units);
        assert_eq!(found(&units), before);
        assert!(later.iter().all(|&handle| !units.contains(handle)));
        assert_eq!(play(&mut units, seed + 100, label), later);
        assert_eq!(play(&mut snapshot, seed + 100, label), later);
    }
}

#[test]
fn a_copy_keeps_the_buffers_of_objects_that_it_overwrites_and_counts_a_true_peak() {
    mapped!(units: Pool<Vec<u8>> = 4);
    mapped!(snapshot: Pool<Vec<u8>> = 4);
    let handles = [1, 2, 3].map(|byte| units.insert(vec![byte; 8]));
    units.remove(handles[2]);
    snapshot.copy_from(&units);
    let buffer = snapshot[handles[1]].as_ptr();

    units.insert(vec![4]);
    units.remove(handles[0]);
    units[handles[1]].fill(9);
    snapshot.copy_from(&units);
    assert_same(&snapshot, &units);
    assert_eq!(
        (snapshot[handles[1]].as_ptr(), snapshot.peak()),
        (buffer, units.used())
    );
}

#[test]
fn a_pool_with_too_few_slots_is_left_as_it_was() {
    mapped!(large: Pool<u32> = 4);
    mapped!(small: Pool<u32> = 2);
    let own = small.insert(7);
    let handles = [1, 2, 3].map(|number| large.insert(number));
    large.remove(handles[0]);
    assert_eq!(small.try_copy_from(&large).unwrap_err().region, "small");
    assert!(panic_message(|| small.copy_from(&large)).contains("small"));
    assert_eq!((small[own], small.len(), small.failures()), (7, 1, 2));

    large.copy_from(&small);
    assert_eq!(
        (large[own], large.get(handles[2]), large.capacity()),
        (7, None, 4)
    );
    assert_usable(&mut large, |_| 0);
}

/// Its clone panics when `clones_left` runs out.
struct Fragile<'a> {
    counted: Counted<'a>,
    census: &'a Census,
    clones_left: &'a Cell<usize>,
}

impl Clone for Fragile<'_> {
    fn clone(&self) -> Self {
        let left = self.clones_left.get().checked_sub(1);
        self.clones_left.set(left.expect("a clone panicked"));
        let counted = self.census.make();
        Self { counted, ..*self }
    }
}

#[test]
fn a_panic_in_any_clone_or_destructor_leaves_the_copy_empty() {
    // Four clones are made, and then come the destructors of the copy's five old objects.
    for culprit in 0..9 {
        let (census, clones_left) = (&Census::default(), &Cell::new(usize::MAX));
        let make = |_| Fragile {
            counted: census.make(),
            census,
            clones_left,
        };
        mapped!(original: Pool<Fragile<'_>> = 8);
        mapped!(copy: Pool<Fragile<'_>> = 8);
        let theirs = [(); 6].map(|()| original.insert_with(make));
        let ours = [(); 7].map(|()| copy.insert_with(make));
        original.retain(|handle, _| ![1, 4].contains(&handle.index()));
        copy.retain(|handle, _| ![2, 4].contains(&handle.index()));
        match culprit {
            ..4 => clones_left.set(culprit),
            _ => (census.explosive).set(copy.values().nth(culprit - 4).map(|it| it.counted.id)),
        }

        assert!(panic_message(|| copy.copy_from(&original)).contains("panicked"));
        assert_eq!((copy.len(), census.alive()), (0, original.len()));
        assert_usable(&mut copy, make);
        assert!(!ours.iter().chain(&theirs).any(|&old| copy.contains(old)));
    }
}

#[test]
fn a_seed_gives_the_same_handles_whatever_came_before() {
    mapped!(fresh: Pool<String> = SLOTS);
    mapped!(worn: Pool<String> = SLOTS);
    assert!(!play(&mut worn, 3, label).is_empty());
    fresh.restart(7);
    worn.restart(7);
    let issued = play(&mut fresh, 3, label);
    assert_eq!(play(&mut worn, 3, label), issued);
    assert_same(&fresh, &worn);

    worn.restart(8);
    play(&mut worn, 3, label);
    assert!(!issued.iter().any(|&handle| worn.contains(handle)));
}

/// Replays hold these numbers, so they must be the same on every target and in every release.
#[test]
fn the_handles_of_a_seed_never_change() {
    let mut buffer = Fenced::new(Pool::<()>::bytes_for(2), 0);
    let mut pool = Pool::new("units", buffer.bytes());
    pool.restart(1);
    let [first, second] = [(); 2].map(|()| pool.insert(()));
    pool.remove(first);
    let bits = [first, second, pool.insert(())].map(Handle::to_bits);
    assert_eq!(bits, [0x800c393f, 0x1800c393f, 0x800c3941]);
}
