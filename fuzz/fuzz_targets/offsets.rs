//! Any series of calls to an offset allocator gives aligned spans that lie apart and in the budget.

#![no_main]

mod script;

use std::collections::{BTreeMap, VecDeque};

use memplan::{BadMark, Full, Region};
use memplan_gpu::{BadSpan, Mark, OffsetHeap, OffsetRing, OffsetStack, Span};
use script::Script;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let script = &mut Script::new(bytes);
    let budget = match script.below(4) {
        0 => u64::MAX - script.up_to(255),
        _ => any_scale(script),
    };
    let ends = BTreeMap::new();
    [play_heap, play_stack, play_ring][script.below(3)](script, Model { budget, ends });
});

fn any_scale(script: &mut Script<'_>) -> u64 {
    let bits = script.below(64);
    script.up_to(u64::MAX >> (63 - bits))
}

/// The live spans that are not empty: the end of each by its start.
struct Model {
    budget: u64,
    ends: BTreeMap<u64, u64>,
}

impl Model {
    /// A size and an alignment. The size is often within a few bytes of a gap's.
    fn request(&self, script: &mut Script<'_>) -> (u64, u64) {
        let size = match script.below(3) {
            0 => any_scale(script),
            1 => script.up_to(self.budget / 16),
            _ => {
                let (start, end) = self.gaps().nth(script.below(self.ends.len() + 1)).unwrap();
                (end - start)
                    .saturating_add(1)
                    .saturating_sub(script.up_to(20))
            }
        };
        let align = match script.below(3) {
            0 => script.up_to(24),
            1 => 1 << script.below(64),
            _ => any_scale(script),
        };
        (size, align)
    }

    /// Gives the span, unless it was refused or is empty.
    fn admit(&mut self, outcome: Result<Span, Full>, (size, align): (u64, u64)) -> Option<Span> {
        let span = outcome.ok()?;
        assert_eq!((span.size(), span.offset() % align.max(1)), (size, 0));
        if size == 0 {
            return None;
        }
        assert!(
            self.gaps()
                .any(|(start, end)| start <= span.offset() && span.end() <= end)
        );
        self.ends.insert(span.offset(), span.end());
        Some(span)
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

    fn check(&self, region: &dyn Region) {
        let usage = region.usage();
        assert!([self.live(), usage.used, usage.peak, self.budget].is_sorted());
        assert_eq!(region.verify(), Ok(()));
    }
}

fn fits((start, end): (u64, u64), (size, align): (u64, u64)) -> bool {
    let offset = u128::from(start).next_multiple_of(align.max(1).into());
    size == 0 || offset + u128::from(size) <= end.into()
}

fn play_heap(script: &mut Script<'_>, mut model: Model) {
    let mut heap = OffsetHeap::new("heap", model.budget);
    // Every span that was given, and whether it is live.
    let mut spans: Vec<(Span, bool)> = Vec::new();
    while let Some(step) = script.step(8) {
        if step < 4 {
            let request = model.request(script);
            let outcome = heap.try_alloc(request.0, request.1);
            assert_eq!(outcome.is_ok(), model.gaps().any(|gap| fits(gap, request)));
            spans.extend(model.admit(outcome, request).map(|span| (span, true)));
        } else if let Some(index) = script.index(&spans) {
            let (span, is_live) = spans[index];
            assert_eq!(heap.free(span), is_live.then_some(()).ok_or(BadSpan::Stale));
            if is_live {
                model.forget(span);
                spans[index].1 = false;
            }
        }
        let largest = model.gaps().map(|(start, end)| end - start).max();
        assert_eq!(
            (heap.used(), Some(heap.largest_free())),
            (model.live(), largest)
        );
        model.check(&heap);
    }
}

fn play_stack(script: &mut Script<'_>, mut model: Model) {
    let mut stack = OffsetStack::new("stack", model.budget);
    let mut ends: [Vec<Span>; 2] = Default::default();
    // Each mark with its end, and while it is good how many spans lie under it.
    let mut marks: Vec<(Mark, usize, Option<usize>)> = Vec::new();
    while let Some(step) = script.step(16) {
        let side = step % 2;
        match (step, script.index(&marks).map(|index| marks[index])) {
            (0, _) => {
                stack.reset();
                model.ends.clear();
                ends = Default::default();
                marks.iter_mut().for_each(|mark| mark.2 = None);
            }
            (1..5, _) => {
                let mark = [OffsetStack::mark, OffsetStack::mark_high][side](&mut stack);
                marks.push((mark, side, Some(ends[side].len())));
            }
            (5..7, Some((mark, _, None))) => assert_eq!(stack.rewind(mark), Err(BadMark::Stale)),
            (5..7, Some((mark, side, Some(height)))) => {
                assert_eq!(stack.rewind(mark), Ok(()));
                ends[side]
                    .drain(height..)
                    .for_each(|span| model.forget(span));
                for (_, of, under) in &mut marks {
                    under.take_if(|under| *of == side && *under > height);
                }
            }
            _ => {
                let request = model.request(script);
                let low = ends[0].last().map_or(0, |span| span.end());
                let high = ends[1].last().map_or(model.budget, |span| span.offset());
                let verb = [OffsetStack::try_alloc, OffsetStack::try_alloc_high][side];
                let outcome = verb(&mut stack, request.0, request.1);
                assert_eq!(outcome.is_ok(), fits((low, high), request));
                ends[side].extend(model.admit(outcome, request));
            }
        }
        model.check(&stack);
    }
}

fn play_ring(script: &mut Script<'_>, mut model: Model) {
    let mut ring = OffsetRing::new("ring", model.budget);
    let (mut live, mut frame) = (VecDeque::<(u64, Span)>::new(), 0);
    while let Some(step) = script.step(8) {
        match step {
            0..2 => {
                ring.end_frame(frame);
                frame += 1;
            }
            2..4 => {
                let finished = (frame + 1).saturating_sub(script.up_to(5));
                ring.reclaim(finished);
                let count = live.partition_point(|&(of, _)| of <= finished && of < frame);
                live.drain(..count).for_each(|(_, span)| model.forget(span));
            }
            _ => {
                let request = model.request(script);
                let outcome = ring.try_alloc(request.0, request.1);
                assert!(outcome.is_ok() || !live.is_empty() || request.0 > model.budget);
                live.extend(model.admit(outcome, request).map(|span| (frame, span)));
            }
        }
        let oldest = live.front().map(|&(of, _)| of).filter(|&of| of < frame);
        assert_eq!(
            (ring.oldest_frame(), ring.used() == 0),
            (oldest, live.is_empty())
        );
        model.check(&ring);
    }
}
