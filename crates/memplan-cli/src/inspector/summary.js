// The few figures to read before any picture.

import { capture, isBlown, leaks, placed } from "./capture.js";
import { el } from "./dom.js";
import { commas, percent, plural, rounded, sum } from "./format.js";

/**
 * @param {string} label
 * @param {string} value
 * @param {string} detail
 * @param {string} tone
 */
function tile(label, value, detail, tone = "") {
  return el("div", `card tile ${tone}`, el("span", "", label), el("b", "", value), el("small", "", detail));
}

function mapTiles() {
  if (!capture.map) return [tile("Map", "None", plural(capture.regions.length, "region"))];
  const assigned = sum(placed, (place) => place.size);
  const peaks = sum(placed, (place) => place.region.peak);
  return [
    tile("Map", rounded(capture.map.total), `${rounded(assigned)} in ${plural(placed.length, "region")}`),
    tile("Peaks together", rounded(peaks), `${percent(peaks, capture.map.total)} of the map`),
  ];
}

function tightestTile() {
  const [tightest] = capture.regions
    .filter((region) => !["reserved", "slots", "staging"].includes(region.kind))
    .flatMap((region) => (region.budget ? [{ ...region, budget: region.budget }] : []))
    .sort((a, b) => Number(isBlown(b)) - Number(isBlown(a)) || b.peak / b.budget - a.peak / a.budget);
  if (!tightest) return tile("Tightest budget", "None", "nothing has a budget");
  const { name, peak, budget, failures } = tightest;
  const detail = failures
    ? `refused ${plural(failures, "request")}`
    : `peaked at ${percent(peak, budget)} of ${rounded(budget)}`;
  return tile("Tightest budget", name, detail, isBlown(tightest) ? "bad" : "");
}

function leaksTile() {
  if (!capture.checked) return tile("Leaks", "Unknown", "needs a checked build");
  if (leaks.length === 0) return tile("Leaks", "None", "from recorded call sites", "good");
  const label = capture.ending === "finished" ? "Leaks" : "Still held";
  return tile(label, rounded(sum(leaks, (site) => site.bytes)), `by ${plural(leaks.length, "call site")}`, "warn");
}

function faultsTile() {
  const count = capture.faults.length + capture.faults_omitted;
  const run = `in ${plural(capture.frames, "frame")}`;
  return count ? tile("Faults", commas(count), run, "bad") : tile("Faults", "None", run, "good");
}

export function summarySection() {
  const tiles = el("section", "", faultsTile(), ...mapTiles(), tightestTile(), leaksTile());
  return Object.assign(tiles, { id: "summary", ariaLabel: "Summary" });
}
