//! What a capture says of the process as a whole: how it ended, and what was resident.

#![cfg(any(target_os = "linux", windows))]

use std::alloc::System;
#[cfg(unix)]
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Command, ExitStatus};
use std::time::Duration;
use std::{env, fs, thread};

use memplan::{Arena, MIB, Recorder, Tagged, end_frame, memory_map};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

memory_map! {
    struct Memory: 32 * MIB {
        level: Arena = 32 * MIB,
    }
}

const CHILD: &str = "MEMPLAN_TEST_CHILD";

fn read(path: impl AsRef<Path>) -> Value {
    let mut bytes = fs::read(&path);
    // On Windows the name is missing for an instant, if the capture is replaced while it is open.
    for _ in (0..1000).filter(|_| cfg!(windows)) {
        bytes = bytes.or_else(|_| {
            thread::sleep(Duration::from_millis(5));
            fs::read(&path)
        });
    }
    serde_json::from_slice(&bytes.unwrap()).unwrap()
}

/// Runs `body` in a child that is recording, over the capture of an earlier run.
fn in_child(body: impl FnOnce(Memory, Recorder, &Path)) -> (ExitStatus, Value) {
    if env::var_os(CHILD).is_some() {
        let memory = Memory::take().unwrap();
        let recorder = Recorder::start("game", memory.monitor()).unwrap();
        (0..25).for_each(|_| end_frame());
        body(
            memory,
            recorder,
            env::var("MEMPLAN_CAPTURE").unwrap().as_ref(),
        );
        process::exit(0);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    fs::write(&path, r#"{"ending": "finished"}"#).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .envs([(CHILD, "1".as_ref()), ("MEMPLAN_CAPTURE", path.as_os_str())])
        .current_dir(&folder)
        .output()
        .unwrap();
    (output.status, read(path))
}

fn wait_until(mut is_so: impl FnMut() -> bool) {
    while !is_so() {
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn the_old_capture_is_gone_as_soon_as_recording_starts() {
    let (status, _) = in_child(|_, _recorder, path| {
        assert_eq!(read(path)["unfinished"]["cause"], "unknown");
    });
    assert!(status.success());
}

#[test]
#[cfg(unix)]
fn an_exit_on_any_thread_leaves_all_the_figures() {
    let (status, capture) = in_child(|memory, _recorder, _| {
        memory.level.alloc_slice(1000, 0u8);
        memory.publish();
        thread::spawn(|| process::exit(7)).join().unwrap()
    });
    assert_eq!(status.code(), Some(7));
    assert_eq!(
        capture["unfinished"],
        json!({"frames": 25, "cause": "exit"})
    );
    assert_eq!(capture["regions"][0]["used"], 1000);
}

#[test]
#[cfg(unix)]
fn an_overflowing_stack_is_still_reported_by_std() {
    use std::hint::black_box;

    fn descend(depth: u64) -> u64 {
        let frame = black_box([depth; 64]);
        if black_box(true) {
            descend(depth + 1) + frame[0]
        } else {
            0
        }
    }
    let (status, capture) = in_child(|_, _recorder, _| _ = descend(0));
    assert_eq!(status.signal(), Some(libc::SIGABRT));
    assert_eq!(
        (&capture["ending"], &capture["frames"]),
        (&json!("signal"), &json!(25))
    );
}

#[test]
#[cfg(unix)]
fn a_bad_address_is_seen_through_the_handler_of_std() {
    // SAFETY: it is not, on purpose, in a process of its own.
    let (status, capture) = in_child(|_, _recorder, _| unsafe { (8 as *mut u8).write_volatile(0) });
    assert_eq!(status.signal(), Some(libc::SIGSEGV));
    assert_eq!(capture["unfinished"]["signal"], libc::SIGSEGV);
}

#[test]
fn any_exit_says_how_far_the_run_got() {
    let (_, capture) = in_child(|_, _recorder, path| {
        wait_until(|| read(path)["unfinished"]["frames"] == 25);
        process::exit(7)
    });
    let cause = if cfg!(unix) { "exit" } else { "unknown" };
    assert_eq!(capture["unfinished"], json!({"frames": 25, "cause": cause}));
}

#[test]
#[cfg(windows)]
fn an_exit_does_not_wait_for_a_thread_that_it_has_killed() {
    use std::{fmt, sync::Barrier};

    static IS_WRITING: Barrier = Barrier::new(2);
    struct Stuck;
    impl fmt::Write for Stuck {
        fn write_str(&mut self, _: &str) -> fmt::Result {
            IS_WRITING.wait();
            loop {
                thread::park();
            }
        }
    }

    // Wine runs these at an exit, but not an executable's thread-local destructors.
    #[allow(improper_ctypes, reason = "Windows only keeps the pointer")]
    unsafe extern "system" {
        safe fn FlsAlloc(destructor: extern "system" fn(&'static Recorder)) -> u32;
        fn FlsSetValue(index: u32, value: &'static Recorder) -> i32;
    }
    extern "system" fn at_exit(recorder: &'static Recorder) {
        let _ = recorder.write_to(&mut String::new(), &[]);
    }

    let (_, capture) = in_child(|_, recorder, _| {
        let recorder = &*Box::leak(Box::new(recorder));
        // SAFETY: the index is new, and its destructor takes this type.
        unsafe { FlsSetValue(FlsAlloc(at_exit), recorder) };
        thread::spawn(|| recorder.write_to(&mut Stuck, &[]));
        IS_WRITING.wait();
    });
    assert_eq!(capture["ending"], "running");
}

#[test]
fn a_capture_replaces_a_file_that_is_open() {
    let (status, capture) = in_child(|_, recorder, path| {
        let _reader = fs::File::open(path).unwrap();
        recorder.finish(&[]).unwrap();
    });
    assert!(status.success() && capture["ending"] == "finished");
}

/// As C's `fopen` opens it.
#[test]
#[cfg(windows)]
fn a_capture_replaces_a_file_that_may_not_be_deleted() {
    use std::os::windows::fs::OpenOptionsExt;

    const SHARE_READ_AND_WRITE: u32 = 3;
    let (status, capture) = in_child(|_, recorder, path| {
        let mut options = fs::File::options();
        let options = options.read(true).share_mode(SHARE_READ_AND_WRITE);
        let _reader = options.open(path).unwrap();
        recorder.finish(&[]).unwrap();
        assert_eq!(fs::read_dir(".").unwrap().count(), 1);
    });
    assert!(status.success() && capture["ending"] == "finished");
}

/// As a virus scanner opens each new file.
#[test]
#[cfg(windows)]
fn a_file_is_written_although_its_draft_is_open() {
    use std::{io::Write, os::windows::fs::OpenOptionsExt};

    const SHARE_READ_AND_WRITE: u32 = 3;
    for old in [None, Some("older and longer")] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.json");
        old.inspect(|old| fs::write(&path, old).unwrap());
        let mut scanner = None;
        let written = memplan::foreign::output::replace_file(&path, |file| {
            let mut paths = fs::read_dir(&folder)?.map(|it| it.unwrap().path());
            let draft = paths.find(|it| *it != path).unwrap();
            let mut options = fs::File::options();
            scanner = Some(
                options
                    .read(true)
                    .share_mode(SHARE_READ_AND_WRITE)
                    .open(draft)?,
            );
            file.write_all(b"new")
        });
        written.unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), "new");
    }
}

/// There a lock keeps every other program from reading.
#[test]
#[cfg(windows)]
fn a_lock_on_the_contents_is_not_looked_for() {
    use std::os::windows::io::{AsHandle, BorrowedHandle};

    unsafe extern "system" {
        safe fn LockFile(
            file: BorrowedHandle<'_>,
            at: u32,
            at_high: u32,
            len: u32,
            len_high: u32,
        ) -> i32;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_ne!(LockFile(file.as_handle(), 0, 0, u32::MAX, 0), 0);
    let (mut pace, mut is_watched) = (memplan::foreign::output::Pace::new(), None);
    wait_until(|| {
        is_watched = pace.begin(file.path());
        is_watched.is_some()
    });
    assert_eq!(is_watched, Some(false));
}

#[test]
fn snapshots_take_nothing_from_the_programs_allocator() {
    let (status, capture) = in_child(|_, _recorder, path| {
        for frames in [26, 27] {
            end_frame();
            wait_until(|| memplan::with_system_allocator(|| read(path)["frames"] == frames));
        }
        process::abort();
    });
    assert!(!status.success() && capture["frames"] == 27);
    let regions = capture["regions"].as_array().unwrap();
    let untagged = regions.iter().find(|it| it["name"] == "untagged").unwrap();
    assert_eq!(untagged["frame_allocations"]["last"], 0);
}

#[test]
#[cfg(debug_assertions)]
fn a_snapshot_has_holders_only_while_it_is_watched() {
    let (status, _) = in_child(|memory, _recorder, path| {
        memory.level.alloc(1u8);
        wait_until(|| read(path)["frames"] == 25);
        assert!(read(path)["holders"].is_null());
        let mut locks = Vec::new();
        wait_until(|| {
            locks.push(fs::File::open(path).inspect(|file| file.lock_shared().unwrap()));
            locks.drain(..locks.len() - 1);
            read(path)["holders"].is_object()
        });
    });
    assert!(status.success());
}

#[test]
#[cfg(unix)]
fn resident_memory_is_divided_by_what_it_is_for() {
    use std::{hint::black_box, sync::Barrier};

    static STATICS: memplan::StaticBytes<{ 24 * MIB }> = memplan::StaticBytes::new();
    let (_, capture) = in_child(|memory, recorder, _| {
        let statics = STATICS.take().unwrap();
        statics
            .chunks_mut(1024)
            .for_each(|it| _ = black_box(it[0].write(1)));
        memory.level.alloc_slice(8 * MIB, 1u8);
        let mut mapping = memmap2::MmapMut::map_anon(32 * MIB).unwrap();
        mapping.fill(1);
        let _heap = black_box(vec![vec![1u8; 16 * 1024]; 1024]);
        let _large = black_box(vec![1u8; 24 * MIB]);
        let barrier = Barrier::new(5);
        thread::scope(|scope| {
            for _ in 0..4 {
                let thread = thread::Builder::new().stack_size(16 * MIB);
                let work = || {
                    let mut locals = [1u8; 4 * MIB];
                    black_box(&mut locals);
                    barrier.wait();
                    barrier.wait();
                };
                thread.spawn_scoped(scope, work).unwrap();
            }
            barrier.wait();
            recorder.finish(&[]).unwrap();
            barrier.wait();
        });
    });
    let resident = &capture["resident"];
    let parts = [
        ("regions", 8),
        ("stacks", 16),
        ("statics", 24),
        ("mappings", 32),
        ("heap", 40),
    ];
    for (part, least) in parts {
        let mebibytes = resident["parts"][part].as_u64().unwrap() >> 20;
        assert!(
            (least..least + 7).contains(&mebibytes),
            "{part} in {resident}"
        );
    }
    assert!(resident["peak"].as_u64().unwrap() >= 120 << 20);
}
