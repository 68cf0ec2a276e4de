//! Pools that go through serde, whole and damaged.

use std::collections::BTreeMap;

use fastrand::Rng;
use memplan::{Handle, Pool};
use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::copies::{SLOTS, assert_same, assert_usable, play};
use crate::support::panic_message;

/// It owns memory and holds a handle. One that is called "bomb" panics when it is dropped.
#[derive(Debug, PartialEq)]
struct Unit(String, Handle<Unit>);

fn unit(itself: Handle<Unit>) -> Unit {
    Unit(format!("u{}", itself.index()), itself)
}

impl Drop for Unit {
    fn drop(&mut self) {
        assert!(self.0 != "bomb", "a destructor panicked");
    }
}

impl Serialize for Unit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.0, self.1).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Unit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(deserializer).map(|(name, leader)| Self(name, leader))
    }
}

#[derive(Clone, Copy)]
enum Format {
    Text,
    #[cfg(not(lean_tests))]
    Binary,
}

const FORMATS: &[Format] = &[
    Format::Text,
    #[cfg(not(lean_tests))]
    Format::Binary,
];

impl Format {
    fn save(self, pool: &Pool<'_, Unit>) -> Vec<u8> {
        match self {
            Self::Text => serde_json::to_vec(pool).unwrap(),
            #[cfg(not(lean_tests))]
            Self::Binary => postcard::to_allocvec(pool).unwrap(),
        }
    }

    fn restore(self, pool: &mut Pool<'_, Unit>, save: &[u8]) -> Result<(), String> {
        match self {
            Self::Text => (pool.restore(&mut serde_json::Deserializer::from_slice(save)))
                .map_err(|error| error.to_string()),
            #[cfg(not(lean_tests))]
            Self::Binary => (pool.restore(&mut postcard::Deserializer::from_bytes(save)))
                .map_err(|error| error.to_string()),
        }
    }
}

/// A save with the right checksum, whatever else is wrong with it.
fn forged(first: u32, generations: &[u32], free: &[u32], objects: usize) -> Value {
    let numbers = [&[1, first], generations, free].concat();
    let bytes = Vec::from_iter(numbers.into_iter().flat_map(u32::to_le_bytes));
    json!([
        1,
        first,
        generations,
        free,
        crc32fast::hash(&bytes),
        vec![("rat", 1); objects]
    ])
}

#[test]
fn a_restored_pool_has_the_same_handles_and_gives_the_same_next() {
    mapped!(saved: Pool<Unit> = SLOTS);
    mapped!(loaded: Pool<Unit> = SLOTS);
    for (seed, format) in (0..30).zip(FORMATS.iter().cycle()) {
        saved.restart(seed as u32);
        play(&mut saved, seed, unit);
        format.restore(&mut loaded, &format.save(&saved)).unwrap();
        assert_same(&saved, &loaded);
        assert!(loaded.values().all(|unit| loaded[unit.1] == *unit));
        assert_eq!(
            play(&mut loaded, seed + 100, unit),
            play(&mut saved, seed + 100, unit)
        );
    }
}

#[test]
fn a_save_of_version_1_is_read_and_written_alike() {
    let fixture = include_str!("version-1-pool.json").trim_end();
    mapped!(units: Pool<Unit> = 4);
    Format::Text
        .restore(&mut units, fixture.as_bytes())
        .unwrap();
    assert_eq!(Format::Text.save(&units), fixture.as_bytes());
    assert!(
        units
            .values()
            .map(|unit| &units[unit.1].0)
            .eq(["knight"; 2])
    );
    let next = [(); 2].map(|()| units.insert_with(unit).to_bits());
    assert_eq!(next, [3 << 32 | 103, 1 << 32 | 105]);
}

#[test]
fn objects_that_are_written_as_null_and_handles_as_keys_come_back() {
    mapped!(saved: Pool<Option<()>> = 4);
    mapped!(loaded: Pool<Option<()>> = 4);
    let names = BTreeMap::from([(saved.insert(None), 1), (saved.insert(None), 2)]);
    let whole = json!({ "pool": saved, "names": names });
    (&mut loaded).deserialize(&whole["pool"]).unwrap();
    assert_same(&saved, &loaded);
    assert_eq!(BTreeMap::deserialize(&whole["names"]).unwrap(), names);
    let error = (&mut loaded).deserialize(json!([2])).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("`loaded`: the save has version 2")
    );
}

#[test]
fn each_kind_of_damage_is_named() {
    let changed = |part: usize, value: Value| {
        let mut save = forged(0, &[1, 2], &[1], 1);
        save[part] = value;
        save
    };
    let cases = [
        (json!({}), "expected a saved pool"),
        (json!([1, 0, []]), "ends before its free slots"),
        (changed(0, json!(2)), "has version 2"),
        (changed(2, json!([3, 2])), "do not match their checksum"),
        (changed(3, json!([])), "do not match their checksum"),
        (changed(5, json!([["rat", 2]])), "handle, which is odd"),
        (forged(1, &[], &[], 0), "first generation is odd"),
        (
            forged(0, &[1; 5], &[], 5),
            "slot 4, for which the pool has no room",
        ),
        (forged(0, &[1, 2], &[0], 1), "reuses slot 0"),
        (forged(0, &[1, 2], &[2], 1), "reuses slot 2"),
        (forged(0, &[2, 2], &[1, 1], 0), "reuses slot 1"),
        (forged(0, &[2, 2], &[1, 0, 1], 0), "reuses slot 1"),
        (forged(0, &[1, 2, 1], &[1], 1), "no object for slot 2"),
        (
            forged(0, &[1, 2], &[1], 2),
            "more objects than occupied slots",
        ),
    ];
    mapped!(units: Pool<Unit> = 4);
    let mut old = units.insert_with(unit);
    for (save, cause) in cases {
        let error = units.restore(&save).unwrap_err().to_string();
        assert!(
            error.starts_with("cannot restore the pool `units`: ") && error.contains(cause),
            "{error}"
        );
        assert!(units.is_empty());
        assert_usable(&mut units, unit);
        assert!(!units.contains(old));
        old = units.handle_at(0).unwrap();
    }
}

#[test]
#[cfg(not(lean_tests))]
fn the_cause_is_named_through_a_format_whose_errors_keep_no_text() {
    mapped!(units: Pool<Unit> = 4);
    let error = Format::Binary.restore(&mut units, &[7]).unwrap_err();
    assert!(error.contains("has version 7"), "{error}");
}

#[test]
fn a_destructor_that_panics_after_a_bad_save_leaves_the_pool_empty() {
    mapped!(units: Pool<Unit> = 4);
    let mut save = forged(0, &[1; 4], &[], 3);
    save[5][1][0] = json!("bomb");
    assert!(panic_message(|| units.restore(&save)).contains("destructor"));
    assert!(units.is_empty());
    assert_usable(&mut units, unit);
}

#[test]
fn damaged_bytes_give_an_error_or_the_same_slots() {
    mapped!(saved: Pool<Unit> = 12);
    mapped!(loaded: Pool<Unit> = 12);
    for format in FORMATS {
        let (mut rng, mut refused) = (Rng::with_seed(1), 0);
        for seed in 0..30 {
            saved.restart(seed as u32);
            play(&mut saved, seed, unit);
            let whole = format.save(&saved);
            for _ in 0..40 {
                let mut save = whole.clone();
                let [at, other] = [(); 2].map(|()| rng.u32(..save.len() as u32) as usize);
                match rng.u8(..6) {
                    0 => save.truncate(at),
                    1 => save[at] ^= 1 << rng.u8(..8),
                    2 => save[at] = rng.u8(..),
                    3 => save.insert(at, whole[other]),
                    4 => save.swap(at, other),
                    _ => drop(save.drain(at.min(other)..at)),
                }
                if format.restore(&mut loaded, &save).is_ok() {
                    assert!(loaded.handles().eq(saved.handles()));
                } else {
                    assert!(loaded.is_empty());
                    refused += 1;
                }
                assert_usable(&mut loaded, unit);
            }
        }
        assert!(refused > 600, "{refused}");
    }
}

#[test]
fn forged_slots_give_an_error_or_a_sound_pool() {
    mapped!(units: Pool<Unit> = 5);
    let (mut rng, mut accepted) = (Rng::with_seed(2), 0);
    for _ in 0..2000 {
        let near_zero = |rng: &mut Rng| rng.u32(..6).wrapping_sub(2);
        let generations = Vec::from_iter((0..rng.u8(..7)).map(|_| near_zero(&mut rng)));
        let free = Vec::from_iter((0..rng.u8(..4)).map(|_| near_zero(&mut rng)));
        let occupied = generations.iter().filter(|&it| it % 2 == 1).count();
        let objects = occupied + usize::from(rng.u8(..8) == 0);
        let save = forged(near_zero(&mut rng), &generations, &free, objects);
        if units.restore(&save).is_ok() {
            assert_eq!(json!(units), save);
            accepted += 1;
        }
        assert_usable(&mut units, unit);
        units.clear();
        assert_usable(&mut units, unit);
    }
    assert!(accepted > 100, "{accepted}");
}
