//! Generates `include/memplan.h`, and keeps it from going stale.

use std::path::Path;
use std::{env, fs};

/// What cbindgen cannot be told. A handle is a shared reference in Rust, but not constant in C.
const RESPELLINGS: [(&str, &str); 12] = [
    ("Text ", "const char *"),
    ("const memplan_map", "memplan_map"),
    ("const memplan_region", "memplan_region"),
    ("const memplan_tag *", "memplan_tag *"),
    ("const memplan_pack *", "memplan_pack *"),
    ("const memplan_decoder *", "memplan_decoder *"),
    ("const memplan_devices *", "memplan_devices *"),
    ("const memplan_loader *", "memplan_loader *"),
    ("const memplan_offsets *", "memplan_offsets *"),
    ("MEMPLAN_LOAD_STATE_", "MEMPLAN_LOAD_"),
    ("MEMPLAN_STATUS_", "MEMPLAN_"),
    ("MEMPLAN_KIND_", "MEMPLAN_"),
];

fn generate(root: &Path) -> String {
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let mut header = Vec::new();
    builder
        .with_src(root.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut header);
    let header = String::from_utf8(header).unwrap();
    RESPELLINGS
        .iter()
        .fold(header, |header, (from, to)| header.replace(from, to))
}

#[test]
fn the_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (path, header) = (root.join("include/memplan.h"), generate(root));
    if env::var_os("MEMPLAN_WRITE_HEADER").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(
        fs::read_to_string(&path)
            .unwrap()
            .lines()
            .eq(header.lines()),
        "include/memplan.h is stale. Regenerate it with:\n  \
         MEMPLAN_WRITE_HEADER=1 cargo test -p memplan-c --test c header"
    );
}
