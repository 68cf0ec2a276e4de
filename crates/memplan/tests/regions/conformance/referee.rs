//! Plays a script, and checks every promise after every step.

use std::alloc::Layout;
use std::ops::Range;
use std::ptr::NonNull;

use memplan::{Blocks, CHECKED, Full, Kind, Shortage, Usage};

use super::Step;
use super::subjects::Subject;
use crate::support::{Backing, Shadow};

/// `first_byte` is the address of offset 0 in a release build, if it is known.
pub fn referee(
    subject: &mut dyn Subject,
    backing: Backing,
    addresses: Range<usize>,
    first_byte: Option<usize>,
    steps: &[Step],
) {
    let mut game = Game {
        subject,
        backing,
        shadow: Shadow::new(addresses),
        live: Vec::new(),
    };
    for (number, step) in steps.iter().enumerate() {
        game.play(step);
        game.shadow.assert_intact();
        // Listing a heap tidies it, so doing that at every step would hide its untidy states.
        if number % 32 == 31 {
            game.check_listing(first_byte);
        }
    }
    game.check_listing(first_byte);
    while !game.live.is_empty() {
        game.play(&Step::FreeNewest);
    }
    if matches!(game.usage().kind, Kind::Pool | Kind::Heap) {
        assert_eq!(game.usage().used, 0);
    }
}

struct Game<'a> {
    subject: &'a mut dyn Subject,
    backing: Backing,
    shadow: Shadow,
    /// Oldest first.
    live: Vec<(NonNull<u8>, Layout)>,
}

impl Game<'_> {
    fn usage(&self) -> Usage<'static> {
        self.subject.region().usage()
    }

    fn play(&mut self, step: &Step) {
        let (before, count) = (self.usage(), self.live.len());
        let can_resize = count > 0 && self.subject.only_layout().is_none();
        let mut may_hold_two_copies = false;
        match *step {
            Step::Allocate(layout) => self.allocate(self.subject.only_layout().unwrap_or(layout)),
            Step::Free(which) if count > 0 => self.free(which.index(count)),
            Step::FreeNewest if count > 0 => self.free(count - 1),
            Step::Resize(which, new) if can_resize => {
                may_hold_two_copies = self.resize(which.index(count), new)
            }
            Step::ResizeNewest(new) if can_resize => {
                may_hold_two_copies = self.resize(count - 1, new)
            }
            _ => self.subject.region().publish(),
        }

        let after = self.usage();
        assert!(self.shadow.bytes() <= after.used, "{after:?}");
        if after.kind == Kind::Pool {
            assert_eq!(after.used, self.shadow.bytes());
        }
        if may_hold_two_copies {
            assert!(after.peak >= before.peak.max(after.used), "{after:?}");
        } else {
            assert_eq!(after.peak, before.peak.max(after.used));
        }
        assert!(
            after.peak <= after.budget && after.budget == before.budget,
            "{after:?}"
        );
        assert_eq!(self.subject.region().verify(), Ok(()));
    }

    fn allocate(&mut self, layout: Layout) {
        let before = self.usage();
        let outcome = self.subject.allocate(layout);
        self.check_outcome(outcome.err(), layout, before);
        if let Ok(block) = outcome {
            // SAFETY: `free` and `resize` release the block before they give it up.
            unsafe { self.shadow.claim(block, layout) };
            self.live.push((block, layout));
        }
    }

    fn free(&mut self, index: usize) {
        let (block, layout) = self.live.remove(index);
        self.shadow.release(block);
        // SAFETY: the block was live, with this layout.
        unsafe { self.subject.free(block, layout) };
    }

    /// Whether the block moved.
    fn resize(&mut self, index: usize, new: Layout) -> bool {
        let (before, (block, old)) = (self.usage(), self.live[index]);
        // SAFETY: the block is live, with this layout.
        let outcome = unsafe { self.subject.resize(block, old, new) };
        self.check_outcome(outcome.err(), new, before);
        let Ok(resized) = outcome else { return false };
        // SAFETY: as in `allocate`.
        unsafe { self.shadow.reclaim(block, resized, new) };
        self.live[index] = (resized, new);
        resized != block
    }

    /// A refusal is counted, explained and deserved, and changes nothing else.
    fn check_outcome(&self, refusal: Option<Full>, layout: Layout, mut expected: Usage<'_>) {
        let Some(full) = refusal else {
            return assert_eq!(self.usage().failures, expected.failures);
        };
        expected.failures += 1;
        assert_eq!(self.usage(), expected);
        assert_eq!(
            (full.region, full.requested, full.free, full.budget),
            (
                "subject",
                layout.size() as u64,
                expected.budget - expected.used,
                expected.budget
            )
        );
        assert!(full.to_string().starts_with("region `subject` is full: "));
        if CHECKED && self.backing != Backing::Mapped && full.shortage == Shortage::Allowance {
            return;
        }
        assert_eq!(full.shortage, Shortage::Budget);
        let most_padding = layout.align() - 1 + 3 * size_of::<usize>();
        match expected.kind {
            Kind::Pool => assert_eq!(full.free, 0),
            Kind::Heap => assert_ne!(layout.size(), 0),
            _ => assert!(full.free < (layout.size() + most_padding) as u64, "{full}"),
        }
    }

    fn check_listing(&self, first_byte: Option<usize>) {
        let mut listed: Vec<_> = Blocks::of(self.subject.region())
            .map(|block| block.offset..block.end())
            .collect();
        assert!(listed.iter().map(|run| run.end - run.start).sum::<u64>() >= self.shadow.bytes());
        if CHECKED {
            return assert!(listed.len() >= self.shadow.ranges().len());
        }
        listed.sort_by_key(|run| run.start);
        assert!(
            listed.windows(2).all(|pair| pair[0].end <= pair[1].start),
            "{listed:?}"
        );
        assert!(
            listed.iter().all(|run| run.end <= self.usage().budget),
            "{listed:?}"
        );
        let Some(first_byte) = first_byte else { return };
        for block in self.shadow.ranges() {
            let [start, end] =
                [block.start, block.end].map(|address| (address - first_byte) as u64);
            assert!(
                listed
                    .iter()
                    .any(|run| run.start <= start && end <= run.end),
                "{start}..{end} is not in {listed:?}"
            );
        }
    }
}
