// Names, focus, themes and narrow windows.

import assert from "node:assert/strict";
import { test } from "node:test";
import { command, DESKTOP, inspect, isFirefox, PHONE, visit } from "../browser.js";
import { allNamed, game, handheld } from "../captures.js";
import { traced } from "../holders.js";

test("names stay text", async (t) => {
  const text =
    '</script><script>document.body.remove()</script><img src=x><!--<script> /* styles */ /* scripts */ "data goes here" &amp; \\u003c $& `';
  const contents = (/** @type {Element} */ it) => it.textContent;
  let reader = await inspect(t, allNamed(`${text}\u2028`));
  await reader.read("#blocks .blocks", 0.1, 0.25);
  for (const place of ["h1", "#faults pre", "#sites code", "#held code", ".readout b"]) {
    assert.equal(await reader.page.$eval(place, contents), `${text}\u2028`);
  }
  assert.equal(await reader.count("script, img"), 2);

  reader = await inspect(t, traced({ rename: (name) => `${text}${name}` }));
  await reader.press("src/npc.rs:17", "#holders");
  for (const place of ["#holders td code", ".frames code", ".mark.moment", ".growing b"]) {
    assert((await reader.page.$eval(place, contents))?.includes(text), place);
  }
  assert.equal(await reader.count("script, img"), 2);

  reader = await inspect(t, handheld(text));
  for (const place of [".slot b", ".slot code"]) assert.equal(await reader.page.$eval(place, contents), text);
});

test("a saved page's policy allows nothing to be fetched", async (t) => {
  const { page } = await inspect(t, game());
  const policy = await page.$eval("meta[http-equiv]", (it) => it.content);
  const allowed = policy.split("; ").filter((rule) => rule.includes("-src"));
  assert.deepEqual(allowed, ["default-src 'none'", "script-src 'unsafe-inline'", "style-src 'unsafe-inline'"]);
});

/** Runs in the page. The words of up to 32 letters that lie on two lines, and the columns that have nothing in them. */
function blemishes() {
  const found = [];
  const texts = document.createTreeWalker(/** @type {Node} */ (document.querySelector("main")), NodeFilter.SHOW_TEXT);
  for (let node = texts.nextNode(); node; node = texts.nextNode()) {
    for (const { 0: word, index } of node.textContent?.matchAll(/(?<!\w)\w(?:\w|,\d){3,30}(?!\w)/g) ?? []) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      if (new Set([...range.getClientRects()].filter((it) => it.width).map((it) => it.top)).size > 1) found.push(word);
    }
  }
  for (const table of document.querySelectorAll("table")) {
    for (const { cellIndex, textContent } of table.tHead?.rows[0].cells ?? []) {
      const cells = [...table.rows].slice(1).map((row) => row.cells[cellIndex]?.textContent ?? "");
      if (cells.every((cell) => /^[–-]?$/.test(cell))) found.push(`the column ${textContent}`);
    }
  }
  return found;
}

for (const viewport of [DESKTOP, PHONE]) {
  test(`at ${viewport.width} px nothing scrolls sideways, breaks in mid-word or is empty, in either theme`, async (t) => {
    const long = "w".repeat(200);
    for (const source of [
      "dungeon",
      "backtraces",
      "status",
      allNamed(long),
      traced({ rename: (name) => name + long }),
    ]) {
      const reader = await visit(
        t,
        `${command([source]).url}#frames=all${source === "dungeon" ? "&exact=1&at=peak" : ""}`,
        viewport,
      );
      if (await reader.count(".opener")) await reader.pressAt(".opener", 0.1, 0.1);
      const overflow = await reader.page.$eval("html", (it) => it.scrollWidth - it.clientWidth);
      assert.equal(overflow, 0, String(source));
      if (typeof source === "string") assert.deepEqual(await reader.page.evaluate(blemishes), []);
    }

    const reader = await inspect(t, game(), viewport);
    const darkness = async () => {
      const background = await reader.page.$eval("body", (it) => getComputedStyle(it).backgroundColor);
      const [hole] = await reader.colour("#blocks .blocks", 0.4, 0.25);
      return [Number(background.match(/\d+/)?.[0]) < 128, hole < 128];
    };
    assert.deepEqual(await darkness(), [false, false]);
    await reader.press("Dark theme");
    assert.deepEqual(await darkness(), [true, true]);
  });

  test(`at ${viewport.width} px exact bytes take one press, and the focus is never hidden`, async (t) => {
    const reader = await inspect(t, traced(), viewport);
    await reader.pressAt('#map [data-label="Peak"] .amount', 0.5, 0.5);
    assert.equal(await reader.text(".readout"), "98,304 B");
    await reader.focus('[aria-label="Exact bytes"]');
    await reader.type("Enter");
    assert.equal(await reader.text('#map [data-label="Peak"]'), "98,304 B");

    await reader.focus("#holders select");
    await reader.page.keyboard.down("Shift");
    t.after(() => reader.page.keyboard.up("Shift"));
    while (!(await reader.page.$(".ruler :focus"))) {
      await reader.type("Tab");
      await reader.drawn();
      const isSeen = await reader.page.evaluate(() => {
        const focused = /** @type {Element} */ (document.activeElement);
        const { x, y, width } = focused.getBoundingClientRect();
        return focused.contains(document.elementFromPoint(x + width / 2, y + 3));
      });
      assert(isSeen, `${await reader.focused()} is hidden`);
    }
  });
}

test("the theme follows the system's", { skip: isFirefox && "WebDriver BiDi cannot emulate that" }, async (t) => {
  const reader = await inspect(t, game());
  t.after(() => reader.page.emulateMediaFeatures([]));
  await reader.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await reader.sees("header", /Light$/);
  assert((await reader.colour("#blocks .blocks", 0.4, 0.25))[0] < 128);
});
