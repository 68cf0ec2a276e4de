//! `memplan pack` and `memplan unpack`.

use std::fs;

use memplan_assets::build::Builder;
use memplan_assets::pack::PixelFormat;

use crate::support::Folder;

/// A folder with `art/hero/walk.png`, which covers three distinct tiles.
fn with_art() -> Folder {
    let rgba: Vec<u8> = (0..20 * 5)
        .flat_map(|pixel| [pixel * 2, 7, 7, 200])
        .collect();
    let mut builder = Builder::new();
    builder
        .group("seed", PixelFormat::Rgba8)
        .image("hero/walk", 20, 5, rgba);
    let folder = Folder::of(&[]);
    folder.write("seed.pack", builder.build().unwrap().bytes());
    folder
        .run("unpack seed.pack -o art")
        .says(0, &["wrote 1 file below art"]);
    folder
}

#[test]
fn a_folder_comes_back_exactly_in_rgba8() {
    let folder = with_art();
    let ran = folder.run("pack art -o art.pack --format rgba8 --rust art.rs");
    ran.says(
        0,
        &[
            "art rgba8 1 3 768",
            "art.pack:",
            "read 1 of 1 file",
            "compressed 1 of 1 group",
        ],
    );
    assert!(folder.read("art.rs").contains("HERO_WALK"));
    assert_eq!(
        folder.json("unpack art.pack -o back")["files"][0],
        "hero/walk.png"
    );
    let bytes = |name| fs::read(folder.path(name)).unwrap();
    assert_eq!(bytes("back/hero/walk.png"), bytes("art/hero/walk.png"));
}

#[test]
fn a_png_makes_a_group_of_its_name() {
    let folder = with_art();
    let sizes = folder.json("pack art/hero/walk.png -o walk.pack");
    assert_eq!(sizes["groups"][0]["name"], "walk");
    assert_eq!(sizes["groups"][0]["format"], "rgb565");
    assert_eq!(
        sizes["bytes"],
        fs::metadata(folder.path("walk.pack")).unwrap().len()
    );
}

#[test]
fn a_group_too_big_for_a_slot_packs_with_both_numbers() {
    let folder = with_art();
    let ran = folder.run("pack art -o art.pack --slot-tiles 2");
    ran.says(0, &["warning: group `art` has 3 tiles, but a slot holds 2"]);
    assert!(
        !folder
            .run("pack art -o art.pack --slot-tiles 3")
            .err
            .contains("warning")
    );
}

#[test]
fn a_failure_leaves_the_old_pack_and_the_art_alone() {
    let folder = with_art();
    folder
        .run("pack art -o art/hero/walk.png")
        .says(2, &["this is the input"]);
    folder.write("art.pack", "old");
    folder.write("art/torn.png", "torn");
    folder
        .run("pack art -o art.pack")
        .says(2, &["torn.png: not a valid PNG"]);
    assert_eq!(folder.read("art.pack"), "old");
}

#[test]
fn the_wrong_kind_of_input_is_refused_in_one_line() {
    let folder = with_art();
    fs::create_dir(folder.path("empty")).unwrap();
    folder
        .run("pack empty -o a")
        .refuses(&["empty: there are no PNGs"]);
    folder
        .run("pack seed.pack -o a")
        .refuses(&["seed.pack: expected a .toml manifest"]);
    folder
        .run("unpack art/hero/walk.png -o a")
        .refuses(&["walk.png: not a memplan pack"]);
    folder
        .run("unpack art -o a")
        .refuses(&["art: a folder, not a pack"]);
}

#[test]
fn a_header_for_c_starts_its_constants_with_its_own_name() {
    let folder = with_art();
    folder
        .run("pack art -o art.pack --c-header game-art.h")
        .says(0, &[]);
    assert!(
        folder
            .read("game-art.h")
            .contains("GAME_ART_IMAGE_HERO_WALK = 0,")
    );
    folder
        .run("pack art -o art.pack --c-header art.pack")
        .refuses(&["named for two outputs"]);
}

#[test]
fn a_clash_stops_only_a_run_that_writes_constants() {
    let folder = with_art();
    fs::copy(
        folder.path("art/hero/walk.png"),
        folder.path("art/hero-walk.png"),
    )
    .unwrap();
    for flag in ["--rust", "--c-header"] {
        folder
            .run(&format!("pack art -o art.pack {flag} names"))
            .says(2, &["hero-walk.png", "hero/walk.png", "`HERO_WALK`"]);
        assert!(!folder.path("art.pack").exists() && !folder.path("names").exists());
    }
    folder.run("pack art -o art.pack").says(0, &[]);
}

#[test]
fn what_editors_export_is_packed_and_its_pictures_are_not_overwritten() {
    let folder = with_art();
    let image = "art/hero/walk.png";
    folder.write(
        "hero.json",
        format!(r#"{{ "frames": [{{ "frame": {{ "x": 0, "y": 0, "w": 9, "h": 5 }} }}], "meta": {{ "image": "{image}" }} }}"#),
    );
    folder.write(
        "level.tmx",
        format!(
            "<map version='1.8' orientation='orthogonal' width='4' height='1' tilewidth='5' tileheight='5'>
            <imagelayer><image source='{image}'/></imagelayer></map>"
        ),
    );
    for (input, tiles, unpacked) in [("hero.json", 2, "hero.png"), ("level.tmx", 3, "level.png")] {
        assert_eq!(
            folder.json(&format!("pack {input} -o art.pack"))["groups"][0]["tiles"],
            tiles
        );
        assert_eq!(folder.json("unpack art.pack -o back")["files"][0], unpacked);
        folder
            .run(&format!("pack {input} -o {image}"))
            .says(2, &["this is the input"]);
    }
}
