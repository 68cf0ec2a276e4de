//! `memplan watch`, asked as a browser would ask it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const CAPTURE: &str = include_str!("../fixtures/version-1.json");

struct Watcher {
    child: Child,
    address: String,
}

struct Answer {
    status: u16,
    head: String,
    body: String,
}

fn watch(path: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_memplan"));
    command.arg("watch").arg(path);
    command
}

impl Watcher {
    fn start(path: &Path) -> Self {
        let mut child = watch(path)
            .arg("--port=0")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let address = line
            .split_once("http://")
            .unwrap()
            .1
            .trim_end()
            .trim_end_matches('/')
            .to_owned();
        assert!(address.starts_with("127.0.0.1:"), "{line}");
        Self { child, address }
    }

    fn ask(&self, request: &str, headers: &str) -> Answer {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(
            stream,
            "{request} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n"
        )
        .unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer {
            status: head[9..12].parse().unwrap(),
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }

    fn get(&self, path: &str) -> Answer {
        self.ask(
            &format!("GET {path}"),
            &format!("Host: {}\r\n", self.address),
        )
    }

    fn wait_for(&self, words: &str) -> Answer {
        let started = Instant::now();
        loop {
            let answer = self.get("/data");
            if answer.body.contains(words) {
                return answer;
            }
            assert!(
                started.elapsed() < Duration::from_secs(120),
                "no {words} came"
            );
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn write_run(path: &Path, program: &str) {
    let mut capture: serde_json::Value = serde_json::from_str(CAPTURE).unwrap();
    capture["program"] = program.into();
    let text = capture.to_string();
    memplan::foreign::output::write_file(path, |file| file.write_all(text.as_bytes())).unwrap();
}

#[test]
fn it_follows_a_path_from_before_the_first_run_and_past_a_bad_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    let watcher = Watcher::start(&path);
    assert_eq!(watcher.get("/data").status, 204);

    write_run(&path, "first-run");
    let head = watcher.wait_for("first-run").head;
    let etag = head
        .lines()
        .find_map(|it| it.strip_prefix("etag: "))
        .unwrap();
    let again = || {
        watcher.ask(
            "GET /data",
            &format!("Host: localhost\r\nIf-None-Match: {etag}\r\n"),
        )
    };
    assert_eq!(again().status, 304);

    fs::remove_file(&path).unwrap();
    fs::write(&path, "not a capture").unwrap();
    assert_eq!(again().status, 304);
    write_run(&path, "second-run");
    watcher.wait_for("second-run");
    assert_eq!(again().status, 200);
}

#[test]
fn it_serves_only_the_page_and_its_data_and_only_by_this_machines_names() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    write_run(&path, "a-game");
    let watcher = Watcher::start(&path);
    watcher.wait_for("a-game");
    assert!(watcher.get("/").body.contains("<script"));
    for other in ["/run.json", "/../run.json", "/data/"] {
        assert_eq!(watcher.get(other).status, 404, "{other}");
    }
    for host in ["game.invalid", "localhost.invalid", "127.0.0.1.invalid:80"] {
        let answer = watcher.ask("GET /data", &format!("Host: {host}\r\n"));
        assert_eq!((answer.status, &*answer.body), (403, ""), "{host}");
    }
    assert_eq!(watcher.ask("GET /data", "").status, 400);
    assert_eq!(
        watcher.ask("DELETE /data", "Host: localhost\r\n").status,
        405
    );
}

#[test]
fn the_game_sees_that_it_is_watched_and_may_still_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    write_run(&path, "a-game");
    let watcher = Watcher::start(&path);
    watcher.wait_for("a-game");
    let mut pace = memplan::foreign::output::Pace::new();
    thread::sleep(Duration::from_millis(150));
    assert_eq!(pace.begin(&path), Some(true));

    // Wine would allow the writing itself whatever is locked.
    #[cfg(windows)]
    {
        use std::os::windows::io::{AsHandle, BorrowedHandle};

        unsafe extern "system" {
            safe fn LockFile(
                file: BorrowedHandle<'_>,
                at: u32,
                at_high: u32,
                len: u32,
                len_high: u32,
            ) -> i32;
        }
        let file = fs::File::open(&path).unwrap();
        assert_ne!(LockFile(file.as_handle(), 0, 0, u32::MAX, 0), 0);
    }
}

#[test]
fn a_folder_and_a_port_that_is_taken_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let watcher = Watcher::start(&folder.path().join("run.json"));
    let port = watcher.address.split_once(':').unwrap().1;
    let taken = watch(Path::new("run.json")).args(["--port", port]).output();
    for (output, words) in [
        (taken, "cannot listen"),
        (watch(folder.path()).output(), "not a file"),
    ] {
        let output = output.unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(words));
    }
}

#[test]
#[cfg(can_preload)]
fn a_program_under_run_is_shown_with_its_holders_while_it_runs_and_after() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    let watcher = Watcher::start(&path);
    let mut run = Command::new(env!("CARGO_BIN_EXE_memplan"));
    run.arg("run").arg("-o").arg(&path).args(["--", "sort"]);
    let mut run = run
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let running = watcher.wait_for(r#""has_backtraces":true"#);
    assert!(running.body.contains(r#""cause":"unknown""#));
    assert!(run.wait().unwrap().success());
    watcher.wait_for("exited with status 0");
}
