//! Where a plan puts its regions.

use memplan::{Arena, CHECKED, KIB, Map, Plan, Pool, Reserved, Spec};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::offsets;

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

#[test]
fn regions_follow_each_other_at_multiples_of_16() {
    let settings = "100 16 0 1";
    let budgets = settings.split(' ').map(|budget| budget.parse().unwrap());
    let specs = NAMES
        .into_iter()
        .zip(budgets)
        .map(|(name, budget)| Spec::of::<Arena>(name, budget));
    let plan = specs.fold(Plan::new("game", 129), Plan::with);
    let mut buffer = Box::new_uninit_slice(plan.bytes_needed().unwrap());
    let map = Map::over(&plan, &mut buffer).unwrap();
    assert_eq!(
        offsets(map.monitor()),
        [0..100, 112..128, 128..128, 128..129]
    );
    assert_eq!(map.take::<Arena>("a").unwrap().budget(), 100);
}

#[test]
fn a_pool_is_aligned_for_its_objects() {
    #[repr(align(256))]
    struct Page(u8);

    let plan = Plan::new("game", 4 * KIB)
        .with(Spec::of::<Arena>("frame", 1))
        .with(Spec::of::<Pool<Page>>("pages", 3));
    let mut buffer = Box::new_uninit_slice(plan.bytes_needed().unwrap());
    let map = Map::over(&plan, &mut buffer).unwrap();
    let mut pages: Pool<Page> = map.take("pages").unwrap();
    assert_eq!(offsets(map.monitor())[1].start, 256);
    for number in 0..3 {
        let handle = pages.insert(Page(number));
        assert!(std::ptr::from_ref(&pages[handle]).is_aligned() && pages[handle].0 == number);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if cfg!(miri) { 2 } else { 300 },
        rng_seed: RngSeed::Fixed(0x6d61_7073),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// A region has a size, an alignment as a power of two, and perhaps a gap after which it is pinned.
    #[test]
    fn any_plan_is_honoured_at_any_address(
        regions in vec((0..600usize, 0..9u32, option::weighted(0.4, 0..200usize)), 1..=NAMES.len()),
        origin in prop_oneof![Just(0), Just(0x1000), 0..5000usize],
        skew in 0..64usize,
    ) {
        let (mut specs, mut expected, mut end) = (Vec::new(), Vec::new(), origin);
        for (name, &(size, bits, gap)) in NAMES.into_iter().zip(&regions) {
            let start = (end + gap.unwrap_or(0)).next_multiple_of(1 << bits);
            let spec = Spec::of::<Reserved>(name, size).align(1 << bits);
            specs.push(if gap.is_some() { spec.at(start) } else { spec });
            end = start + size;
            expected.push(start as u64..end as u64);
        }
        let plan = specs.into_iter().fold(Plan::new("game", end - origin).origin(origin), Plan::with);
        let mut buffer = Box::new_uninit_slice(skew + plan.bytes_needed().unwrap());
        let bounds = buffer[skew..].as_ptr_range();
        let map = Map::over(&plan, &mut buffer[skew..]).unwrap();
        prop_assert_eq!(&offsets(map.monitor()), &expected);

        let (mut taken, mut address_of_zero) = (Vec::new(), None);
        for (index, &(size, bits, gap)) in regions.iter().enumerate() {
            let mut region: Reserved = map.take(NAMES[index]).unwrap();
            region.bytes_mut().fill(index as u8);
            let address = region.as_ptr().addr().get();
            prop_assert_eq!((region.bytes_mut().len(), address % (1 << bits)), (size, 0));
            prop_assert!(bounds.start.addr() <= address && address + size <= bounds.end.addr());
            if gap.is_some() || !CHECKED {
                let zero = address.wrapping_sub(expected[index].start as usize);
                prop_assert_eq!(*address_of_zero.get_or_insert(zero), zero);
            }
            taken.push(region);
        }
        for (index, region) in (0u8..).zip(&mut taken) {
            prop_assert!(region.bytes_mut().iter().all(|&byte| byte == index));
            prop_assert_eq!(region.verify(), Ok(()));
        }
    }
}
