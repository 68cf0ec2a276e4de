// The map, histograms, blocks, faults and slots.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, PHONE } from "../browser.js";
import { crash, game, handheld } from "../captures.js";

const BLOCKS = "#blocks .blocks";

/** @type {(actual: number, expected: number) => void} */
const assertNear = (actual, expected) => assert(Math.abs(actual - expected) < 0.01, `${actual} is not ${expected}`);

test("faults come before any figure, with the fatal one open and its damage marked", async (t) => {
  const reader = await inspect(t, crash());
  assert.match(await reader.text("main"), /^game: 100 frames of a checked build, ended by a fault Faults Corruption/);
  assert.equal(await reader.page.$eval("#faults pre", (it) => it.textContent), crash().faults[1].message);
  const [picture, mark] = [await reader.box("#faults .blocks"), await reader.box(".damage")];
  assertNear((mark.x + mark.width / 2 - picture.x) / picture.width, 0.25);
  await reader.press("Out of memory");
  assert.match(await reader.text("#faults"), /region `frame` is full/);
});

test("the map is to scale, a tiny region can be pointed at, and an unknown kind is listed", async (t) => {
  const reader = await inspect(t, game());
  const strip = await reader.box(".strip");
  const widths = await reader.page.$$eval(".segment", (all) => all.map((it) => it.getBoundingClientRect().width));
  const shares = [1 / 16, 1 / 32, 0, 13 / 32, 1 / 2];
  assert.equal(widths.length, shares.length);
  for (const [index, share] of shares.entries()) assertNear(widths[index] / strip.width, share);
  assert.match(await reader.read(".segment:nth-child(3)", 0.5, 0.5), /^tiny Kind stack From 0x030000 Size 64 B/);
  assert.match(await reader.read(".strip", 0.3, 0.5), /^Unassigned From 0x030040 Size 851,904 B/);
  assert.match(await reader.text("#map"), /textures hologram only measured 5 B 10 B/);

  assert.equal(await reader.read(".histogram", 0.265, 0.5), "frame Peak 32,768 to 36,863 B Frames 99 (99.0%)");
  assert.equal(await reader.read(".histogram", 0.765, 0.5), "frame Peak 98,304 to 102,399 B Frames 1 (1.0%)");
  assert.equal((await reader.colour(".histogram", 0.765, 0.99))[3], 255);
});

test("each of several maps has a strip and rows of its own", async (t) => {
  const capture = { ...game(), other_maps: [{ name: "Slow", origin: 0x2400_0000, total: 0x20_0000 }] };
  capture.regions[3].placement = { map: 1, start: 0x2410_0000, size: 0x10_0000, allowance: 0, align: 1, pinned: true };
  const reader = await inspect(t, capture);
  const labels = await reader.page.$$eval(".strip", (strips) =>
    strips.map((strip) => [...strip.querySelectorAll("b")].map((it) => it.textContent).join(" ")),
  );
  assert.deepEqual(labels, ["frame scripts tiny unassigned", "unassigned music"]);
  assert.match(await reader.text("#map"), /In “Memory” .* tiny .* In “Slow” .* music .*0x24100000 .* Outside the maps/);
  assert.match(await reader.text("#summary"), /Maps 4 MiB their 4 regions/);
});

test("a block shows its owner, a hole its size, and an owner that is listed twice has one colour", async (t) => {
  const reader = await inspect(t, game());
  assert.equal(await reader.read(BLOCKS, 0.1, 0.25), "src/npc.rs:17 Size 8,192 B Offset 0 Tag ai Made frame 12");
  assert.equal(await reader.read(BLOCKS, 0.4, 0.25), "Hole Size 8,192 B Offset 8,192");
  assert.match(await reader.read(BLOCKS, 0.6, 0.25), /^src\/quest.rs:9 .* Made before the recording/);
  assert.equal(await reader.read("#blocks h2", 0.5, 0.5), "");
  assert.deepEqual(await reader.colour(BLOCKS, 0.1, 0.25), await reader.colour(BLOCKS, 0.05, 0.75));
  assert.notDeepEqual(await reader.colour(BLOCKS, 0.1, 0.25), await reader.colour(BLOCKS, 0.6, 0.25));
  assert.equal(await reader.text(".owners"), "src/npc.rs:17 (ai) 12 KiB src/quest.rs:9 8 KiB");

  await reader.focus(BLOCKS);
  await reader.type("Home", "ArrowRight");
  assert.equal(await reader.text(".readout"), "Hole Size 8,192 B Offset 8,192");
});

test("zooming a region starts where its blocks are, and the slider pans", async (t) => {
  const capture = game();
  capture.regions[1].layout = { owners: [{ site: "far.c:1" }], blocks: [[50_000, 300, 0, 1]], omitted: 0 };
  const reader = await inspect(t, capture, PHONE);
  for (let times = 0; times < 4; times++) await reader.press("Zoom in", "#blocks");
  assert.match(await reader.read(BLOCKS, 0.9, 0.25), /^far.c:1 Size 300 B/);
  await reader.focus("#blocks input");
  await reader.type("Home");
  assert.match(await reader.text("#blocks .zoom"), /^0 to 809 B/);
  await reader.press("All", "#blocks");
  assert.match(await reader.text("#blocks .zoom"), /^0 to 65,536 B/);
});

test("tiles are drawn where they lie in their slot, and name their group", async (t) => {
  const reader = await inspect(t, handheld());
  const [pong, , free] = await reader.texts(".slot");
  assert.equal(pong, "Slot 0 pong 32 of 4,096 tiles · 3 erasures ball 2 court 16");
  assert.equal(free, "Slot 2 free 0 of 4,096 tiles · 0 erasures");
  assert.match(await reader.text("#summary"), /Tightest budget frame peaked at 75%/);
  assert.deepEqual(await reader.colour(".sheet", 0.03, 0.1), [255, 0, 0, 255]);
  assert.deepEqual(await reader.colour(".sheet", 0.09, 0.1), [0, 255, 0, 255]);
  assert.deepEqual(await reader.colour(".sheet", 0.09, 0.4), [0, 0, 255, 255]);
  assert.equal((await reader.colour(".sheet", 0.5, 0.1))[3], 0);
  assert.deepEqual(await reader.colour(".slot:nth-child(2) .sheet", 0.999, 0.999), [0, 0, 255, 255]);
  assert.equal(await reader.read(".sheet", 0.09, 0.25), "ball Game pong Tile 1 Group 2 tiles from 0");
  assert.equal(await reader.read(".sheet", 0.53, 0.25), "Padding Game pong Tile 8");
  await reader.focus(".sheet");
  await reader.type("End");
  assert.equal(await reader.text(".readout"), "court Game pong Tile 31 Group 16 tiles from 16 Pixels not recorded");
});
