//! A program with many threads, tags and a recorder, on a global heap that is large enough for caches.

#![cfg(all(feature = "std", target_os = "linux", target_arch = "x86_64"))]

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, thread};

use memplan::{GlobalHeap, MIB, Recorder, Region, StaticBytes, Tag, Tagged};

static BYTES: StaticBytes<{ 32 * MIB }> = StaticBytes::new();
#[global_allocator]
static HEAP: Tagged<GlobalHeap> = Tagged::new(GlobalHeap::new("heap", &BYTES));

unsafe extern "C" {
    fn fork() -> i32;
    fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
    safe fn alarm(seconds: u32) -> u32;
    safe fn _exit(status: i32) -> !;
}

fn play_a_frame() {
    static TAG: Tag = Tag::new("level").with_budget(8 * MIB);
    let _tag = TAG.enter();
    black_box([8, 100, 3000, 70_000].map(|size| vec![1u8; size]));
    memplan::moment("a frame");
    memplan::end_frame();
}

/// The wait status of a child that plays a frame. One that hangs is ended by its alarm.
fn status_of_a_child() -> i32 {
    // SAFETY: the child uses only memplan, whose locks a fork leaves free, and never returns.
    let child = unsafe { fork() };
    if child == 0 {
        alarm(60);
        play_a_frame();
        _exit(HEAP.verify().is_err().into());
    }
    let mut status = -1;
    // SAFETY: `status` is a place for the result.
    assert_eq!(unsafe { waitpid(child, &mut status, 0) }, child);
    status
}

#[test]
fn a_forked_child_can_allocate_whatever_the_other_threads_were_doing() {
    let _recorder = Recorder::start("game", None).unwrap();
    let is_over = AtomicBool::new(false);
    let failure = thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| {
                while !is_over.load(Relaxed) {
                    play_a_frame();
                }
            });
        }
        let failure = (0..50).map(|_| status_of_a_child()).find(|&it| it != 0);
        is_over.store(true, Relaxed);
        failure
    });
    assert_eq!(failure, None);
}

#[test]
fn the_system_allocators_zeroed_pages_stay_untouched() {
    let resident = || {
        let pages = fs::read_to_string("/proc/self/statm").unwrap();
        pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4096
    };
    let before = resident();
    let _zeroes = memplan::with_system_allocator(|| black_box(vec![0u8; 256 * MIB]));
    assert!(resident() < before + 128 * MIB);
}
