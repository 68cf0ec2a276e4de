use serde_json::json;

use crate::support::*;

/// A capture as a recorder writes it, with a line for each region.
fn streamed(peak: u64) -> String {
    let timeline = json!({"timeline": Vec::from_iter(1000..1060)});
    let regions = ["frame", "call stack", "level"];
    let regions = regions.map(|name| with(region(name, "Arena", 64 * KIB, peak), timeline.clone()));
    let mut capture = capture(regions);
    capture.as_object_mut().unwrap().remove("format");
    let fields = capture.to_string().replace("{\"budget\"", "\n{\"budget\"");
    format!("{{\"format\":\"memplan-capture\",{}\n", &fields[1..])
}

fn stamped(text: &str, stamp: impl Fn(usize) -> String) -> String {
    let lines = text.lines().enumerate();
    (lines.map(|(index, line)| format!("{}{line}\r\n", stamp(index)))).collect()
}

fn wrapped(text: &str, width: usize) -> String {
    let rows = text.lines().flat_map(|it| it.as_bytes().chunks(width));
    (rows.map(|it| format!("{}\r\n", str::from_utf8(it).unwrap()))).collect()
}

#[test]
fn a_capture_reads_the_same_whatever_a_terminal_adds() {
    let folder = Folder::of(&[]);
    folder.write("plain", streamed(1234));
    let expected = folder.run("report plain").out;
    let log = format!("boot {{ok}}\ncapture: {}bye \"}}\n", streamed(1234));
    let texts = [
        log.clone(),
        log.replace('\n', "\r\n"),
        log.replace('\n', "\r\r\n"),
        log.replace('\n', "\r\0\n"),
        log.replace('\n', "\r"),
        log.replace('\n', "\n\n"),
        log.replace("\nbye", "bye"),
        log.replace("1030", "10\u{13}\u{11}30"),
        format!("\u{1b}]0;a title that never ends\n{log}"),
        stamped(&log, |it| format!("[12:00:0{it}.{}] ", 998 + it)),
        stamped(&log, |it| format!("[{:>8}.000] ", 8 + it)),
        stamped(&log, |it| format!("12:00:00.{it:03} -> ")),
        stamped(&log, |_| "00> ".to_owned()),
        stamped(&log, |it| format!("\u{1b}[0m\u{1b}[0;32mI ({it}) app: ")),
        wrapped(&log, 80),
        wrapped(&log, 132),
    ];
    let noisy = [&b"\0\xf8\x80\xe2"[..], b"\xff\xfe\xfd", b"\xfe\xff"];
    let noisy = noisy.map(|noise| [noise, streamed(1234).as_bytes(), noise].concat());
    let utf16 = format!("\u{feff}{log}");
    let utf16 = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let logs = texts.map(String::into_bytes).into_iter();
    for log in logs.chain(noisy).chain([utf16]) {
        folder.write("log", &log);
        let (ran, log) = (folder.run("report log"), String::from_utf8_lossy(&log));
        assert_eq!((&ran.out, ran.err.as_str()), (&expected, ""), "{log}");
    }
}

#[test]
fn of_several_the_last_whole_one_is_used_and_every_command_says_so() {
    let folder = Folder::of(&[]);
    let (first, second, cut) = (streamed(100), streamed(200), &streamed(300)[..400]);
    folder.write("log", format!("boot\n{first}{cut}boot\n{second}{cut}"));
    let note = "note: log: of its 4 captures, the last whole one is used, from line 8; the one after it is cut short";
    for command in ["report log", "fit log", "diff log log", "check log"] {
        folder.run(command).says(0, &[note]);
    }
    let report = folder.json("report log");
    assert_eq!(report["regions"][0]["peak"], 200);
    assert_eq!(
        report["log"],
        json!({"captures": 4, "line": 8, "broken_after": 1})
    );
    (folder.run("check log --strict")).says(1, &["the log's last capture is cut short"]);

    folder.write("log", format!("{cut}{first}{second}"));
    folder
        .run("check log --strict")
        .says(0, &["of its 3 captures"]);
}

#[test]
fn a_capture_that_was_interrupted_is_never_pieced_together() {
    let (folder, good) = (Folder::of(&[]), streamed(100));
    for (damaged, line) in [
        (good[..400].to_owned(), 3),
        (
            format!("{}\nboot\n", &good[..good.find("1030").unwrap()]),
            4,
        ),
        (good.replacen("1030", "10\n30", 1), 4),
        (good.replacen("1030", "1042\r\n30", 1), 4),
        (good.replacen("1030", "10\u{0}0", 1), 3),
        (good.replacen("frame: Arena", "fr\u{fffd}me: Arena", 1), 3),
        (good.replacen('\n', "\ntick\n", 1), 3),
    ] {
        folder.write("log", format!("boot\n{damaged}"));
        let cause =
            "log: a log with no whole capture: its capture, from line 2, is cut short or damaged";
        folder
            .run("report log")
            .refuses(&[cause, &format!("near line {line}")]);
    }
}

#[test]
fn a_whole_capture_that_cannot_be_used_does_not_give_way_to_an_earlier_one() {
    let folder = Folder::of(&[]);
    let newer = streamed(100).replace("\"version\":1", "\"version\":2");
    folder.write("log", streamed(100) + &newer);
    (folder.run("report log")).refuses(&["the capture from line 5: a version 2 capture"]);
}

/// Anything quadratic would take hours.
#[test]
fn a_log_of_many_broken_captures_is_read_once() {
    let folder = Folder::of(&[]);
    let broken = "{\"format\":\"memplan-capture\",\"regions\":[".repeat(20_000);
    folder.write("log", streamed(100) + &broken);
    (folder.run("report log")).says(0, &["the 20,000 after it are cut short"]);
}
