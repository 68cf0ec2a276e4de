use serde_json::{Value, json};

use super::elf::*;
use super::{DTCM, SRAM, two_maps};
use crate::support::*;

const FLASH: u64 = 0x0800_0000;
const AFTER_MAP: u64 = DTCM + 0x100 + 32 * KIB;
const TOP: u64 = DTCM + 128 * KIB;

/// The program of `two_maps`, with a static of `samples` bytes at the end of its `.bss`.
fn firmware(samples: u64) -> Elf {
    let data = Section {
        loaded_at: FLASH + 5004,
        ..section(".data", DATA, DTCM, 0x100)
    };
    Elf {
        sections: vec![
            section(".text", CODE, FLASH, 4000),
            section(".rodata", CONSTANTS, FLASH + 4000, 1000),
            section(".init_array", INIT_ARRAY, FLASH + 5000, 4),
            data,
            section(".bss", BSS, DTCM + 0x100, 32 * KIB + 64 + samples),
            section(".sram", BSS, SRAM, 129 * KIB),
            section(".debug_info", DEBUG, 0, 9000),
        ],
        symbols: vec![
            ("FONT", FLASH + 4000, 1000),
            ("_ZN5audio6volumeE", DTCM, 4),
            ("fast_bytes", DTCM + 0x100, 32 * KIB),
            ("rx_ring", AFTER_MAP, 64),
            ("__rx_ring_alias", AFTER_MAP, 64),
            (
                "_ZN4game7SAMPLES17h0123456789abcdefE",
                AFTER_MAP + 64,
                samples,
            ),
            ("slow_bytes", SRAM, 129 * KIB),
            ("_stack_end", AFTER_MAP + 64 + samples, 0),
            ("_stack_start", TOP, 0),
        ],
        is_big_endian: false,
    }
}

fn folder_with(elf: &Elf) -> Folder {
    let folder = Folder::of(&[&two_maps(), &two_maps()]);
    folder.write("elf", elf.bytes());
    folder
}

fn each(list: &Value, fields: &[&str]) -> Value {
    let items = list.as_array().unwrap().iter();
    items
        .map(|it| Value::from_iter(fields.iter().map(|&key| it[key].clone())))
        .collect()
}

#[test]
fn every_byte_is_in_one_part_of_one_bank() {
    for is_big_endian in [false, true] {
        let folder = folder_with(&Elf {
            is_big_endian,
            ..firmware(20 * KIB)
        });
        let elf = &folder.json("report a --elf elf")["elf"];
        assert_eq!(
            [&elf["flash"], &elf["data"], &elf["bss"]],
            [5260, 256, 21 * KIB + 64]
        );
        let banks = json!([
            ["0x8000000", null, 5260],
            ["Fast", null, 53_568],
            ["Slow", null, 129 * KIB]
        ]);
        assert_eq!(each(&elf["banks"], &["name", "size", "placed"]), banks);
        let parts = json!([
            [".data", "data", 256],
            [".bss", "bss", 20 * KIB + 64],
            ["Fast", "map", 32 * KIB],
            ["stack", "stack", 128 * KIB - 53_568],
        ]);
        assert_eq!(
            each(&elf["banks"][1]["parts"], &["name", "kind", "size"]),
            parts
        );
        let statics = [0, 1, 2].map(|it| each(&elf["banks"][it]["statics"], &["name", "size"]));
        let fast = json!([
            ["game::SAMPLES", 20 * KIB],
            ["rx_ring", 64],
            ["audio::volume", 4]
        ]);
        assert_eq!(statics, [json!([]), fast, json!([["slow_bytes", KIB]])]);
    }
}

#[test]
fn the_text_has_the_banks_as_they_were_declared() {
    let banks = "--bank DTCM=0x20000000:128k --bank ITCM=0:64k";
    folder_with(&firmware(20 * KIB)).run(&format!("report a --elf elf --top 1 {banks}")).says(0, &[
        "5,260 B of flash, 256 B of data and 21,568 B of bss. The stack has 77,504 B, by _stack_end and",
        "Bank `ITCM`: 0 B placed, of 65,536 B Bank `0x8000000`: 5,260 B placed; its size is not recorded",
        "0x0800138c 256 image .data Bank `DTCM`: 53,568 B placed, of 131,072 B",
        "0x20008140 20,480 .bss game::SAMPLES and 2 more Bank `Slow`",
        "note: an ELF file does not record banks",
    ]);
}

#[test]
fn the_stack_is_found_by_the_names_of_each_family_of_scripts() {
    let stack = |section: Option<Section>, symbols: &[(&'static str, u64)]| {
        let mut elf = firmware(0x100);
        elf.sections.extend(section);
        elf.symbols = Vec::from_iter(symbols.iter().map(|&(name, value)| (name, value, 0)));
        let report = folder_with(&elf).json("report a --elf elf");
        let (stack, bank) = (&report["elf"]["stack"], &report["elf"]["banks"][1]);
        json!([
            stack["size"],
            stack["is_minimum"],
            bank["placed"].as_u64().unwrap() - 33_344
        ])
    };
    let reserved = |name| Some(section(name, BSS, TOP - 4 * KIB, 4 * KIB));
    let cube = [("_estack", TOP + 64 * KIB), ("_Min_Stack_Size", KIB)];
    assert_eq!(
        stack(reserved("._user_heap_stack"), &cube),
        json!([KIB, true, 4 * KIB])
    );
    let pico = [
        ("__StackLimit", TOP - 9000),
        ("__StackBottom", TOP - 2000),
        ("__StackTop", TOP),
    ];
    assert_eq!(stack(None, &pico), json!([2000, false, 0]));
    for ends in [
        [("_sstack", TOP), ("_estack", TOP - 512)],
        [("_estack", TOP), ("_sstack", TOP - 512)],
    ] {
        assert_eq!(
            stack(reserved(".stack"), &ends),
            json!([512, false, 4 * KIB])
        );
    }
    assert_eq!(
        stack(reserved(".stack"), &[]),
        json!([4 * KIB, false, 4 * KIB])
    );
    for unknown in [
        &[("_estack", TOP)][..],
        &[("__StackLimit", DTCM), ("__StackTop", TOP)],
    ] {
        assert_eq!(stack(None, unknown), json!([null, null, 0]));
    }
}

#[test]
fn what_the_files_do_not_say_is_not_recorded() {
    let folder = folder_with(&Elf {
        symbols: Vec::new(),
        ..firmware(KIB)
    });
    let mut unlocated = two_maps();
    unlocated["map"]["storage"] = json!(null);
    folder.write("a", unlocated.to_string());
    folder.run("report a --elf elf").says(
        0,
        &[
            "34,880 B of bss. The stack is not recorded",
            "the address of map `Fast` is not recorded",
            "the statics are not recorded",
        ],
    );
    // Or the baseline's map would hide the growth of a static.
    folder.write("new", firmware(2 * KIB).bytes());
    (folder.run("check b --elf new --baseline a --baseline-elf elf"))
        .says(1, &["bss takes", "up 1,024 B"]);

    folder.write("rules", "[elf]\nstatic.limit = 9\nstack.least = 9");
    let causes = [
        "no record of its statics, which a rule names",
        "no record of the stack's size",
    ];
    folder
        .run("check b --elf elf --rules rules")
        .says(1, &causes);
    folder
        .run("check b --rules rules")
        .says(1, &["no record of what the linker placed (--elf)"]);
}

#[test]
fn each_figure_passes_at_its_limit_and_fails_a_byte_past_it() {
    let folder = folder_with(&firmware(20 * KIB));
    for (rule, [passes, fails], message) in [
        (
            "elf.flash.limit",
            [5260, 5259],
            "flash takes 5,260 B, over its limit of 5,259",
        ),
        ("elf.data.limit", [256, 255], "data takes 256 B"),
        ("elf.bss.limit", [21_568, 21_567], "bss takes 21,568 B"),
        (
            "elf.static.limit",
            [20_480, 20_479],
            "`game::SAMPLES` is a static of 20,480 B",
        ),
        (
            "elf.stack.least",
            [77_504, 77_505],
            "the stack 77,504 B, under its least of 77,505 B",
        ),
        (
            "bank.Fast.limit",
            [53_568, 53_567],
            "`Fast` has 53,568 B placed in it",
        ),
    ] {
        for (bytes, code, phrase) in [(passes, 0, "no rule broken"), (fails, 1, message)] {
            folder.write("rules", format!("{rule} = {bytes}"));
            folder
                .run("check a --elf elf --rules rules")
                .says(code, &[phrase]);
        }
    }
    for (rules, cause) in [
        (
            "[bank.Fats]\nlimit = 1",
            "rules:1: there is no bank called `Fats`; did you mean `Fast`?",
        ),
        ("[elf]\nflash = 1", "rules:2: `flash`: write `flash.limit`"),
        ("[elf]\nstack.limit = 1", "write `stack.least`"),
    ] {
        folder.write("rules", rules);
        folder
            .run("check a --elf elf --rules rules")
            .refuses(&[cause]);
    }
}

#[test]
fn a_larger_build_fails_against_its_baseline() {
    let folder = folder_with(&firmware(20 * KIB));
    let mut larger = firmware(21 * KIB);
    larger.sections[2].size += 8;
    folder.write("new", larger.bytes());
    let check = |more: &str| {
        folder.run(&format!(
            "check b --elf new --baseline a --baseline-elf elf{more}"
        ))
    };
    check("").says(
        1,
        &[
            "larger build: flash takes 5,268 B, up 8 B from 5,260 B",
            "bss takes 22,592 B, up 1,024 B from 21,568 B; see game::SAMPLES",
        ],
    );
    check(" --tolerance 1k").says(0, &["passed"]);
    folder.write(
        "rules",
        "elf.flash.tolerance = 8\nelf.bss.tolerance = '5%'\nbank.Fast.tolerance = 1000",
    );
    let ran = check(" --rules rules");
    ran.says(1, &["`Fast` has 54,592 B placed in it, up 1,024 B"])
        .omits("takes");
    folder
        .run("check b --elf elf --baseline a --baseline-elf new")
        .says(0, &["passed"]);
    (folder.run("check b --elf new --baseline a"))
        .says(0, &["not recorded: what the linker placed in the baseline"]);
}

#[test]
fn calls_that_went_deeper_than_the_stack_fail_a_strict_check() {
    let mut elf = firmware(KIB);
    elf.symbols[7].1 = TOP - 1696;
    let cause = "`call stack` peaked at 1,700 B, and the linker gives the stack 1,696 B";
    let folder = folder_with(&elf);
    folder
        .run("check a --elf elf")
        .says(0, &["--strict would fail", cause]);
    folder.run("check a --elf elf --strict").says(1, &[cause]);
}

#[test]
fn names_from_the_program_stay_text() {
    let mut elf = firmware(KIB);
    (elf.sections[4].name, elf.symbols[5].0) = (AWKWARD, AWKWARD);
    let folder = folder_with(&elf);
    folder.write("rules", "elf.static.limit = 1");
    for command in [
        "report a",
        "report a --json",
        "check a --rules rules",
        "check a --rules rules --markdown",
    ] {
        let mut command = folder.command(&format!("{command} --elf elf"));
        let ran = Ran::from(command.env("CLICOLOR_FORCE", "1").output().unwrap());
        assert!(ran.out.contains("</text>"), "{}", ran.out);
        ran.omits("a\u{1b}").omits("\u{202e}");
    }
}

#[test]
fn a_file_that_would_take_too_long_to_read_is_refused() {
    let long_name = &*"x".repeat(10_000).leak();
    let [mut segments, mut named, mut shared] = [KIB; 3].map(firmware);
    (segments.sections).resize(2000, section(".more", DEBUG, 0, 0));
    named.sections[4].name = long_name;
    // Each of these symbols is then given the first one's name.
    shared.symbols = [(long_name, 0x1234_5678, 0)].into();
    shared.symbols.resize(2000, ("", 0x1234_5678, 0));
    let mut shared = shared.bytes();
    let address = 0x1234_5678_u32.to_le_bytes();
    let first = shared.windows(4).position(|it| it == address).unwrap() - 4;
    (1..2000).for_each(|index| shared.copy_within(first..first + 4, first + 16 * index));

    let folder = folder_with(&segments);
    (folder.run("report a --elf elf")).refuses(&["it has 2000 segments"]);
    for bytes in [named.bytes(), shared] {
        folder.write("elf", bytes);
        (folder.run("report a --elf elf")).refuses(&["its names are too long"]);
    }
}

#[test]
fn a_file_that_is_not_this_programs_is_refused() {
    let (good, mut other) = (firmware(KIB).bytes(), firmware(KIB));
    other.symbols[2].2 -= 16;
    let object = [&good[..16], &[1], &good[17..]].concat();
    let folder = folder_with(&other);
    for (bytes, cause) in [
        (
            other.bytes(),
            "not the build that made the capture: map `Fast` would lie across `fast_bytes`",
        ),
        (b":10000000".to_vec(), "not an ELF file"),
        (good[..good.len() - 100].to_vec(), "a damaged ELF file"),
        (object, "not a linked program"),
    ] {
        folder.write("bad", bytes);
        folder.run("report a --elf bad").refuses(&["bad: ", cause]);
    }
    folder.write("elf", good);
    folder.run("report a --elf .").refuses(&["not a file"]);
    folder
        .run("report a --elf elf --svg elf")
        .refuses(&["this is the input"]);
    (folder.run("report a --elf elf --bank A=0:64k --bank B=32k:1k"))
        .refuses(&["banks `A` and `B` overlap"]);
    folder
        .run("report a --elf elf --bank A=64k")
        .says(2, &["expected NAME=START:SIZE"]);
}
