use super::*;
use crate::holders::recording::{combat, owner, recording};

#[test]
fn has_the_verdict_what_failed_and_the_holders_that_grew() {
    let [old, new] = [0, 48].map(|end| recording(&[owner(combat(19), 100, end)]));
    let folder = Folder::of(&[&old, &new]);
    let row = "| more held at the end | `global allocator` | held 48 B more at the end";
    let holders = "#### Holders that grew ```text";
    (folder.run("check b --baseline a --markdown --strict")).says(
        1,
        &[
            "### Memory check failed",
            "What failed",
            row,
            holders,
            "+48 src/combat.rs:19",
        ],
    );
    (folder.run("check b --baseline a --markdown")).says(
        0,
        &[
            "### Memory check passed",
            "would fail",
            row,
            "not recorded: resident memory",
        ],
    );
    (folder.run("check a --markdown --json")).says(2, &["cannot be used with"]);
}

#[test]
fn call_sites_stand_in_for_backtraces() {
    let run = |end| capture([with(heap(100, end), sites(&[("src/a.rs:7", 100, end)]))]);
    (Folder::of(&[&run(0), &run(48)]).run("check b --baseline a --markdown --strict"))
        .says(1, &["Holders that grew", "48 +48 src/a.rs:7"]);
}

#[test]
fn the_programs_text_stays_inside_code() {
    let name = "a|b\\|``\n```\n<img src=x> @everyone";
    let new = with(game([outside(name, name, 1)]), fault(name, 8));
    let new = with(new, json!({"program": name}));
    let folder = Folder::of(&[&game([]), &new]);
    let out = folder.run("check b --baseline a --markdown").out;
    let cell = r"| ```` a\|b\ \|``\n```\n<img src=x> @everyone ```` |";
    assert!(out.contains(cell) && !out.contains('\u{1b}'), "{out}");
    let rest = out.replace(cell, "");
    let outside_blocks: String = rest.split("\n````").step_by(2).collect();
    assert!(!outside_blocks.contains(['<', '@']), "{out}");
    assert!(rest.contains("@everyone"), "{out}");
}

#[test]
fn fits_a_comment_however_much_failed() {
    let run = |size: u64| {
        let rows = (0..300).map(|index| {
            let name = format!("{index}{}", "`😀|".repeat(400));
            with(
                outside(&name, "heap", size),
                json!({"used": size, "failures": size}),
            )
        });
        game(rows)
    };
    let ran = Folder::of(&[&run(1), &run(2)]).run("check b --baseline a --markdown");
    ran.says(1, &["300 regions grew", "and 280 more"]);
    assert!(ran.out.len() < 65_536, "{}", ran.out.len());
}
