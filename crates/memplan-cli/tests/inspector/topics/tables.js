// Sorting and filtering, and where a call site leads.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "../browser.js";
import { game, large } from "../captures.js";

test("call sites and tags sort by any column, either way", async (t) => {
  const reader = await inspect(t, game());
  const column = (/** @type {string} */ title) => reader.texts(`#sites td[data-label="${title}"]`);
  assert.deepEqual(await column("Peak"), ["96 KiB", "12 KiB", "8 KiB", "900 B"]);
  await reader.press("Allocations", "#sites");
  assert.deepEqual(await column("Allocations"), ["3,000", "100", "9", "2"]);
  await reader.type("Enter");
  assert.deepEqual(await column("Allocations"), ["2", "9", "100", "3,000"]);
  assert.deepEqual(await reader.texts("#tags td b"), ["sound", "ai"]);
  await reader.press("Tag", "#tags");
  assert.deepEqual(await reader.texts("#tags td b"), ["ai", "sound"]);

  // What an arena holds at the end is not listed.
  assert.deepEqual(await reader.texts("#held code"), ["src/npc.rs:17", "src/quest.rs:9"]);
  const before = await reader.colour("#blocks .blocks", 0.1, 0.25);
  await reader.press("src/quest.rs:9", "#held");
  assert.notDeepEqual(await reader.colour("#blocks .blocks", 0.1, 0.25), before);
});

test("the filter tells sites from regions and ignores stray spaces, and a site leads to its holders", async (t) => {
  const reader = await inspect(t, "dungeon");
  const regions = async () => new Set(await reader.texts('#sites td[data-label="Region"] b'));
  await reader.page.type("#sites input", "  ROOM ");
  await reader.page.select("#sites select", "Region");
  assert.deepEqual(await regions(), new Set(["room"]));
  await reader.page.select("#sites select", "Call site");
  assert((await regions()).size > 1);
  assert((await reader.texts("#sites td code")).every((site) => site.includes("/room/")));

  const site = await reader.text("#sites td code");
  await reader.press(site, "#sites");
  assert.equal(await reader.text("#holders tr.open code"), site);
});

test("among 100,000 blocks, 2,000 call sites and 2,048 samples, any one can be found", async (t) => {
  const reader = await inspect(t, large());
  assert.equal(await reader.count(".timeline"), 32);
  for (let times = 0; times < 2; times++) await reader.press("Zoom in", "#time");
  const [x, y] = await reader.place(".timeline", 0.5, 0.5);
  const firstFrames = new Set();
  for (let step = 0; step < 8; step++) {
    await reader.page.mouse.move(x + 2 * step, y);
    firstFrames.add(Number((await reader.text(".readout")).match(/frames ([\d,]+)/)?.[1].replaceAll(",", "")));
  }
  assert.equal(
    Math.max(...firstFrames) - Math.min(...firstFrames),
    512 * (firstFrames.size - 1),
    "no sample is skipped",
  );
  assert(firstFrames.size > 2);

  await reader.focus("#blocks .blocks");
  await reader.type("End", "ArrowLeft");
  assert.equal(await reader.text(".readout"), "src/big.rs:1999 Size 48 B Offset 7,999,920 Made frame 99,999");
  assert.equal(await reader.count("#sites tbody tr"), 15);
  await reader.press("Show more", "#sites");
  assert.equal(await reader.count("#sites tbody tr"), 115);
  await reader.page.type("#sites input", "1234");
  assert.deepEqual(await reader.texts("#sites code"), ["src/big.rs:1234"]);
});
