use crate::support::{Folder, line_of};

#[test]
fn the_same_run_succeeds_under_the_budget_that_it_is_said_to_need() {
    let folder = Folder::with("budget");
    for checks in ["", "--checked"] {
        let ran = folder.run(&format!("{checks} ./budget fragment"));
        let needs = folder.capture()["process"]["needs"].as_u64().unwrap();
        ran.exits(0)
            .says(&["needs a budget of", &format!("--budget {}k", needs / 1024)]);
        let measured = folder.heap();
        let [reached, peak] = ["high_water", "peak"].map(|it| measured[it].as_u64().unwrap());
        for budget in [needs, reached] {
            folder
                .run(&format!("{checks} --budget {budget} ./budget fragment"))
                .exits(0);
            assert_eq!(folder.heap()["peak"], peak);
        }
        folder
            .run(&format!("{checks} --budget {peak} ./budget fragment"))
            .exits(3);
    }
}

#[test]
fn a_blown_budget_names_the_request_and_the_program_goes_on() {
    let folder = Folder::with("budget");
    folder.run("--budget 1M ./budget exceed").exits(0).says(&[
        "the budget of 1,048,576 B was blown: exceed at",
        &line_of("budget", "too much"),
        "asked for 500,000 B with 600,000 B in use",
        "600,000 B in 1 block",
        "malloc refused 3 requests",
    ]);
    folder.shell("memplan check run.json").exits(1);
}

#[test]
fn a_limit_on_address_space_is_nearly_all_available() {
    let folder = Folder::with("budget");
    let ran = folder.shell("ulimit -v 400000; memplan run ./budget large");
    ran.exits(0).says(&["more than the system"]);
}

#[test]
fn every_other_command_reads_the_capture() {
    let folder = Folder::with("budget");
    let ran = folder.run("./budget fragment");
    assert_eq!(
        folder.shell("memplan report run.json").exits(0).out,
        ran.err
    );
    for command in [
        "report run.json --html page --chrome tracks",
        "fit run.json",
        "diff run.json run.json",
        "check run.json --baseline run.json",
    ] {
        folder.shell(&format!("memplan {command}")).exits(0);
    }
}
