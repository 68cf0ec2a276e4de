//! Where names come from, and where they must not.

use std::fs::File;
use std::process::Command;
use std::sync::Arc;

use memplan_symbols::{Module, Namer, Role};

use crate::project::{Backtraces, Project, build_id, marked, namer, text};

const BUILD: &str = "cc -O2 -g -Wl,--build-id src/level.c -o game";
const BUILD_WITHOUT_ID: &str = "cc -O2 -g -Wl,--build-id=none src/level.c -o game";
/// The same code at the same addresses, under other names.
const OTHER_NAMES: &str = "-Dadd_tiles=add_walls -Dload_level=load_other";
const SPLIT: &str =
    "objcopy --only-keep-debug game game.debug; objcopy -S --add-gnu-debuglink=game.debug game";

fn tiles(backtraces: &Backtraces, namer: &mut Namer) -> Vec<String> {
    let (_, module, offset) = &backtraces.0[0];
    namer.name(module, *offset).iter().map(text).collect()
}

fn in_full() -> [String; 2] {
    [
        marked("add_tiles", "level.c", "tiles"),
        marked("load_level", "level.c", "level"),
    ]
}

const NOTHING: [&str; 0] = [];

fn hexadecimal_id(project: &Project) -> String {
    build_id(&project.path("game"))
        .iter()
        .map(|it| format!("{it:02x}"))
        .collect()
}

#[test]
fn a_files_own_dwarf_may_be_old_or_compressed() {
    let project = Project::new();
    for more in [
        "",
        "-gdwarf-4",
        "-no-pie",
        "-gz",
        "; objcopy --compress-debug-sections=zlib-gnu game",
    ] {
        let backtraces = project.trace(&format!("{BUILD} {more}"));
        assert_eq!(tiles(&backtraces, &mut namer()), in_full(), "{more}");
    }
}

#[test]
fn a_debug_link_is_followed_only_to_the_same_build() {
    for build in [BUILD, BUILD_WITHOUT_ID] {
        let project = Project::new();
        let backtraces = project.trace(&format!("{build}; {SPLIT}"));
        assert_eq!(tiles(&backtraces, &mut namer()), in_full());
        project.shell("mkdir .debug; mv game.debug .debug");
        assert_eq!(tiles(&backtraces, &mut namer()), in_full());
        project.shell(&format!(
            "{build}2 {OTHER_NAMES}; objcopy --only-keep-debug game2 .debug/game.debug"
        ));
        assert_eq!(tiles(&backtraces, &mut namer()), NOTHING);
    }
}

#[test]
fn split_dwarf_is_found_loose_packed_or_moved() {
    let project = Project::new();
    let backtraces = project.trace(&format!("{BUILD} -gsplit-dwarf"));
    assert_eq!(tiles(&backtraces, &mut namer()), in_full());

    // GNU's `dwp` does not read DWARF 5.
    let backtraces = project.trace(&format!(
        "{BUILD} -gsplit-dwarf -gdwarf-4; dwp -e game; mkdir loose; mv *.dwo loose"
    ));
    assert_eq!(tiles(&backtraces, &mut namer()), in_full());
    project.shell("mkdir packed; mv game.dwp packed");
    assert_eq!(
        tiles(&backtraces, &mut namer()),
        [marked("load_level", "level.c", "tiles")]
    );
    for folder in ["loose", "packed"] {
        assert_eq!(
            tiles(&backtraces, &mut Namer::new(vec![project.path(folder)])),
            in_full(),
            "{folder}"
        );
    }
}

#[test]
fn symbols_name_only_what_is_inside_them() {
    let project = Project::new();
    let backtraces = project.trace(&format!("{BUILD} -rdynamic; strip -g game"));
    assert_eq!(tiles(&backtraces, &mut namer()), ["load_level"]);
    project.shell("strip game");
    assert_eq!(tiles(&backtraces, &mut namer()), ["load_level"]);

    let backtraces = project.trace(&format!(
        "sed -i 's/^APART void load_level/static &/' src/level.c; {BUILD} -rdynamic -s"
    ));
    assert_eq!(tiles(&backtraces, &mut namer()), NOTHING);
    assert_eq!(backtraces.site(&mut namer(), 10_000), "main");
}

#[test]
fn a_rebuilt_program_is_named_only_from_the_old_file() {
    let project = Project::new();
    let mut backtraces = project.trace(BUILD);
    let held = Arc::new(File::open(project.path("game")).unwrap());
    project.shell(&format!("rm game; {BUILD} {OTHER_NAMES}"));
    assert_eq!(tiles(&backtraces, &mut namer()), NOTHING);
    backtraces.0[0].1.file = Some(held);
    assert_eq!(tiles(&backtraces, &mut namer()), in_full());
}

#[test]
fn a_file_that_is_overwritten_in_place_is_read_no_more() {
    let project = Project::new();
    let backtraces = project.trace(BUILD);
    let namer = &mut namer();
    assert_eq!(tiles(&backtraces, namer), in_full());
    project.shell(": >game");
    assert_eq!(tiles(&backtraces, namer), NOTHING);
}

#[test]
fn extra_folders_are_searched_by_build_id() {
    let project = Project::new();
    let backtraces = project.trace(BUILD);
    let id = hexadecimal_id(&project);
    let (head, tail) = id.split_at(2);
    project.shell(&format!(
        "mkdir -p named/v1/linux store/.build-id/{head} wrong; cp game named/v1/linux/renamed.bin
         mkfifo named/pipe; ln -s .. named/v1/loop
         objcopy --only-keep-debug game store/.build-id/{head}/{tail}.debug
         {BUILD} {OTHER_NAMES}; mv game wrong"
    ));
    for folder in ["named", "store"] {
        assert_eq!(
            tiles(&backtraces, &mut Namer::new(vec![project.path(folder)])),
            in_full(),
            "{folder}"
        );
    }
    assert_eq!(
        tiles(&backtraces, &mut Namer::new(vec![project.path("wrong")])),
        NOTHING
    );
}

#[test]
fn a_module_without_a_build_id_is_matched_by_name() {
    let project = Project::new();
    let backtraces = project.trace(BUILD_WITHOUT_ID);
    project.shell("mkdir symbols; cp game symbols/other; strip game");
    assert_eq!(
        tiles(&backtraces, &mut Namer::new(vec![project.path("symbols")])),
        NOTHING
    );
    project.shell("mv symbols/other symbols/game");
    assert_eq!(
        tiles(&backtraces, &mut Namer::new(vec![project.path("symbols")])),
        in_full()
    );
}

/// Runs itself again, since a test may not change the environment of those beside it.
#[test]
fn the_debuginfod_cache_is_read() {
    let project = Project::new();
    let Some(cache) = std::env::var_os("MEMPLAN_TEST_CACHE") else {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("the_debuginfod_cache_is_read");
        again.envs(
            ["MEMPLAN_TEST_CACHE", "DEBUGINFOD_CACHE_PATH"].map(|it| (it, project.path("cache"))),
        );
        let output = String::from_utf8(again.output().unwrap().stdout).unwrap();
        return assert!(output.contains("ok. 1 passed"), "{output}");
    };
    let backtraces = project.trace(BUILD);
    let folder = format!("{}/{}", cache.display(), hexadecimal_id(&project));
    project.shell(&format!(
        "mkdir -p {folder}; objcopy --only-keep-debug game {folder}/debuginfo; strip game"
    ));
    assert_eq!(tiles(&backtraces, &mut namer()), in_full());
}

#[test]
fn a_path_may_be_anything() {
    let project = Project::new();
    let backtraces = project.trace(&format!(
        "{BUILD}; mkfifo pipe; : >empty; head -c 3000 game >cut"
    ));
    let (_, module, offset) = &backtraces.0[0];
    // The namer moves between threads, too.
    let mut namer = std::thread::spawn(namer).join().unwrap();
    for name in [
        "pipe",
        "empty",
        "cut",
        "src",
        "src/level.c",
        "absent",
        "/dev/zero",
    ] {
        let module = Module {
            path: project.path(name),
            ..module.clone()
        };
        assert_eq!(namer.name(&module, *offset), [], "{name}");
    }
    for offset in [0, 1, u64::MAX] {
        assert_eq!(namer.name(module, offset), []);
    }
}

#[test]
#[ignore = "needs dwz"]
fn what_dwz_moved_to_a_shared_file_is_found() {
    let project = Project::new();
    let backtraces = project.trace(&format!(
        "{BUILD}; cp game twin; dwz -m shared.debug game twin"
    ));
    assert_eq!(tiles(&backtraces, &mut namer()), in_full());
    assert_eq!(
        backtraces.frames(&mut namer(), 70_000)[0].role,
        Role::Wrapper
    );
    project.shell("mkdir symbols; mv shared.debug symbols/renamed");
    assert_ne!(tiles(&backtraces, &mut namer()), in_full());
    assert_eq!(
        tiles(&backtraces, &mut Namer::new(vec![project.path("symbols")])),
        in_full()
    );
}
