use serde_json::{Value, json};

use crate::support::*;

fn heap(list: &[(&str, u64, u64)]) -> Value {
    let peak = list.iter().map(|site| site.1).sum();
    capture([with(region("heap", "Heap", 16 * KIB, peak), sites(list))])
}

#[test]
fn shows_what_grew_shrank_came_and_went() {
    let regions =
        |list: [(&str, u64); 4]| capture(list.map(|(name, peak)| region(name, "Arena", KIB, peak)));
    let old = regions([("went", 7), ("shrank", 50), ("same", 9), ("grew", 100)]);
    let new = regions([("came", 20), ("shrank", 49), ("same", 9), ("grew", 400)]);
    Folder::of(&[&old, &new])
        .run("diff a b")
        .omits("same")
        .says(
            0,
            &[
                "grew arena 100 400 +300",
                "came arena - 20 +20 new",
                "shrank arena 50 49 -1",
                "went arena 7 - -7 gone",
            ],
        );
}

#[test]
fn a_site_that_only_moved_is_no_change() {
    let old = heap(&[("src/a.rs:10", 100, 0), ("src/a.rs:14", 900, 8)]);
    let new = heap(&[("src\\a.rs:14", 100, 0), ("src\\a.rs:18", 900, 8)]);
    Folder::of(&[&old, &new])
        .run("diff a b")
        .says(0, &["No region changed"]);
}

#[test]
fn follows_a_site_that_moved_and_grew() {
    let old = heap(&[("a.rs:10", 100, 0), ("a.rs:14", 900, 0), ("b.rs:1", 5, 0)]);
    let new = heap(&[("a.rs:14", 100, 0), ("a.rs:18", 950, 0), ("c.rs:1", 5, 0)]);
    let folder = Folder::of(&[&old, &new]);
    (folder.run("diff a b")).says(
        0,
        &[
            "950 +50 0 0 a.rs:18 (was a.rs:14)",
            "c.rs:1 (new)",
            "b.rs:1 (gone)",
        ],
    );
    assert_eq!(
        folder.json("diff a b")["regions"][0]["sites"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn sites_are_not_new_just_because_the_old_build_knew_none() {
    let old = with(heap(&[]), json!({"checked": false}));
    let folder = Folder::of(&[&old, &heap(&[("a.rs:1", 5, 0)])]);
    folder
        .run("diff a b")
        .omits("a.rs")
        .says(0, &["the old capture is of a release build"]);
}
