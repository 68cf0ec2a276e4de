//! Which frame is the site, under each build setting.

use memplan_symbols::{Frame, Role};

use crate::project::{Backtraces, Project, marked, namer, text};

const C_SETTINGS: [&str; 5] = ["-O0", "-O2", "-O0 -g", "-O2 -g", "-O2 -g1"];

fn summary(frame: &Frame) -> (&str, Role) {
    (frame.function.as_deref().unwrap(), frame.role)
}

#[test]
fn an_engines_wrappers_are_looked_through() {
    let project = Project::new();
    let wrappers = [
        "FMemory::Malloc",
        "Memory::alloc_static",
        "Mem_Alloc",
        "Z_TagMalloc",
        "Mem_Get",
        "Array<char>::reserve",
    ];
    for flags in C_SETTINGS {
        let backtraces = project.trace(&format!("c++ {flags} src/engine.cpp -o game"));
        let namer = &mut namer();
        for (wrapper, size) in wrappers.into_iter().zip((10_000..).step_by(10_000)) {
            let frames = backtraces.frames(namer, size);
            assert_eq!(summary(&frames[0]), (wrapper, Role::Wrapper), "{flags}");
            assert_eq!(summary(&frames[1]), ("art::load", Role::User), "{flags}");
            assert_eq!(frames[1].package.as_deref(), Some("game"));
        }
        let has_lines = flags.contains("-g");
        let pixels = if has_lines {
            marked("art::load", "engine.cpp", "pixels")
        } else {
            "art::load".into()
        };
        assert_eq!(backtraces.site(namer, 70_000), pixels, "{flags}");
        if flags.ends_with("-g") {
            let mipmaps = marked(
                "art::(anonymous namespace)::Mipmaps::add",
                "engine.cpp",
                "mipmaps",
            );
            assert_eq!(backtraces.site(namer, 80_000), mipmaps, "{flags}");
            let lambda = marked("art::load::{lambda}::operator()", "engine.cpp", "lambda");
            assert_eq!(backtraces.site(namer, 90_000), lambda, "{flags}");
        }
        let frames = backtraces.frames(namer, 70_000);
        let mut inside = frames.iter().take_while(|it| it.role != Role::User);
        assert!(
            inside.all(|it| it.role == Role::System),
            "{flags}: {frames:#?}"
        );
    }
}

#[test]
fn functions_that_know_what_they_allocate_are_the_users() {
    let project = Project::new();
    let functions = [
        "alloc_level",
        "spawn",
        "make_texture",
        "load_asset",
        "enemy_alloc",
    ];
    for compiler in ["cc", "c++"] {
        for flags in C_SETTINGS {
            let script = format!("{compiler} -fpermissive -w {flags} src/level.c -o game");
            let backtraces = project.trace(&script);
            let namer = &mut namer();
            for (function, size) in functions.into_iter().zip((20_000..).step_by(10_000)) {
                assert_eq!(
                    summary(&backtraces.frames(namer, size)[0]),
                    (function, Role::User),
                    "{script}"
                );
            }
            // Only its types tell this one from `enemy_alloc`.
            let role = if flags.ends_with("-g") {
                Role::Wrapper
            } else {
                Role::User
            };
            assert_eq!(
                summary(&backtraces.frames(namer, 70_000)[0]),
                ("engine_alloc", role),
                "{script}"
            );
            let frames = backtraces.frames(namer, 10_000);
            let outer = frames
                .iter()
                .skip_while(|it| summary(it) != ("main", Role::User));
            let roles: Vec<_> = outer.skip(1).map(|it| it.role).collect();
            assert!(
                roles.len() > 1 && roles.iter().all(|it| *it == Role::System),
                "{frames:#?}"
            );
        }
    }
}

#[test]
fn a_signature_is_followed_into_another_unit() {
    let project = Project::new();
    let backtraces = project.trace("cc -O2 -g -flto -fno-ipa-icf src/level.c -o game");
    assert_eq!(
        summary(&backtraces.frames(&mut namer(), 70_000)[0]),
        ("engine_alloc", Role::Wrapper)
    );
}

#[test]
fn a_plugin_is_the_users_and_a_third_partys_source_is_not() {
    let project = Project::new();
    let link =
        "echo 'int start(void); int main(void) { return start(); }' >src/main.c; cc -g src/main.c";
    let backtraces = project.trace(&format!(
        "cc -g -shared -fPIC -Dmain=start src/level.c -o libai.so.2; {link} $PWD/libai.so.2 -o game"
    ));
    let frame = &backtraces.frames(&mut namer(), 10_000)[0];
    assert_eq!(text(frame), marked("add_tiles", "level.c", "tiles"));
    assert_eq!(
        (frame.package.as_deref(), frame.role),
        (Some("libai"), Role::User)
    );

    let backtraces = project.trace(&format!(
        "mkdir -p third_party/ai; cp src/level.c third_party/ai; (cd third_party/ai; cc -g -c -Dmain=start level.c)
         {link} third_party/ai/level.o -o game"
    ));
    let frame = &backtraces.frames(&mut namer(), 10_000)[0];
    assert_eq!(frame.file.as_deref(), Some("ai/level.c"));
    assert_eq!(
        (frame.package.as_deref(), frame.role),
        (Some("ai"), Role::Dependency)
    );
    assert_eq!(backtraces.site(&mut namer(), 10_000), "main src/main.c:1");
}

#[test]
fn a_path_is_the_same_from_a_separate_build_folder() {
    let project = Project::new();
    let backtraces =
        project.trace("mkdir -p build/src; cd build/src; cc -g ../../src/level.c -o ../../game");
    assert_eq!(
        backtraces.site(&mut namer(), 10_000),
        marked("add_tiles", "level.c", "tiles")
    );
}

fn trace_quest(project: &Project, flags: &str) -> Backtraces {
    let shelf = "$PWD/home/registry/src/index-19/shelf-1.2.0/src";
    project.trace(&format!(
        "mkdir -p {shelf}; cp src/shelf.rs {shelf}/lib.rs
         rustc --edition 2021 {flags} --crate-type rlib --crate-name shelf {shelf}/lib.rs
         rustc --edition 2021 {flags} --extern shelf=libshelf.rlib src/quest.rs -o game"
    ))
}

fn check_quest(flags: &str) {
    let project = Project::new();
    let backtraces = trace_quest(&project, flags);
    let namer = &mut namer();
    let has_lines = flags.contains("debuginfo=2") || flags.contains("line-tables");
    for (size, function, mark) in [
        (10_000, "quest::reserve_seats", "seats"),
        (20_000, "quest::load", "stock"),
        (
            30_000,
            "<quest::Enemy as core::clone::Clone>::clone",
            "clone",
        ),
        (40_000, "quest::load", "tiles"),
    ] {
        let site = if has_lines {
            marked(function, "quest.rs", mark)
        } else {
            function.into()
        };
        let frames = backtraces.frames(namer, size);
        assert_eq!(backtraces.site(namer, size), site, "{frames:#?}");
    }

    let frames = backtraces.frames(namer, 20_000);
    let find = |role| frames.iter().find(|it| it.role == role).unwrap();
    assert!(
        summary(find(Role::Wrapper))
            .0
            .ends_with("GlobalAlloc>::alloc")
    );
    assert_eq!(find(Role::Dependency).package.as_deref(), Some("shelf"));
    assert_eq!(
        find(Role::Dependency).file.as_deref(),
        has_lines.then_some("shelf-1.2.0/src/lib.rs")
    );
    let outermost = frames.iter().rfind(|it| it.role != Role::System).unwrap();
    assert_eq!(summary(outermost), ("quest::main", Role::User));
    assert_eq!(
        frames
            .iter()
            .any(|it| it.file.as_deref() == Some("library/alloc/src/vec/mod.rs")),
        has_lines
    );

    let frames = backtraces.frames(namer, 50_000);
    let inlined = frames.iter().find(|it| it.role == Role::User).unwrap();
    assert_eq!(inlined.package.as_deref(), Some("quest"));
    assert_eq!(
        text(inlined).ends_with(&marked("add_props", "quest.rs", "props")),
        has_lines
    );
}

#[test]
fn rust_with_full_debug_information() {
    check_quest("-Cdebuginfo=2");
    check_quest("-O -Cdebuginfo=2 -Csymbol-mangling-version=v0");
}

#[test]
fn rust_with_line_tables_alone() {
    check_quest("-O -Cdebuginfo=line-tables-only");
}

#[test]
fn rust_with_symbols_alone() {
    check_quest("-O -Cstrip=debuginfo");
    check_quest("-O -Cstrip=debuginfo -Csymbol-mangling-version=v0");
}

#[test]
fn rust_with_split_debug_information() {
    check_quest("-O -Cdebuginfo=2 -Csplit-debuginfo=packed");
    check_quest("-O -Cdebuginfo=2 -Csplit-debuginfo=unpacked");
}

#[test]
fn cargos_records_tell_a_dependency_that_cannot_panic() {
    let project = Project::new();
    project.shell("sed -i /assert/d src/shelf.rs; mkdir deps");
    let backtraces = trace_quest(&project, "-O -Cstrip=debuginfo");
    assert!(
        backtraces
            .site(&mut namer(), 20_000)
            .starts_with("shelf::stock")
    );
    project.shell(
        "rustc --crate-type rlib --emit dep-info=deps/shelf-0a.d $PWD/home/*/*/*/*/src/lib.rs",
    );
    assert_eq!(backtraces.site(&mut namer(), 20_000), "quest::load");
}

#[test]
fn the_users_function_is_kept_when_split_dwarf_is_lost() {
    let project = Project::new();
    let backtraces = trace_quest(&project, "-O -Cdebuginfo=2 -Csplit-debuginfo=packed");
    project.shell("rm -f *.dwp *.dwo");
    assert_eq!(
        backtraces.site(&mut namer(), 50_000).split(' ').next(),
        Some("quest::load")
    );
    let frames = backtraces.frames(&mut namer(), 10_000);
    assert_eq!(
        (frames[0].function.as_deref(), frames[0].role),
        (None, Role::System)
    );
    assert_eq!(frames[1].role, Role::Wrapper);
}
