//! Any bytes give a result, and never a panic: as they are, and with their checksums made right.

#![no_main]

#[path = "../../crates/memplan-assets/tests/pack/exercise.rs"]
mod exercise;

use exercise::{read_everything, repair_checksums};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut repaired = bytes.to_vec();
    repair_checksums(&mut repaired);
    let outcome = read_everything(&repaired);
    // Repair changes only the checksums, so it cannot spoil a good pack.
    assert!(outcome.is_ok() || read_everything(bytes).is_err());
});
