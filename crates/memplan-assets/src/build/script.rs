//! Packing from a build script.

use std::path::{Path, PathBuf};

use super::{BuildError, Builder, Built, output};
use crate::pack::PixelFormat;

/// Packs what [`Builder::from_path`] reads into `NAME.pack` in Cargo's `OUT_DIR`, writes its
/// [constants](Built::constants) to `NAME.rs` there, and has Cargo run the script again when any
/// input changes.
///
/// ```no_run
/// // In `main` of build.rs:
/// memplan_assets::build::for_cargo("art/art.toml", "art")?;
/// # Ok::<(), memplan_assets::build::BuildError>(())
/// ```
pub fn for_cargo(input: impl AsRef<Path>, name: &str) -> Result<Built, BuildError> {
    let folder = std::env::var_os("OUT_DIR").map(PathBuf::from);
    let folder = folder
        .ok_or_else(|| BuildError::new("OUT_DIR is not set; call this from a build script"))?;
    let builder = Builder::from_path(input, PixelFormat::default())?;
    for source in builder.sources() {
        println!("cargo::rerun-if-changed={}", source.display());
    }
    let built = builder.build()?;
    let constants = built.try_constants()?;
    output::replace(&folder.join(format!("{name}.pack")), built.bytes())?;
    output::replace(&folder.join(format!("{name}.rs")), constants.as_bytes())?;
    Ok(built)
}
