//! Builds the game.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub const TAGGED: &str = "quest-tagged";
pub const MAPPED: &str = "quest-mapped";
pub const BOTH: [&str; 2] = [TAGGED, MAPPED];

/// The folder of the binaries.
pub static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(folder) = env::var_os("QUEST_FOLDER") {
        return folder.into();
    }
    let profile = env::var("QUEST_PROFILE").unwrap_or("dev".into());
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("quest");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "-q",
        "-p",
        "quest",
        "--features",
        "backtraces",
        "--profile",
        &profile,
    ]);
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only");
    cargo.env("RUSTFLAGS", env::var("QUEST_RUSTFLAGS").unwrap_or_default());
    assert!(
        cargo
            .arg("--target-dir")
            .arg(&target)
            .status()
            .unwrap()
            .success()
    );
    target.join(if profile == "dev" { "debug" } else { &profile })
});
