//! An X server of the test's own, with real key presses going in and screenshots coming out.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

const WIDTH: usize = 1280;
const HEIGHT: usize = 720;
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Desktop {
    pub folder: PathBuf,
    display: String,
    server: Child,
}

/// An XWD file, which ends with four bytes for each pixel.
pub struct Screenshot(Vec<u8>);

impl Desktop {
    pub fn start(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("window-{name}"));
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let mut server = Command::new("Xvfb")
            .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"])
            .args(["-screen", "0", &format!("{WIDTH}x{HEIGHT}x24"), "-fbdir"])
            .arg(&folder)
            .stdout(Stdio::piped())
            .stderr(fs::File::create(folder.join("server.log")).unwrap())
            .spawn()
            .expect("Xvfb is installed");
        // It names a free display once it is ready.
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next();
        Self {
            folder,
            display: format!(":{}", number.expect("Xvfb starts; see server.log").unwrap()),
            server,
        }
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("DISPLAY", &self.display);
        command
    }

    pub fn press(&self, key: &str) {
        self.xdotool(["key", key]);
    }

    /// Runs one of xdotool's commands on the game's window.
    pub fn on_window(&self, command: &str) {
        let search = ["search", "--name", "memplan dungeon"];
        self.xdotool(search.into_iter().chain(command.split(' ')));
    }

    fn xdotool<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) {
        let status = self.command("xdotool").args(arguments).status();
        assert!(status.expect("xdotool is installed").success());
    }

    pub fn expect(&self, what: &str, is_shown: impl Fn(&Screenshot) -> bool) {
        if wait_for(|| is_shown(&self.screenshot()).then_some(())).is_none() {
            let path = self.folder.join("instead.png");
            self.screenshot().save(&path);
            panic!("{what} did not appear; see {}", path.display());
        }
    }

    fn screenshot(&self) -> Screenshot {
        Screenshot(fs::read(self.folder.join("Xvfb_screen0")).unwrap())
    }
}

impl Drop for Desktop {
    /// Asked to end, the server removes its socket. A game that is still running ends with it.
    fn drop(&mut self) {
        let kill = format!("kill {}", self.server.id());
        _ = Command::new("sh").args(["-c", &kill]).status();
        _ = self.server.wait();
    }
}

impl Screenshot {
    pub fn at(&self, x: usize, y: usize) -> [u8; 3] {
        let blue = self.0.len() - 4 * ((HEIGHT - y) * WIDTH - x);
        [self.0[blue + 2], self.0[blue + 1], self.0[blue]]
    }

    fn save(&self, path: &Path) {
        let file = fs::File::create(path).unwrap();
        let mut encoder = png::Encoder::new(file, WIDTH as u32, HEIGHT as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header().unwrap();
        let pixels = (0..WIDTH * HEIGHT).flat_map(|at| self.at(at % WIDTH, at / WIDTH));
        writer.write_image_data(&Vec::from_iter(pixels)).unwrap();
    }
}

pub fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(found) = poll() {
            return Some(found);
        }
        sleep(Duration::from_millis(30));
    }
    None
}
