//! Errors that quote the sources of this crate or of std, and so would make brittle snapshots.
//!
//! Each program in `refused/` must fail to build, and say what its `// expect:` lines do.

use std::fs;
use std::path::Path;
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
#[cfg_attr(miri, ignore = "runs the compiler")]
fn mistakes_are_explained_at_compile_time() {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("refused");
    fs::create_dir_all(project.join("src")).unwrap();
    let manifest = format!(
        "package = {{ name = 'refused', edition = '2024' }}
         dependencies.memplan = {{ path = {CRATE:?}, default-features = false }}
         [workspace]"
    );
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    // The lock file keeps the build to versions that are already on the disk.
    let mut lock_files = Path::new(CRATE)
        .ancestors()
        .map(|folder| folder.join("Cargo.lock"));
    let lock_file = lock_files.find(|file| file.exists()).unwrap();
    fs::copy(lock_file, project.join("Cargo.lock")).unwrap();

    for entry in fs::read_dir(Path::new(CRATE).join("tests/compile/refused")).unwrap() {
        let case = entry.unwrap().path();
        let program = fs::read_to_string(&case).unwrap();
        let (expected, code): (Vec<_>, Vec<_>) = program
            .lines()
            .partition(|line| line.starts_with("// expect: "));
        fs::write(project.join("src/main.rs"), code.join("\n")).unwrap();
        let build = Command::new(env!("CARGO"))
            .args(["build", "--offline", "--color=never", "--target-dir=target"])
            .current_dir(&project)
            .output()
            .unwrap();

        let errors = String::from_utf8_lossy(&build.stderr);
        assert!(
            !build.status.success() && !expected.is_empty(),
            "{case:?} must be refused"
        );
        for text in expected
            .iter()
            .map(|line| line.trim_start_matches("// expect: "))
        {
            assert!(
                errors.contains(text),
                "{case:?} must say {text:?}, and says:\n{errors}"
            );
        }
    }
}
