//! A folder to compile and run programs in.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

pub struct Ran {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

fn source(program: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/run/programs/{program}.c"))
}

/// `program.c:12`, for the line that has `comment`.
pub fn line_of(program: &str, comment: &str) -> String {
    let text = fs::read_to_string(source(program)).unwrap();
    let index = text
        .lines()
        .position(|line| line.contains(&format!("/* {comment} */")));
    format!("{program}.c:{}", index.unwrap() + 1)
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(program: &str) -> Self {
        let folder = Self::new();
        folder.compile(program, &format!("-o {program}"));
        folder
    }

    pub fn compile(&self, program: &str, options: &str) {
        let mut cc = Command::new("cc");
        cc.arg(source(program)).current_dir(&self.0);
        cc.args(["-g", "-w", "-fno-builtin", "-pthread", "-ldl"]);
        assert!(cc.args(options.split(' ')).status().unwrap().success());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn executable(&self, name: &str, contents: impl AsRef<[u8]>) {
        // A file that this process wrote could still be open in another test's child.
        fs::write(self.path("draft"), contents).unwrap();
        self.shell(&format!("cp draft {name}")).exits(0);
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A shell that finds `memplan`, and leaves no core dumps.
    pub fn command(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_memplan")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("PATH=$0:$PATH; ulimit -c 0; {script}")]);
        shell
            .arg(binaries)
            .current_dir(&self.0)
            .env_remove("CLICOLOR_FORCE");
        shell
    }

    pub fn shell(&self, script: &str) -> Ran {
        let output = self.command(script).output().unwrap();
        Ran {
            status: output.status,
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// `memplan run`, with a capture.
    pub fn run(&self, arguments: &str) -> Ran {
        self.shell(&format!("exec memplan run -o run.json {arguments}"))
    }

    pub fn capture(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("run.json")).unwrap()).unwrap()
    }

    pub fn heap(&self) -> Value {
        self.capture()["regions"][0].take()
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(
            self.status.code(),
            Some(code),
            "{}\n{}",
            self.status,
            self.err
        );
        self
    }

    /// Asserts that `phrases` come in order on standard error.
    #[track_caller]
    pub fn says(&self, phrases: &[&str]) -> &Self {
        let mut rest = self.err.as_str();
        for phrase in phrases {
            let found = rest.split_once(phrase);
            (_, rest) =
                found.unwrap_or_else(|| panic!("no `{phrase}` in its place in:\n{}", self.err));
        }
        self
    }
}
