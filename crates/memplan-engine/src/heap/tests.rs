extern crate std;

use core::alloc::Layout;
use core::ops::Range;
use core::ptr::NonNull;
use std::boxed::Box;
use std::collections::BTreeMap;
use std::vec::Vec;
use std::{format, vec};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::words::reads;
use super::{GRANULE, MAX_CACHED_BYTES, RawHeap, SKEW, tables_for};

const KIB: usize = 1024;
const GUARD: usize = 64;
/// Fills fresh buffers. It is wrong as a link, a length and a flag, so relying on it shows.
const JUNK: u8 = 0xA5;

/// A heap between guard bytes, and a shadow map of its live blocks that checks every result.
struct Shadowed {
    heap: RawHeap,
    memory: NonNull<[u8]>,
    /// The heap's part of `memory`.
    buffer: Range<usize>,
    /// Size by offset in the buffer.
    live: BTreeMap<usize, usize>,
    peak: usize,
}

impl Shadowed {
    fn new(len: usize, misalignment: usize) -> Self {
        let memory = NonNull::from(Box::leak(vec![JUNK; len + 3 * GUARD].into_boxed_slice()));
        let start = GUARD + memory.addr().get().wrapping_neg() % GRANULE + misalignment;
        // SAFETY: the buffer lies inside `memory`, which lives until `drop`.
        let heap =
            unsafe { RawHeap::new(NonNull::slice_from_raw_parts(memory.cast().add(start), len)) };
        Self {
            heap,
            memory,
            buffer: start..start + len,
            live: BTreeMap::new(),
            peak: 0,
        }
    }

    fn pointer(&self, offset: usize) -> NonNull<u8> {
        assert!(offset <= self.buffer.len());
        // SAFETY: the buffer lies inside `memory`.
        unsafe { self.memory.cast().add(self.buffer.start + offset) }
    }

    fn bytes(&mut self, offset: usize, len: usize) -> &mut [u8] {
        assert!(offset + len <= self.buffer.len());
        // SAFETY: the bytes are initialised and in bounds, and the heap is not called meanwhile.
        unsafe { NonNull::slice_from_raw_parts(self.pointer(offset), len).as_mut() }
    }

    fn alloc(&mut self, size: usize, align: usize) -> Option<usize> {
        let layout = Layout::from_size_align(size, align).unwrap();
        let Some(block) = self.heap.alloc(layout) else {
            let base = self.pointer(0).addr().get();
            for (offset, len) in self.gaps() {
                let padding = (base + offset).wrapping_neg() % align;
                assert!(padding + size > len, "{layout:?} fits at {offset}");
            }
            return None;
        };
        assert_eq!(block.addr().get() % align.max(GRANULE), 0);
        let offset = block.addr().get() - self.pointer(0).addr().get();
        self.record(offset, size);
        Some(offset)
    }

    fn free(&mut self, offset: usize) {
        let size = self.forget(offset);
        // SAFETY: the shadow map held this block with this size.
        unsafe { self.heap.free(self.pointer(offset), size) };
    }

    fn resize(&mut self, offset: usize, new_size: usize) -> bool {
        let size = self.live[&offset];
        let block = self.pointer(offset);
        // SAFETY: the shadow map holds this block with this size.
        let resized = unsafe { self.heap.resize_in_place(block, size, new_size) };
        assert!(resized || new_size > size, "a shrink failed");
        if resized {
            self.live.insert(offset, size.min(new_size));
            self.forget(offset);
            self.record(offset, new_size);
        }
        resized
    }

    fn grow_downwards(&mut self, offset: usize, new_size: usize, align: usize) -> bool {
        let (size, layout) = (
            self.live[&offset],
            Layout::from_size_align(new_size, align).unwrap(),
        );
        // SAFETY: the shadow map holds this block with this size.
        let Some(block) = (unsafe { self.heap.grow_downwards(self.pointer(offset), size, layout) })
        else {
            return false;
        };
        let moved = block.addr().get() - self.pointer(0).addr().get();
        assert_eq!(block.addr().get() % align, 0);
        assert!(self.bytes(moved, size) == vec![stamp(offset); size]);
        self.live.remove(&offset);
        self.record(moved, new_size);
        true
    }

    fn record(&mut self, offset: usize, size: usize) {
        let start = self.heap.blocks_start();
        assert!(start <= offset && offset + size <= start + self.heap.high_water());
        if let Some((other, other_size)) = self.live.range(..offset + size).next_back() {
            assert!(other + other_size <= offset, "{offset} overlaps {other}");
        }
        self.live.insert(offset, size);
        self.bytes(offset, size).fill(stamp(offset));
        self.peak = self.peak.max(self.used());
    }

    fn forget(&mut self, offset: usize) -> usize {
        let size = self.live.remove(&offset).unwrap();
        let is_intact = self.bytes(offset, size) == vec![stamp(offset); size];
        assert!(is_intact, "the block at {offset} was overwritten");
        size
    }

    fn used(&self) -> usize {
        let rounded = self
            .live
            .values()
            .map(|size| size.next_multiple_of(GRANULE));
        rounded.sum()
    }

    /// The offset and size of each stretch between live blocks.
    fn gaps(&self) -> Vec<(usize, usize)> {
        let mut from = self.heap.blocks_start();
        let end = from + self.heap.capacity();
        let mut gaps = Vec::new();
        for (&offset, &size) in self.live.iter().chain([(&end, &0)]) {
            if offset > from {
                gaps.push((from, offset - from));
            }
            from = offset + size.next_multiple_of(GRANULE);
        }
        gaps
    }

    fn free_spans(&self) -> Vec<(usize, usize)> {
        let next = |from| self.heap.next_free_span(from);
        let spans = core::iter::successors(next(0), |span| next(span.end));
        spans.map(|span| (span.start, span.len())).collect()
    }

    fn check(&self) {
        assert_eq!(self.heap.verify(), Ok(()));
        assert_eq!(self.heap.used(), self.used());
        assert_eq!(self.heap.peak(), self.peak);
    }

    fn check_drained(&mut self) {
        let gaps = self.gaps();
        let largest = gaps.iter().map(|&(_, len)| len).max().unwrap_or(0);
        assert_eq!(self.heap.largest_free(), largest);
        assert_eq!(self.free_spans(), gaps);
        self.check();
    }

    /// Frees everything, and checks that the heap is whole again and stayed in its buffer.
    fn finish(mut self) {
        while let Some((&offset, _)) = self.live.first_key_value() {
            self.free(offset);
        }
        self.check_drained();
        // SAFETY: `memory` is initialised, and the heap is not called again.
        let memory = unsafe { self.memory.as_ref() };
        let mut guards = memory[..self.buffer.start]
            .iter()
            .chain(&memory[self.buffer.end..]);
        assert!(guards.all(|&byte| byte == JUNK));
    }

    fn apply(&mut self, step: Step) {
        let pick = |index: usize| self.live.keys().nth(index % self.live.len().max(1));
        match step {
            Step::Alloc(size, align) => _ = self.alloc(size, align),
            Step::Free(index) => {
                if let Some(&offset) = pick(index) {
                    self.free(offset);
                }
            }
            Step::Resize(index, size) => {
                if let Some(&offset) = pick(index) {
                    _ = self.resize(offset, size)
                        || self.grow_downwards(offset, size, 16 << (index % 3));
                }
            }
            Step::FillGap(index) => {
                let gaps = self.gaps();
                if let Some(&(_, len)) = gaps.get(index % gaps.len().max(1)) {
                    assert!(self.alloc(len, GRANULE).is_some());
                }
            }
            Step::Drain => self.check_drained(),
            Step::RestartPeak => {
                self.heap.restart_peak();
                self.peak = self.used();
            }
        }
        self.check();
    }
}

impl Drop for Shadowed {
    fn drop(&mut self) {
        // SAFETY: `memory` is the box that `new` leaked.
        drop(unsafe { Box::from_raw(self.memory.as_ptr()) });
    }
}

fn stamp(offset: usize) -> u8 {
    (offset / GRANULE) as u8 | 1
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Alloc(usize, usize),
    Free(usize),
    Resize(usize, usize),
    FillGap(usize),
    Drain,
    RestartPeak,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let size = || {
        prop_oneof![
            24 => 1..=96usize,
            8 => 1..=1100usize,
            4 => 1..=9000usize,
            1 => 1..=300 * KIB,
        ]
    };
    let align = prop_oneof![5 => 0..=4u32, 1 => 5..=13u32].prop_map(|power| 1 << power);
    let step = prop_oneof![
        50 => (size(), align).prop_map(|(size, align)| Step::Alloc(size, align)),
        36 => any::<usize>().prop_map(Step::Free),
        14 => (any::<usize>(), size()).prop_map(|(index, size)| Step::Resize(index, size)),
        1 => any::<usize>().prop_map(Step::FillGap),
        1 => Just(Step::Drain),
        1 => Just(Step::RestartPeak),
    ];
    prop::collection::vec(step, 0..400)
}

fn buffer_len() -> impl Strategy<Value = usize> {
    prop_oneof![0..4 * KIB, 4 * KIB..80 * KIB, 80 * KIB..700 * KIB]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn agrees_with_the_shadow_map(len in buffer_len(), skew in 0..GRANULE, steps in steps()) {
        let mut heap = Shadowed::new(len, skew);
        steps.into_iter().for_each(|step| heap.apply(step));
        heap.finish();
    }

    #[test]
    fn walks_stay_in_bounds_whatever_the_damage(
        len in KIB..24 * KIB,
        steps in steps(),
        scribbles in prop::collection::vec(
            (any::<usize>(), any::<bool>(), prop_oneof![0..2000u32, any::<u32>(), Just(!0)]),
            1..200,
        ),
    ) {
        let mut heap = Shadowed::new(len, 0);
        steps.into_iter().take(80).for_each(|step| heap.apply(step));
        for (place, in_control_data, value) in scribbles {
            let reach = if in_control_data { heap.heap.blocks_start() } else { len };
            heap.bytes(place % (reach / 4) * 4, 4).copy_from_slice(&value.to_ne_bytes());
            if let Err(offset) = heap.heap.verify() {
                prop_assert!(offset < len);
            }
            prop_assert!(heap.free_spans().iter().all(|(offset, size)| offset + size <= len));
        }
    }
}

#[test]
fn every_short_buffer_at_every_offset_holds_exactly_its_capacity() {
    for len in (0..400).chain(2040..2070) {
        for misalignment in 0..GRANULE {
            let mut heap = Shadowed::new(len, misalignment);
            assert!(heap.heap.blocks_start() + heap.heap.capacity() <= len);
            heap.alloc(1, 64);
            while heap.alloc(1, 1).is_some() {}
            assert_eq!(heap.heap.used(), heap.heap.capacity());
            heap.finish();
        }
    }
}

#[test]
fn control_data_shrinks_with_the_heap() {
    for (len, most) in [(KIB, 112), (4 * KIB, 176), (16 * KIB, 480)] {
        let control = Shadowed::new(len, 0).heap.blocks_start();
        assert!(control <= most, "{control} B of {len}");
    }
}

#[test]
fn absurd_requests_fail_cleanly() {
    let mut heap = Shadowed::new(64 * KIB, 0);
    let block = heap.alloc(100, 8).unwrap();
    let most = isize::MAX as usize;
    let half = most / 2 + 1;
    for (size, align) in [(most, 1), (most - 63, 64), (1, half), (half, half)] {
        assert_eq!(heap.alloc(size, align), None);
    }
    assert!(!heap.resize(block, most));
    assert_eq!(heap.heap.alloc(Layout::new::<()>()), None);
    heap.finish();
}

#[test]
fn an_exact_fit_is_found_behind_the_head_of_its_bin() {
    let mut heap = Shadowed::new(64 * KIB, 0);
    let [longer, _, shorter] = [8192 + 32, 2048, 8192].map(|size| heap.alloc(size, 16).unwrap());
    let rest = heap.heap.largest_free();
    heap.alloc(rest, 16).unwrap();
    heap.free(longer);
    heap.free(shorter);
    heap.check_drained();
    assert_eq!(heap.alloc(8192 + 32, 16), Some(longer));
    heap.finish();
}

#[test]
fn an_aligned_block_fits_the_hole_it_left_in_a_full_heap() {
    let mut heap = Shadowed::new(32 * KIB, 0);
    let page = heap.alloc(4096, 4096).unwrap();
    while heap.alloc(16, 16).is_some() {}
    heap.free(page);
    assert_eq!(heap.alloc(4096, 4096), Some(page));
    heap.finish();
}

#[test]
fn the_last_block_grows_in_place_to_fill_the_heap() {
    let mut heap = Shadowed::new(64 * KIB, 0);
    let block = heap.alloc(1, 1).unwrap();
    for size in [16, 17, 500, 5000, heap.heap.capacity()] {
        assert!(heap.resize(block, size));
        heap.check();
    }
    assert!(!heap.resize(block, heap.heap.capacity() + 1));
    heap.finish();
}

#[test]
fn a_block_grows_into_a_free_neighbour_and_no_further() {
    let mut heap = Shadowed::new(64 * KIB, 0);
    let [block, neighbour, _] = [2048; 3].map(|size| heap.alloc(size, 16).unwrap());
    assert!(!heap.resize(block, 2049));
    heap.free(neighbour);
    assert!(!heap.resize(block, 4097));
    assert!(heap.resize(block, 4096));
    heap.finish();
}

#[test]
fn a_huge_block_leaves_its_part_of_the_bitmap_untouched() {
    let len = 16 * KIB * KIB;
    let mut heap = Shadowed::new(len, 0);
    let huge = heap.alloc(len / 2, 16).unwrap();
    heap.alloc(4096, 16).unwrap();
    heap.free(huge);
    heap.check();
    let control = heap.heap.blocks_start();
    let written = heap.bytes(0, control).iter().filter(|&&byte| byte != JUNK);
    assert!(control > 128 * KIB && written.count() < 4 * KIB);
}

/// A heap with a span of 2 KiB and two cached blocks, and their offsets.
fn heap_with_holes() -> (Shadowed, usize, [usize; 2]) {
    let mut heap = Shadowed::new(64 * KIB, 0);
    let [_, span, _] = [2048; 3].map(|size| heap.alloc(size, 16).unwrap());
    let cached = [48; 2].map(|size| heap.alloc(size, 16).unwrap());
    heap.free(span);
    heap.heap.drain();
    cached.into_iter().for_each(|offset| heap.free(offset));
    heap.check();
    (heap, span, cached)
}

#[test]
fn verify_points_at_a_write_after_free() {
    let (_, span, cached) = heap_with_holes();
    let footer = span + 2048 - 4;
    for word in [span, span + 4, span + 12, footer, cached[0], cached[1]] {
        let (mut heap, ..) = heap_with_holes();
        heap.bytes(word, 4).fill(0xEE);
        assert_eq!(heap.heap.verify(), Err(word));
    }
}

#[test]
fn verify_notices_a_small_block_freed_twice() {
    let (mut heap, _, cached) = heap_with_holes();
    // SAFETY: the double free links a list into a cycle, which only `verify` then follows.
    unsafe { heap.heap.free(heap.pointer(cached[0]), 48) };
    assert!(heap.heap.verify().is_err());
}

#[test]
fn verify_notices_any_flipped_bit_of_the_control_data() {
    let (mut heap, ..) = heap_with_holes();
    let control = heap.heap.blocks_start();
    // The first word is spare, and the last granule may end in padding.
    let missed: Vec<_> = (4..control - GRANULE)
        .flat_map(|offset| (0..8).map(move |bit| (offset, 1 << bit)))
        .filter(|&(offset, bit)| {
            heap.bytes(offset, 1)[0] ^= bit;
            let verdict = heap.heap.verify();
            heap.bytes(offset, 1)[0] ^= bit;
            verdict.is_ok()
        })
        .map(|(offset, bit)| format!("{offset}:{bit:#x}"))
        .collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
fn a_block_grows_down_into_the_free_space_round_it() {
    for (align, is_at_top) in [(16, false), (16, true), (256, false)] {
        let mut heap = Shadowed::new(8 * KIB, 0);
        let [below, block] = [3072, 1000].map(|size| heap.alloc(size, align).unwrap());
        if !is_at_top {
            let above = heap.alloc(500, 16).unwrap();
            while heap.alloc(16, 16).is_some() {}
            heap.free(above);
        }
        heap.free(below);
        let room = heap.gaps().iter().map(|&(_, len)| len).sum::<usize>() + 1008;
        assert!(!heap.grow_downwards(block, room + 1, align));
        assert!(heap.grow_downwards(block, if align == 16 { room } else { 4000 }, align));
        heap.finish();
    }
}

#[test]
fn an_emptied_heap_places_blocks_as_a_new_one_does() {
    let mut heap = Shadowed::new(700 * KIB, 0);
    let mut level = |seed| {
        let mut sizes = fastrand::Rng::with_seed(1);
        let places: Vec<_> = (0..600)
            .map(|_| heap.alloc(sizes.usize(1..1500), 16).unwrap())
            .collect();
        let mut order = places.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        order.into_iter().for_each(|offset| heap.free(offset));
        heap.check();
        places
    };
    assert!(level(1) == level(2));
}

#[test]
fn aligned_requests_among_holes_read_few_words_each() {
    let mut heap = Shadowed::new(600 * KIB, 0);
    let mut holes = Vec::new();
    for pin in (16..=64)
        .step_by(16)
        .cycle()
        .chain([16])
        .flat_map(|size| [size, 16])
    {
        let Some(hole) = heap.alloc(80, 16) else {
            break;
        };
        holes.push(hole);
        heap.alloc(pin, 16);
    }
    holes.iter().for_each(|&hole| heap.free(hole));
    heap.heap.drain();
    let (before, layout) = (reads(), Layout::from_size_align(64, 64).unwrap());
    let made = core::iter::from_fn(|| heap.heap.alloc(layout)).count();
    assert!((0..made).all(|_| heap.heap.alloc(layout).is_none()));
    assert!(
        made > holes.len() / 4 && reads() - before < 400 * made,
        "{made}, {}",
        reads() - before
    );
}

#[test]
fn what_is_cached_has_a_bound_whatever_the_size_of_the_heap() {
    let mut bytes = vec![JUNK; 64 * KIB * KIB];
    // SAFETY: the bytes outlive the heap.
    let mut heap = unsafe { RawHeap::new((&mut *bytes).into()) };
    let blocks: Vec<_> = (0..100_000)
        .map(|_| heap.alloc(Layout::new::<[u8; 64]>()).unwrap())
        .collect();
    // SAFETY: each is live, and is freed once.
    blocks[1..]
        .iter()
        .for_each(|&block| unsafe { heap.free(block, 64) });
    assert!(heap.cached() * GRANULE <= MAX_CACHED_BYTES);
}

#[test]
fn a_skewed_heap_aligns_what_follows_a_header() {
    let mut bytes = vec![JUNK; 64 * KIB];
    // SAFETY: the bytes outlive the heap.
    let mut heap = unsafe { RawHeap::with_skew((&mut *bytes).into(), SKEW) };
    for align in [1, 16, 32, 64, 4096, 16, 128] {
        let block = heap
            .alloc(Layout::from_size_align(24, align).unwrap())
            .unwrap();
        assert_eq!((block.addr().get() + SKEW) % align.max(GRANULE), 0);
    }
    assert_eq!((heap.used(), heap.verify()), (7 * 32, Ok(())));
}

#[test]
fn the_tables_for_some_blocks_are_just_enough() {
    for blocks in (16..9000).step_by(16).chain([65_536, 1 << 20, 3_000_000]) {
        let capacity = |len| Shadowed::new(len, 0).heap.capacity();
        let len = blocks + tables_for(blocks as u64) as usize;
        assert!(
            capacity(len) >= blocks && capacity(len - GRANULE) < blocks,
            "{blocks}"
        );
    }
}

#[test]
fn moving_by_words_survives_any_overlap() {
    for (from, to) in (0..4).flat_map(|from| (0..4).map(move |to| (from, to))) {
        let mut words: [u32; 24] = core::array::from_fn(|index| index as u32);
        let mut expected = words;
        expected.copy_within(from * 4..from * 4 + 12, to * 4);
        let base = NonNull::from(&mut words).cast::<u8>();
        // SAFETY: three granules from any of the first four lie in the array.
        unsafe { super::move_by_words(base.add(from * GRANULE), base.add(to * GRANULE), 3) };
        assert_eq!(words, expected, "from {from} to {to}");
    }
}
