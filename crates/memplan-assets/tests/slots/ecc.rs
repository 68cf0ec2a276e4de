//! Words that fail to read, which are damage, and a bus that fails, which is not.

use std::rc::Rc;

use memplan::Arena;
use memplan_assets::slots::{Device, Link, NorStore, SlotError};

use crate::flash::{Flash, Power};
use crate::{SMALL, contents, memory, tools};

const WORD: usize = 32;
const INDEX_BYTES: usize = 4096;
const TILE: usize = 128;

/// The tiles, and the index.
type Chips = [Flash<WORD, 1024>; 2];

/// Opens the device, and gives what its slots hold before and after it has loaded `groups`.
fn boot(chips: &Chips, groups: &[&str]) -> Result<[Vec<String>; 2], SlotError> {
    let mut memory = memory();
    let arena = Arena::new("device", &mut memory);
    let (mut pack, mut loader) = tools(&arena, Link::UNLIMITED);
    let [tiles, index] = chips.clone().map(NorStore::new);
    let mut devices = [Device::open(&arena, SMALL, tiles, index)?];
    let before = contents(&mut devices[0]);
    loader.bootstrap(&mut pack, &mut devices, "game", &[groups])?;
    Ok([before, contents(&mut devices[0])])
}

/// A device whose first slot has the two tiles of `a`, and the one of `b` with one of padding.
fn loaded(power: &Rc<Power>) -> Chips {
    let chips = [SMALL.store_bytes() as usize, INDEX_BYTES].map(|len| Flash::new(len, power));
    boot(&chips, &["a", "b"]).unwrap();
    chips
}

#[test]
fn an_unreadable_word_of_tiles_costs_the_groups_from_there_on() {
    let whole = loaded(&Rc::default());
    for at in (0..8 * TILE).step_by(WORD) {
        let chips = whole.each_ref().map(Flash::duplicate);
        chips[0].spoil(at..at + 1);
        let kept = ["", "a", "ab", "ab"][at / (2 * TILE)];
        let [before, after] = boot(&chips, &["a", "b", "c"]).unwrap();
        assert_eq!([&before[0], &after[0]], [kept, "abc"], "at {at}");
    }
}

#[test]
fn an_unreadable_word_of_the_index_costs_what_a_wrong_one_does() {
    let whole = loaded(&Rc::default());
    let mut losses = 0;
    for at in (0..INDEX_BYTES).step_by(WORD) {
        let [unreadable, wrong] = [(); 2].map(|()| whole.each_ref().map(Flash::duplicate));
        unreadable[1].spoil(at..at + 1);
        wrong[1].bytes.borrow_mut()[at] ^= 1;
        let outcome = boot(&unreadable, &["a", "b", "c"]).unwrap();
        assert_eq!(outcome, boot(&wrong, &["a", "b", "c"]).unwrap(), "at {at}");
        losses += usize::from(outcome[0][0] != "ab");
    }
    assert!(losses > 0);
}

/// Opens the device while the bus loses some reads, and checks that this changed nothing.
fn opens_despite(chips: &Chips, power: &Power, is_lost: impl Fn(u64) -> bool + 'static) -> bool {
    let mut memory = memory();
    let arena = Arena::new("device", &mut memory);
    power.restore(None);
    power.outage.replace(Some(Box::new(is_lost)));
    let [tiles, index] = chips.clone().map(NorStore::new);
    let opened = Device::open(&arena, SMALL, tiles, index);
    power.outage.take();
    assert_eq!(power.operations.get(), 0, "it wrote or erased");
    (opened.map(|mut device| assert_eq!(contents(&mut device)[0], "ab"))).is_ok()
}

#[test]
fn a_lost_bus_is_an_error_and_a_glitch_is_ridden_out() {
    let power = Rc::default();
    let chips = loaded(&power);
    let mut first = 0;
    while !opens_despite(&chips, &power, move |read| read >= first) {
        for len in 1..40 {
            let outage = first..first + len;
            let opens = opens_despite(&chips, &power, move |read| outage.contains(&read));
            assert!(opens || len > 8, "{len} reads from {first}");
        }
        first += 1;
    }
    assert!(first > 8, "opening takes only {first} reads");
    for period in 3..12 {
        assert!(opens_despite(&chips, &power, move |read| read % period == 0));
    }
}
