//! A temporary folder in which to build and run one of `tests/programs`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use memplan_symbols::{Frame, Module, Namer, Role};
use object::Object;
use tempfile::TempDir;

pub struct Project(TempDir);

/// The return addresses of each allocation that the probe saw, with the allocation's size.
pub struct Backtraces(pub Vec<(usize, Module, u64)>);

fn programs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs")
}

impl Project {
    /// The programs are in its `src`.
    pub fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        fs::create_dir(project.path("src")).unwrap();
        for entry in fs::read_dir(programs()).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), project.path("src").join(entry.file_name())).unwrap();
        }
        project.shell("cc -shared -fPIC src/probe.c -o probe.so -ldl");
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn shell(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.0.path())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs the script, and then the `game` that it made.
    pub fn trace(&self, script: &str) -> Backtraces {
        self.shell(script);
        let parse = |line: &str| {
            let fields: Vec<_> = line.splitn(3, ' ').collect();
            let is_program = fields[2].is_empty();
            let path = self.path(if is_program { "game" } else { fields[2] });
            let module = Module {
                build_id: build_id(&path),
                path,
                is_program,
                file: None,
            };
            (
                fields[0].parse().unwrap(),
                module,
                fields[1].parse().unwrap(),
            )
        };
        Backtraces(
            self.shell("LD_PRELOAD=./probe.so ./game")
                .lines()
                .map(parse)
                .collect(),
        )
    }
}

pub fn build_id(path: &Path) -> Vec<u8> {
    let bytes = fs::read(path).unwrap();
    object::File::parse(&*bytes)
        .unwrap()
        .build_id()
        .unwrap()
        .unwrap_or_default()
        .to_vec()
}

impl Backtraces {
    /// From the innermost out.
    pub fn frames(&self, namer: &mut Namer, size: usize) -> Vec<Frame> {
        let places = self.0.iter().filter(|it| it.0 == size);
        places
            .flat_map(|(_, module, offset)| namer.name(module, *offset))
            .collect()
    }

    /// The innermost of the user's frames, as `function file:line`, less what is not known.
    pub fn site(&self, namer: &mut Namer, size: usize) -> String {
        let frames = self.frames(namer, size);
        frames
            .iter()
            .find(|it| it.role == Role::User)
            .map(text)
            .unwrap_or_default()
    }
}

pub fn text(frame: &Frame) -> String {
    let function = frame.function.clone().unwrap_or_default();
    match (&frame.file, frame.line) {
        (Some(file), Some(line)) => format!("{function} {file}:{line}"),
        _ => function,
    }
}

/// What `text` gives for the line of a program that ends with the comment `mark`.
pub fn marked(function: &str, program: &str, mark: &str) -> String {
    let source = fs::read_to_string(programs().join(program)).unwrap();
    let index = source
        .lines()
        .position(|it| it.ends_with(&format!("// {mark}")))
        .unwrap();
    format!("{function} src/{program}:{}", index + 1)
}

pub fn namer() -> Namer {
    Namer::new(Vec::new())
}
