//! Power cuts at every write and erase, and cancels at every byte.

use std::mem::MaybeUninit;
use std::rc::Rc;

use memplan::Arena;
use memplan_assets::pack::Pack;
use memplan_assets::slots::{Device, Link, Loader, NorStore, SlotError, State};

use crate::flash::{Flash, Power, TEARS};
use crate::{SMALL, contents, memory, tools};

/// A launch, and what the physical slots hold after it.
struct Step(
    &'static str,
    &'static [&'static [&'static str]],
    [&'static str; 3],
);

/// Fills a slot to its last group, erases one, evicts one, and overruns the index's log.
const STEPS: [Step; 6] = [
    Step("one", &[&["a"], &["d"]], ["a", "d", ""]),
    Step("one", &[&["a", "b", "c"], &["d"]], ["abc", "d", ""]),
    Step("one", &[&["a", "b", "c"], &["e"]], ["abc", "e", ""]),
    Step("one", &[&[], &["a", "b", "c"]], ["abc", "abc", ""]),
    Step("one", &[&[], &["e"]], ["abc", "e", ""]),
    Step("two", &[&["b", "d"], &["a", "b"]], ["ab", "e", "bd"]),
];

const LAST: usize = STEPS.len() - 1;

struct Rig<'m, const W: usize, const E: usize> {
    pack: Pack<'m, &'static [u8]>,
    loader: Loader<'m>,
    power: Rc<Power>,
    chips: [[Flash<W, E>; 2]; 2],
    step: usize,
    /// What each device last reported.
    seen: [Vec<String>; 2],
}

impl<'m, const W: usize, const E: usize> Rig<'m, W, E> {
    fn new(arena: &'m Arena<'_>) -> Self {
        let ((pack, loader), power) = (tools(arena, Link::UNLIMITED), Rc::default());
        Self {
            pack,
            loader,
            chips: Self::chips(&power),
            power,
            step: 0,
            seen: Default::default(),
        }
    }

    fn chips(power: &Rc<Power>) -> [[Flash<W, E>; 2]; 2] {
        let index = 2 * (17 * W.max(64)).next_multiple_of(E);
        [(); 2].map(|()| {
            [
                Flash::new(SMALL.store_bytes() as usize, power),
                Flash::new(index, power),
            ]
        })
    }

    fn renew(&mut self) {
        (self.chips, self.step, self.seen) = (Self::chips(&self.power), 0, Default::default());
    }

    /// Checks that every group is whole, and that only a slot this step erases has lost any.
    fn look(&mut self, devices: &mut [Device<'_, NorStore<Flash<W, E>>>]) {
        for (device, seen) in devices
            .iter_mut()
            .zip(&mut self.seen)
            .filter(|(device, _)| device.is_connected())
        {
            let now = contents(device);
            for (slot, (before, now)) in seen.iter().zip(&now).enumerate() {
                let old = self
                    .step
                    .checked_sub(1)
                    .map_or("", |step| STEPS[step].2[slot]);
                let doomed = before == old && !STEPS[self.step].2[slot].starts_with(old);
                assert!(
                    doomed || now.starts_with(before),
                    "slot {slot} went from {before} to {now}"
                );
            }
            *seen = now;
        }
    }

    /// Boots and runs up to step `last`, with one cancel after `cancel` bytes. Gives the bytes sent.
    fn run(&mut self, last: usize, mut cancel: u64) -> Result<u64, SlotError> {
        let mut memory = [MaybeUninit::uninit(); 8192];
        let arena = Arena::new("devices", &mut memory);
        let [left, right] = self.chips.clone().map(|[tiles, index]| {
            Device::open(&arena, SMALL, NorStore::new(tiles), NorStore::new(index))
        });
        let (mut devices, mut sent) = ([left?, right?], 0);
        self.look(&mut devices);
        loop {
            let Step(game, slots, expected) = STEPS[self.step];
            devices
                .iter_mut()
                .try_for_each(|device| device.bind(game, 2))?;
            self.loader.start(&mut self.pack, &devices, slots)?;
            while self.loader.progress().state == State::Loading {
                let left = cancel - sent - self.loader.progress().sent;
                if left == 0 {
                    self.loader.cancel();
                    cancel = u64::MAX;
                }
                self.loader
                    .poll(&mut self.pack, &mut devices, left.min(64) as u32)?;
                self.look(&mut devices);
            }
            sent += self.loader.progress().sent;
            if self.loader.progress().is_done() {
                assert_eq!(self.seen, [expected; 2]);
                if self.step == last {
                    return Ok(sent);
                }
                self.step += 1;
            }
        }
    }
}

fn cut_everywhere<const W: usize, const E: usize>() {
    let mut memory = memory();
    let arena = Arena::new("loader", &mut memory);
    let mut rig = Rig::<W, E>::new(&arena);
    rig.run(LAST, u64::MAX).unwrap();
    let headers = rig.chips[0][1]
        .bytes
        .borrow()
        .windows(4)
        .filter(|bytes| bytes == b"MPSL")
        .count();
    assert_eq!(headers, 2, "the log was compacted");
    let (operations, mut again) = (rig.power.operations.get(), 0);
    let kinds = TEARS.len() as u64;
    for when in 0..operations {
        for (kind, tear) in (0..).zip(TEARS) {
            rig.renew();
            rig.power.restore(Some((when, tear)));
            assert!(rig.run(LAST, u64::MAX).is_err() && rig.power.off.get());
            // For one kind of tear, each recovery is cut one operation later than the last.
            for later in 0.. {
                let tear = TEARS[((when / kinds + later) % kinds) as usize];
                rig.power
                    .restore((kind == when % kinds).then_some((later, tear)));
                match rig.run(rig.step, u64::MAX) {
                    Ok(_) => break,
                    Err(error) => assert!(rig.power.off.get(), "{error}"),
                }
                again += 1;
            }
        }
    }
    println!(
        "write {W}, erase {E}: {} cuts, and {again} in recovery",
        operations * kinds
    );
}

#[test]
fn power_cuts_with_a_block_for_each_group() {
    cut_everywhere::<1, 128>();
}

#[test]
fn power_cuts_with_shared_blocks() {
    cut_everywhere::<4, 512>();
}

#[test]
fn power_cuts_with_one_block_a_slot_and_large_words() {
    cut_everywhere::<256, 1024>();
}

#[test]
fn a_cancel_at_every_byte() {
    let mut memory = memory();
    let arena = Arena::new("loader", &mut memory);
    let mut rig = Rig::<8, 1024>::new(&arena);
    let bytes = rig.run(LAST, u64::MAX).unwrap();
    for byte in 0..bytes {
        rig.renew();
        assert!(rig.run(LAST, byte).unwrap() >= bytes);
    }
    println!("{bytes} cancels");
}
