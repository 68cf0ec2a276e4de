//! Pools of a fixed size.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::slice;

use memplan::{BoxPool, Handle, Pool};

use super::held::{Holdings, Outer, one};
use super::values::{Counted, Series, Value};
use crate::script::Script;

pub fn play_pool<V: Value>(
    script: &mut Script<'_>,
    buffer: &mut [MaybeUninit<u8>],
    outer: &mut dyn Outer,
) {
    let mut pool = Pool::<Counted<V>>::new("pool", buffer);
    let mut holdings = Holdings::inside(outer);
    // Every handle that was ever given, and by their bits those that are live.
    let (mut handles, mut live) = (Vec::new(), BTreeMap::<u64, Series>::new());
    while let Some(step) = script.step(10) {
        let chosen = script.index(&handles).map(|index| handles[index]);
        match (step, chosen) {
            (0, _) => {
                pool.clear();
                live.clear();
            }
            (1, _) => {
                let every = 1 + script.below(5);
                let keeps = |handle: Handle<_>| !handle.index().is_multiple_of(every);
                pool.retain(|handle, _| keeps(handle));
                live.retain(|&bits, _| Handle::from_bits(bits).is_some_and(keeps));
            }
            (2..5, Some(handle)) => {
                let (value, series) = (pool.remove(handle), live.remove(&Handle::to_bits(handle)));
                assert_eq!(value.is_some(), series.is_some());
                assert!(
                    value
                        .zip(series)
                        .is_none_or(|(value, series)| value.is(series.seed))
                );
            }
            (5, Some(first)) => {
                let second = handles[script.below(handles.len())];
                let pair = [first, second].map(|handle| live.get(&handle.to_bits()).copied());
                let values = pool.get_pair_mut(first, second);
                assert_eq!(
                    values.is_some(),
                    first != second && pair.iter().all(Option::is_some)
                );
                if let (Some((a, b)), [Some(was_first), Some(was_second)]) = (values, pair) {
                    std::mem::swap(a, b);
                    live.extend([(first.to_bits(), was_second), (second.to_bits(), was_first)]);
                }
            }
            (6, Some(handle)) => {
                // A script may hand back any number.
                let bits = handle.to_bits() ^ 1 << script.below(64);
                let found = Handle::from_bits(bits).and_then(|forged| pool.get(forged));
                assert_eq!(found.is_some(), live.contains_key(&bits));
            }
            _ => {
                for _ in 0..=script.below(40) {
                    let series = script.single();
                    let outcome = pool.try_insert(series.nth(0));
                    assert_eq!(outcome.is_ok(), live.len() < pool.capacity());
                    if let Ok(handle) = outcome {
                        assert!(!handles.contains(&handle));
                        handles.push(handle);
                        live.insert(handle.to_bits(), series);
                    }
                }
            }
        }
        for &handle in &handles {
            assert_eq!(
                pool.get(handle).is_some(),
                live.contains_key(&handle.to_bits())
            );
        }
        let objects = pool
            .iter()
            .map(|(handle, value)| live[&handle.to_bits()].check(slice::from_ref(value)));
        holdings.unseen = objects.collect();
        assert_eq!([pool.len(), holdings.unseen.len()], [live.len(); 2]);
        holdings.check(&pool);
    }
}

pub fn play_box_pool<V: Value>(
    script: &mut Script<'_>,
    buffer: &mut [MaybeUninit<u8>],
    outer: &mut dyn Outer,
) {
    let pool = BoxPool::<Counted<V>>::new("boxes", buffer);
    let mut holdings = Holdings::inside(outer);
    // Objects of no size are not counted.
    let counted = |holdings: &Holdings<'_, '_>| holdings.held.len() * size_of::<V>().min(1);
    while let Some(step) = script.step(4) {
        if step < 2 {
            holdings.disturb(script);
        } else {
            let series = script.single();
            let outcome = pool.try_boxed(series.nth(0));
            assert_eq!(
                outcome.is_ok(),
                size_of::<V>() == 0 || pool.len() > counted(&holdings)
            );
            assert!(outcome.is_ok() || pool.len() == pool.capacity());
            holdings
                .held
                .extend(outcome.map(|boxed| one(series, boxed)));
        }
        assert_eq!(pool.len(), counted(&holdings));
        holdings.check(&pool);
    }
}
