//! Each kind of break must be reported, and no harmless change.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const RELEASE: &str = "
    mod sync {
        pub trait Lock { fn with(&self); }
        pub struct Spin(u8);
        impl Lock for Spin { fn with(&self) {} }
        impl Spin { pub fn new(spins: u8) -> Self { unreachable!() } }
    }
    pub use sync::{Lock, Spin};
    pub mod heap {
        pub struct Heap<L = crate::Spin>(L);
        impl<L: crate::Lock> Heap<L> { pub fn used(&self) -> usize { 0 } }
        #[derive(Clone)] pub enum Kind { Arena }
        #[non_exhaustive] pub enum Problem { Full }
        pub struct Usage { pub peak: u64 }
    }
    pub use heap::Heap;
    pub mod prelude { pub use crate::*; }
    #[doc(hidden)] pub fn foreign() {}
";

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    String::from_utf8(output.stdout).unwrap()
}

/// Documents `library`, and an `engine` that it may use, in the folder `doc`.
fn document(engine: &str, library: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("engine.rs"), engine).unwrap();
    fs::write(folder.path().join("library.rs"), library).unwrap();
    let json = "-Zunstable-options --output-format=json";
    for (tool, arguments) in [
        ("rustc", "engine.rs --emit=metadata".to_owned()),
        ("rustdoc", format!("engine.rs {json}")),
        (
            "rustdoc",
            format!("library.rs {json} --extern=engine=libengine.rmeta"),
        ),
    ] {
        run(Command::new(tool)
            .args(["--edition=2024", "--crate-type=lib"])
            .args(arguments.split(' '))
            .env("RUSTC_BOOTSTRAP", "1")
            .current_dir(&folder));
    }
    folder
}

/// What is lost when `from` becomes `to`, and the module `sync` moves to the engine.
fn lost(release: &Path, from: &str, to: &str) -> String {
    assert!(RELEASE.contains(from), "{from}");
    let changed = RELEASE.replace(from, to);
    let (sync, rest) = changed.split_once("pub use sync").unwrap();
    let engine = format!("mod layer {{ pub {sync} }} pub use layer::sync::*;");
    let later = document(&engine, &format!("pub use engine{rest}"));
    run(Command::new(env!("CARGO_BIN_EXE_api-diff"))
        .args([release.join("doc"), later.path().join("doc")])
        .arg("library"))
}

#[test]
fn breaks_are_reported() {
    let release = document("", RELEASE);
    for (from, to, report) in [
        (
            "{Lock, Spin};",
            "Lock; use engine::Spin;",
            "struct library::Spin",
        ),
        ("pub fn new", "fn new", "Spin::new"),
        ("-> usize", "-> u32", "used(&self) -> usize"),
        ("L: crate::Lock", "L: crate::Lock + Send", "used(&self)"),
        (
            "Spin(u8)",
            "Spin(std::cell::Cell<u8>)",
            "core::Sync for library::Spin",
        ),
        (
            "peak: u64",
            "peak: &'static mut u64",
            "core::UnwindSafe for library::heap::Usage",
        ),
        (
            "#[derive(Clone)]",
            "",
            "core::Clone for library::heap::Kind",
        ),
        ("{ Arena }", "{ Arena, Pool }", "has only {\"Arena\"}"),
        ("peak: u64", "peak: u64, used: u64", "has only {\"peak\"}"),
        (
            "fn with(&self)",
            "fn without(&self)",
            "requires only {\"with\"}",
        ),
        (" = crate::Spin", "", "L = Spin"),
    ] {
        let lost = lost(release.path(), from, to);
        assert!(lost.contains(report), "{from} -> {to}:\n{lost}");
    }
}

#[test]
fn moves_and_additions_are_not() {
    let release = document("", RELEASE);
    for (from, to) in [
        ("pub mod heap", "pub use heap::*; pub mod heap"),
        (
            "pub fn new(spins",
            "pub fn more() {} pub const fn new(spins",
        ),
        (
            "pub mod heap",
            "pub mod heap { pub use crate::inner::*; } mod inner",
        ),
        ("{ Full }", "{ Full, Empty }"),
        ("fn with(&self);", "fn with(&self); fn hint(&self) {}"),
        ("fn foreign", "fn native"),
    ] {
        assert_eq!(lost(release.path(), from, to), "", "{from} -> {to}");
    }
}
