// The flame graph, an owner's details, comparisons and links.

/** @import { Reader } from "../browser.js" */
import assert from "node:assert/strict";
import { test } from "node:test";
import { command, DESKTOP, inspect, PHONE, visit } from "../browser.js";
import { traced } from "../holders.js";

const ROWS = "#holders tbody tr:not(.detail)";

/** @type {(reader: Reader, row: number) => Promise<number>} how far down the flame graph a row is */
const rowAt = async (reader, row) => ((row + 0.5) * 22) / (await reader.box(".flame")).height;

/** @type {(reader: Reader, x: number, row: number) => Promise<string>} */
const frameAt = async (reader, x, row) => reader.read(".flame", x, await rowAt(reader, row));

test("the flame graph folds what is not the user's, and turns over", async (t) => {
  const reader = await inspect(t, traced());
  assert.match(await frameAt(reader, 0.5, 1), /^game::main \(src\/main.rs:12\) Held 20,000 B Share 99.9% Blocks 5/);
  assert.match(await frameAt(reader, 0.2, 2), /^game::chase .* 9,000 B/);
  assert.match(await frameAt(reader, 0.2, 4), /^indexmap Held 9,000 B/);
  await reader.press("All frames");
  assert.match(await frameAt(reader, 0.5, 1), /^std::rt::start/);
  assert.match(await frameAt(reader, 0.2, 6), /^indexmap::grow/);
  await reader.press("Your code");
  await reader.press("Callees first");
  assert.match(await frameAt(reader, 0.3, 1), /^indexmap Held 12,000 B/);
  assert.match(await frameAt(reader, 0.3, 2), /^game::search .* 12,000 B/);
  assert.match(await frameAt(reader, 0.55, 3), /^game::flee .* 3,000 B/);
});

for (const viewport of [DESKTOP, PHONE]) {
  test(`the flame graph zooms and searches at ${viewport.width} px`, async (t) => {
    const reader = await inspect(t, traced(), viewport);
    await reader.pressAt(".flame", 0.2, await rowAt(reader, 2));
    assert.match(await frameAt(reader, 0.95, 3), /^game::search .* 9,000 B/);
    await reader.press("Whole graph");
    await reader.page.type('[aria-label="Search frames"]', " AI.rs ");
    assert.equal(await reader.text(".found"), "12,000 B (60.0%)");
    const [found, other] = [
      await reader.colour(".flame", 0.43, await rowAt(reader, 2)),
      await reader.colour(".flame", 0.9, await rowAt(reader, 1)),
    ];
    assert(found[0] > found[2] && other[0] < other[2], "what was found is amber, and the rest blue");

    await reader.focus(".flame");
    await reader.type("Home", "ArrowDown", "ArrowDown", "ArrowRight");
    assert.match(await reader.text(".readout"), /^game::spawn .* 5,000 B/);
    await reader.type("Enter");
    assert.match(await reader.text("tr.open"), /^src\/npc.rs:17/);
    assert.match((await reader.focused()) ?? "", /^Flame graph/);
  });
}

test("an owner shows its backtraces, and its blocks where they were recorded", async (t) => {
  const reader = await inspect(t, traced());
  await reader.press("src/path.rs:41", "#holders");
  const [inner, outer] = ["indexmap game::search (src/path.rs:41)", "game::main (src/main.rs:12)"];
  assert.deepEqual(await reader.texts(".backtraces > ol > li"), [
    `9,000 B in 1 block ${inner} game::chase (src/ai.rs:8) ${outer}`,
    `3,000 B in 1 block ${inner} game::flee (src/ai.rs:30) ${outer}`,
  ]);
  assert.equal(await reader.count(".detail .blocks"), 0);

  await reader.press("src/quest.rs:9", "#holders");
  const [own, other] = [
    await reader.colour(".detail .blocks", 0.6, 0.25),
    await reader.colour(".detail .blocks", 0.1, 0.25),
  ];
  assert(own[0] < 100 && other[0] > 150, "the other owners' blocks are faint");
  await reader.press("By tag");
  await reader.press("ai", "#holders tbody");
  assert.match(await reader.text(".detail"), /^1 backtrace 5,000 B in 2 blocks game::spawn .* Its blocks at the end/);
});

test("two moments are compared by what grew, and by what was made between them", async (t) => {
  const reader = await inspect(t, traced());
  await reader.select("At", "boss");
  await reader.select("Compared with", "entered crypt");
  assert.deepEqual(await reader.texts(ROWS), [
    "src/npc.rs:17 game::spawn +4,000 4,000 8,000",
    "src/quest.rs:9 game::load -1,000 3,000 2,000",
  ]);
  assert.match(await frameAt(reader, 0.9, 2), /^game::spawn .* Gained 4,000 B/);
  await reader.press("Made since");
  await reader.select("At", "end");
  assert.deepEqual(await reader.texts(ROWS), ["src/npc.rs:17 game::spawn 6,000 100.0% 2"]);
  await reader.select("Made before", "boss");
  assert.match(await reader.text("#holders h3"), /made between entered crypt and boss: 4,000 B$/);
  await reader.select("Compared with", "boss");
  await reader.select("At", "entered crypt");
  assert.equal(await reader.text("#holders .absent"), "boss comes after entered crypt.");
});

test("the address holds the selection, whatever the capture's indices", async (t) => {
  let reader = await inspect(t, traced());
  await reader.press("Zoom in", "#time");
  await reader.press("Callees first");
  await reader.select("At", "boss");
  await reader.pressAt(".flame", 0.3, await rowAt(reader, 1));
  await reader.press("Blocks", "nav");
  await reader.page.waitForFunction(() => location.hash.includes("zoom="));
  const state = async () => [
    await reader.text("#time .toolbar"),
    await reader.text("#holders"),
    await frameAt(reader, 0.95, 1),
  ];
  const [hash, before] = [await reader.page.evaluate(() => location.hash), await state()];

  reader = await visit(t, command([traced({ isReversed: true })]).url + hash);
  assert.match((await reader.focused()) ?? "", /src\/npc.rs:17/);
  assert.deepEqual(await state(), before);

  await reader.page.evaluate(() => {
    location.hash = "region=%&at=never&from=9e99&to=-4&zoom=x..y&site=gone&by=toString&holders-in=1";
  });
  await reader.sees("#holders h3", /^Who held the peak of scripts/);
  assert.equal(await reader.text("#holders .absent"), "gone holds nothing in this census.");
});

test("the page honours --skip", async (t) => {
  const reader = await visit(t, command([traced()], "--skip", "path.rs").url);
  assert.match(await reader.text(ROWS), /^src\/ai.rs:8 game::chase, in indexmap 9,000/);
});
