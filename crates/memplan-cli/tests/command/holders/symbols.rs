use std::process::Command;

use object::{Object, ObjectSymbol};
use serde_json::json;

use super::recording::*;
use crate::support::*;

#[test]
fn a_folder_of_symbols_names_the_places_of_the_same_build_only() {
    let folder = Folder::of(&[]);
    std::fs::create_dir(folder.path("symbols")).unwrap();
    folder.write("game.c", "\n\nint main(void) { return 0; }\n");
    let mut compile = Command::new("cc");
    compile.args([
        "-g",
        "-Wl,--build-id=0x8f2c41d0",
        "game.c",
        "-o",
        "symbols/kept",
    ]);
    assert!(
        compile
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    let bytes = std::fs::read(folder.path("symbols/kept")).unwrap();
    let program = object::File::parse(&*bytes).unwrap();
    let place = format!(
        "@0+{:#x}",
        program.symbol_by_name("main").unwrap().address() + 1
    );

    let mut game = recording(&[owner(place, 64, 0)]);
    folder.write("same", game.to_string());
    game["holders"]["modules"][0]["build_id"] = json!("8f2c41d1");
    folder.write("other", game.to_string());
    folder.run("report same").says(0, &["1 quest+0x"]);
    (folder
        .run("report same --symbols symbols")
        .omits("for lines"))
    .says(0, &["game.c:3 main", "--symbols named 1 of the 1 place"]);
    (folder.run("report other --symbols symbols")).says(
        0,
        &[
            "1 quest+0x",
            "matched nothing; the program's build ID is 8f2c41d1",
        ],
    );
}
