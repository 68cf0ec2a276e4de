// Zooming and panning, and choosing a mark.

/** @import { Reader } from "../browser.js" */
import assert from "node:assert/strict";
import { test } from "node:test";
import { command, inspect, isFirefox, PHONE, visit } from "../browser.js";
import { game } from "../captures.js";
import { traced } from "../holders.js";

const HEAP = '[data-key="heap scripts"] .timeline';

/**
 * The first and last frame that are shown, to within one.
 * @type {(reader: Reader, first: number, last: number) => Promise<void>}
 */
async function assertShows(reader, first, last) {
  const shown = await reader.text("#time .zoom small");
  const [from, to] = shown.replaceAll(",", "").match(/\d+/g)?.map(Number) ?? [];
  assert(Math.abs(from - first) <= 1 && Math.abs(to - last) <= 1, `${shown} is not ${first} to ${last}`);
}

test("a lane is drawn against the budget, reads out the frame, and says when its peak was", async (t) => {
  const reader = await inspect(t, game());
  assert.equal((await reader.colour(".timeline", 0.255, 0.5))[3], 0);
  assert.notEqual((await reader.colour(".timeline", 0.502, 0.5))[3], 0);
  assert.match(await reader.read(".timeline", 0.255, 0.5), /^frame, frame 25 Peak 32,768 B Of budget 25%/);
  assert.match(
    await reader.read(".timeline", 0.505, 0.5),
    /^frame, frame 50 Peak 98,304 B .* entered crypt \(frame 40\)/,
  );
  assert.equal(await reader.text(".lane .who"), "frame arena peak 96 KiB of 128 KiB in frame 50");
});

test("the mouse zooms and pans, and there is a way back", async (t) => {
  const reader = await inspect(t, traced());
  await reader.drag(HEAP, 0.2, 0.6);
  await assertShows(reader, 20, 59);
  assert.match(await reader.text("#holders h3"), /the peak/, "a drag is not a click");
  assert.match(await reader.read(HEAP, 0.76, 0.5), /^scripts, frame 50 Peak 20,016 B/);
  await reader.drag(".ruler", 0.75, 0.25);
  await assertShows(reader, 40, 79);
  await reader.page.mouse.move(...(await reader.place(".ruler", 0.5, 0.9)));
  await reader.page.mouse.wheel({ deltaY: -120 });
  await reader.sees("#time .zoom small", /^frames (49|5\d) to (6\d|70)/);
  await reader.press("Whole run");
  await assertShows(reader, 0, 99);
  assert.equal(await reader.focused(), "Whole run");
});

test("the keyboard zooms, pans, reaches every frame and chooses a mark", async (t) => {
  const reader = await inspect(t, traced());
  await reader.focus(HEAP);
  await reader.type("+", "+");
  await assertShows(reader, 37, 62);
  await reader.type("]");
  await assertShows(reader, 43, 68);
  await reader.type("End", "ArrowLeft");
  assert.match(await reader.text(".readout"), /^scripts, frame 98 /);
  await assertShows(reader, 75, 99);
  await reader.type("Enter", "0");
  assert.match(await reader.text("#holders h3"), /^Still held in scripts at the end/);
  await assertShows(reader, 0, 99);
});

test("fingers pinch and pan, and the first tap chooses a mark", async (t) => {
  const reader = await inspect(t, traced(), PHONE);
  await reader.press("entered crypt", ".ruler");
  assert.match(await reader.text("#holders h3"), /at entered crypt, in frame 40: 7,016 B/);

  const [[left, y], [right]] = [await reader.place(HEAP, 0.4, 0.5), await reader.place(HEAP, 0.6, 0.5)];
  const spread = (right - left) >> 1;
  await reader.swipe(
    [left, left - spread].map((x) => [x, y]),
    [right, right + spread].map((x) => [x, y]),
  );
  await assertShows(reader, 25, 74);
  await reader.drag(HEAP, 0.7, 0.3);
  await assertShows(reader, 45, 94);
  await reader.press("Whole run");
  await assertShows(reader, 0, 99);
});

const skip = isFirefox && "WebDriver BiDi cannot set a finger's speed";

test("a flick along a lane does not cost the next tap, and one across it scrolls", { skip }, async (t) => {
  const reader = await visit(t, `${command([traced()]).url}#from=25&to=75`, PHONE);
  const session = await reader.page.createCDPSession();
  t.after(() => session.detach());

  /** @type {(right: number, down: number, ending: "pointerup" | "scrollend") => Promise<void>} pixels in each step */
  async function flick(right, down, ending) {
    const [x, y] = await reader.place(HEAP, 0.7, 0.5);
    await reader.touch(async () => {
      // The speed comes from these times, so it is the same on any machine.
      const start = Date.now() / 1000;
      const types = /** @type {const} */ (["touchStart", "touchMove", "touchMove", "touchMove", "touchEnd"]);
      for (const [step, type] of types.entries()) {
        const touchPoints = type === "touchEnd" ? [] : [{ x: x + step * right, y: y + step * down }];
        await session.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp: start + step * 0.008 });
      }
    }, ending);
  }

  await flick(-43, 5, "pointerup");
  await assertShows(reader, 45, 94);
  await reader.press("Whole run");
  await assertShows(reader, 0, 99);

  const scrolled = () => reader.page.evaluate(() => scrollY);
  await reader.box(HEAP);
  const before = await scrolled();
  await flick(-10, -20, "scrollend");
  assert((await scrolled()) > before);
});

test("choosing a mark selects its census everywhere", async (t) => {
  const reader = await inspect(t, traced());
  await reader.pressAt(HEAP, 0.77, 0.5);
  assert.equal(await reader.text("#holders h3"), "Who held scripts at boss, in frame 80: 10,016 B");
  assert.deepEqual(await reader.texts('.mark[aria-pressed="true"]'), ["boss"]);
  assert.equal(await reader.text('#map .lit [data-label="Most in frame 80"]'), "9.78 KiB");
  assert.equal((await reader.colour(".timeline", 0.804, 0.3))[3], 255);

  await reader.page.keyboard.down("Shift");
  await reader.press("entered crypt", ".ruler");
  await reader.page.keyboard.up("Shift");
  assert.equal(await reader.text("#holders h3"), "What grew in scripts from entered crypt to boss: +3,000 B");

  await reader.press("peak 96 KiB", "#time");
  assert.equal(await reader.text("#holders .absent"), "The holders of frame were not recorded.");
});

test("a fault leads to who held the memory then", async (t) => {
  const reader = await inspect(t, "refused");
  await reader.press("Who held the memory then");
  assert.equal(await reader.text("#holders h3"), "Who held audio at fault: 900,000 B");
  await reader.press("untagged", "#map");
  assert.match(await reader.text("#holders h3"), /^Who held untagged at fault: [\d,]{3,5} B/);
});

test("a leak is a wedge that leads to its line", async (t) => {
  const reader = await inspect(t, traced());
  assert.equal((await reader.colour(".stack", 0.1, 0.4))[3], 0);
  assert.notEqual((await reader.colour(".stack", 0.9, 0.4))[3], 0);
  assert.match(await reader.read(".stack", 0.92, 0.4), /^src\/npc.rs:17 Held in frame 92 9,200 B/);
  await reader.pressAt(".stack", 0.92, 0.4);
  assert.match(await reader.text("tr.open"), /^src\/npc.rs:17 game::spawn 10,000 /);
  assert.match((await reader.focused()) ?? "", /src\/npc.rs:17/);
});

test("regions that share a name are told apart, and any of very many can have its lane", async (t) => {
  const capture = game();
  const worker = { name: "worker", kind: "arena", used: 0, failures: 0 };
  capture.regions.push(...Array.from({ length: 40 }, (_, at) => ({ ...worker, peak: at + 1, timeline: [0, at + 1] })));
  const reader = await inspect(t, capture);
  assert.equal(await reader.count(".timeline"), 32);
  await reader.pressAt("#map .rows:last-child .row:last-child button", 0.5, 0.5);
  assert.deepEqual(await reader.texts(".lane.lit .who"), ["worker arena peak 40 B in frame 1"]);
  await reader.press("Show more", "#time");
  assert.equal(await reader.count(".timeline"), 44);
});
