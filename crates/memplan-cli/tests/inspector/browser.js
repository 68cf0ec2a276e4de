// Turns a capture into a page with the real command, and opens that page in Chromium.

/** @import { TestContext } from "node:test" */
/** @import { BrowserContextOptions, Locator } from "playwright-core" */
/** @import { Capture } from "../../src/inspector/capture.js" */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const memplan = process.env.MEMPLAN ?? fileURLToPath(new URL("../../../../target/debug/memplan", import.meta.url));
const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
assert(existsSync(memplan), `${memplan} is missing: run \`cargo build -p memplan-cli\`, or set MEMPLAN`);
assert(executablePath, "chromium is not on PATH");

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/**
 * Opens the inspector for a capture. The test fails if the page logs anything, throws, or asks for another file.
 * @param {TestContext} test
 * @param {Capture} capture
 * @param {BrowserContextOptions} [options]
 */
export async function inspect(test, capture, options) {
  const folder = mkdtempSync(join(tmpdir(), "memplan-inspector-"));
  const [json, html] = [join(folder, "capture.json"), join(folder, "report.html")];
  writeFileSync(json, JSON.stringify({ format: "memplan-capture", version: 1, ...capture }));
  execFileSync(memplan, ["report", json, "--html", html], { stdio: "pipe" });

  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const address = pathToFileURL(html).href;
  /** @type {string[]} */
  const surprises = [];
  page.on("console", (message) => surprises.push(message.text()));
  page.on("pageerror", (error) => surprises.push(String(error)));
  page.on("request", (request) => request.url() === address || surprises.push(request.url()));
  test.after(async () => {
    await page.close();
    rmSync(folder, { recursive: true });
    assert.deepEqual(surprises, []);
  });
  await page.goto(address);
  return page;
}

/** @param {Locator} locator */
export async function boxOf(locator) {
  const box = await locator.boundingBox();
  assert(box, `${locator} is not visible`);
  return box;
}

/**
 * Points at a place in a picture, given in shares of its width and height, and returns the readout's words.
 * @param {Locator} picture
 * @param {number} x
 * @param {number} y
 * @param {"hover" | "tap"} gesture
 */
export async function readAt(picture, x, y, gesture = "hover") {
  const { width, height } = await boxOf(picture);
  await picture[gesture]({ position: { x: x * width, y: y * height } });
  return words(picture.page().getByRole("status"));
}

/**
 * An element's visible text, on one line.
 * @param {Locator} locator
 */
export async function words(locator) {
  return (await locator.innerText()).replace(/\s+/g, " ");
}

/**
 * The colour that a picture has painted at a place, as red, green, blue and alpha.
 * @param {Locator} picture
 * @param {number} x
 * @param {number} y
 */
export function colourAt(picture, x, y) {
  return picture.locator("canvas").evaluate(
    (/** @type {HTMLCanvasElement} */ canvas, [x, y]) =>
      new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))).then(() => {
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy?.drawImage(canvas, -Math.floor(x * canvas.width), -Math.floor(y * canvas.height));
        return [...(copy?.getImageData(0, 0, 1, 1).data ?? [])];
      }),
    [x, y],
  );
}
