//! Names the conditions that the source asks about.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name: &str| std::env::var(name).unwrap_or_default();
    let (target, system) = (variable("TARGET"), variable("CARGO_CFG_TARGET_OS"));
    let is_bare = system == "none";
    let has_glibc = system == "linux" && variable("CARGO_CFG_TARGET_ENV") == "gnu";
    let cores = ["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m"];
    for (name, holds) in [
        ("bare", is_bare),
        ("glibc", has_glibc),
        ("binds_malloc", is_bare || has_glibc),
        // Stable Rust cannot ask for Arm's target features.
        ("cortex_m", cores.iter().any(|it| target.starts_with(it))),
    ] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if holds {
            println!("cargo::rustc-cfg={name}");
        }
    }
}
