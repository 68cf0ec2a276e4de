//! Regions to test, and ways to watch them.

#[macro_use]
mod backing;
#[macro_use]
mod every_region;
mod shadow;
mod witnesses;

use std::alloc::Layout;
use std::fmt::Debug;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub use self::backing::{Backing, Fenced};
pub use self::every_region::{Form, General};
pub use self::shadow::Shadow;
pub use self::witnesses::{Census, Counted, last_fault, last_refusal, listen, panic_message};

pub fn layout(size: usize, align: usize) -> Layout {
    Layout::from_size_align(size, align).unwrap()
}

/// Runs `test` on the same `cases` inputs every time, and shrinks one that fails.
#[track_caller]
pub fn for_all<T: Debug>(cases: u32, inputs: impl Strategy<Value = T>, test: impl Fn(T)) {
    let config = Config {
        cases: match () {
            () if cfg!(miri) => 1,
            () if cfg!(lean_tests) => cases.div_ceil(8),
            () => cases,
        },
        rng_seed: RngSeed::Fixed(0x6d65_6d70),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        test(input);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}
