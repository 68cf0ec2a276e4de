//! Random work, held to a plain model of which bytes are taken.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use memplan::{BadMark, CHECKED, Region};
use memplan_gpu::{BadSpan, Mark, OffsetHeap, OffsetRing, OffsetStack, Span};

const BUDGETS: [u64; 6] = [1, 513, 4096, 699_050, 5 << 32, u64::MAX];
const ALIGNMENTS: [u64; 10] = [0, 1, 1, 4, 12, 20, 36, 256, 65_536, u64::MAX];

/// The live spans of a region.
struct Shadow {
    budget: u64,
    ends: BTreeMap<u64, u64>,
}

impl Shadow {
    fn admit(&mut self, span: Span, size: u64, align: u64) {
        assert_eq!(span.size(), size);
        assert_eq!(span.offset() % align.max(1), 0, "{span:?} for {align}");
        assert!(span.end() <= self.budget, "{span:?}");
        let below = self.ends.range(..span.end()).next_back();
        assert!(
            below.is_none_or(|(_, &end)| end <= span.offset()),
            "{span:?} overlaps {below:?}"
        );
        self.ends.insert(span.offset(), span.end());
    }

    fn forget(&mut self, span: Span) {
        assert_eq!(self.ends.remove(&span.offset()), Some(span.end()));
    }

    fn gaps(&self) -> impl Iterator<Item = (u64, u64)> {
        let starts = [0].into_iter().chain(self.ends.values().copied());
        starts.zip(self.ends.keys().copied().chain([self.budget]))
    }

    fn live(&self) -> u64 {
        self.ends.iter().map(|(start, end)| end - start).sum()
    }

    fn compare(&self, region: &dyn Region) {
        assert_eq!(region.verify(), Ok(()));
        let usage = region.usage();
        assert!(self.live() <= usage.used && usage.used <= usage.peak && usage.peak <= self.budget);
        let blocks = memplan::Blocks::of(region).map(|block| (block.offset, block.end()));
        let blocks: BTreeMap<_, _> = blocks.collect();
        if CHECKED {
            assert_eq!(blocks, self.ends);
        }
        for (start, end) in &self.ends {
            assert!(
                blocks
                    .range(..=start)
                    .next_back()
                    .is_some_and(|(_, run)| run >= end)
            );
        }
    }
}

fn fits((start, end): (u64, u64), size: u64, align: u64) -> bool {
    u128::from(start).next_multiple_of(align.max(1).into()) + u128::from(size) <= end.into()
}

fn request(rng: &mut Rng, budget: u64) -> (u64, u64) {
    let most = (budget >> rng.u32(0..9)).max(1);
    (rng.u64(1..=most), rng.choice(ALIGNMENTS).unwrap())
}

fn for_each_case(play: impl Fn(Rng, Shadow)) {
    for (seed, budget) in (0..24).zip(BUDGETS.into_iter().cycle()) {
        let ends = BTreeMap::new();
        play(Rng::with_seed(seed), Shadow { budget, ends });
    }
}

#[test]
fn a_heap_refuses_only_what_fits_no_gap() {
    for_each_case(|mut rng, mut shadow| {
        let mut heap = OffsetHeap::new("shadowed", shadow.budget);
        let (mut live, mut dead) = (Vec::new(), Vec::new());
        for step in 0..1500 {
            if rng.u8(..5) < 2 && !live.is_empty() {
                let span = live.swap_remove(rng.usize(..live.len()));
                assert_eq!(heap.free(span), Ok(()));
                shadow.forget(span);
                dead.push(span);
            } else {
                let (mut size, align) = request(&mut rng, shadow.budget);
                if rng.u8(..4) == 0 {
                    let (start, end) = rng.choice(shadow.gaps().collect::<Vec<_>>()).unwrap();
                    size = (end - start).max(1);
                }
                let has_room = shadow.gaps().any(|gap| fits(gap, size, align));
                let outcome = heap.try_alloc(size, align);
                assert_eq!(outcome.is_ok(), has_room, "{size} at {align}");
                live.extend(outcome.inspect(|&span| shadow.admit(span, size, align)));
            }
            if let Some(&span) = rng.choice(&dead) {
                assert_eq!(heap.free(span), Err(BadSpan::Stale));
            }
            let largest = shadow.gaps().map(|(start, end)| end - start).max();
            assert_eq!(
                (heap.used(), Some(heap.largest_free())),
                (shadow.live(), largest)
            );
            if step % 50 == 0 {
                shadow.compare(&heap);
            }
        }
        live.into_iter().for_each(|span| heap.free(span).unwrap());
        assert_eq!(heap.largest_free(), shadow.budget);
    });
}

#[test]
fn a_stack_refuses_only_what_does_not_fit_between_its_ends() {
    for_each_case(|mut rng, mut shadow| {
        let mut stack = OffsetStack::new("shadowed", shadow.budget);
        let mut ends: [Vec<Span>; 2] = Default::default();
        // Each mark with its end, how many spans lie under it, and whether it is still good.
        let mut marks: Vec<(Mark, usize, usize, bool)> = Vec::new();
        for _ in 0..600 {
            let side = rng.usize(..2);
            match rng.u8(..40) {
                0 => {
                    stack.reset();
                    ends.iter_mut()
                        .flat_map(|end| end.drain(..))
                        .for_each(|span| shadow.forget(span));
                    marks.iter_mut().for_each(|mark| mark.3 = false);
                }
                1..8 => {
                    let mark = [OffsetStack::mark, OffsetStack::mark_high][side](&mut stack);
                    marks.push((mark, side, ends[side].len(), true));
                }
                8..18 if !marks.is_empty() => {
                    let (mark, side, height, is_good) =
                        marks[rng.usize(marks.len().saturating_sub(6)..marks.len())];
                    assert_eq!(
                        stack.rewind(mark),
                        is_good.then_some(()).ok_or(BadMark::Stale)
                    );
                    if is_good {
                        ends[side]
                            .drain(height..)
                            .for_each(|span| shadow.forget(span));
                        marks
                            .iter_mut()
                            .for_each(|mark| mark.3 &= mark.1 != side || mark.2 <= height);
                    }
                }
                _ => {
                    let (size, align) = request(&mut rng, shadow.budget);
                    let low = ends[0].last().map_or(0, |span| span.end());
                    let high = ends[1].last().map_or(shadow.budget, |span| span.offset());
                    assert_eq!(stack.remaining(), high - low);
                    let verb = [OffsetStack::try_alloc, OffsetStack::try_alloc_high][side];
                    let outcome = verb(&mut stack, size, align);
                    assert_eq!(outcome.is_ok(), fits((low, high), size, align));
                    ends[side].extend(outcome.inspect(|&span| shadow.admit(span, size, align)));
                }
            }
            shadow.compare(&stack);
        }
    });
}

#[test]
fn a_ring_never_hands_out_bytes_of_an_unfinished_frame() {
    for_each_case(|mut rng, mut shadow| {
        let mut ring = OffsetRing::new("shadowed", shadow.budget);
        let (mut live, mut frame) = (VecDeque::<(u64, Span)>::new(), 0);
        for _ in 0..600 {
            match rng.u8(..10) {
                0..2 => {
                    ring.end_frame(frame);
                    frame += 1;
                }
                2..4 => {
                    // A frame that has not ended cannot be reclaimed, whatever the number.
                    let finished = rng.u64(frame.saturating_sub(3)..frame + 2);
                    ring.reclaim(finished);
                    while live
                        .front()
                        .is_some_and(|&(of, _)| of <= finished && of < frame)
                    {
                        shadow.forget(live.pop_front().unwrap().1);
                    }
                }
                _ => {
                    let (size, align) = request(&mut rng, shadow.budget);
                    let outcome = ring.try_alloc(size, align);
                    assert!(
                        outcome.is_ok() || !live.is_empty(),
                        "an empty ring holds its budget"
                    );
                    let outcome = outcome.inspect(|&span| shadow.admit(span, size, align));
                    live.extend(outcome.map(|span| (frame, span)));
                }
            }
            assert_eq!(
                ring.oldest_frame(),
                live.front().map(|&(of, _)| of).filter(|&of| of < frame)
            );
            assert_eq!(ring.used() == 0, live.is_empty());
            shadow.compare(&ring);
        }
    });
}

#[test]
fn a_heap_with_hundreds_of_like_holes_refuses_only_what_fits_none() {
    for (seed, alignments) in [(1, 1), (2, 4), (3, 40)] {
        let mut rng = Rng::with_seed(seed);
        let (budget, ends) = (700_000, BTreeMap::new());
        let mut shadow = Shadow { budget, ends };
        let mut heap = OffsetHeap::new("shadowed", budget);
        let mut live = Vec::new();
        // Spans of one byte keep the holes apart.
        while let (Ok(span), Ok(wall)) =
            (heap.try_alloc(rng.u64(1024..1050), 1), heap.try_alloc(1, 1))
        {
            shadow.admit(span, span.size(), 1);
            shadow.admit(wall, 1, 1);
            live.push(span);
            if heap.remaining() < 1100 {
                break;
            }
        }
        let mut outcomes = [0, 0];
        for step in 0..2500 {
            while live.len() > 250 {
                let span = live.swap_remove(rng.usize(..live.len()));
                assert_eq!(heap.free(span), Ok(()));
                shadow.forget(span);
            }
            let largest = shadow.gaps().map(|(start, end)| end - start).max().unwrap();
            assert_eq!(heap.largest_free(), largest);

            let (size, align) = (rng.u64(1020..1052), 100 + 4 * rng.u64(..alignments));
            let has_room = shadow.gaps().any(|gap| fits(gap, size, align));
            let outcome = heap.try_alloc(size, align);
            assert_eq!(outcome.is_ok(), has_room, "{size} at {align}");
            live.extend(outcome.inspect(|&span| shadow.admit(span, size, align)));
            outcomes[usize::from(has_room)] += 1;
            if step % 500 == 0 {
                shadow.compare(&heap);
            }
        }
        assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
    }
}
