//! Captures to start from, and a folder to run the binary in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

/// Text that would act in a terminal, in XML, in a linker script or in Rust.
pub const AWKWARD: &str = "a\u{1b}[31m\u{9b}\u{202e}\n\u{ffff}</text>&\"*/ }";

/// A capture of a 2 MiB map that holds `regions` end to end, apart from any already placed.
pub fn capture(regions: impl IntoIterator<Item = Value>) -> Value {
    let mut end = 0u64;
    let regions = regions.into_iter().map(|mut region| {
        if let Some(placement) = region.get_mut("placement") {
            let start = placement["start"]
                .as_u64()
                .unwrap_or(end.next_multiple_of(16));
            placement["start"] = json!(start);
            end = start + placement["size"].as_u64().unwrap();
        }
        region
    });
    json!({
        "format": "memplan-capture", "version": 1,
        "program": "game", "checked": true, "ending": "finished",
        "map": {"name": "Memory", "origin": 0, "total": 2 * MIB},
        "frames": 3, "frames_per_sample": 1, "regions": regions.collect::<Vec<_>>(),
        "moments": [], "moments_omitted": 0, "faults": [], "faults_omitted": 0,
    })
}

/// A region of the map, declared with the type `of`.
pub fn region(name: &str, of: &str, budget: u64, peak: u64) -> Value {
    let mut region = outside(name, &of.to_lowercase(), peak);
    region["budget"] = json!(budget);
    region["placement"] = json!({"size": budget, "allowance": 0, "align": 16, "pinned": false});
    with(region, json!({"declaration": format!("{name}: {of}")}))
}

pub fn outside(name: &str, kind: &str, peak: u64) -> Value {
    json!({"name": name, "kind": kind, "used": 0, "peak": peak, "failures": 0})
}

pub fn music() -> Value {
    let placement = json!({"start": MIB, "size": MIB, "allowance": 0, "align": 1, "pinned": true});
    let fields = json!({"placement": placement, "declaration": "#[at(MIB)] music: Reserved"});
    with(region("music", "Reserved", MIB, 0), fields)
}

/// Sites from their names, peaks and bytes at the end.
pub fn sites(sites: &[(&str, u64, u64)]) -> Value {
    let sites = sites.iter().map(|&(site, peak, bytes)| {
        json!({"site": site, "peak": peak, "allocations": 1, "bytes": bytes, "blocks": bytes.min(1)})
    });
    json!({"sites": sites.collect::<Vec<_>>()})
}

pub fn fault(region: &str, requested: u64) -> Value {
    let fault = json!({
        "kind": "full", "frame": 2, "region": region, "fatal": true, "site": "src/level.rs:88",
        "requested": requested, "message": format!("region `{region}` is full\n  second line"),
    });
    json!({"ending": "fault", "faults": [fault]})
}

/// `object` with `fields` added or replaced.
pub fn with(mut object: Value, fields: Value) -> Value {
    for (key, value) in fields.as_object().unwrap() {
        object[key] = value.clone();
    }
    object
}

pub struct Folder(TempDir);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    /// A folder with the captures as `a`, `b` and so on.
    pub fn of(captures: &[&Value]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, capture) in ('a'..).zip(captures) {
            folder.write(&name.to_string(), capture.to_string());
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_memplan"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command.env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::from(self.command(arguments).output().unwrap())
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json")).out).unwrap()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    /// Asserts the exit status, and that `phrases` come in order, whatever the spacing.
    #[track_caller]
    pub fn says(&self, code: i32, phrases: &[&str]) -> &Self {
        let all = format!("{}{}", self.out, self.err);
        assert_eq!(self.code, code, "{all}");
        let words = all.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut rest = words.as_str();
        for phrase in phrases {
            let found = rest.split_once(phrase);
            (_, rest) = found.unwrap_or_else(|| panic!("no `{phrase}` in its place in:\n{all}"));
        }
        self
    }

    #[track_caller]
    pub fn omits(&self, phrase: &str) -> &Self {
        assert!(!self.out.contains(phrase), "`{phrase}` in:\n{}", self.out);
        self
    }

    /// Asserts that the input was refused in one line.
    #[track_caller]
    pub fn refuses(&self, phrases: &[&str]) {
        self.says(2, phrases);
        assert_eq!(
            (self.out.as_str(), self.err.lines().count()),
            ("", 1),
            "{}",
            self.err
        );
    }
}
