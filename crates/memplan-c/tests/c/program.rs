//! Compiles a program in `tests/programs`, as strict C99 or C++17.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Clone, Copy)]
pub enum Library {
    Static,
    Shared,
    /// With a static glibc too.
    AllStatic,
}

pub struct Program {
    pub folder: TempDir,
    source: PathBuf,
}

impl Program {
    pub fn build(name: &str, library: Library) -> Self {
        Self::build_beside(name, library, &[])
    }

    /// The files are in its folder, where it may include them and will run.
    pub fn build_beside(name: &str, library: Library, files: &[(&str, Vec<u8>)]) -> Self {
        let (program, output) = Self::try_build(name, library, files);
        expect_success(&output);
        program
    }

    pub fn try_build(name: &str, library: Library, files: &[(&str, Vec<u8>)]) -> (Self, Output) {
        let test = env::current_exe().unwrap();
        // Cargo builds the libraries beside the test. The variable names installed ones.
        let libraries = env::var_os("MEMPLAN_TEST_LIBRARIES")
            .map_or(test.parent().unwrap().into(), PathBuf::from);
        let source = source_of(name);
        let program = Self {
            folder: TempDir::new().unwrap(),
            source,
        };

        for (name, bytes) in files {
            fs::write(program.folder.path().join(name), bytes).unwrap();
        }

        let mut cc = compiler_for(&program.source);
        cc.arg("-I").arg(program.folder.path());
        cc.arg(if is_cpp(&program.source) {
            "-std=c++17"
        } else {
            "-std=c99"
        });
        cc.args(["-pedantic", "-Wall", "-Wextra", "-Werror", "-pthread"]);
        cc.arg(format!("-I{ROOT}/include")).arg(&program.source);
        cc.arg("-o").arg(program.folder.path().join("program"));
        match library {
            Library::Static | Library::AllStatic => cc
                .arg(libraries.join("libmemplan_c.a"))
                .args(["-Wl,--gc-sections", "-ldl", "-lm"])
                .args((!cfg!(feature = "backtraces")).then_some("-Wl,-S")),
            Library::Shared => cc.arg(libraries.join("libmemplan_c.so")),
        };
        cc.args(matches!(library, Library::AllStatic).then_some("-static"));
        (program, cc.output().unwrap())
    }

    /// Compiles another file to `name.so`, beside the program.
    pub fn add_library(&self, name: &str) -> PathBuf {
        self.add_library_as(name, name, &[])
    }

    pub fn add_library_as(&self, name: &str, source: &str, flags: &[&str]) -> PathBuf {
        let path = self.folder.path().join(format!("{name}.so"));
        let source = source_of(source);
        let mut cc = compiler_for(&source);
        cc.args(flags)
            .args(["-shared", "-fPIC", "-o"])
            .arg(&path)
            .arg(source);
        expect_success(&cc.output().unwrap());
        path
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.folder.path().join("program"));
        command.args(arguments).current_dir(&self.folder);
        command
            .env_remove("MEMPLAN_CAPTURE")
            .env_remove("MEMPLAN_BACKTRACES")
            .env_remove("MEMPLAN_OVERFLOW");
        command
    }

    /// `file:line` of the line that ends with the comment `// label`.
    pub fn site(&self, label: &str) -> String {
        format!("{}:{}", self.source.display(), line_of(&self.source, label))
    }
}

/// `name` is that of a C file, unless it has an extension.
pub fn source_of(name: &str) -> PathBuf {
    let extension = if name.contains('.') { "" } else { ".c" };
    Path::new(ROOT).join(format!("tests/programs/{name}{extension}"))
}

/// The number of the line that ends with the comment `// label`.
pub fn line_of(source: &Path, label: &str) -> usize {
    let (text, comment) = (fs::read_to_string(source).unwrap(), format!("// {label}"));
    1 + text
        .lines()
        .position(|line| line.ends_with(&comment))
        .unwrap()
}

fn is_cpp(source: &Path) -> bool {
    source.extension().is_some_and(|it| it == "cpp")
}

fn compiler_for(source: &Path) -> Command {
    let (variable, usual) = match is_cpp(source) {
        true => ("CXX", "c++"),
        false => ("CC", "cc"),
    };
    let mut cc = Command::new(env::var_os(variable).unwrap_or(usual.into()));
    if cfg!(feature = "backtraces") {
        cc.args(["-g", "-O2", "-fomit-frame-pointer"]);
    }
    cc
}

pub fn expect_success(output: &Output) {
    assert!(
        output.status.success(),
        "{}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}
