//! Every mistake names its region, and says how far off it is.

use memplan::MapErrorKind::{self, *};
use memplan::{Arena, BoxPool, Heap, KIB, Map, MapError, Plan, Pool, SharedArena, Spec, Stack};

#[track_caller]
fn assert_fails<T>(outcome: Result<T, MapError>, kind: MapErrorKind, name: &str, words: &str) {
    let error = outcome.err().expect("it should fail");
    let message = error.to_string();
    assert_eq!((error.kind(), error.name()), (kind, name));
    assert!(
        message.contains(&format!("`{name}`")) && message.contains(words),
        "{message}"
    );
}

fn room(budget: usize) -> Spec {
    Spec::of::<Arena>("room", budget)
}

/// Checks a map of `0x1000..0x2000` that has 1 KiB of `frame`, and then `spec`.
fn check(spec: Spec) -> Result<(), MapError> {
    let plan = Plan::new("game", 4 * KIB).origin(0x1000);
    plan.with(Spec::of::<Arena>("frame", KIB))
        .with(spec)
        .check()
}

#[test]
fn a_region_may_end_at_the_last_byte_and_no_later() {
    assert_eq!(check(room(3 * KIB)), Ok(()));
    assert_fails(
        check(room(3 * KIB + 1)),
        DoesNotFit,
        "room",
        "ends 1 B past",
    );
    assert_fails(
        check(room(1).at(0x3000)),
        DoesNotFit,
        "room",
        "ends 4,097 B past",
    );
}

#[test]
fn a_pin_may_touch_the_region_before_it_and_no_more() {
    assert_eq!(check(room(1).at(0x1400)), Ok(()));
    assert_fails(
        check(room(1).at(0x13FF)),
        Overlap,
        "room",
        "1 B before the end of `frame`",
    );
    assert_fails(
        check(room(1).at(0x0F00)),
        BeforeOrigin,
        "room",
        "256 B before the map's origin",
    );
}

#[test]
fn alignments_must_be_possible() {
    assert_fails(
        check(room(1).at(0x1410).align(64)),
        MisalignedPin,
        "room",
        "multiple of 64",
    );
    assert_fails(
        check(Spec::of::<Pool<u32>>("actors", 1).at(0x1401)),
        MisalignedPin,
        "actors",
        "",
    );
    assert_fails(
        check(room(1).align(24)),
        BadAlignment,
        "room",
        "alignment 24",
    );
    assert_fails(check(room(1).align(0)), BadAlignment, "room", "alignment 0");
}

#[test]
fn huge_numbers_do_not_wrap() {
    assert_fails(
        check(room(usize::MAX)),
        PastAddressSpace,
        "room",
        "address space",
    );
    assert_fails(
        Plan::new("game", 2).origin(usize::MAX).check(),
        PastAddressSpace,
        "game",
        "",
    );
    assert_fails(
        check(Spec::of::<Pool<u64>>("actors", usize::MAX)),
        TooLarge,
        "actors",
        "slots",
    );
    assert!(check(room(1).align(1 << (usize::BITS - 1))).is_err());
    assert!(check(Spec::of::<Pool<[u8; 1 << 30]>>("vast", 1 << 31)).is_err());
    if let Ok(too_large) = usize::try_from(Heap::MAX_BYTES + 1) {
        assert_fails(
            check(Spec::of::<Heap>("heap", too_large)),
            TooLarge,
            "heap",
            "16 GiB",
        );
    }
}

#[test]
fn names_are_unique_and_regions_are_counted() {
    assert_fails(
        check(Spec::of::<Stack>("frame", 1)),
        DuplicateName,
        "frame",
        "two regions",
    );
    let plan = Plan::<1>::with_capacity("game", KIB).with(Spec::of::<Stack>("ui", 1));
    assert_fails(
        plan.with(room(1)).check(),
        TooManyRegions,
        "room",
        "room for 1",
    );
}

#[test]
fn a_mistake_comes_out_of_making_the_map() {
    let plan = Plan::new("game", KIB).with(room(2 * KIB));
    assert_fails(plan.bytes_needed(), DoesNotFit, "room", "");
    assert_fails(Map::from_os(&plan), DoesNotFit, "room", "");
    assert_fails(
        Map::over(&plan, &mut Box::new_uninit_slice(8 * KIB)),
        DoesNotFit,
        "room",
        "",
    );
}

#[test]
fn the_backing_must_be_large_enough() {
    let plan = Plan::new("game", 2 * KIB).with(room(KIB));
    let mut buffer = Box::new_uninit_slice(2 * KIB - 1);
    assert_fails(
        Map::over(&plan, &mut buffer),
        BufferTooSmall,
        "game",
        "needs 2,048 B",
    );
}

#[test]
#[cfg_attr(miri, ignore = "maps memory")]
fn the_system_may_refuse_the_address_space() {
    let plan = Plan::new("game", usize::MAX - 64 * KIB);
    assert_fails(Map::from_os(&plan), OsRefused, "game", "refused");
}

#[test]
fn a_region_is_taken_once_by_its_name_and_type() {
    let plan = Plan::new("game", 4 * KIB)
        .with(room(KIB))
        .with(Spec::of::<Pool<u32>>("actors", 4));
    let mut buffer = Box::new_uninit_slice(plan.bytes_needed().unwrap());
    let map = Map::over(&plan, &mut buffer).unwrap();
    assert_fails(map.take::<Arena>("hall"), NoSuchRegion, "hall", "no region");
    assert_fails(map.take::<Stack>("room"), WrongKind, "room", "another kind");
    assert_fails(
        map.take::<Pool<u128>>("actors"),
        WrongKind,
        "actors",
        "other slots",
    );
    assert_fails(
        map.take::<BoxPool<u32>>("actors"),
        WrongKind,
        "actors",
        "other slots",
    );
    assert!(map.take::<Arena>("room").is_ok() && map.take::<Pool<u32>>("actors").is_ok());
    assert_fails(
        map.take::<Arena>("room"),
        AlreadyTaken,
        "room",
        "taken already",
    );
    assert!(map.take::<SharedArena>("room").is_err());
}

#[test]
fn an_arena_can_be_taken_in_any_form() {
    let plan = Plan::new("game", 4 * KIB).with(room(KIB));
    let mut buffer = Box::new_uninit_slice(plan.bytes_needed().unwrap());
    let map = Map::over(&plan, &mut buffer).unwrap();
    let room: SharedArena = map.take("room").unwrap();
    assert!(room.try_alloc_slice(KIB, 0u8).is_ok() && room.try_alloc(0u8).is_err());
}

#[test]
fn a_very_long_name_is_given_whole() {
    static NAME: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| "€".repeat(400));
    let message = check(Spec::of::<Arena>(&NAME, 8 * KIB))
        .unwrap_err()
        .to_string();
    assert!(message.starts_with(&format!("region `{}` does not fit", *NAME)));
}
