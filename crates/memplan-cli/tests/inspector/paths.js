// Where the command, the browsers and the recorded captures are.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import puppeteer from "puppeteer-core";

export const root = fileURLToPath(new URL("../../../..", import.meta.url));
export const memplan = process.env.MEMPLAN ?? join(root, "target/debug/memplan");

/** @param {string} name */
export function recorded(name) {
  return join(root, "target/tmp/inspector", `${name}.json`);
}

/** @param {string} name `chromium` or `firefox` */
export function launch(name) {
  const commands = name === "firefox" ? ["firefox-esr", "firefox"] : ["chromium"];
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = commands.flatMap((it) => folders.map((folder) => join(folder, it))).find(existsSync);
  assert(executablePath, `${commands[0]} is not on PATH`);
  if (name === "firefox") return puppeteer.launch({ browser: "firefox", executablePath });
  // Chromium's sandbox refuses to run as root, which CI is.
  return puppeteer.launch({ executablePath, args: ["--no-sandbox", "--disable-gpu", "--disable-quic"] });
}
