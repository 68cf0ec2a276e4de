//! Writes a capture's `holders` from backtraces given as text.
//!
//! A backtrace is its places from the outermost in, with ` > ` between them, and ` + ` before a
//! frame that is inlined. A frame is `role package function file:line`, of which the end may be
//! left off. `@1+0x10` is a place in module 1 with no frames, and `!cut` is a mark.

use serde_json::{Value, json};

use crate::support::{capture, with};

pub const MAIN: &str = "system std lang_start rt.rs:1 > user quest quest::main src/main.rs:12";
pub const VEC: &str = "system alloc RawVec::grow raw_vec.rs:9 + system alloc alloc alloc.rs:3";

/// What `main` did at `line` of `combat.rs`, through a `Vec`.
pub fn combat(line: u32) -> String {
    format!("{MAIN} > user quest quest::spawn src/combat.rs:{line} > {VEC}")
}

#[derive(Clone, Default)]
pub struct Owner {
    backtrace: String,
    tag: Option<&'static str>,
    moments_before: usize,
    allocations: [u64; 2],
    peak: u64,
    end: u64,
}

/// An owner with one block of these sizes at the peak and at the end.
pub fn owner(backtrace: impl Into<String>, peak: u64, end: u64) -> Owner {
    Owner {
        backtrace: backtrace.into(),
        allocations: [1, 1],
        peak,
        end,
        ..Owner::default()
    }
}

impl Owner {
    pub fn tagged(self, tag: &'static str) -> Self {
        let tag = Some(tag);
        Self { tag, ..self }
    }

    pub fn after(self, moments_before: usize) -> Self {
        Self {
            moments_before,
            ..self
        }
    }

    pub fn allocating(self, in_all: u64, most_in_a_frame: u64) -> Self {
        let allocations = [in_all, most_in_a_frame];
        Self {
            allocations,
            ..self
        }
    }
}

/// A census in which each owner in turn holds one block of that size, or none.
pub fn census(frame: u64, sizes: &[u64]) -> Value {
    let (mut held, mut last) = (Vec::new(), 0);
    for (index, &bytes) in (0..).zip(sizes).filter(|(_, bytes)| **bytes > 0) {
        held.extend([index - std::mem::replace(&mut last, index), bytes, 1]);
    }
    json!({"frame": frame, "total": sizes.iter().sum::<u64>(), "held": held})
}

/// A history of 32 samples, `step` apart.
pub fn history(clock: &str, step: u64, sizes: impl Fn(u64) -> Vec<u64>) -> Value {
    let samples = (1..=32).map(|index| {
        let census = census(0, &sizes(index * step));
        json!({"at": index * step, "total": census["total"], "held": census["held"]})
    });
    json!({"clock": clock, "samples": samples.collect::<Vec<_>>()})
}

/// A capture of a release build of 100 frames, whose global allocator peaked in frame 50.
pub fn recording(owners: &[Owner]) -> Value {
    let (mut names, mut places) = (Vec::new(), Vec::new());
    let (mut paths, mut numbers, mut last) = (Vec::new(), Vec::new(), Vec::new());
    for (index, owner) in owners.iter().enumerate() {
        let texts = owner.backtrace.split(" > ").filter(|it| !it.is_empty());
        let path: Vec<_> = texts.map(|it| index_of(&mut places, it)).collect();
        let shared = path.iter().zip(&last).take_while(|(a, b)| a == b).count();
        paths.push([&[shared], &path[shared..]].concat());
        last = path;
        let tag = owner.tag.map_or(0, |it| index_of(&mut names, it) + 1);
        numbers.extend([index.min(1), tag, owner.moments_before].map(|it| it as u64));
        numbers.extend(owner.allocations);
    }
    let places: Vec<_> = (places.iter().enumerate())
        .map(|(index, text)| place(text, 0x1000 + 16 * index, &mut names))
        .collect();
    let sizes = |size: fn(&Owner) -> u64| owners.iter().map(size).collect::<Vec<_>>();
    let holders = json!({
        "backtraces": "all", "own_memory": 4096, "own_memory_limit": 65536,
        "modules": [
            {"path": "/games/quest", "build_id": "8f2c41d0", "program": true},
            {"path": "/usr/lib/libc.so.6", "program": false},
            {"path": "/usr/lib/libpng16.so.16", "build_id": "77aa", "program": false},
        ],
        "names": names, "places": places, "paths": paths, "moments": [], "moments_omitted": 0,
        "regions": [{
            "name": "global allocator", "kind": "global", "global": true, "estimated": false,
            "owners": numbers, "moments": [], "faults": [],
            "peak": census(50, &sizes(|it| it.peak)), "end": census(100, &sizes(|it| it.end)),
            "history": {"clock": "frames", "samples": []},
        }],
    });
    with(
        capture([]),
        json!({"checked": false, "frames": 100, "holders": holders}),
    )
}

/// The first region that has owners.
pub fn global(capture: &mut Value) -> &mut Value {
    &mut capture["holders"]["regions"][0]
}

pub fn add_moment(capture: &mut Value, name: &str, frame: u64, sizes: &[u64]) {
    let push = |list: &mut Value, item| list.as_array_mut().unwrap().push(item);
    push(
        &mut capture["holders"]["moments"],
        json!({"frame": frame, "name": name}),
    );
    push(&mut global(capture)["moments"], census(frame, sizes));
}

pub fn sample(capture: &mut Value) {
    capture["holders"]["backtraces"] = json!("sampled");
    capture["holders"]["sample_bytes"] = json!(1024);
    global(capture)["estimated"] = json!(true);
}

fn index_of<'a>(list: &mut Vec<&'a str>, text: &'a str) -> usize {
    list.iter().position(|it| *it == text).unwrap_or_else(|| {
        list.push(text);
        list.len() - 1
    })
}

fn place<'a>(text: &'a str, offset: usize, names: &mut Vec<&'a str>) -> Value {
    if let Some(mark) = text.strip_prefix('!') {
        return json!({"mark": mark, "frames": []});
    }
    if let Some((module, offset)) = text.strip_prefix('@').and_then(|it| it.split_once("+0x")) {
        let [module, offset] = [module, offset].map(|it| u64::from_str_radix(it, 16).unwrap());
        return json!({"module": module, "offset": offset, "frames": []});
    }
    let frames = text.rsplit(" + ").map(|frame| {
        let mut words = frame.split(' ');
        let [role, package, function, location] = std::array::from_fn(|_| words.next());
        let (file, line) = location.and_then(|it| it.split_once(':')).unzip();
        let line = line.map(|it| it.parse::<u32>().unwrap());
        let [function, file, package] =
            [function, file, package].map(|it| Some(index_of(names, it?)));
        json!([function, file, line, package, role])
    });
    json!({"module": 0, "offset": offset, "frames": frames.collect::<Vec<_>>()})
}
