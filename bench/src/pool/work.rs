//! What every pool is asked to do.

use crate::contest::{Entrant, Work};
use crate::harness::barrier;

pub const SLOTS: usize = 10_000;

pub type Object = [u64; 8];

/// Holds objects, each under a handle or in a box.
pub trait Store {
    type Key;

    fn put(&mut self, object: Object) -> Self::Key;

    #[inline(always)]
    fn discard(&mut self, key: Self::Key) {
        drop(key);
    }
}

/// A store that can list its objects.
pub trait Walk: Store {
    fn objects(&self) -> impl Iterator<Item = &Object>;
}

/// Which object of a full store is removed next, to make room for a new one.
#[derive(Clone, Copy, PartialEq)]
pub enum Churn {
    Newest,
    Random,
}

impl Work for Churn {
    fn name(self) -> &'static str {
        match self {
            Self::Newest => "LIFO",
            Self::Random => "random",
        }
    }

    fn operations(self) -> usize {
        SLOTS
    }
}

pub fn churning<'a>(name: &'static str, mut store: impl Store + 'a) -> Entrant<'a, Churn> {
    let mut keys: Vec<_> = fill(&mut store).into_iter().map(Some).collect();
    let (newest, random) = (vec![SLOTS as u32 - 1; SLOTS], shuffled());
    Entrant::new(name, move |churn| {
        let victims = match churn {
            Churn::Newest => &newest,
            Churn::Random => &random,
        };
        replace(&mut store, &mut keys, victims);
    })
}

#[inline(never)]
fn replace<S: Store>(store: &mut S, keys: &mut [Option<S::Key>], victims: &[u32]) {
    // A store that has escaped must be up to date in memory at every barrier.
    let (store, object) = barrier((store, [1; 8]));
    for &victim in victims {
        let key = &mut keys[victim as usize];
        if let Some(old) = key.take() {
            store.discard(old);
        }
        barrier(());
        *key = Some(store.put(object));
        barrier(());
    }
}

/// The share of a store's slots that are occupied, chosen at random.
#[derive(Clone, Copy, PartialEq)]
pub enum Fullness {
    Half,
    Tenth,
}

impl Work for Fullness {
    fn name(self) -> &'static str {
        match self {
            Self::Half => "50% full",
            Self::Tenth => "10% full",
        }
    }

    fn operations(self) -> usize {
        match self {
            Self::Half => SLOTS / 2,
            Self::Tenth => SLOTS / 10,
        }
    }
}

pub fn walking<'a, S: Walk + 'a>(name: &'static str, half: S, tenth: S) -> Entrant<'a, Fullness> {
    let (half, tenth) = (thin(half, Fullness::Half), thin(tenth, Fullness::Tenth));
    Entrant::new(name, move |fullness| {
        barrier(sum(match fullness {
            Fullness::Half => &half,
            Fullness::Tenth => &tenth,
        }));
    })
}

#[inline(never)]
fn sum(store: &impl Walk) -> u64 {
    let mut sum = 0;
    for object in store.objects() {
        sum += object[0];
    }
    sum
}

fn thin<S: Store>(mut store: S, fullness: Fullness) -> S {
    let mut keys = fill(&mut store);
    fastrand::Rng::with_seed(1).shuffle(&mut keys);
    for key in keys.drain(fullness.operations()..) {
        store.discard(key);
    }
    store
}

fn fill<S: Store>(store: &mut S) -> Vec<S::Key> {
    let numbers = 0..SLOTS as u64;
    numbers.map(|number| store.put([number; 8])).collect()
}

fn shuffled() -> Vec<u32> {
    let mut numbers: Vec<_> = (0..SLOTS as u32).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut numbers);
    numbers
}

#[cfg(test)]
mod tests {
    use std::mem::MaybeUninit;

    use memplan::Pool;

    use super::*;

    #[test]
    fn thinning_leaves_every_store_the_same_objects() {
        let mut buffer = vec![MaybeUninit::uninit(); Pool::<Object>::bytes_for(SLOTS)];
        let pool = thin(Pool::new("test", &mut buffer), Fullness::Tenth);
        let slab = thin(slab::Slab::new(), Fullness::Tenth);
        assert_eq!(pool.len(), SLOTS / 10);
        assert!(pool.objects().eq(slab.objects()));
    }
}
