//! Backtraces that can be checked, since each block's size spells the calls that led to it.

use std::hint::black_box;
use std::mem;

/// Keeps `blocks` blocks, each at the end of up to `depth` random turns.
pub(crate) fn wander(blocks: usize, depth: u32) {
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..blocks {
        let (turns, route) = (random.u32(..=depth), random.u32(..));
        step(turns, route, 1);
    }
}

/// The size is the turns so far, as digits in base 3, within a bound.
#[inline(never)]
fn step(turns: u32, route: u32, size: usize) {
    let Some(rest) = turns.checked_sub(1) else {
        return mem::forget(crate::xmalloc(size));
    };
    let turn = route as usize % 3;
    [left, right, aligned][turn](rest, route / 3, 1 + (size * 3 + turn) % 1009);
    black_box(());
}

/// It has the same frame as `right`, so only the return address tells them apart.
#[inline(never)]
fn left(turns: u32, route: u32, size: usize) {
    step(turns, route, size);
    black_box(1);
}

#[inline(never)]
fn right(turns: u32, route: u32, size: usize) {
    step(turns, route, size);
    black_box(2);
}

/// Its frame can only be found from `rbp`, and its padding keeps stale return addresses.
#[inline(never)]
fn aligned(turns: u32, route: u32, size: usize) {
    #[repr(align(256))]
    struct Aligned(#[allow(dead_code)] u8);

    let local = Aligned(3);
    step(turns, route, size);
    black_box(&local);
}

#[inline(never)]
pub(crate) fn dive((depth, size): (usize, usize)) {
    match depth {
        0 => mem::forget(crate::xmalloc(size)),
        _ => dive((depth - 1, size)),
    }
    black_box(());
}
