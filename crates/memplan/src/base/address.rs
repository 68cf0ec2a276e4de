//! Address arithmetic, free of `unsafe` so that it can be tested alone.
//!
//! A block and its padding never exceed `isize::MAX` bytes, by `Layout`'s invariant, and neither
//! does the room between a cursor and its limit. So the sums here may wrap, and the sign of one
//! difference still tells whether the block fits. That saves every allocation an overflow check.

use core::alloc::Layout;

/// The direction in which a cursor moves to allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Up,
    Down,
}

/// The lowest address at or above `cursor` where `layout` fits below `limit`.
#[inline(always)]
pub(crate) fn fit_up(cursor: usize, limit: usize, layout: Layout) -> Option<usize> {
    // In terms of last bytes, which is how a bump allocator stores its cursors.
    let before = cursor.wrapping_sub(1) | (layout.align() - 1);
    let last = before.wrapping_add(layout.size());
    is_in_order(last, limit.wrapping_sub(1)).then_some(before.wrapping_add(1))
}

/// The highest address at or above `limit` where `layout` fits below `cursor`.
#[inline(always)]
pub(crate) fn fit_down(cursor: usize, limit: usize, layout: Layout) -> Option<usize> {
    let start = cursor.wrapping_sub(layout.size()) & layout.align().wrapping_neg();
    is_in_order(limit, start).then_some(start)
}

/// The bytes from `address` to the next multiple of `align`, a power of two.
#[inline(always)]
pub(crate) const fn padding(address: usize, align: usize) -> usize {
    address.wrapping_neg() & (align - 1)
}

/// Shares of this size or more are multiples of it, so that all are aligned like the first.
const SHARE_ALIGN: usize = 16;

/// The size of each of `parts` equal shares of `bytes`.
pub(crate) fn share_of(bytes: usize, parts: usize) -> usize {
    match bytes.checked_div(parts).unwrap_or(0) {
        share @ ..SHARE_ALIGN => share,
        share => share - share % SHARE_ALIGN,
    }
}

/// The fewest bytes whose `parts` shares each hold `share`: the reverse of [`share_of`].
pub(crate) fn bytes_for_shares(share: usize, parts: usize) -> usize {
    let rounded = match share {
        ..SHARE_ALIGN => share,
        _ => share.saturating_add(padding(share, SHARE_ALIGN)),
    };
    rounded.saturating_mul(parts)
}

/// `Ord::max`, for constant evaluation.
pub(crate) const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

#[inline(always)]
fn is_in_order(low: usize, high: usize) -> bool {
    high.wrapping_sub(low) as isize >= 0
}

#[cfg(test)]
mod tests {
    use super::*;

    const HALF: usize = isize::MAX as usize;

    fn near_edges() -> impl Iterator<Item = usize> + Clone {
        [0, 64, HALF / 2, HALF, usize::MAX - 64]
            .into_iter()
            .flat_map(|edge| {
                [0, 1, 2, 15, 16, 17].map(|step| [edge + step, edge.wrapping_sub(step)])
            })
            .flatten()
    }

    #[test]
    fn agrees_with_unbounded_arithmetic_at_every_edge() {
        let layouts = near_edges().flat_map(|size| {
            [1, 2, 16, 4096, HALF / 2 + 1, HALF + 1]
                .into_iter()
                .filter_map(move |align| Layout::from_size_align(size, align).ok())
        });
        for layout in layouts {
            let (size, align) = (layout.size() as i128, layout.align() as i128);
            for low in near_edges() {
                for high in near_edges().filter(|&high| high >= low && high - low <= HALF) {
                    let up = (low as i128 + align - 1) / align * align;
                    let expected = (up + size <= high as i128).then_some(up as usize);
                    assert_eq!(
                        fit_up(low, high, layout),
                        expected,
                        "{low} {high} {layout:?}"
                    );

                    let down = (high as i128 - size).div_euclid(align) * align;
                    let expected = (down >= low as i128).then_some(down as usize);
                    assert_eq!(
                        fit_down(high, low, layout),
                        expected,
                        "{low} {high} {layout:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn the_bytes_for_shares_are_just_enough() {
        for (share, parts) in (1..70).flat_map(|share| (1..5).map(move |parts| (share, parts))) {
            let bytes = bytes_for_shares(share, parts);
            assert!(share_of(bytes, parts) >= share && share_of(bytes - 1, parts) < share);
        }
        assert_eq!(bytes_for_shares(HALF, 3), usize::MAX);
    }

    #[test]
    fn padding_reaches_the_next_multiple() {
        assert_eq!(
            [0, 1, 15, 16].map(|address| padding(address, 16)),
            [0, 15, 1, 0]
        );
    }
}
