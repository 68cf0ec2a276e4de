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
    Full,
    Half,
    Tenth,
}

impl Fullness {
    pub const ALL: [Self; 3] = [Self::Full, Self::Half, Self::Tenth];
}

impl Work for Fullness {
    fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Half => "50% full",
            Self::Tenth => "10% full",
        }
    }

    fn operations(self) -> usize {
        match self {
            Self::Full => SLOTS,
            Self::Half => SLOTS / 2,
            Self::Tenth => SLOTS / 10,
        }
    }
}

/// Takes an empty store for each fullness.
pub fn walking<'a, S: Walk + 'a>(name: &'static str, stores: [S; 3]) -> Entrant<'a, Fullness> {
    let stores = stores.into_iter().zip(Fullness::ALL);
    let stores: Vec<_> = stores
        .map(|(store, fullness)| thin(store, fullness))
        .collect();
    Entrant::new(name, move |fullness| {
        barrier(sum(&stores[fullness as usize]));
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
