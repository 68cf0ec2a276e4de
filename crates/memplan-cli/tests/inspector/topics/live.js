// The live page, against a stand-in for `memplan watch`.

/** @import { AddressInfo } from "node:net" */
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { command, visit } from "../browser.js";
import { game } from "../captures.js";
import { traced } from "../holders.js";

const DATA = /(?<=type="application\/json">)[^<]*/;

const savedPage = (/** @type {object} */ capture) => readFileSync(new URL(command([capture]).url), "utf8");

/** Serves the page on loopback, and the data of whichever capture it was last given. */
async function watcher() {
  const page = savedPage(game()).replace(DATA, "null").replace("'none';", "'none'; connect-src 'self';");
  const served = { data: "", version: 0, unchanged: 0, isAsked: false };
  const server = createServer((request, response) => {
    const tag = `"${served.version}"`;
    served.isAsked ||= request.url === "/data";
    if (request.url !== "/data") response.writeHead(200, { "Content-Type": "text/html" }).end(page);
    else if (!served.data) response.writeHead(204).end();
    else if (request.headers["if-none-match"] === tag) response.writeHead(304).end(() => served.unchanged++);
    else response.writeHead(200, { ETag: tag }).end(served.data);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}/`,
    server,
    served,
    write: (/** @type {object} */ capture) =>
      Object.assign(served, { data: savedPage(capture).match(DATA)?.[0], version: served.version + 1 }),
    stop: () => server.close().closeAllConnections(),
  };
}

/** @type {(frames: number, isReversed: boolean) => object} */
const snapshot = (frames, isReversed) => ({
  ...traced({ frames, isReversed }),
  ending: "running",
  unfinished: { frames, cause: "unknown" },
});

test("a live page waits, follows the game without losing the reader's place, and sees the watcher stop", async (t) => {
  const { url, server, served, write, stop } = await watcher();
  t.after(stop);
  const reader = await visit(t, url);
  assert.match(await reader.text("main"), /^The game has not written a capture yet/);

  // The page does not take the game to be running if its very first answer has a capture.
  while (!served.isAsked) await once(server, "request", { signal: AbortSignal.timeout(20_000) });
  write(snapshot(100, false));
  await reader.sees("#run", /^game: running, 100 frames so far/);
  await reader.press("Zoom in", "#time");
  await reader.select("At", "end");
  await reader.pressAt(".flame", 0.3, 2.5 / 4);
  await reader.page.type('[aria-label="Search frames"]', "spwn");
  await reader.type("ArrowLeft", "ArrowLeft");
  const place = async () => [
    await reader.text("#time .zoom small"),
    await reader.focused(),
    await reader.page.$eval("#holders", (it) => Math.round(it.getBoundingClientRect().top)),
  ];
  const before = await place();

  write(snapshot(150, true));
  await reader.sees("#run", /^game: running, 150 frames so far/);
  assert.deepEqual(await place(), before);
  assert.match(await reader.text("tr.open"), /^src\/npc.rs:17 game::spawn 15,000 /);
  await reader.type("a");
  assert.match(await reader.text(".found"), /^15,000 B/);
  assert.match(await reader.read(".flame", 0.97, 2.5 / 4), /^game::spawn/);

  await reader.sees("#run", /it was killed, or is still running/);
  assert(served.unchanged > 0, "it asks whether the data has changed");

  write({ ...game(), program: "other", frames: 20 });
  await reader.sees("#run", /^other: 20 frames of a checked build, finished/);
  assert.equal(await reader.count("#holders"), 0);
  assert.notEqual(await reader.focused(), null);

  stop();
  await reader.sees("header .chip", /the watcher has stopped/);
  assert.match(await reader.text("#run"), /^other/);
});
