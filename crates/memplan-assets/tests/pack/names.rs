//! The constants for Rust and for C.

use memplan_assets::build::{Builder, Built};
use memplan_assets::pack::PixelFormat;

use crate::support::{Art, assert_says, position};

/// Each name, with its constant in Rust and the end of that in C99.
const NAMES: [(&str, &str, &str); 15] = [
    ("hero/walk.png", "HERO_WALK", "HERO_WALK"),
    ("hero_walk_2.PNG", "HERO_WALK_2", "HERO_WALK_2"),
    ("__boss – big__.v2.png", "BOSS_BIG_V2", "BOSS_BIG_V2"),
    ("1st floor", "_1ST_FLOOR", "1ST_FLOOR"),
    ("level.json", "LEVEL_JSON", "LEVEL_JSON"),
    ("2º ＨＰ™", "_2O_HP", "2O_HP"),
    ("+.png", "UNNAMED", "UNNAMED"),
    ("❤\u{fe0f} full", "FULL", "FULL"),
    ("a*/ \"b\"\\\n#error\u{202e}??/", "A_B_ERROR", "A_B_ERROR"),
    ("e\u{301}pe\u{301}e.png", "ÉPÉE", "u00C9Pu00C9E"),
    ("勇者.png", "勇者", "u52C7u8005"),
    ("u52C7u8005", "U52C7U8005", "U52C7U8005"),
    ("меч", "МЕЧ", "u041Cu0415u0427"),
    ("ሰይፍ", "ሰይፍ", "u1230u12EDu134D"),
    ("𠮷", "𠮷", "x020BB7"),
];

fn with_images<'a>(names: impl IntoIterator<Item = &'a str>) -> Built {
    let mut builder = Builder::new();
    let group = builder.group("cave", PixelFormat::Rgb565);
    for name in names {
        group.image(name, 1, 1, [0; 4]);
    }
    builder.build().unwrap()
}

#[test]
fn a_constant_is_the_same_whatever_else_is_in_the_pack() {
    let all = with_images(NAMES.map(|(name, ..)| name)).constants();
    for (name, constant, _) in NAMES {
        let line = format!("pub const {constant}: &str = {name:?};");
        assert_says(with_images([name]).constants(), &line);
        assert_says(&all, &line);
    }
    assert!(!all.contains("mod animations"));
}

#[test]
fn a_clash_names_both_files() {
    let art = Art::new();
    art.png("hero-run.png", 1, 1, position)
        .png("hero_run.png", 1, 1, position);
    let built = art.build("").unwrap();
    let error = built.try_constants().unwrap_err();
    for file in ["hero-run.png", "hero_run.png"] {
        assert_says(&error, &art.path(file).display().to_string());
    }
    assert_says(&error, "would share the constant `HERO_RUN`");
    assert_eq!(
        built.constants(),
        format!("compile_error!({:?});\n", error.to_string())
    );
    assert_eq!(built.c_header("art"), Err(error));
}

#[test]
fn names_that_a_compiler_would_take_for_one_clash() {
    for pair in [
        ["é", "e\u{301}"],
        ["Меч", "меч"],
        ["🙂", "🙁"],
        ["a.png", "a"],
    ] {
        assert_says(
            with_images(pair).try_constants().unwrap_err(),
            "would share",
        );
    }
}

#[test]
fn a_prefix_for_c_starts_with_a_letter() {
    let built = with_images(["bat"]);
    for (prefix, constant) in [
        ("my-art", " MY_ART_IMAGE_BAT = 0"),
        ("8bit", " PACK_8BIT_IMAGE_BAT = 0"),
    ] {
        assert_says(built.c_header(prefix).unwrap(), constant);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn compilers_find_each_name_under_its_constant() {
    let built = with_images(NAMES.map(|(name, ..)| name));
    let mut rust = built.constants();
    let mut c = "#include \"art.h\"\n#include \"art.h\"\n".to_owned();
    let mut c11 = c.clone();
    crate::support::with_pack(built.bytes(), |pack| {
        for number in 0..pack.image_count() {
            let (name, _) = pack.image_at(number).unwrap();
            let (_, constant, in_c99) = NAMES.iter().find(|entry| entry.0 == &*name).unwrap();
            let check = |constant: &str| {
                format!("typedef char is_{number}[ART_IMAGE_{constant} == {number} ? 1 : -1];\n")
            };
            rust += &format!(
                "const _: () = assert!(matches!(images::{constant}.as_bytes(), {:?}));\n",
                name.as_bytes()
            );
            c += &check(in_c99);
            c11 += &check(constant.trim_start_matches('_'));
        }
    });
    c += "typedef char counts[ART_NUM_GROUPS == 1 && ART_GROUP_CAVE == 0 && ART_NUM_BLOBS == 0 ? 1 : -1];\n";
    let art = Art::new();
    art.write("art.h", built.c_header("art").unwrap())
        .write("art.rs", rust)
        .write("old.c", c)
        .write("new.c", c11);
    let strictly = "-fsyntax-only -Wall -Wextra -pedantic -Werror";
    for command in [
        "rustc --crate-type=lib --emit=metadata art.rs".to_owned(),
        format!("cc {strictly} -std=c99 old.c"),
        format!("cc {strictly} -std=c11 old.c new.c"),
        format!("c++ {strictly} -std=c++98 -xc++ old.c"),
        format!("c++ {strictly} -std=c++20 -xc++ old.c new.c"),
    ] {
        let (program, arguments) = command.split_once(' ').unwrap();
        let ran = std::process::Command::new(program)
            .args(arguments.split(' '))
            .current_dir(art.path(""))
            .output()
            .unwrap();
        assert!(
            ran.status.success(),
            "{command}: {}",
            String::from_utf8_lossy(&ran.stderr)
        );
    }
}
