//! Marks, handles, both ends, and popping.

use std::any::Any;

use memplan::{BadMark, Damage, GrowingPool, KIB, Kept, Mark, Problem, Stack, StackBox};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Census, Fenced, for_all, last_fault, layout, panic_message};

#[test]
fn the_music_stays_while_levels_come_and_go() {
    mapped!(game: Stack = KIB);
    let music = game.keep_slice(300, 1u8);
    let after_music = game.mark();
    for level in 2..6u8 {
        let tiles = game.keep_slice(724, level);
        assert_eq!((game[tiles][723], game.remaining()), (level, 0));
        game.rewind(after_music).unwrap();
        assert_eq!(
            (game.get(tiles), &game[music], game.used()),
            (None, &[1; 300][..], 300)
        );
    }
}

#[test]
fn both_ends_share_one_budget() {
    mapped!(level: Stack = 100);
    let (low, high) = (level.alloc([1u8; 60]), level.high().alloc([2u8; 39]));
    assert!(level.try_alloc([0u8; 2]).is_err() && level.high().try_alloc([0u8; 2]).is_err());
    level.high().alloc(3u8);
    assert_eq!((*low, *high, level.remaining()), ([1; 60], [2; 39], 0));
    assert_eq!((level.high().used(), level.high().remaining()), (100, 0));
    assert_eq!(level.blocks().map(|block| block.size).sum::<u64>(), 100);
}

#[test]
fn eight_marks_of_each_end_are_free() {
    mapped!(ui: Stack = 18);
    for _ in 0..8 {
        assert!(ui.try_mark().is_ok() && ui.try_mark_high().is_ok());
        ui.alloc(0u8);
        ui.high().alloc(0u8);
    }
    assert!(ui.try_mark().is_err() && ui.try_mark_high().is_err());
    assert_eq!((ui.used(), ui.failures(), ui.verify()), (16, 2, Ok(())));
}

#[test]
fn marking_every_frame_does_not_use_the_stack_up() {
    mapped!(ui: Stack = 16);
    let first = ui.mark();
    for _ in 0..100 {
        let again = ui.mark();
        ui.keep(0u8);
        assert_eq!((again, ui.rewind(again)), (first, Ok(())));
    }
}

#[test]
fn an_empty_handle_below_a_mark_survives_the_rewind() {
    mapped!(ui: Stack = 16);
    ui.mark();
    let title = ui.keep_str("");
    let after_title = ui.mark();
    ui.rewind(after_title).unwrap();
    assert_eq!(ui.get(title), Some(""));
}

#[test]
fn marks_and_handles_are_foreign_to_a_later_stack_over_the_same_bytes() {
    let mut buffer = Fenced::new(KIB, 0);
    let mut first = Stack::new("ui", buffer.bytes());
    let (mark, handle) = (first.mark(), first.keep(1u8));
    drop(first);

    let mut second = Stack::new("ui", buffer.bytes());
    let (_, own) = (second.mark(), second.keep(2u8));
    assert_eq!(
        (second.rewind(mark), second.get(handle)),
        (Err(BadMark::Foreign), None)
    );
    assert_eq!(second[own], 2);
}

#[test]
fn handles_and_marks_are_found_under_hundreds_of_marks() {
    mapped!(ui: Stack = 256 * KIB);
    let mut levels = [Vec::new(), Vec::new()];
    let mut stale = Vec::new();
    for (height, rewound_to) in [(300, 135), (200, 134), (150, 9), (80, 8), (20, 7), (40, 0)] {
        for (end, levels) in levels.iter_mut().enumerate() {
            for depth in levels.len()..height {
                let mark = [Stack::mark, Stack::mark_high][end](&mut ui);
                let handle = match end {
                    0 => ui.keep(depth as u64),
                    _ => ui.high().keep(depth as u64),
                };
                levels.push((mark, handle));
            }
            for (depth, &(_, handle)) in (0..).zip(levels.iter()) {
                assert_eq!(ui.get(handle), Some(&depth));
            }
            for &(mark, handle) in &stale {
                assert_eq!(ui.get(handle), None);
                assert_eq!(ui.rewind(mark), Err(BadMark::Stale));
            }

            stale.extend(levels.drain(rewound_to + 1..));
            let (mark, handle) = levels.pop().unwrap();
            assert_eq!((ui.rewind(mark), ui.get(handle)), (Ok(()), None));
        }
        let records = (rewound_to + 1).saturating_sub(8) * (16 + 2 * size_of::<usize>());
        assert_eq!(ui.used(), 2 * (8 * rewound_to + records));
    }
}

#[derive(Clone, Debug)]
enum Step {
    Keep { end: usize, len: usize },
    Mark { end: usize },
    Rewind(Index),
    RewindToRecent(usize),
    Scratch,
    Reset,
}

/// A mark or handle, and whether it should still be good.
struct Tracked<T> {
    item: T,
    end: usize,
    made_at: usize,
    is_good: bool,
}

fn expire<T>(tracked: &mut [Tracked<T>], end: usize, after: usize) {
    for one in tracked
        .iter_mut()
        .filter(|one| one.end == end && one.made_at > after)
    {
        one.is_good = false;
    }
}

#[test]
fn marks_and_handles_follow_a_model() {
    let step = prop_oneof![
        60 => (0..2usize, 0..5usize).prop_map(|(end, len)| Step::Keep { end, len }),
        60 => (0..2usize).prop_map(|end| Step::Mark { end }),
        2 => any::<Index>().prop_map(Step::Rewind),
        10 => (0..4usize).prop_map(Step::RewindToRecent),
        5 => Just(Step::Scratch),
        1 => Just(Step::Reset),
    ];
    for_all(60, vec(step, 0..250), |steps| {
        mapped!(stack: Stack = 32 * KIB);
        let mut handles: Vec<Tracked<Kept<[usize]>>> = Vec::new();
        // With each mark, the bytes that its end held once it was made.
        let mut marks: Vec<Tracked<(Mark, usize)>> = Vec::new();
        let mut used = [0, 0];
        for (made_at, step) in (1..).zip(steps) {
            let mut rewind_to = None;
            match step {
                Step::Keep { end, len } => {
                    let item = if end == 0 {
                        stack.keep_slice(len, made_at)
                    } else {
                        stack.high().keep_slice(len, made_at)
                    };
                    used[end] += len * size_of::<usize>();
                    handles.push(Tracked {
                        item,
                        end,
                        made_at,
                        is_good: true,
                    });
                }
                Step::Mark { end } => {
                    let mark = if end == 0 {
                        stack.mark()
                    } else {
                        stack.mark_high()
                    };
                    used[end] = stack.used() - used[1 - end];
                    if !marks
                        .iter()
                        .any(|known| known.is_good && known.item.0 == mark)
                    {
                        marks.push(Tracked {
                            item: (mark, used[end]),
                            end,
                            made_at,
                            is_good: true,
                        });
                    }
                }
                Step::Rewind(which) => {
                    rewind_to = (!marks.is_empty()).then(|| which.index(marks.len()))
                }
                Step::RewindToRecent(age) => rewind_to = marks.len().checked_sub(age + 1),
                Step::Scratch => {
                    let (mut low, mut high) = stack.ends();
                    low.scope(|low| {
                        high.scope(|high| low.alloc_copy(high.alloc(&[0xFFu8; 99][..])).len())
                    });
                }
                Step::Reset => {
                    stack.reset();
                    used = [0, 0];
                    marks.iter_mut().for_each(|mark| mark.is_good = false);
                    handles.iter_mut().for_each(|handle| handle.is_good = false);
                }
            }
            if let Some(index) = rewind_to {
                let Tracked {
                    item: (mark, held),
                    end,
                    made_at,
                    is_good,
                } = marks[index];
                assert_eq!(
                    stack.rewind(mark),
                    is_good.then_some(()).ok_or(BadMark::Stale)
                );
                if is_good {
                    used[end] = held;
                    expire(&mut marks, end, made_at);
                    expire(&mut handles, end, made_at);
                }
            }
            assert_eq!((stack.used(), stack.verify()), (used[0] + used[1], Ok(())));
            for handle in &handles {
                let is_intact = stack
                    .get(handle.item)
                    .map(|items| items.iter().all(|&item| item == handle.made_at));
                assert_eq!(is_intact, handle.is_good.then_some(true));
            }
        }
    });
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
struct Wide(u8);

/// Pushes a value, and gives the way to pop it and check it.
fn push<'a, T: Any + Copy + PartialEq>(
    stack: &'a Stack<'_>,
    value: T,
) -> Option<Box<dyn FnOnce() -> bool + 'a>> {
    let block = stack.try_boxed(value).ok()?;
    assert!(std::ptr::from_ref::<T>(&block).is_aligned());
    Some(Box::new(move || stack.pop(block) == value))
}

#[test]
fn popping_restores_the_cursor_whatever_the_alignments() {
    for_all(100, vec((0..9u8, any::<u8>()), 0..120), |steps| {
        mapped!(ui: Stack = 600);
        let mut pushed = Vec::new();
        let final_pops = std::iter::repeat_n((u8::MAX, 0), steps.len());
        for (kind, byte) in steps.into_iter().chain(final_pops) {
            let before = ui.used();
            let pop = match kind {
                0 => push(&ui, byte),
                1 => push(&ui, [byte; 3]),
                2 => push(&ui, u16::from(byte)),
                3 => push(&ui, [u64::from(byte); 2]),
                4 => push(&ui, Wide(byte)),
                5 => push(&ui, ()),
                _ => {
                    if let Some((pop, below)) = pushed.pop() {
                        let pop: Box<dyn FnOnce() -> bool> = pop;
                        assert_eq!((pop(), ui.used()), (true, below));
                    }
                    continue;
                }
            };
            match pop {
                Some(pop) => pushed.push((pop, before)),
                None => assert_eq!(ui.used(), before),
            }
        }
        assert_eq!((ui.used(), ui.verify()), (0, Ok(())));
    });
}

#[test]
fn a_pop_out_of_order_is_refused_and_harms_nothing() {
    let census = Census::default();
    mapped!(ui: Stack = KIB);
    let (below, top) = (ui.boxed(census.make()), ui.boxed(census.make()));
    let below: StackBox<'_, _> = ui.try_pop(below).unwrap_err();
    assert!(panic_message(|| ui.pop(below).id).contains("region `ui`"));
    assert!(matches!(
        last_fault(),
        Some((Problem::Corruption(corruption), true)) if matches!(corruption.damage, Damage::OutOfOrder { .. })
    ));
    ui.boxed([0xFFu8; 100]);
    assert_eq!((ui.pop(top).id, ui.verify()), (1, Ok(())));
    assert_eq!(census.alive(), 0);
}

#[test]
fn a_block_of_another_stack_is_not_popped() {
    mapped!(ui: Stack = KIB);
    mapped!(other: Stack = KIB);
    let (own, foreign) = (ui.boxed(1u32), other.boxed(2u32));
    assert_eq!(*ui.try_pop(foreign).unwrap_err(), 2);
    assert_eq!(ui.pop(own), 1);
}

#[test]
fn a_block_of_a_stack_inside_this_one_is_not_popped() {
    mapped!(outer: Stack = 2 * KIB);
    let inner = Stack::new("inner", outer.alloc_uninit(KIB));
    assert!(panic_message(|| outer.pop(inner.boxed(1u32))).contains("region `outer`"));
    assert_eq!(
        (inner.used(), inner.verify(), outer.verify()),
        (0, Ok(()), Ok(()))
    );
}

#[test]
fn the_padding_below_a_pools_chunk_is_not_as_large_as_the_chunk() {
    mapped!(level: Stack = 32 * KIB);
    level.alloc(1u8);
    let nodes = GrowingPool::new("nodes", &level, 16);
    let _node = nodes.boxed([0u64; 128]);
    let large = level.blocks().filter(|block| block.size > 1024);
    assert_eq!(large.count(), 1);
}

#[test]
fn a_box_dropped_out_of_order_leaves_its_bytes_until_the_rewind() {
    mapped!(ui: Stack = KIB);
    let empty = ui.mark();
    let (below, top) = (ui.boxed([1u8; 10]), ui.boxed([2u8; 10]));
    drop(below);
    let newer = ui.boxed([3u8; 10]);
    assert_eq!((*top, ui.used()), ([2; 10], 30));
    drop((newer, top));
    ui.rewind(empty).unwrap();
    assert_eq!(ui.used(), 0);
}

#[test]
fn a_rewind_forgets_the_padding_of_leaked_blocks() {
    mapped!(ui: Stack = KIB);
    let empty = ui.mark();
    std::mem::forget((ui.boxed(1u8), ui.boxed(Wide(2))));
    ui.rewind(empty).unwrap();
    let title = ui.alloc([0xFFu8; 64]);
    assert_eq!(ui.pop(ui.boxed(Wide(3))), Wide(3));
    assert_eq!((*title, ui.used()), ([0xFF; 64], 64));
}

#[test]
fn a_block_below_a_mark_neither_shrinks_nor_grows_across_it() {
    use allocator_api2_02::alloc::Allocator;

    mapped!(ui: Stack = KIB);
    let block = (&ui).allocate(layout(100, 1)).unwrap().cast();
    let mark = ui.mark();
    // SAFETY: the block is live, since nothing has been rewound, and has these layouts.
    unsafe {
        let block = (&ui)
            .shrink(block, layout(100, 1), layout(50, 1))
            .unwrap()
            .cast();
        assert_eq!(ui.used(), 100);
        let moved = (&ui)
            .grow(block, layout(50, 1), layout(200, 1))
            .unwrap()
            .cast();
        assert_eq!(ui.used(), 300);
        (&ui).deallocate(moved, layout(200, 1));
    }
    assert_eq!((ui.used(), ui.rewind(mark), ui.used()), (100, Ok(()), 100));
}
