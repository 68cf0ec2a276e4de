//! Folders of art, with what editors and systems leave in them.

use crate::support::{Art, assert_says, position};

fn images(art: &Art, folder: &str) -> Vec<String> {
    art.build(folder).unwrap().groups()[0].images.clone()
}

#[test]
fn clutter_is_passed_over() {
    let art = Art::new();
    art.png(".art/hero/walk.png", 1, 1, position)
        .png(".art/~wave~.png", 1, 1, position);
    let clutter = [
        ".DS_Store",
        "Thumbs.db",
        "hero/._walk.png",
        "hero/.#walk.png",
        "hero/#walk.png#",
        "hero/walk.png~",
        "hero/walk.png.import",
        "hero/~$walk.png",
        "hero/.thumbnails/walk.png",
        "hero/@eaDir/walk.png/SYNOPHOTO_THUMB_M.png",
        ".git/lfs/walk.png",
        "__MACOSX/hero/walk.png",
        "$Recycle.Bin/S-1-5/$I1A2B3C.png",
    ];
    for name in clutter {
        art.write(&format!(".art/{name}"), "no picture");
    }
    assert_eq!(images(&art, ".art"), ["hero/walk.png", "~wave~.png"]);
}

#[test]
fn a_hidden_file_is_packed_if_it_is_asked_for() {
    let art = Art::new();
    art.png(".secret.png", 1, 1, position);
    assert_eq!(images(&art, ".secret.png"), [".secret.png"]);
    assert_says(art.build("").unwrap_err(), "there are no PNGs");
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_an_error_only_if_art_may_be_missing() {
    let art = Art::new();
    art.png("art/walk.png", 1, 1, position);
    let link = |name: &str, target| {
        std::os::unix::fs::symlink(target, art.path("art").join(name)).unwrap()
    };
    link(".#walk.png", "artist@desk.4711");
    link("walk.kra", "../gone/walk.kra");
    link("again", ".");
    assert_eq!(images(&art, "art"), ["walk.png"]);
    for name in ["run.png", "enemies"] {
        link(name, "../gone");
        assert_says(art.build("art").unwrap_err(), name);
        std::fs::remove_file(art.path("art").join(name)).unwrap();
    }
}
