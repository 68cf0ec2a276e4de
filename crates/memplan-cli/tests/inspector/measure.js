// For the benchmark: `node measure.js PAGE` prints how many milliseconds the page takes to do each thing, as JSON.
// Each time runs from the event to the end of the frame that shows its result.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { launch } from "./paths.js";

const LOADS = 5;

/**
 * Each is a kind, a name, what to press, and for a picture, where. They are done in order on a fresh page, so none
 * finds its work already done.
 * @type {[kind: string, name: string, selector: string, label: string, x?: number, y?: number][]}
 */
const ACTIONS = [
  ["zoom", "timeline", "#time button", "Zoom in"],
  ["zoom", "timeline, back", "#time button", "Whole run"],
  ["selection", "another census", ".mark", "end"],
  ["selection", "an owner", ".opener", ""],
  ["zoom", "flame graph", ".flame", "", 0.02, 0.6],
  ["selection", "callees first", "#holders button", "Callees first"],
  ["zoom", "flame graph, callees first", ".flame", "", 0.02, 0.1],
  ["selection", "all frames", "#holders button", "All frames"],
  ["selection", "another census, callees first", ".mark", "peak"],
  ["selection", "callers first", "#holders button", "Callers first"],
  ["selection", "a wedge", ".stack", "", 0.5, 0.98],
];

/** Runs in the page, before its own scripts. */
function watchFirstPaint() {
  const firstPaint = new Promise((resolve) => {
    const look = () =>
      document.querySelector(".flame") ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
    requestAnimationFrame(look);
  });
  Object.assign(window, { firstPaint });
}

/**
 * Runs in the page. It gives `null` if the press changed nothing.
 * @param {(typeof ACTIONS)[0]} action
 */
async function timePress([, , selector, label, x = 0.5, y = 0.5]) {
  const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const target = [...document.querySelectorAll(selector)].find((it) =>
    `${it.ariaLabel} ${it.textContent}`.includes(label),
  );
  if (!target) return null;
  target.scrollIntoView({ block: "center" });
  await painted();
  const [box, before, start] = [target.getBoundingClientRect(), location.hash, performance.now()];
  target.dispatchEvent(
    new MouseEvent("click", { bubbles: true, clientX: box.x + x * box.width, clientY: box.y + y * box.height }),
  );
  await painted();
  const elapsed = performance.now() - start;
  await new Promise((resolve) => setTimeout(resolve, 200));
  return location.hash === before ? null : elapsed;
}

const browser = await launch("chromium");
try {
  /** @type {number[][]} */
  const loads = [];
  for (let load = 0; load < LOADS; load++) {
    const context = await browser.createBrowserContext();
    const page = await context.newPage();
    await page.setViewport({ width: 1280, height: 900 });
    await page.evaluateOnNewDocument(watchFirstPaint);
    await page.goto(pathToFileURL(process.argv[2]).href);
    const times = [Number(await page.evaluate("firstPaint"))];
    for (const action of ACTIONS) {
      const elapsed = await page.evaluate(timePress, action);
      assert(elapsed !== null, `"${action[1]}" did nothing`);
      times.push(elapsed);
    }
    loads.push(times);
    await context.close();
  }
  const median = (/** @type {number} */ index) => loads.map((times) => times[index]).sort((a, b) => a - b)[LOADS >> 1];
  const rows = [["first paint", ""], ...ACTIONS].map(([kind, name], index) => [kind, name, median(index)]);
  console.log(JSON.stringify({ browser: await browser.version(), rows }));
} finally {
  await browser.close();
}
