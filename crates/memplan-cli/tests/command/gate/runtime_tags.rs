use super::*;

/// A game whose systems have these names and peaks, and in which `untagged` has that peak.
fn systems<'a>(untagged: u64, peaks: impl IntoIterator<Item = (&'a str, u64)>) -> Value {
    let fields = |peak| json!({"runtime": true, "used": peak});
    let systems = peaks.into_iter();
    let systems = systems.map(|(name, peak)| with(outside(name, "tag", peak), fields(peak)));
    game(systems.chain([outside("untagged", "tag", untagged), heap(KIB, 0)]))
}

#[test]
fn one_baseline_allows_for_the_scheduler_and_for_small_systems_that_come_and_go() {
    let old = systems(MIB, [("game::a", KIB), ("game::old", KIB)]);
    let new = systems(
        MIB + 100 * KIB,
        [("game::a", 17 * KIB), ("game::new", 16 * KIB)],
    );
    strict_passes(&old, &new);
    for (name, peak) in [("game::a", 17 * KIB + 1), ("game::new", 16 * KIB + 1)] {
        let folder = Folder::of(&[&old, &systems(MIB, [(name, peak)])]);
        (folder.run("check b --baseline a")).says(1, &[name, "1 region grew"]);
    }
    let mut exact = old.clone();
    exact["regions"][3]["peak"] = json!(KIB + 1);
    (Folder::of(&[&old, &exact]).run("check b --baseline a")).says(1, &["`heap`"]);
}

#[test]
fn the_text_has_the_systems_that_grew_most_and_counts_the_rest_by_crate() {
    let names = Vec::from_iter((0..30).map(|it| format!("crate{}::system{it}", it / 20)));
    let run = |step| systems(0, (names.iter().zip(1..)).map(|(it, n)| (&**it, n * step)));
    let folder = Folder::of(&[&run(1), &run(MIB)]);
    let rest = "22 more tags, which --json lists: 20 in `crate0`, 2 in `crate1`";
    for (flag, label) in [("", "--strict would fail: "), (" --strict", "")] {
        folder.run(&format!("check b --baseline a{flag}")).says(
            1,
            &[
                "grew: `crate1::system22`",
                &format!("grew: {rest}"),
                "`crate1::system29` held",
                &format!("{label}more held at the end: {rest}"),
                "30 regions grew",
            ],
        );
    }
}
