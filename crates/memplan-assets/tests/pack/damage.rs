//! A damaged pack gives an error, and never a panic.

use memplan_assets::pack::PackError;

use crate::exercise::{read_everything, repair_checksums};
use crate::fixture::{VERSION_1, VERSION_2};
use crate::support::{decode, stream, with_pack};

#[test]
fn a_flipped_bit_in_any_byte_is_noticed() {
    assert_eq!(read_everything(VERSION_1), Ok(()));
    for offset in 0..VERSION_1.len() {
        let mut bytes = VERSION_1.to_vec();
        bytes[offset] ^= 1 << (offset % 8);
        assert!(read_everything(&bytes).is_err(), "byte {offset}");
    }
}

#[test]
fn any_truncation_is_noticed() {
    let expected = VERSION_1.len() as u64;
    for found in 0..expected {
        let error = match found {
            ..16 => PackError::NotAPack,
            _ => PackError::Truncated { expected, found },
        };
        assert_eq!(read_everything(&VERSION_1[..found as usize]), Err(error));
    }
}

#[test]
fn a_later_version_is_told_from_damage() {
    let mut bytes = VERSION_1.to_vec();
    bytes[4] = 3;
    assert_eq!(read_everything(&bytes), Err(PackError::Version(3)));
}

#[test]
fn damage_behind_good_checksums_reaches_every_check() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut parts = std::collections::BTreeSet::new();
    for _ in 0..600 {
        let mut bytes = VERSION_1.to_vec();
        for _ in 0..rng.u32(1..4) {
            // Half of the damage goes to the directory.
            let reach = if rng.bool() { 200 } else { bytes.len() };
            bytes[rng.usize(6..reach)] = [0, 255, rng.u8(..)][rng.usize(..3)];
        }
        repair_checksums(&mut bytes);
        if let Err(PackError::Damaged(part)) = read_everything(&bytes) {
            parts.insert(part);
        }
    }
    let expected = [
        "a blob's record",
        "a compressed image",
        "a group's number",
        "a group's record",
        "a name",
        "a tile index",
        "a tile stream",
        "an image's record",
        "an offset",
    ];
    assert_eq!(Vec::from_iter(parts), expected);
}

#[test]
fn damage_to_animations_reaches_their_checks() {
    assert_eq!(read_everything(VERSION_2), Ok(()));
    let mut parts = std::collections::BTreeSet::new();
    for offset in 16..VERSION_2.len() {
        let mut bytes = VERSION_2.to_vec();
        bytes[offset] ^= 0x82;
        repair_checksums(&mut bytes);
        if let Err(PackError::Damaged(part)) = read_everything(&bytes) {
            parts.insert(part);
        }
    }
    for part in [
        "an animation's record",
        "an animation's step",
        "an image's number",
    ] {
        assert!(parts.contains(part), "{part}");
    }
}

#[test]
fn a_stream_that_is_damaged_on_its_way_fails_by_its_last_byte() {
    with_pack(VERSION_1, |pack| {
        let mut group = pack.group("cave").unwrap();
        let good = stream(pack, &group);
        for offset in 0..good.len() {
            let mut bad = good.clone();
            bad[offset] ^= 0x10;
            assert!(decode(&group, &bad, 5).is_err(), "byte {offset}");
        }
        group.id = pack.group("light").unwrap().id;
        assert_eq!(
            decode(&group, &good, 5),
            Err(PackError::Damaged("a tile stream"))
        );
    });
}
