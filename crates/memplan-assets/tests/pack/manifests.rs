//! Manifests, and the mistakes in them.

use std::fs;

use memplan_assets::build::{BuildError, Builder};
use memplan_assets::pack::{Form, PixelFormat};

use crate::support::{assert_says, from_windows, with_pack, write_png};

const MANIFEST: &str = r#"[[group]]
name = "cave"
format = "rgba8"
[[group.image]]
path = "bat.png"
name = "bat"
frame = [8, 8]
form = "flat"
[[group.blob]]
path = "drip.raw"
align = 32
[[group]]
name = "rocks"
image = [{ path = "./rocks" }]
"#;

fn build(manifest: impl AsRef<[u8]>) -> Result<Vec<u8>, BuildError> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    write_png(&path("bat.png"), 16, 8, &[200; 512]);
    write_png(&path("rocks/big/one.PNG"), 1, 1, &[255; 4]);
    fs::write(path("rocks/._one.png"), "attributes").unwrap();
    fs::write(path("drip.raw"), "plink").unwrap();
    fs::write(path("art.toml"), manifest).unwrap();
    Ok(Builder::from_path(path("art.toml"), PixelFormat::Rgb565)?
        .build()?
        .into_bytes())
}

#[test]
fn every_key_takes_effect() {
    with_pack(&build(MANIFEST).unwrap(), |pack| {
        let bat = pack.image("bat").unwrap();
        assert_eq!(
            (bat.frames, bat.form, bat.group.format),
            (2, Form::Flat, PixelFormat::Rgba8)
        );
        let drip = pack.blob("drip.raw").unwrap();
        assert_eq!((drip.align, drip.group), (32, bat.group));
        let rock = pack.image("rocks/big/one.PNG").unwrap();
        assert_eq!(
            (Ok(rock.group), rock.group.format),
            (pack.group("rocks"), PixelFormat::Rgb565)
        );
    });
}

#[test]
fn a_manifest_from_windows_means_the_same() {
    for saved in from_windows(&MANIFEST.replace("./", ".\\\\")) {
        assert_eq!(build(saved), Ok(build(MANIFEST).unwrap()));
    }
}

#[test]
fn a_mistake_gives_its_file_and_line() {
    let mistakes = [
        ("\"cave\"", "cave", 2, "quoted"),
        ("rgba8", "rgb", 3, "expected `rgb565` or `rgba8`"),
        ("bat.png", "rat.png", 5, "rat.png"),
        ("bat.png", "drip.raw", 5, "drip.raw: not a valid PNG"),
        (
            "[8, 8]",
            "[5, 8]",
            5,
            "image `bat`: its 16x8 pixels do not divide into frames of 5x8",
        ),
        ("[8, 8]", "[8, 8, 2]", 7, "a frame is [width, height]"),
        ("form =", "from =", 8, "unknown field `from`"),
        ("32", "33", 10, "its alignment is 33"),
        ("\"bat\"", "\"drip.raw\"", 10, "this name is taken"),
        ("\"rocks\"", "\"cave\"", 13, "this name is taken"),
        ("{ path = \"./rocks\" }", "", 13, "group `rocks` is empty"),
        ("{ path = \"./rocks\" }", "\"rocks\"", 14, "a table such as"),
        (MANIFEST, "", 1, "no groups"),
    ];
    for (right, wrong, line, phrase) in mistakes {
        let error = build(MANIFEST.replace(right, wrong)).unwrap_err();
        assert_says(&error, &format!("art.toml:{line}: "));
        assert_says(&error, phrase);
    }
    assert_says(
        build(b"\n# caf\xe9").unwrap_err(),
        "art.toml:2: this is not UTF-8",
    );
}
