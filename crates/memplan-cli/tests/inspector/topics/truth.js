// The page and the command say the same of real programs.

/** @import { Reader } from "../browser.js" */
import assert from "node:assert/strict";
import { test } from "node:test";
import { command, inspect, visit } from "../browser.js";
import { bare } from "../captures.js";
import { traced } from "../holders.js";

const squeezed = (/** @type {string} */ text) => text.replaceAll("`", "").replace(/\s+/g, " ").trim();

/** The lines of a report that are sentences, not headings or rows. */
const SENTENCES =
  /^(?:note: |warning: | +(?=`|it held|Code and))(.*)|^(\w[^\n]*(?:\.|, (?:finished|exited|ended).*)|Churn: .*|The whole process: .*)$/gm;

/** These explain the text's own layout, or one of its options. */
const ONLY_IN_TEXT = /^(A peak marked|The checks have|`--at fault`)/;

/**
 * Compares the page's census with the first of a report: its title, and each row of each list.
 * @param {Reader} reader
 * @param {string} report
 */
async function assertSameCensus(reader, report) {
  const [title, ...rest] = report.slice(report.search(/^(Who held|Still held|Leaks in)/m)).split("\n");
  assert.equal(await reader.text("#holders h3"), squeezed(title));
  const lists = rest
    .join("\n")
    .split(/\n\n(?=\S)/)[0]
    .split("\n\n");
  for (const list of lists) {
    const [heading, ...lines] = list.split("\n");
    if (lists.length > 1) await reader.press(`By ${heading.split("blocks  ")[1].replace("site", "line")}`);
    const rows = lines.flatMap((line) => {
      const [, figures, name] = line.match(/^ +(-?[\d,]+ +-?[\d.]+% +[\d,]*) +(.*)/) ?? [];
      return figures ? [squeezed(`${name} ${figures}`)] : [];
    });
    assert(rows.length > 0);
    assert.deepEqual(await reader.texts("#holders :is(tbody, tfoot) tr"), rows);
  }
}

/**
 * Compares each row of the command's table with the page's, in exact bytes.
 * @param {Reader} reader
 * @param {string} report
 */
async function assertSameTable(reader, report) {
  const rows = [
    ...report.matchAll(
      /^(\w[\w ]*?) {2,}(\w+)\S* +\S+ +\S+ +([\d,]+|-) +([\d,]+) +(>=)?([\d,]+) {2}(?:\[.*\] +(\d+%)|-)/gm,
    ),
  ];
  const shown = await reader.texts("#map .row:not(.header)");
  assert.equal(rows.length, shown.length);
  for (const [index, [, name, kind, budget, used, atLeast, peak, share]] of rows.entries()) {
    const figures = `${share ?? "only measured"} ${used} B ${atLeast ? "≥ " : ""}${peak} B${share ? ` ${budget} B` : ""}`;
    assert(
      shown[index].startsWith(`${name} ${kind}`) && shown[index].includes(figures),
      `${shown[index]} lacks ${figures}`,
    );
  }
}

/** What the page must say besides, and what it must not. @type {Record<string, [RegExp, RegExp]>} */
const EXPECTED = {
  tags: [/Steady growth Not recorded .* Tags .* audio tag/, /no tags|Leaks|Nothing was/],
  "no-sites": [/Still held 1,6\d\d,\d+ B under tags .* `?backtraces`? feature/, /Leaks|Nothing was|install --/],
  dungeon: [/call stack calls peak ≥ .* B in use: [\d,]+ B in \d+ blocks?, and \d+ B \(headers/, /Leaks/],
  backtraces: [/Steady growth 4,096 B a frame/, /estimates/],
  sampled: [/\(estimates\)/, /Leaks/],
  c: [/install --backtraces/, /feature|Cargo|debug build/],
  status: [/exited with status 3 .*--budget .* Leaks 39,000 B/, /checked build|feature|Cargo|[Ff]rames? \d|a frame/],
  signal: [/ended by signal 6 .* Leaks Not recorded/, /checked build|feature|Cargo|[Ff]rames? \d|a frame/],
};

for (const [name, [present, missing]] of Object.entries(EXPECTED)) {
  test(`the page says what the command says of the capture "${name}"`, async (t) => {
    const { text, url } = command([name], "--top", "15");
    const reader = await visit(t, `${url}#exact=1`);
    const page = await reader.text("main");
    assert.match(page, present);
    assert.doesNotMatch(page, missing);
    await assertSameTable(reader, text);

    const sentences = [...text.matchAll(SENTENCES)].map(([, first, second]) => first ?? second);
    assert(sentences.length >= 3);
    for (const sentence of sentences.filter((it) => !ONLY_IN_TEXT.test(it))) {
      assert(page.includes(squeezed(sentence)), `the page lacks "${sentence}"`);
    }
    // With no global region, the command lists each of them.
    const [, region] = text.match(/^Who held the peak of `(.*?)`/m) ?? [];
    assert.equal(await reader.count("#holders"), region ? 1 : 0);
    if (!region) return;
    if (name === "dungeon" || name === "c") await reader.press(region, "#map");
    await assertSameCensus(reader, text);
  });
}

for (const [name, options, address] of [
  ["levels", ["--since", "level 1", "--at", "unloaded"], "since=level 1&at=unloaded&show=made"],
  ["levels", ["--since", "level 1", "--until", "unloaded"], "since=level 1&until=unloaded&at=end&show=made"],
  ["refused", ["--region", "audio"], "region=audio"],
  ["refused", ["--at", "fault"], "at=fault"],
  ["status", ["--at", "lost"], "at=lost"],
  ["dungeon", ["--region", "room", "--at", "entered hall#2"], "region=room&at=entered hall%232"],
]) {
  test(`#${address} is what the command gives for the same question`, async (t) => {
    const { text, url } = command([name], ...options);
    await assertSameCensus(await visit(t, `${url}#${address}`), text);
  });
}

test("what was not recorded is said to be so, and has no section", async (t) => {
  const reader = await inspect(t, { ...bare(), language: "c" });
  assert.deepEqual(await reader.texts("h2"), ["Regions", "Blocks"]);
  const page = await reader.text("main");
  assert.match(page, /Still held 512 B in heaps and pools .* need a library from install --checked/);
  assert.match(page, /No frames were recorded; call memplan_end_frame once a frame/);
  assert.equal(await reader.read("#blocks .blocks", 0.5, 0.25), "Owner unknown Size 512 B Offset 0");
});

test("two captures are compared as `diff` compares them, and a backtrace that grew leads to its flame graph", async (t) => {
  for (const sources of [
    ["levels", "refused"],
    ["backtraces", "dungeon"],
    [traced(), traced({ frames: 150, isReversed: true })],
  ]) {
    const { text, url } = command(sources);
    const reader = await visit(t, url);
    const page = await reader.text("#changes");
    const lines = [...text.matchAll(/^(?:note: (.*)|([A-Z].*))$/gm)].map(([, note, line]) => note ?? line);
    const rows = [...text.matchAll(/^ +((?:[-+]?[\d,]+ +){4})(.*)/gm)]
      .slice(0, 5)
      .map(([, figures, name]) => [name, figures]);
    assert(lines.length > 0 && rows.length > 0);
    for (const part of [...lines, ...rows.flat()]) assert(page.includes(squeezed(part)), `the page lacks "${part}"`);
    if (typeof sources[0] === "string") continue;

    assert.match(page, /scripts heap 20,016 20,016 0 used at the end 12,016 -> 17,016/);
    await reader.press("src/npc.rs:17", "#changes");
    assert.equal(
      await reader.text("#holders h3"),
      "Backtraces that grew in scripts since the old capture, at the end: +5,000 B",
    );
    assert.equal(await reader.text("tr.open"), "src/npc.rs:17 game::spawn +5,000 10,000 15,000");
    assert.match(await reader.read(".flame", 0.9, 2.5 / 4), /^game::spawn .* Gained 5,000 B/);
  }
});
