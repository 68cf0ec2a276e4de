//! Handles to what threads keep in a shared arena.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::thread;

use memplan::{Arena, KIB, Kept, SharedArena};

use crate::support::{Fenced, panic_message};

type Handles = (Kept<usize>, Kept<[usize]>, Kept<str>);

#[test]
fn one_thread_reads_what_others_keep_until_the_reset() {
    mapped!(frame: SharedArena = 64 * KIB);
    let mut earlier: Vec<Handles> = Vec::new();
    for _ in 0..3 {
        let (arena, (sender, received)) = (&frame, mpsc::channel());
        let reads = arena.keep(AtomicUsize::new(0));
        let check = |&(number, slice, text): &Handles| {
            assert_eq!(arena[slice], vec![arena[number]; arena[number] % 7]);
            assert_eq!(arena[text], arena[number].to_string());
            arena[reads].fetch_add(1, Relaxed);
        };
        let handles = thread::scope(|threads| {
            for (first, sender) in [(0, sender.clone()), (100, sender)] {
                threads.spawn(move || {
                    for n in first..first + 100 {
                        let text = arena.keep_fmt(format_args!("{n}"));
                        let handles = (arena.keep(n), arena.keep_slice(n % 7, n), text);
                        sender.send(handles).unwrap();
                    }
                });
            }
            received.iter().inspect(check).collect()
        });
        assert_eq!(arena[reads].load(Relaxed), 200);
        for (number, slice, text) in std::mem::replace(&mut earlier, handles) {
            let found = (arena.get(number), arena.get(slice), arena.get(text));
            assert_eq!(found, (None, None, None));
        }
        frame.reset();
    }
    assert!(panic_message(|| frame[earlier[0].0]).contains("frame"));
}

#[test]
fn threads_that_race_for_the_first_handle_agree_on_the_arena() {
    let mut buffer = Fenced::new(4 * KIB, 0);
    for _ in 0..50 {
        let (arena, start) = (&SharedArena::new("race", buffer.bytes()), &Barrier::new(2));
        let handles = thread::scope(|threads| {
            let keep = |number: u8| {
                threads.spawn(move || {
                    start.wait();
                    arena.keep(number)
                })
            };
            [1, 2].map(keep).map(|thread| thread.join().unwrap())
        });
        assert_eq!(handles.map(|handle| arena[handle]), [1, 2]);
    }
}

#[test]
fn a_handle_is_nothing_to_another_arena_over_the_same_bytes() {
    let mut buffer = Fenced::new(KIB, 0);
    let of_plain = Arena::new("plain", buffer.bytes()).keep(1u32);
    let of_shared = SharedArena::new("first", buffer.bytes()).keep(2u32);
    assert_eq!(Arena::new("plain", buffer.bytes()).get(of_shared), None);

    let mut arena = SharedArena::new("second", buffer.bytes());
    let own = arena.keep(3u32);
    let found = [of_plain, of_shared, own].map(|handle| arena.get_mut(handle).copied());
    assert_eq!(found, [None, None, Some(3)]);
    assert_eq!((arena.get(of_plain), arena.get(of_shared)), (None, None));
}

#[test]
fn the_owner_of_the_arena_can_change_any_kept_value() {
    mapped!(frame: SharedArena = 16);
    let (cell, text) = (frame.keep(Cell::new(1u8)), frame.keep_str("rat"));
    let (count, name) = frame.get_pair_mut(cell, text).unwrap();
    count.set(2);
    name.make_ascii_uppercase();
    assert_eq!(frame.get_mut(cell), Some(&mut Cell::new(2)));
    assert_eq!(&frame[text], "RAT");
    assert_eq!(frame.try_keep_copy(&[0u8; 13]).unwrap_err().region, "frame");
}
