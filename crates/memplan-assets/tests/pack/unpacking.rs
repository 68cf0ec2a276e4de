//! From a pack back to files, and nowhere but in the folder.

use std::fs;
use std::path::{Path, PathBuf};

use memplan_assets::build::{BuildError, Builder, GroupBuilder, unpack};
use memplan_assets::pack::PixelFormat;

use crate::support::{assert_says, paint, read_png};

/// Writes `art.pack` in `root`, and unpacks it into `folder` there.
fn round_trip(
    root: &Path,
    folder: &str,
    fill: impl FnOnce(&mut GroupBuilder),
) -> Result<Vec<PathBuf>, BuildError> {
    let mut builder = Builder::new();
    fill(builder.group("group", PixelFormat::Rgba8));
    fs::write(root.join("art.pack"), builder.build()?.bytes()).unwrap();
    unpack(root.join("art.pack"), root.join(folder))
}

#[test]
fn padded_frames_return_to_their_sheet() {
    let root = tempfile::tempdir().unwrap();
    let sheet = paint(33, 10, |x, y| [x as u8, y as u8, 3, (x * y) as u8]);
    let written = round_trip(root.path(), "out", |group| {
        group
            .image("a/b/sheet.png", 33, 10, &sheet[..])
            .frames(11, 5);
        group.blob("tune", *b"CDE", 8);
    });
    assert_eq!(
        written.unwrap(),
        ["a/b/sheet.png", "tune"].map(PathBuf::from)
    );
    assert_eq!(
        read_png(&root.path().join("out/a/b/sheet.png")),
        (33, 10, sheet)
    );
    assert_eq!(fs::read(root.path().join("out/tune")).unwrap(), b"CDE");
}

#[test]
fn a_name_that_leads_out_stops_everything() {
    let root = tempfile::tempdir().unwrap();
    let absolute = root.path().join("escaped");
    for name in [
        "../escaped",
        "a/../../escaped",
        absolute.to_str().unwrap(),
        ".",
    ] {
        let outcome = round_trip(root.path(), "out", |group| {
            group.image("fine", 1, 1, [0; 4]);
            group.blob(name, *b"x", 1);
        });
        assert_says(outcome.unwrap_err(), "is no path inside a folder");
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }
}

#[test]
fn neither_the_pack_nor_another_asset_is_overwritten() {
    let root = tempfile::tempdir().unwrap();
    let outcome = round_trip(root.path(), ".", |group| group.blob("art.pack", [], 1));
    assert_says(outcome.unwrap_err(), "this is the pack");
    let outcome = round_trip(root.path(), "out", |group| {
        group.image("a", 1, 1, [0; 4]);
        group.blob("a.png", [], 1);
    });
    assert_says(
        outcome.unwrap_err(),
        "two assets would be written to `a.png`",
    );
}

#[cfg(unix)]
#[test]
fn links_in_the_folder_are_not_followed() {
    use std::os::unix::fs::symlink;

    let root = tempfile::tempdir().unwrap();
    let path = |name| root.path().join(name);
    fs::create_dir(path("out")).unwrap();
    fs::write(path("precious"), "mine").unwrap();
    symlink(root.path(), path("out/up")).unwrap();
    symlink(path("precious"), path("out/file")).unwrap();
    let outcome = round_trip(root.path(), "out", |group| {
        group.blob("up/precious", *b"x", 1)
    });
    assert_says(outcome.unwrap_err(), "a link, which could lead out");
    round_trip(root.path(), "out", |group| group.blob("file", *b"x", 1)).unwrap();
    assert_eq!(fs::read(path("precious")).unwrap(), b"mine");
}
