//! Compiles the library that `memplan run` preloads, for the binary to embed.

use std::env;
use std::path::Path;
use std::process::Command;

/// `initfirst` starts the library before any other, and `now` keeps the loader out of `malloc`.
const FLAGS: &str = "--edition=2024 --crate-name=memplan_preload --crate-type=cdylib \
    -Copt-level=3 -Clto=fat -Ccodegen-units=1 -Cpanic=abort -Cstrip=debuginfo \
    -Clink-arg=-Wl,-z,initfirst,-z,now,-z,defs";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(can_preload)");
    println!("cargo::rerun-if-changed=preload");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let system = ["OS", "ENV", "ARCH", "POINTER_WIDTH"]
        .map(|part| variable(&format!("CARGO_CFG_TARGET_{part}")));
    if system != ["linux", "gnu", "x86_64", "64"] {
        return;
    }

    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg("preload/lib.rs").args(FLAGS.split_whitespace());
    rustc.args(["--target", &variable("TARGET"), "-o"]);
    rustc.arg(Path::new(&variable("OUT_DIR")).join("preload.so"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let status = rustc.status().expect("cannot start rustc");
    assert!(status.success(), "cannot compile the preloaded library");
    println!("cargo::rustc-cfg=can_preload");
}
