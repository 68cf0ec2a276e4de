//! Captures that earlier releases wrote must open whole. The fixtures never change.

use crate::support::Folder;

fn version_1() -> Folder {
    let folder = Folder::of(&[]);
    folder.write("finished", include_str!("../fixtures/version-1.json"));
    folder.write("faulted", include_str!("../fixtures/version-1-fault.json"));
    folder
}

#[test]
fn a_finished_run_of_version_1_opens_whole() {
    let folder = version_1();
    folder.run("report finished --html page").says(
        0,
        &[
            "dungeon: 222 frames of a checked build, finished",
            "frame arena 0x000000 0x00a000 40,960 0 22,456",
            "actors pool[24] 0x00d400 0x00d768 768 32 224",
            "call stack calls - - 65,536 1,520 >=18,128",
            "116 entered cave",
            "10,692 376 frame demos/dungeon/src/path.rs:22",
            "What heaps and pools still held at the end",
            "The holders of the peak were not recorded; record them with memplan's `backtraces`",
        ],
    );
    assert!(
        folder
            .read("page")
            .contains("demos/dungeon/src/room/mod.rs:85")
    );
    folder.run("fit finished").says(
        0,
        &[
            "call stack calls 65,536 >=18,128 65,536",
            "actors: Pool<Actor> = 8,",
            "#[at(MIB)] music: Reserved = MIB,",
        ],
    );
}

#[test]
fn a_fault_of_version_1_opens_whole() {
    version_1().run("check faulted").says(
        1,
        &[
            "demos/dungeon/src/screen.rs:19 asked for 6,336 B",
            "8,840 B in 2 blocks demos/dungeon/src/path.rs:22",
        ],
    );
}

#[test]
fn a_firmware_with_two_maps_of_version_1_opens_whole() {
    let folder = Folder::of(&[]);
    folder.write("maps", include_str!("../fixtures/version-1-maps.json"));
    folder.run("report maps").says(
        0,
        &[
            "frame arena 0x00000 0x00400 1,024 0 160",
            "On the device it starts at 0x200056e0.",
            "far heap 0x2100a000 0x21012000 32,768 0 16,384",
            "both joined - - 40,960 0 16,384",
        ],
    );
}
