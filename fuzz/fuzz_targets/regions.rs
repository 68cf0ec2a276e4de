//! Any series of safe calls leaves every live value whole, apart from the others and in its buffer.

#![no_main]

mod regions {
    pub mod bump;
    pub mod held;
    pub mod pools;
    pub mod shared;
    pub mod values;
}
mod script;

use std::alloc::{self, Layout};
use std::slice;

use memplan::{Fault, Problem};
use regions::held::Holdings;
use regions::values::{self, with_shape};
use regions::{bump, pools, shared};
use script::Script;

fn expect_only_refusals(fault: &Fault<'_>) {
    assert!(matches!(fault.problem, Problem::Full(_)), "{fault}");
}

libfuzzer_sys::fuzz_target!(
    init: memplan::set_fault_handler(expect_only_refusals),
    |bytes: &[u8]| play(&mut Script::new(bytes))
);

fn play(script: &mut Script<'_>) {
    let most = [300, 5000, 40_000][script.below(3)];
    let (skew, len) = (1 + script.below(256), script.below(most));
    // Aligned, so that a run can be repeated, and no longer than needed, so that an overrun shows.
    let layout = Layout::from_size_align(skew + len, 256).unwrap();
    // SAFETY: the size is not zero.
    let block = unsafe { alloc::alloc(layout) };
    assert!(!block.is_null());
    // SAFETY: these are bytes of the new block, and may be uninitialised.
    let buffer = unsafe { slice::from_raw_parts_mut(block.add(skew).cast(), len) };

    let held = &mut Holdings::within(values::addresses(buffer));
    match script.below(5) {
        0 => bump::play_arena(script, buffer, held),
        1 => bump::play_stack(script, buffer, held),
        2 => shared::play_heap(script, buffer, held),
        3 => with_shape!(script, V => pools::play_pool::<V>(script, buffer, held)),
        _ => with_shape!(script, V => pools::play_box_pool::<V>(script, buffer, held)),
    }
    values::assert_all_dropped();
    // SAFETY: the block came with this layout, and its region has gone.
    unsafe { alloc::dealloc(block, layout) };
}
