//! Plays the game, and asks the command about its capture.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::built::BUILT;

/// `lib.rs:12`, for the line of the game that ends in `comment`.
pub fn line(comment: &str) -> String {
    let files = [
        ("lib.rs", include_str!("game/src/lib.rs")),
        (
            "quest-mapped.rs",
            include_str!("game/src/bin/quest-mapped.rs"),
        ),
    ];
    let find = |(name, text): (&str, &str)| {
        let index = text
            .lines()
            .position(|it| it.ends_with(&format!("// {comment}")))?;
        Some(format!("{name}:{}", index + 1))
    };
    files.into_iter().find_map(find).unwrap()
}

pub struct Game {
    folder: TempDir,
    /// Its standard error.
    pub printed: String,
}

pub struct Census {
    pub total: u64,
    pub unattributed: i64,
    pub sites: Vec<Value>,
}

impl Game {
    pub fn play(binary: &str, scene: &str) -> Self {
        Self::play_with(binary, scene, &[])
    }

    pub fn play_with(binary: &str, scene: &str, variables: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut game = Command::new(BUILT.join(binary));
        game.arg(scene)
            .current_dir(&folder)
            .env_clear()
            .env("MEMPLAN_CAPTURE", "run.json");
        let output = game.envs(variables.iter().copied()).output().unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.success(), scene != "forbidden", "{printed}");
        Self { folder, printed }
    }

    pub fn capture(&self) -> Value {
        serde_json::from_slice(&fs::read(self.folder.path().join("run.json")).unwrap()).unwrap()
    }

    pub fn region(&self, name: &str) -> Value {
        let regions = self.capture()["regions"].take();
        regions
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .unwrap()
            .clone()
    }

    /// `options` are parted by `;`.
    pub fn report(&self, options: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_memplan"));
        command
            .args(["report", "run.json"])
            .current_dir(&self.folder)
            .env_remove("CLICOLOR_FORCE");
        let output = command
            .args(options.split(';').filter(|it| !it.is_empty()))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn census(&self, options: &str) -> Census {
        let report: Value =
            serde_json::from_str(&self.report(&format!("--json;{options}"))).unwrap();
        let census = &report["holders"]["regions"][0]["census"];
        Census {
            total: census["total"].as_u64().unwrap(),
            unattributed: census["unattributed"].as_i64().unwrap(),
            sites: census["sites"]["rows"].as_array().unwrap().clone(),
        }
    }

    /// Each stack, and its bytes.
    pub fn folded(&self, options: &str) -> Vec<(String, u64)> {
        self.report(&format!("--folded=stacks;{options}"));
        let text = fs::read_to_string(self.folder.path().join("stacks")).unwrap();
        let stacks = text.lines().map(|it| it.rsplit_once(' ').unwrap());
        stacks
            .map(|(stack, bytes)| (stack.into(), bytes.parse().unwrap()))
            .collect()
    }
}

impl Census {
    /// The bytes and the blocks of the line that has `comment`.
    pub fn held_by(&self, comment: &str) -> Option<(u64, u64)> {
        let is_its = |row: &&Value| {
            let file = row["site"]["file"].as_str().unwrap_or_default();
            format!("{file}:{}", row["site"]["line"]).ends_with(&line(comment))
        };
        let site = self.sites.iter().find(is_its)?;
        site["bytes"].as_u64().zip(site["blocks"].as_u64())
    }
}
