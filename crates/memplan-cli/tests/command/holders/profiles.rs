//! `.ci/pprof` has `go tool pprof` judge what `--pprof` writes.

use serde_json::json;

use super::recording::*;
use crate::support::*;

#[test]
fn folded_stacks_run_from_the_outermost_frame_and_add_up_to_the_total() {
    let mut game = recording(&[
        owner(combat(19), 100, 7),
        owner(combat(19), 20, 0).tagged("ui"),
        owner("!cut > @2+0x30", 3, 0),
        owner("", 4, 0),
        owner(combat(20), 0, 0),
    ]);
    global(&mut game)["peak"]["total"] = json!(132);
    let folder = Folder::of(&[&game]);
    folder.run("report a --folded f").says(0, &["wrote f"]);
    let spawn = "lang_start (rt.rs:1);quest::main (src/main.rs:12);quest::spawn (src/combat.rs:19);\
        RawVec::grow (raw_vec.rs:9);alloc (alloc.rs:3)";
    assert_eq!(
        folder.read("f"),
        format!(
            "(no known site) 4\n{spawn} 120\n(outer frames cut);libpng16.so.16+0x30 3\n(unattributed) 5\n"
        )
    );
    folder.run("report a --at end --folded f").says(0, &[]);
    assert_eq!(folder.read("f"), format!("{spawn} 7\n"));
}

#[test]
fn no_name_can_break_a_folded_line() {
    let mut game = recording(&[owner("user p a > user p b > user p c", 9, 0)]);
    game["holders"]["names"] = json!(["# hidden", "p", "<[u8; 4]>::new\nx 1", "level 12"]);
    let folder = Folder::of(&[&game]);
    folder.run("report a --folded f").says(0, &[]);
    assert_eq!(
        folder.read("f"),
        "(# hidden);<[u8, 4]>::new\\nx 1_;level 12_ 9\n"
    );
}

#[test]
fn a_pprof_profile_is_compressed_and_has_the_names_of_its_own_blocks_only() {
    let folder = Folder::of(&[&recording(&[
        owner(combat(19), 100, 0).tagged("ui"),
        owner("user quest elsewhere", 100, 0),
    ])]);
    (folder.run("report a --region ui --pprof p")).says(0, &["wrote p"]);
    let mut file = flate2::read::GzDecoder::new(std::fs::File::open(folder.path("p")).unwrap());
    let mut profile = Vec::new();
    std::io::copy(&mut file, &mut profile).unwrap();
    let profile = String::from_utf8_lossy(&profile);
    let names = ["inuse_space", "quest::spawn", "8f2c41d0", "elsewhere"];
    assert_eq!(
        names.map(|it| profile.contains(it)),
        [true, true, true, false]
    );
}
