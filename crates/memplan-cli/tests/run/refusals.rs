//! Programs that cannot be measured, and bad options.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};

use crate::support::Folder;

#[test]
fn a_program_that_cannot_be_measured_gets_the_reason() {
    let folder = Folder::with("own_malloc");
    folder.compile(
        "plugin",
        "-DSIZE=1 -static -nostdlib -Wl,-e,load,--defsym,malloc=0 -o static",
    );
    let mut foreign = fs::read(folder.path("own_malloc")).unwrap();
    foreign[18] = 183; // The machine field, set to AArch64.
    folder.executable("foreign", foreign);
    folder.executable("script", "#! ./static -x\n");
    fs::write(folder.path("text"), "").unwrap();
    for (program, status, reason) in [
        ("no-such-program", 127, "no such program"),
        ("./missing", 127, "no such program"),
        ("./text", 126, "not an executable file"),
        ("/", 126, "not an executable file"),
        ("./static", 126, "statically linked"),
        (
            "./script",
            126,
            "interpreter ./static: it is statically linked",
        ),
        ("./foreign", 126, "another architecture"),
        ("./own_malloc", 126, "its own malloc"),
        ("env ./own_malloc", 2, "its own malloc"),
    ] {
        let ran = folder.run(program);
        assert_eq!(ran.exits(status).says(&[reason]).err.lines().count(), 1);
        assert!(!folder.path("run.json").exists());
    }
    folder
        .run("env ./static")
        .says(&["nothing was measured", "statically linked"]);
}

#[test]
fn a_setuid_program_is_refused_only_if_it_changes_the_user() {
    let folder = Folder::with("process");
    let path = folder.path("process");
    // Only root can give a file away.
    let is_anothers =
        chown(&path, Some(65_534), None).is_ok() && rustix::process::getuid().is_root();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o4755)).unwrap();
    let (status, phrase) = if is_anothers {
        (126, "setuid")
    } else {
        (0, "needs a budget")
    };
    folder.run("./process hog").exits(status).says(&[phrase]);
}

#[test]
fn bad_options_are_refused_before_the_program_starts() {
    let folder = Folder::new();
    for (options, reason) in [
        ("--budget 10%", "expected a size"),
        ("--budget 17G", "at most 16 GiB"),
        ("--trace missing/calls", "cannot write there"),
        ("--trace /proc/calls", "cannot write there"),
        ("--trace run.json", "two outputs"),
    ] {
        folder
            .run(&format!("{options} touch ran"))
            .exits(2)
            .says(&[reason]);
        assert!(!folder.path("ran").exists());
    }
    let ran = folder.shell("memplan run -o /proc/run.json touch ran");
    ran.exits(2).says(&["cannot write there"]);
    assert!(!folder.path("ran").exists());
}
