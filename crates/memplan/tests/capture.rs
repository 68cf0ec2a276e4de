//! The recorder. There is one for each process, so the tests take turns.

use std::alloc::System;
use std::mem::{MaybeUninit, forget};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fmt, fs};

use allocator_api2_04::vec::Vec as RegionVec;
use memplan::{
    Arena, CHECKED, Fault, GrowingPool, Heap, KIB, MIB, Map, Plan, Pool, Recorder, RecorderError,
    Region, Reserved, Spec, Tag, Tagged, end_frame, memory_map, moment,
};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

memory_map! {
    #[origin(0x1000)]
    struct Memory: 64 * KIB {
        /// Not part of the declaration.
        frame: Arena = 4 * KIB,
        actors: Pool<[u64; 2]> = 8,
        scripts: Heap = 16 * KIB,
        #[at(0x8000)]
        #[align(256)]
        music: Reserved = KIB,
    }
}

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // Not before, or it would replace the handler of the test whose turn it still is.
    memplan::set_fault_handler(|_| {});
    turn
}

fn fresh_memory() -> Memory {
    Memory::from_map(Box::leak(Box::new(Map::from_os(&Memory::PLAN).unwrap()))).unwrap()
}

fn buffer(len: usize) -> &'static mut [MaybeUninit<u8>] {
    Box::leak(Box::new_uninit_slice(len))
}

fn finish(recorder: Recorder, regions: &[&dyn Region]) -> Value {
    let mut text = String::new();
    recorder.finish_to(&mut text, regions).unwrap();
    assert!(text.is_ascii());
    serde_json::from_str(&text).unwrap()
}

fn region<'a>(capture: &'a Value, name: &str) -> &'a Value {
    let regions = capture["regions"].as_array().unwrap();
    regions
        .iter()
        .find(|region| region["name"] == name)
        .unwrap()
}

fn numbers(list: &Value) -> Vec<u64> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|number| number.as_u64().unwrap())
        .collect()
}

/// A map of one arena.
fn bank(name: &'static str, origin: usize, arena: &'static str) -> &'static Map<'static> {
    let plan = Plan::new(name, 8 * KIB).origin(origin);
    let map = Map::from_os(&plan.with(Spec::of::<Arena>(arena, 4 * KIB)));
    Box::leak(Box::new(map.unwrap()))
}

#[test]
fn a_capture_holds_several_maps_in_fields_that_the_first_release_ignores() {
    let (_turn, mut memory, slow) = (turn(), fresh_memory(), bank("Slow", 0x2400_0000, "level"));
    let mut level: Arena = slow.take("level").unwrap();
    let maps = [
        memory.monitor(),
        bank("Spare", 0, "idle").monitor(),
        slow.monitor(),
    ];
    let recorder = Recorder::start_maps_in("game", &maps, buffer(64 * KIB)).unwrap();
    for bytes in [100, 300] {
        memory.frame.alloc_slice(bytes, 0u8);
        level.alloc_slice(2 * bytes, 0u8);
        memory.frame.reset();
        level.reset();
        end_frame();
    }
    level.alloc(7u64);
    let capture = finish(recorder, &[&level]);

    let others = json!([
        {"name": "Spare", "origin": 0, "total": 8192},
        {"name": "Slow", "origin": 0x2400_0000, "total": 8192},
    ]);
    assert_eq!(
        (&capture["map"]["name"], &capture["other_maps"]),
        (&json!("Memory"), &others)
    );
    let [frame, level] = ["frame", "level"].map(|name| region(&capture, name));
    assert_eq!(
        [frame, level].map(|it| numbers(&it["timeline"])),
        [[100, 300], [200, 600]]
    );
    let placement = &level["other_placement"];
    assert_eq!([&placement["map"], &placement["start"]], [2, 0x2400_0000]);
    assert_eq!(
        (frame.get("other_placement"), level.get("placement")),
        (None, None)
    );
    assert_eq!(level["layout"]["blocks"][0][1], 8);
}

#[test]
fn maps_that_one_capture_cannot_tell_apart_or_hold_are_refused() {
    let _turn = turn();
    let refusal = |names: &[[&'static str; 2]]| {
        let maps = names
            .iter()
            .map(|&[map, arena]| bank(map, 0, arena).monitor());
        Recorder::start_maps_in("game", &Vec::from_iter(maps), buffer(64 * KIB)).err()
    };
    let duplicate = Some(RecorderError::DuplicateName { name: "a" });
    assert_eq!(refusal(&[["A", "a"], ["B", "b"], ["C", "a"]]), duplicate);
    assert_eq!(refusal(&[["a", "x"], ["a", "y"]]), duplicate);
    let many = ["a", "b", "c", "d", "e", "f", "g", "h", "i"].map(|it| [it; 2]);
    assert_eq!(refusal(&many), Some(RecorderError::TooManyMaps));
    assert_eq!(refusal(&many[..8]), None);
}

#[test]
fn a_capture_holds_the_map_the_frames_and_the_moments() {
    let (_turn, mut memory) = (turn(), fresh_memory());
    let recorder = Recorder::start("game", memory.monitor()).unwrap();
    for (frame, bytes) in [100, 3000, 0, 50].into_iter().enumerate() {
        memory.frame.alloc_slice(bytes, 0u8);
        memory.frame.reset();
        if frame == 1 {
            moment("entered crypt");
            let brief = [0; 3].map(|_| memory.actors.insert([0; 2]));
            memory.actors.retain(|handle, _| handle == brief[1]);
            drop(memory.scripts.boxed([0u8; 160]));
        }
        memory.publish();
        end_frame();
    }
    let capture = finish(recorder, &memory.regions());

    assert_eq!(
        (&capture["format"], &capture["version"]),
        (&json!("memplan-capture"), &json!(1))
    );
    assert_eq!(
        (&capture["ending"], &capture["checked"]),
        (&json!("finished"), &json!(CHECKED))
    );
    assert_eq!(
        capture["map"],
        json!({"name": "Memory", "origin": 4096, "total": 65536})
    );
    assert_eq!(
        capture["moments"],
        json!([{"frame": 1, "name": "entered crypt"}])
    );
    let timeline = |name| numbers(&region(&capture, name)["timeline"]);
    assert_eq!(timeline("frame"), [100, 3000, 0, 50]);
    assert_eq!(timeline("actors"), [0, 48, 16, 16]);
    assert_eq!(timeline("scripts"), [0, 160, 0, 0]);
    assert_eq!(timeline("music"), [1024; 4]);

    let histogram = &region(&capture, "frame")["histogram"];
    let counts = numbers(&histogram["frames"]);
    assert_eq!((&histogram["bin_size"], counts.len()), (&json!(64), 47));
    assert_eq!(
        (counts[0], counts[1], counts[46], counts.iter().sum::<u64>()),
        (2, 1, 1, 4)
    );

    let declarations =
        ["frame", "actors", "music"].map(|name| region(&capture, name)["declaration"].clone());
    assert_eq!(
        declarations,
        [
            "frame: Arena",
            "actors: Pool<[u64; 2]>",
            "#[at(0x8000)] #[align(256)] music: Reserved"
        ]
    );
    let placement = &region(&capture, "music")["placement"];
    assert_eq!(
        (
            &placement["start"],
            &placement["align"],
            &placement["pinned"]
        ),
        (&json!(0x8000), &json!(256), &json!(true))
    );
    let block = if CHECKED {
        json!([16, 16, 0, 1])
    } else {
        json!([16, 16])
    };
    assert_eq!(
        region(&capture, "actors")["layout"]["blocks"],
        json!([block])
    );
    assert_eq!(region(&capture, "scripts")["high_water"].is_u64(), !CHECKED);
}

#[test]
fn a_long_run_in_a_small_buffer_keeps_every_peak() {
    let (_turn, mut memory) = (turn(), fresh_memory());
    let recorder = Recorder::start_in("game", memory.monitor(), buffer(24 * KIB)).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut peaks: Vec<u64> = (0..20_011)
        .map(|_| rng.u64(..2000) >> rng.u32(..11))
        .collect();
    peaks.push(4000);
    for (frame, &bytes) in peaks.iter().enumerate() {
        memory.frame.alloc_uninit::<u8>(bytes as usize);
        memory.frame.reset();
        moment(frame);
        if bytes < 4000 {
            end_frame();
        }
    }
    let capture = finish(recorder, &[]);

    let per_sample = capture["frames_per_sample"].as_u64().unwrap() as usize;
    let expected: Vec<u64> = peaks
        .chunks(per_sample)
        .map(|frames| *frames.iter().max().unwrap())
        .collect();
    assert_eq!(numbers(&region(&capture, "frame")["timeline"]), expected);
    assert!(
        (16..128).contains(&expected.len()),
        "{} samples",
        expected.len()
    );
    assert_eq!(
        numbers(&region(&capture, "frame")["histogram"]["frames"])
            .iter()
            .sum::<u64>(),
        20_011
    );

    let moments = capture["moments"].as_array().unwrap();
    assert!(
        moments
            .iter()
            .all(|moment| moment["name"] == *moment["frame"].to_string())
    );
    assert_eq!(
        moments.len() as u64 + capture["moments_omitted"].as_u64().unwrap(),
        20_012
    );
    assert!(moments[0]["frame"] == 0 && moments.last().unwrap()["frame"].as_u64() > Some(18_000));
}

#[test]
fn recording_and_streaming_allocate_nothing() {
    struct SerialPort(usize);

    impl fmt::Write for SerialPort {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.len();
            Ok(())
        }
    }

    let (_turn, mut memory) = (turn(), fresh_memory());
    let recorder = Recorder::start("game", memory.monitor()).unwrap();
    let mut port = SerialPort(0);
    memplan::assert_no_allocation(|| {
        for frame in 0..5000 {
            memory.frame.alloc(frame);
            memory.frame.reset();
            moment(format_args!("frame {frame}"));
            end_frame();
        }
        recorder.write_to(&mut port, &memory.regions()).unwrap();
    });
    assert!(port.0 > 10 * KIB);
}

#[test]
fn a_tag_has_a_peak_for_each_frame_from_when_it_turns_up() {
    static AUDIO: Tag = Tag::new("audio").with_budget(MIB);
    let _turn = turn();
    let recorder = Recorder::start("game", None).unwrap();
    end_frame();
    for bytes in [5000, 70, 900] {
        AUDIO.scope(|| drop(std::hint::black_box(vec![0u8; bytes])));
        end_frame();
    }
    let capture = finish(recorder, &[]);
    let audio = region(&capture, "audio");
    assert_eq!(numbers(&audio["timeline"]), [0, 5000, 70, 900]);
    assert_eq!(
        (&audio["peak"], &audio["frame_allocations"]),
        (&json!(5000), &json!({"last": 1, "most": 1, "total": 3}))
    );
    assert!(capture["map"].is_null() && region(&capture, "untagged")["budget"].is_null());
}

#[test]
fn call_sites_keep_their_peaks_after_their_blocks_are_gone() {
    let _turn = turn();
    let plan = Plan::new("map", 64 * KIB)
        .with(Spec::of::<Arena>("scratch", 4 * KIB))
        .with(Spec::of::<Heap>("leaky", 16 * KIB));
    let map: &Map = Box::leak(Box::new(Map::from_os(&plan).unwrap()));
    let (mut scratch, leaky): (Arena, Heap) =
        (map.take("scratch").unwrap(), map.take("leaky").unwrap());
    let recorder = Recorder::start("game", map.monitor()).unwrap();
    let line = line!();
    for len in [10, 300, 20] {
        scratch.alloc_iter((0..len).filter(|_| true).map(|_| 0u8));
        scratch.reset();
        scratch.split(2).for_each(|worker| _ = worker.alloc(0u64));
        forget(leaky.boxed([0u8; 48]));
        end_frame();
    }
    let capture = finish(recorder, &[&scratch, &leaky]);

    let site = |offset, peak, allocations, bytes, blocks| json!({"site": format!("{}:{}", file!(), line + offset), "peak": peak, "allocations": allocations, "bytes": bytes, "blocks": blocks});
    let expected = |sites: Value| if CHECKED { sites } else { Value::Null };
    assert_eq!(
        region(&capture, "scratch")["sites"],
        expected(json!([site(2, 300, 3, 0, 0), site(4, 8, 6, 0, 0)]))
    );
    assert_eq!(
        region(&capture, "leaky")["sites"],
        expected(json!([site(5, 144, 3, 144, 3)]))
    );
}

#[test]
fn a_region_outside_the_map_is_captured_when_it_is_lent() {
    let _turn = turn();
    let recorder = Recorder::start("game", None).unwrap();
    let nodes = GrowingPool::new("nodes", System, 100);
    let _node = nodes.boxed(1u64);
    let capture = finish(recorder, &[&nodes, &nodes]);
    let named = capture["regions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|region| region["name"] == "nodes");
    let figures: Vec<_> = named
        .map(|nodes| (nodes["budget"].as_u64(), nodes["used"].as_u64()))
        .collect();
    assert_eq!(figures, [(Some(800), Some(8))]);
}

#[test]
fn faults_keep_the_first_the_last_and_the_layout_of_their_moment() {
    let (_turn, mut memory) = (turn(), fresh_memory());
    let recorder = Recorder::start("game", memory.monitor()).unwrap();
    memory.frame.alloc_slice(4000, 0u8);
    for more in 0..100 {
        assert!(
            RegionVec::<u8, _>::new_in(&memory.frame)
                .try_reserve_exact(1000 + more)
                .is_err()
        );
    }
    memory.frame.reset();
    let capture = finish(recorder, &memory.regions());

    let faults = capture["faults"].as_array().unwrap();
    let (first, last) = (&faults[0], faults.last().unwrap());
    assert_eq!(
        (&first["requested"], &last["requested"]),
        (&json!(1000), &json!(1099))
    );
    assert_eq!(
        faults.len() as u64 + capture["faults_omitted"].as_u64().unwrap(),
        100
    );
    assert_eq!(
        (&first["kind"], &first["region"], &first["fatal"]),
        (&json!("full"), &json!("frame"), &json!(false))
    );
    assert_eq!(first["layout"]["blocks"][0][1], 4000);
    assert_eq!(region(&capture, "frame")["layout"]["blocks"], json!([]));
}

#[test]
fn a_handler_can_stream_the_capture() {
    static STREAMED: Mutex<String> = Mutex::new(String::new());
    let (_turn, memory) = (turn(), fresh_memory());
    memplan::set_fault_handler(|fault: &Fault<'_>| {
        fault.write_capture(&mut *STREAMED.lock().unwrap()).unwrap()
    });
    let _recorder = Recorder::start_in("game", memory.monitor(), buffer(16 * KIB)).unwrap();
    assert!(
        RegionVec::<u8, _>::new_in(&memory.frame)
            .try_reserve_exact(MIB)
            .is_err()
    );
    let capture: Value = serde_json::from_str(&STREAMED.lock().unwrap()).unwrap();
    assert_eq!(
        (&capture["ending"], &capture["faults"][0]["requested"]),
        (&json!("fault"), &json!(MIB))
    );
}

#[test]
fn names_stay_text_and_are_cut_between_characters() {
    let _turn = turn();
    let awkward = "\"a\\b\"\n\u{1b}[31m é 🐉";
    let recorder = Recorder::start(awkward, None).unwrap();
    moment(awkward);
    moment("é".repeat(100));
    let capture = finish(recorder, &[]);
    assert_eq!(
        (&capture["program"], &capture["moments"][0]["name"]),
        (&json!(awkward), &json!(awkward))
    );
    assert_eq!(capture["moments"][1]["name"], "é".repeat(29));
}

/// Calls its function before it takes each piece of text.
struct Meddler<F>(String, F);

impl<F: FnMut(&str)> fmt::Write for Meddler<F> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.1(&self.0);
        self.0.write_str(text)
    }
}

#[test]
fn frames_go_on_while_a_writer_waits_and_its_capture_stays_whole() {
    let (_turn, mut memory) = (turn(), fresh_memory());
    let recorder = Recorder::start_in("game", memory.monitor(), buffer(16 * KIB)).unwrap();
    let mut play = move |frames, peak| {
        for _ in 0..frames {
            memory.frame.alloc_uninit::<u8>(peak);
            memory.frame.reset();
            moment(memplan::frame_number());
            end_frame();
        }
    };
    play(3, 100);
    play(1, 900);
    play(6, 100);
    // Enough frames to merge the samples and thin the moments, with the first timeline half written.
    let mut later = Some(move || play(1000, 50));
    let mut writer = Meddler(String::new(), |written: &str| {
        if let Some(play) = later.take_if(|_| written.ends_with("[100,100")) {
            std::thread::spawn(play).join().unwrap();
        }
    });
    recorder.write_to(&mut writer, &[]).unwrap();

    let during: Value = serde_json::from_str(&writer.0).unwrap();
    let timeline = numbers(&region(&during, "frame")["timeline"]);
    assert_eq!(
        (&during["frames"], timeline.len(), timeline[3]),
        (&json!(10), 10, 900)
    );
    assert_eq!(
        (&during["moments"][1], &during["moments_omitted"]),
        (&Value::Null, &json!(9))
    );
    let after = finish(recorder, &[]);
    let timeline = numbers(&region(&after, "frame")["timeline"]);
    assert_eq!(
        (&after["frames"], &timeline[..2]),
        (&json!(1010), &[900, 50][..])
    );
}

#[test]
fn a_writer_may_mark_frames_itself() {
    let _turn = turn();
    let recorder = Recorder::start("game", None).unwrap();
    let mut calls = 0;
    let mut writer = Meddler(String::new(), |_: &str| {
        calls += 1;
        moment("meddled");
        end_frame();
    });
    recorder.write_to(&mut writer, &[]).unwrap();
    assert_eq!(finish(recorder, &[])["frames"], calls);
}

#[test]
fn a_recording_ends_only_once_its_readers_have_left() {
    static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);
    static ENDER: Mutex<Option<std::thread::JoinHandle<()>>> = Mutex::new(None);
    let (_turn, memory) = (turn(), fresh_memory());
    *RECORDER.lock().unwrap() = Some(Recorder::start("game", memory.monitor()).unwrap());
    memplan::set_fault_handler(|fault| {
        let mut writer = Meddler(String::new(), |_: &str| {
            let end = || drop(RECORDER.lock().unwrap().take());
            let mut ender = ENDER.lock().unwrap();
            std::thread::yield_now();
            assert!(
                !ender
                    .get_or_insert_with(|| std::thread::spawn(end))
                    .is_finished()
            );
        });
        fault.write_capture(&mut writer).unwrap();
    });
    assert!(
        RegionVec::<u8, _>::new_in(&memory.frame)
            .try_reserve(MIB)
            .is_err()
    );
    ENDER.lock().unwrap().take().unwrap().join().unwrap();
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(miri, ignore = "forks")]
fn a_forked_child_does_not_wait_for_a_thread_that_it_lacks() {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
        safe fn alarm(seconds: u32) -> u32;
        safe fn _exit(status: i32) -> !;
    }

    fn fault_in_a_child() -> i32 {
        let (arena, mut status) = (Arena::new("frame", &mut []), -1);
        // SAFETY: the child neither allocates nor returns.
        unsafe {
            match fork() {
                0 => {
                    alarm(20);
                    let refused = RegionVec::<u8, _>::new_in(&arena).try_reserve(1).is_err();
                    end_frame();
                    _exit((!refused).into())
                }
                child => waitpid(child, &mut status, 0),
            }
        };
        status
    }

    /// Has another thread fork while this one holds the recording.
    struct Forking(Option<i32>);

    impl fmt::Write for Forking {
        fn write_str(&mut self, _: &str) -> fmt::Result {
            self.0
                .get_or_insert_with(|| std::thread::spawn(fault_in_a_child).join().unwrap());
            Ok(())
        }
    }

    let _turn = turn();
    let recorder = Recorder::start_in("game", None, buffer(64 * KIB)).unwrap();
    let mut writer = Forking(None);
    recorder.finish_to(&mut writer, &[]).unwrap();
    assert_eq!(writer.0, Some(0));
}

#[test]
fn a_recorder_that_its_writer_drops_makes_way_for_the_next() {
    struct Dropper;

    static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);

    impl fmt::Write for Dropper {
        fn write_str(&mut self, _: &str) -> fmt::Result {
            drop(RECORDER.lock().unwrap().take());
            Ok(())
        }
    }

    let (_turn, memory) = (turn(), fresh_memory());
    *RECORDER.lock().unwrap() = Some(Recorder::start("first", memory.monitor()).unwrap());
    memplan::set_fault_handler(|fault| fault.write_capture(&mut Dropper).unwrap());
    assert!(
        RegionVec::<u8, _>::new_in(&memory.frame)
            .try_reserve(MIB)
            .is_err()
    );
    let second = Recorder::start("second", None).unwrap();
    assert_eq!(finish(second, &[])["program"], "second");
}

#[test]
fn every_buffer_either_records_or_says_what_it_needs() {
    let (_turn, memory) = (turn(), fresh_memory());
    let start =
        |len, skew| Recorder::start_in("game", memory.monitor(), &mut buffer(len + skew)[skew..]);
    let Err(RecorderError::BufferTooSmall { needed }) = start(0, 0) else {
        panic!("an empty buffer records")
    };
    assert!(needed <= 9216, "the first release took a smaller buffer");
    assert_eq!(
        start(needed - 1, 0).unwrap_err(),
        RecorderError::BufferTooSmall { needed }
    );
    for extra in (0..3000).step_by(61) {
        let recorder = start(needed + extra, extra % 8).unwrap();
        assert_eq!(
            start(needed, 0).unwrap_err(),
            RecorderError::AlreadyRecording
        );
        (0..100).for_each(|_| end_frame());
        moment("end");
        let capture = finish(recorder, &memory.regions());
        assert!(capture["frames"] == 100 && capture["moments"][0]["name"] == "end");
        assert!(numbers(&region(&capture, "music")["timeline"]).len() >= 4);
    }
}

/// Run as a child by the tests below, which say how it is to end.
#[test]
fn child() {
    let Ok(ending) = env::var("ENDING") else {
        return assert!(
            env::var_os("MEMPLAN_CAPTURE").is_none(),
            "the tests would write over this capture"
        );
    };
    let memory = fresh_memory();
    let recorder = Recorder::start("child", memory.monitor())
        .unwrap()
        .or_path("unused.json");
    env::set_current_dir("..").unwrap();
    memory.frame.alloc_slice(4000, 0u8);
    end_frame();
    match ending.as_str() {
        "finish" => println!("wrote {:?}", recorder.finish(&memory.regions()).unwrap()),
        "panic" => panic!("for another reason"),
        "fault" => _ = memory.frame.alloc_slice(500, 0u8),
        "abort" => RegionVec::<u8, _>::new_in(&memory.frame).extend([0; 500]),
        _ => {}
    }
}

fn run_child(ending: &str, folder: &tempfile::TempDir, path: &str) -> (bool, String) {
    let output = Command::new(env::current_exe().unwrap())
        .args(["child", "--exact", "--nocapture"])
        .current_dir(folder)
        .envs([
            ("ENDING", ending),
            ("MEMPLAN_CAPTURE", path),
            ("RUST_BACKTRACE", "0"),
        ])
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8_lossy(&output.stderr).into_owned(),
    )
}

#[test]
fn the_file_is_written_however_the_program_ends() {
    let endings = [
        ("finish", "finished", 0),
        ("drop", "finished", 0),
        ("panic", "panic", 0),
        ("fault", "fault", 1),
        ("abort", "fault", 1),
    ];
    for (how, ending, faults) in endings {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("run.json"), "an earlier capture").unwrap();
        let (succeeded, errors) = run_child(how, &folder, "run.json");
        assert_eq!(succeeded, ending == "finished", "{how}: {errors}");

        let capture: Value =
            serde_json::from_slice(&fs::read(folder.path().join("run.json")).unwrap()).unwrap();
        assert_eq!(
            (
                &capture["ending"],
                capture["faults"].as_array().unwrap().len()
            ),
            (&json!(ending), faults),
            "{how}"
        );
        assert_eq!(
            faults == 1,
            capture["faults"][0]["layout"]["blocks"][0][1] == 4000,
            "{how}"
        );
        assert_eq!(
            fs::read_dir(&folder).unwrap().count(),
            1,
            "{how} left another file"
        );
    }
}

#[test]
fn a_path_that_cannot_be_written_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for how in ["finish", "drop"] {
        let (_, errors) = run_child(how, &folder, "missing/run.json");
        assert!(
            errors.contains("cannot write the capture to") && errors.contains("run.json"),
            "{errors}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through_and_a_device_is_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("real.json"), "").unwrap();
    std::os::unix::fs::symlink("real.json", folder.path().join("link.json")).unwrap();
    assert!(run_child("finish", &folder, "link.json").0);
    assert!(
        fs::read_to_string(folder.path().join("real.json"))
            .unwrap()
            .contains("memplan-capture")
    );
    assert!(
        run_child("finish", &folder, "/dev/stderr")
            .1
            .contains("memplan-capture")
    );
}
