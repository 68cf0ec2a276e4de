//! Compiles the library that `memplan run` preloads, for the binary to embed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// These come after the user's flags, and so override them.
const FLAGS: &str = "--edition=2024 -Copt-level=3 -Ccodegen-units=1 -Cpanic=abort \
    -Cembed-bitcode=yes -Crelocation-model=pic -Cprefer-dynamic=no -Cdebug-assertions=no \
    --cap-lints=allow";
const ENGINE_FLAGS: &str = "--crate-name=memplan_engine --crate-type=rlib \
    --cfg=preload --cfg=hosted --cfg=desktop --cfg=forks";
/// `initfirst` starts the library before any other, and `now` keeps the loader out of `malloc`. The
/// unwind tables let a thread be cancelled while it waits for a child.
const LIBRARY_FLAGS: &str = "--crate-name=memplan_preload --crate-type=cdylib -Clto=fat \
    -Cforce-unwind-tables=yes \
    -Cstrip=debuginfo -Ctarget-feature=-crt-static -Clink-arg=-Wl,-z,initfirst,-z,now,-z,defs";

/// These need a runtime that the measured program does not have.
const INSTRUMENTING: [&str; 3] = ["sanitizer", "instrument-", "profile-generate"];

fn main() {
    println!("cargo::rustc-check-cfg=cfg(can_preload)");
    println!("cargo::rerun-if-changed=preload");
    println!("cargo::rerun-if-changed={}", memplan_engine::SOURCE_FOLDER);
    let system = ["OS", "ENV", "ARCH", "POINTER_WIDTH"]
        .map(|part| variable(&format!("CARGO_CFG_TARGET_{part}")));
    if system != ["linux", "gnu", "x86_64", "64"] {
        return;
    }

    let out = PathBuf::from(variable("OUT_DIR"));
    let engine = out.join("libmemplan_engine.rlib");
    let root = Path::new(memplan_engine::SOURCE_FOLDER).join("lib.rs");
    run(rustc(&root, ENGINE_FLAGS, &engine));
    let mut library = rustc(
        "preload/lib.rs".as_ref(),
        LIBRARY_FLAGS,
        &out.join("preload.so"),
    );
    library.arg(format!("--extern=memplan_engine={}", engine.display()));
    run(library);
    println!("cargo::rustc-cfg=can_preload");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn rustc(root: &Path, flags: &str, output: &Path) -> Command {
    let mut rustc = Command::new(variable("RUSTC"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.args(users_flags());
    rustc.args(FLAGS.split_whitespace().chain(flags.split_whitespace()));
    rustc.args(["--target", &variable("TARGET"), "-o"]);
    rustc.args([output, root]);
    rustc
}

fn run(mut rustc: Command) {
    let status = rustc.status().expect("cannot start rustc");
    assert!(status.success(), "cannot compile the preloaded library");
}

/// `RUSTFLAGS`, or `rustflags` from Cargo's configuration.
fn users_flags() -> Vec<String> {
    let encoded = variable("CARGO_ENCODED_RUSTFLAGS");
    let mut words = encoded.split('\x1f').filter(|word| !word.is_empty());
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let flag = match word {
            "-C" | "-Z" => format!("{word}{}", words.next().unwrap_or_default()),
            "--cap-lints" => format!("{word}={}", words.next().unwrap_or_default()),
            _ => word.to_owned(),
        };
        let option = flag.strip_prefix("-C").or(flag.strip_prefix("-Z"));
        let instruments = |option: &str| INSTRUMENTING.iter().any(|it| option.starts_with(it));
        // The compiler takes that flag only once.
        if !option.is_some_and(instruments) && !flag.starts_with("--cap-lints") {
            flags.push(flag);
        }
    }
    flags
}
