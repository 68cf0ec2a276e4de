// Builds the command and some real programs, and records them for the tests.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { memplan, recorded, root } from "./paths.js";

const folder = dirname(recorded(""));
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });

/**
 * @param {string[]} command
 * @param {Record<string, string>} [variables]
 */
function run([program, ...rest], variables) {
  return spawnSync(program, rest, { cwd: root, env: { ...process.env, ...variables }, encoding: "utf8" });
}

/** @type {typeof run} */
function build(command, variables) {
  const outcome = run(command, variables);
  assert.equal(outcome.status, 0, `${command.join(" ")}: ${outcome.error ?? outcome.stderr}`);
  return outcome;
}

/** @type {(name: string, command: string[], variables?: Record<string, string>) => void} */
function record(name, command, variables) {
  const { stderr } = run(command, { MEMPLAN_CAPTURE: recorded(name), ...variables });
  assert(existsSync(recorded(name)), `${command.join(" ")} left no capture: ${stderr}`);
}

for (const name of ["memplan-cli", "dungeon", "memplan-c"]) build(["cargo", "build", "--locked", "-p", name]);
// The tests of backtraces build it in the same way, and share the work.
build(["cargo", "build", "-p", "quest", "--features", "backtraces", "--target-dir", "target/tmp/quest"], {
  CARGO_PROFILE_DEV_DEBUG: "line-tables-only",
  RUSTFLAGS: "",
});
const [tagged, mapped] = ["tagged", "mapped"].map((it) => `target/tmp/quest/debug/quest-${it}`);
const [game, plain] = [join(folder, "game"), join(folder, "plain")];
const programs = "crates/memplan-cli/tests/inspector/programs";
const library = ["-Icrates/memplan-c/include", "target/debug/libmemplan_c.a", "-lpthread", "-ldl", "-lm"];
build(["cc", `${programs}/mapped.c`, ...library, "-o", game]);
build(["cc", "-g", `${programs}/plain.c`, "-o", plain]);

record("dungeon", ["target/debug/dungeon"]);
record("backtraces", [mapped, "frames"]);
record("levels", [tagged, "levels"]);
record("refused", [tagged, "refused"]);
record("tags", [tagged, "tags"], { MEMPLAN_BACKTRACES: "off" });
record("no-sites", [tagged, "frames"], { MEMPLAN_BACKTRACES: "off" });
record("sampled", [tagged, "crowd"], { MEMPLAN_BACKTRACES: "sampled" });
record("c", [game]);
record("status", [memplan, "run", "-o", recorded("status"), "--", plain]);
record("signal", [memplan, "run", "-o", recorded("signal"), "--", plain, "abort"]);
