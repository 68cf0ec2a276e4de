//! How a pool's bytes are divided. No `unsafe`.
//!
//! ```text
//! | slots | occupancy bits | generations |       only a pool with handles has the last two
//! ```

use crate::base::address::{max, padding};
use crate::checks;

/// Slot indices and the link to no slot fit in 32 bits.
pub(crate) const MAX_SLOTS: usize = u32::MAX as usize - 1;

pub(super) const WORD_BITS: usize = usize::BITS as usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The size of an object.
    pub(crate) size: usize,
    /// What one slot takes of the budget. A vacant slot must hold a link.
    pub(crate) slot_size: usize,
    /// The alignment of the first slot.
    pub(crate) align: usize,
    /// From one slot to the next, and from a slot to its object, in this build.
    pub(crate) stride: usize,
    pub(crate) object_offset: usize,
    has_handles: bool,
}

/// All that tells one shape from another: the size of a slot, the few bytes of it that an object
/// leaves, the logarithm of the alignment, and whether there are handles.
pub(crate) type ShapeKey = (usize, (u8, u8, bool));

/// Offsets from the first slot.
pub(super) struct Sections {
    pub(super) bits: usize,
    pub(super) generations: usize,
    end: usize,
}

impl Shape {
    pub(crate) const fn with_handles<T>() -> Self {
        Self::new(size_of::<T>(), align_of::<T>(), true)
    }

    pub(crate) const fn with_boxes<T>() -> Self {
        Self::new(size_of::<T>(), align_of::<T>(), false)
    }

    pub(super) const fn new(size: usize, align: usize, has_handles: bool) -> Self {
        let link = if has_handles {
            size_of::<u32>()
        } else {
            size_of::<usize>()
        };
        let slot_size = max(size, link).next_multiple_of(align);
        let align = max(align, align_of::<usize>());
        let (object_offset, stride) = checks::slot_layout(size, slot_size, align);
        Self {
            size,
            slot_size,
            align,
            stride,
            object_offset,
            has_handles,
        }
    }

    pub(crate) const fn key(shape: Option<Self>) -> ShapeKey {
        let Some(shape) = shape else {
            return (0, (0, 0, false));
        };
        // Only an empty object with a large alignment leaves more than a byte can count.
        let spare = match shape.slot_size - shape.size {
            spare @ ..256 => spare as u8,
            _ => u8::MAX,
        };
        let align_log2 = shape.align.trailing_zeros() as u8;
        (shape.slot_size, (spare, align_log2, shape.has_handles))
    }

    /// The bytes that `slots` slots take in a release build, saturating.
    pub(crate) const fn release_bytes(self, slots: usize) -> usize {
        Self {
            stride: self.slot_size,
            ..self
        }
        .bytes(slots)
    }

    /// The bytes that `slots` slots take in this build, saturating.
    pub(crate) const fn bytes(self, slots: usize) -> usize {
        self.sections(slots).end
    }

    /// Like `bytes`, with room to align the first slot and for the end guard.
    pub(crate) const fn buffer_for(self, slots: usize) -> usize {
        self.bytes(slots)
            .saturating_add(self.align - 1 + checks::GUARD_BYTES)
    }

    pub(super) const fn sections(self, slots: usize) -> Sections {
        let slots_end = self.stride.saturating_mul(slots);
        if !self.has_handles {
            return Sections {
                bits: slots_end,
                generations: slots_end,
                end: slots_end,
            };
        }
        let bits = slots_end.saturating_add(padding(slots_end, align_of::<usize>()));
        let generations = bits.saturating_add(slots.div_ceil(WORD_BITS) * size_of::<usize>());
        Sections {
            bits,
            generations,
            end: generations.saturating_add(slots.saturating_mul(size_of::<u32>())),
        }
    }

    /// The bytes to skip at `address`, and how many slots then fit in the `len` bytes there.
    pub(super) fn fit(self, address: usize, len: usize) -> (usize, usize) {
        let skip = padding(address, self.align).min(len);
        let (mut fitting, mut too_many) = (0, (len / self.stride).min(MAX_SLOTS) + 1);
        while too_many - fitting > 1 {
            let slots = fitting + (too_many - fitting) / 2;
            if self.bytes(slots) <= len - skip {
                fitting = slots;
            } else {
                too_many = slots;
            }
        }
        (skip, fitting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_shapes_have_one_key() {
        let mut shapes = std::vec![None];
        for align in [1, 2, 4, 8, 16, 512] {
            for (size, has_handles) in (0..10).flat_map(|n| [(n * align, false), (n * align, true)])
            {
                shapes.push(Some(Shape::new(size, align, has_handles)));
            }
        }
        for (&a, &b) in shapes
            .iter()
            .flat_map(|a| shapes.iter().map(move |b| (a, b)))
        {
            assert_eq!(Shape::key(a) == Shape::key(b), a == b, "{a:?} and {b:?}");
        }
    }

    #[test]
    fn fits_as_many_slots_as_there_are_bytes_for() {
        let shapes = [
            Shape::with_handles::<()>(),
            Shape::with_handles::<[u8; 5]>(),
            Shape::with_handles::<u128>(),
            Shape::with_boxes::<u16>(),
            Shape::with_boxes::<[u64; 3]>(),
        ];
        for shape in shapes {
            for (address, len) in
                (64..81).flat_map(|address| (0..1500).map(move |len| (address, len)))
            {
                let (skip, slots) = shape.fit(address, len);
                assert!(skip + shape.bytes(slots) <= len);
                assert!(skip + shape.bytes(slots + 1) > len);
                assert!(slots == 0 || (address + skip) % shape.align == 0);
            }
        }
    }
}
