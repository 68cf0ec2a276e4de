//! Names the conditions that the source asks about.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_asan, hosted, desktop, forks, preload, lean_tests)");
    println!(
        "cargo::rustc-check-cfg=cfg(for_size, for_flash, emulates_cas, reentrant_thread_locals)"
    );
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let set = |name: &str, holds: bool| {
        if holds {
            println!("cargo::rustc-cfg={name}");
        }
    };
    // Stable Rust cannot ask this.
    let sanitizers = variable("CARGO_CFG_SANITIZE");
    set("has_asan", sanitizers.split(',').any(|it| it == "address"));
    // Each of the heap's slow paths would otherwise have its own copy of the steps that they share.
    let is_for_size = matches!(variable("OPT_LEVEL").as_str(), "s" | "z");
    set("for_size", is_for_size);
    let has_cas = (variable("CARGO_CFG_TARGET_HAS_ATOMIC").split(',')).any(|it| it == "ptr");
    let has_sections = env::var_os("CARGO_FEATURE_CRITICAL_SECTION").is_some();
    set("emulates_cas", has_sections && !has_cas);

    // There is an operating system, so there may be threads.
    let is_hosted = env::var_os("CARGO_FEATURE_STD").is_some();
    set("hosted", is_hosted);
    // Even the fast paths have one copy each.
    set("for_flash", is_for_size && !is_hosted);
    // A static costs only the pages that are touched, which the thread caches rely on.
    let system = variable("CARGO_CFG_TARGET_OS");
    let is_desktop = matches!(system.as_str(), "linux" | "windows" | "macos");
    set("desktop", is_hosted && is_desktop);
    let has_fork = matches!(system.as_str(), "linux" | "macos" | "android" | "freebsd");
    set("forks", is_hosted && has_fork);
    // Since 1.93, std's thread-locals never call the global allocator, which may therefore use them.
    set("reentrant_thread_locals", minor_version() >= Some(93));
}

fn minor_version() -> Option<u32> {
    let output = Command::new(env::var_os("RUSTC")?).arg("-V").output();
    let version = String::from_utf8(output.ok()?.stdout).ok()?;
    version.split('.').nth(1)?.parse().ok()
}
