//! The accounts, against a plain list of the live blocks.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::thread;

use memplan_engine::owners::{AccountId, Amount, Context, FIRST_PLACE, Store};
use memplan_engine::threads;

const REGION: Context = Context {
    region: 1,
    tag: 0,
    frame: 0,
};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[allow(dead_code)] [u8; 64]);

fn new_store() -> Store<'static> {
    let lines = vec![Line([0; 64]); Store::LEAST_BYTES / 64].leak();
    let bytes = NonNull::slice_from_raw_parts(NonNull::from(lines).cast(), Store::LEAST_BYTES);
    // SAFETY: the bytes are aligned, zeroed and leaked.
    unsafe { Store::over(bytes, usize::MAX) }
}

fn make(store: &Store<'_>, site: u32, size: usize) -> AccountId {
    threads::claim();
    store
        .made_at((FIRST_PLACE + site, site), REGION, size)
        .unwrap()
}

/// The bytes of each site now, or at the peak.
fn census(store: &Store<'_>, is_at_peak: bool) -> BTreeMap<u32, usize> {
    let mut sites = BTreeMap::new();
    for id in store.ids() {
        let reading = store.read(id).unwrap();
        let held = if is_at_peak {
            reading.at_peaks[0]
        } else {
            reading.now
        };
        *sites.entry(store.owner(id).unwrap().1).or_default() += held.bytes;
    }
    sites.retain(|_, bytes| *bytes > 0);
    sites
}

#[test]
fn the_peaks_census_is_what_was_held_then_whichever_thread_frees() {
    for seed in 0..8 {
        let (store, mut random) = (new_store(), fastrand::Rng::with_seed(seed));
        let (mut live, mut now) = (Vec::new(), BTreeMap::<u32, usize>::new());
        let (mut peak, mut at_peak) = (0, BTreeMap::new());
        for round in 0..40 {
            let mut turn = || {
                for _ in 0..50 {
                    if live.is_empty() || random.bool() {
                        let (site, size) = (random.u32(..12), random.usize(1..1000));
                        live.push((make(&store, site, size), site, size));
                        *now.entry(site).or_default() += size;
                    } else {
                        let (id, site, bytes) = live.swap_remove(random.usize(..live.len()));
                        assert_eq!(store.subtract(id, Amount { bytes, blocks: 1 }), site);
                        *now.entry(site).or_default() -= bytes;
                    }
                    now.retain(|_, bytes| *bytes > 0);
                    let used = now.values().sum();
                    store.peak(REGION.region).note(used, || 0);
                    if used > peak {
                        (peak, at_peak) = (used, now.clone());
                    }
                }
            };
            match round % 3 {
                0 => thread::scope(|scope| scope.spawn(turn).join().unwrap()),
                _ => turn(),
            }
            assert_eq!(
                [census(&store, false), census(&store, true)],
                [now.clone(), at_peak.clone()]
            );
        }
    }
}

#[test]
fn frees_that_race_after_the_peak_leave_its_census_alone() {
    let store = new_store();
    let blocks: Vec<_> = (0..40_000)
        .map(|index| make(&store, index % 2, 10))
        .collect();
    store.peak(REGION.region).note(400_000, || 0);
    let amount = Amount {
        bytes: 10,
        blocks: 1,
    };
    thread::scope(|scope| {
        for part in blocks.chunks(10_000) {
            scope.spawn(|| part.iter().for_each(|&id| _ = store.subtract(id, amount)));
        }
    });
    assert_eq!(census(&store, true), [(0, 200_000), (1, 200_000)].into());
    assert_eq!(census(&store, false), [].into());
}
