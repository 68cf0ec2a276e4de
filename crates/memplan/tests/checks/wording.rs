//! The messages, whole.

use std::alloc::Layout;

use memplan::{Arena, KIB, Map, Plan, Spec};

use crate::harness::{corruption_in, flip, mapped};

#[test]
fn a_full_region_lists_its_largest_call_sites() {
    let room: Arena = mapped(256 * KIB);
    let (file, line) = (file!(), line!());
    room.alloc_slice(128 * KIB, 0u8);
    (0..96).for_each(|_| _ = room.alloc([0u8; KIB]));
    let full = room.try_alloc_slice(40 * KIB, 0u8).unwrap_err();
    let expected = format!(
        "region `subject` is full: {file}:{} asked for 40,960 B, and 32,768 of 262,144 B are free\n  \
         131,072 B in  1 block   {file}:{}\n   \
         98,304 B in 96 blocks  {file}:{}",
        line + 3,
        line + 1,
        line + 2,
    );
    assert_eq!(full.to_string(), expected);
}

#[test]
fn an_allowance_that_runs_out_says_so_and_is_shown_apart() {
    let plan = Plan::new("test", KIB).with(Spec::of::<Arena>("tight", KIB).allowance(500));
    let map = Map::from_os(&plan).unwrap();
    let arena: Arena = map.take("tight").unwrap();
    let full = std::iter::repeat_with(|| arena.try_alloc(0u8))
        .find_map(Result::err)
        .unwrap();
    assert!(
        full.to_string()
            .contains("no room for another record: give the region a larger `#[allowance(BYTES)]`")
    );
    assert!(
        map.monitor()
            .to_string()
            .contains("\nThe checks have 500 B more, outside the total.")
    );
}

#[test]
fn an_overrun_names_the_block_and_the_call_that_found_it() {
    let mut arena: Arena = mapped(KIB);
    let (file, line) = (file!(), line!());
    arena.alloc([0u8; 16]);
    let name = arena.alloc_layout(Layout::new::<[u8; 40]>());
    // SAFETY: the byte is the block's canary.
    unsafe { flip(name, 40, 1) };
    let text = corruption_in(|| arena.reset()).to_string();
    let start = format!(
        "region `subject`: overrun at offset 56: something wrote to byte 40 of the 40 B block from {file}:{}",
        line + 2
    );
    assert!(text.starts_with(&start), "{text}");
    assert!(
        text.ends_with(&format!("\n  found at {file}:{}", line + 5)),
        "{text}"
    );
}
