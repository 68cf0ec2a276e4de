use super::*;

fn check(folder: &Folder, rules: &str, arguments: &str) -> Ran {
    folder.write("rules.toml", rules);
    folder.run(&format!("check --rules rules.toml {arguments}"))
}

#[test]
fn limits_are_exact_and_need_no_baseline() {
    let folder = Folder::of(&[&resident(
        game([heap(2 * MIB, 512), tag("ai", 0, 50)]),
        3 * MIB,
    )]);
    for (key, enough, too_little) in [
        ("region.heap.limit", "'2M'", "2_097_151"),
        ("region.heap.end.limit", "0x200", "'511 B'"),
        ("tag.ai.limit", "'1 KiB'", "1023"),
        ("tag.ai.allocations.limit", "50", "49"),
        ("process.limit", "'4MB'", "'4095k'"),
        ("process.unaccounted", "'2M'", "'0.5M'"),
    ] {
        check(&folder, &format!("{key} = {enough}"), "a").says(0, &["no rule broken"]);
        check(&folder, &format!("{key} = {too_little}"), "a").says(1, &["limit", "failed"]);
    }
}

#[test]
fn a_tolerance_is_its_own_regions_and_replaces_the_command_lines() {
    let run = |more: u64| {
        game([
            heap(1000 + more, 100 + more),
            outside("fx", "arena", 1000 + more),
        ])
    };
    let folder = Folder::of(&[&run(0), &run(50)]);
    let ran = check(
        &folder,
        "[region.heap]\ntolerance = 50",
        "b --strict --baseline a",
    );
    ran.omits("`heap` ")
        .says(1, &["grew: `fx`", "1 region grew"]);
    let ran = check(
        &folder,
        "[region.fx]\ntolerance = '4%'",
        "b --baseline a --tolerance 5%",
    );
    ran.says(
        1,
        &["grew: `fx`", "up to 1,040 B is allowed", "1 region grew"],
    );
    // A figure that a rule names is judged without --strict.
    let ran = check(
        &folder,
        "[region.heap]\nend.tolerance = 49",
        "b --baseline a --tolerance 5%",
    );
    ran.says(1, &["failed: more held at the end"]);
}

#[test]
fn only_a_rule_has_resident_memory_or_the_call_stack_judged() {
    let run = |size| resident(game([outside("call stack", "calls", size)]), size);
    let folder = Folder::of(&[&run(MIB), &run(5 * MIB)]);
    check(&folder, "", "b --strict --baseline a").says(0, &["passed"]);
    check(&folder, "process.tolerance = '2M'", "b --baseline a")
        .says(1, &["resident memory peaked"]);
    check(&folder, "process.tolerance = '4M'", "b --baseline a").says(0, &["passed"]);
    check(&folder, "region.'call stack'.limit = '2M'", "b").says(1, &["over its limit"]);
}

#[test]
fn rules_accept_a_drivers_memory_children_a_short_run_and_a_new_region() {
    let old = process(50, 1000, json!({}));
    let mut new = resident(
        process(50, 100, json!({"unmeasured_children": 2})),
        200 * MIB,
    );
    new["regions"]
        .as_array_mut()
        .unwrap()
        .push(outside("fx", "arena", 5));
    let rules = [
        "process.unaccounted = '200M'",
        "process.unmeasured_children = 2",
        "process.shorter_by = '90%'",
        "region.fx.limit = 5",
    ];
    let folder = Folder::of(&[&old, &new]);
    let all = rules.join("\n");
    check(&folder, &all, "b --strict --baseline a").says(0, &["passed"]);
    for rule in rules {
        check(&folder, &all.replace(rule, ""), "b --strict --baseline a").says(1, &["failed"]);
    }
}

#[test]
fn a_rule_for_what_was_not_recorded_fails() {
    let folder = Folder::of(&[&game([heap(1, 0)]), &game([])]);
    for rule in [
        "process.limit",
        "process.unaccounted",
        "process.unmeasured_children",
        "region.heap.allocations.limit",
        "region.heap.growth.limit",
    ] {
        check(&folder, &format!("{rule} = 5"), "a")
            .says(1, &["no record of", "which a rule names"]);
    }
    check(&folder, "region.heap.limit = 5", "b --baseline a").says(1, &["not in this run"]);
}

#[test]
fn a_mistake_names_its_line() {
    let folder = Folder::of(&[
        &game([heap(1, 0), tag("physics", 0, 0)]),
        &unfinished("signal"),
    ]);
    for (rules, line, phrase) in [
        (
            "[region.haep]",
            2,
            "no region called `haep`; did you mean `heap`?",
        ),
        (
            "[region.physics]",
            2,
            "it is a tag, so write [tag.\"physics\"]",
        ),
        ("[tag.zzz]\nlimit = 1", 2, "expected one of `physics`"),
        ("[regions.heap]", 2, "did you mean `region`?"),
        ("[region.heap]\n\nlimt = 5", 4, "did you mean `limit`?"),
        (
            "[region.heap]\nend.tolerence = 5",
            3,
            "did you mean `tolerance`?",
        ),
        ("[region.heap]\nend = 5", 3, "write `end.limit`"),
        ("[region]\nlimit = 5", 3, "belongs under [region.NAME]"),
        ("[[region]]\nname = 'heap'", 2, "single brackets"),
        ("[region.heap]\nlimit = 8M", 3, "`limit = 8M`"),
        ("[region.heap]\nlimit = 'lots'", 3, "a size"),
        ("[region.heap]\nlimit = '5%'", 3, "cannot be a percentage"),
        ("[region.heap]\nlimit = -1", 3, "from 0 up"),
        ("[region.heap]\ntolerance = 0.05", 3, "\"5%\""),
        ("[region.heap]\nlimit = 1\nlimit = 2", 4, "duplicate"),
        ("[process]\nmay_exit = 'yes'", 3, "true or false"),
        ("[process]\nshorter_by = 5", 3, "a percentage"),
    ] {
        let ran = check(&folder, &format!("# Budgets\n{rules}\n"), "a");
        ran.refuses(&[&format!("rules.toml:{line}: "), phrase]);
    }
    folder.run("check a --rules absent").refuses(&["absent: "]);
    // The crash is the news, not the tag that the run never came to.
    check(&folder, "[tag.physics]", "b").says(1, &["did not finish"]);
}

#[test]
fn rules_may_be_saved_as_windows_saves_them() {
    let folder = Folder::of(&[&game([tag("héros", 0, 0)])]);
    let text = "\u{feff}[tag.\"héros\"]\r\nlimit = 5\r\n";
    let wide = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), wide] {
        folder.write("rules", bytes);
        (folder.run("check a --rules rules"))
            .says(1, &["`héros` peaked at 1,024 B, over its limit of 5"]);
    }
}
