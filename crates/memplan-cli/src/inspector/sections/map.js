// Each map to scale, and a row for every region, which is where the small ones are found.

/** @import { Fact } from "../base/readout.js" */
/** @import { MemoryMap, Region } from "../model/capture.js" */
import { explore } from "../base/chart.js";
import { button } from "../base/controls.js";
import { amount, el, fill, legend, section, tinted } from "../base/dom.js";
import { commas, exact, hex, ofBudget, plural, rounded } from "../base/format.js";
import { lastUpTo } from "../base/numbers.js";
import { keyed } from "../base/patch.js";
import { choose, chosen } from "../base/state.js";
import { sampleAround, when } from "../model/axis.js";
import { atLeast, ceiling, isBlown } from "../model/capture.js";
import { capture } from "../model/data.js";
import { chosenMark } from "../model/marks.js";
import { chosenScope, scopeChoice, scopeOf } from "../model/scopes.js";
import { regionName } from "./names.js";

/** @typedef {{label: string, of: (region: Region) => number | null | undefined, mayBeMore?: boolean}} Figure */
/** @typedef {{start: number, size: number, region?: Region}} Stretch */

/**
 * The regions of a map, and the unassigned space around them, in address order.
 * @param {MemoryMap} map
 * @param {Region[]} regions
 */
function stretchesOf({ origin, total }, regions) {
  /** @type {Stretch[]} */
  const stretches = [];
  let end = origin;
  for (const region of regions) {
    if (!region.placement) continue;
    const place = { ...region.placement, region };
    const isOnlyPadding = place.start - end < place.align && !place.pinned;
    if (place.start > end && !isOnlyPadding) stretches.push({ start: end, size: place.start - end });
    stretches.push(place);
    end = place.start + place.size;
  }
  if (origin + total > end) stretches.push({ start: end, size: origin + total - end });
  return stretches;
}

/** @param {Region} region */
function levels(region) {
  return [fill("peak", region.peak / ceiling(region)), fill("used", region.used / ceiling(region))];
}

/** @param {Stretch} stretch */
function segment({ size, region }) {
  const label = el("span", "label", el("b", "", region?.name ?? "unassigned"), el("small", "", rounded(size)));
  const box = region
    ? tinted(el("div", "segment", ...levels(region), label), scopeOf(region).colour)
    : el("div", "segment unassigned", label);
  box.style.flexGrow = String(size);
  return box;
}

/**
 * @param {Stretch} stretch
 * @returns {Fact[]}
 */
function stretchFacts({ start, size, region }) {
  return [
    ["Kind", region?.kind],
    ["From", hex(start)],
    ["Size", exact(size)],
    ["Peak", region && atLeast(region) + exact(region.peak)],
    ["At the end", region && exact(region.used)],
    ["Checks had besides", capture.checked && region?.placement?.allowance ? exact(region.placement.allowance) : null],
  ];
}

/** @param {Region} region */
function remarks({ placement, budget, soft_budget, slot_size, high_water, peak, failures }) {
  return [
    failures > 0 && `refused ${plural(failures, "request")}`,
    typeof budget === "number" && peak > budget && `${rounded(peak - budget)} over budget`,
    soft_budget && `soft budget ${rounded(soft_budget)}${peak > soft_budget ? ", passed" : ""}`,
    placement?.pinned && "pinned",
    slot_size && budget && `${commas(budget / slot_size)} slots of ${rounded(slot_size)}`,
    high_water && `reached ${rounded(high_water)} with its holes`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The columns of figures, with one for the chosen instant, less those that would be empty. */
function mapFigures() {
  /** @type {Figure[]} */
  const figures = [
    { label: "At the end", of: (region) => region.used },
    { label: "Peak", of: (region) => region.peak, mayBeMore: true },
    { label: "Budget", of: (region) => region.budget },
  ];
  const frame = chosen("at") ? chosenMark("at")?.frame : undefined;
  if (frame !== undefined) {
    const of = (/** @type {Region} */ region) => region.timeline?.[Math.floor(frame / capture.frames_per_sample)];
    figures.unshift({ label: `Most ${when(...sampleAround(frame))}`, of, mayBeMore: true });
  }
  return figures.filter(({ of }) => capture.regions.some((region) => typeof of(region) === "number"));
}

/**
 * @param {Region} region
 * @param {Figure[]} figures
 */
function regionRow(region, figures) {
  const [{ placement, budget, peak }, scope] = [region, scopeOf(region)];
  const [hasBudget, isChosen] = [typeof budget === "number", scope === chosenScope()];
  const cells = figures.map(({ label, of, mayBeMore }) => {
    const bytes = of(region);
    const cell =
      typeof bytes === "number"
        ? el("span", "number", mayBeMore && atLeast(region), amount(bytes))
        : el("span", "number", "–");
    // It shows its own label where there is no room for a header.
    cell.dataset.label = label;
    return cell;
  });
  const name = button(regionName(scope), () => choose(scopeChoice(scope)), { classes: "link", pressed: isChosen });
  const row = el(
    "div",
    `row${isBlown(region) ? " bad" : ""}${isChosen ? " lit" : ""}`,
    el("span", "who", name, el("small", "remarks", remarks(region))),
    capture.map && el("code", "address", placement && hex(placement.start)),
    hasBudget ? el("span", "meter", ...levels(region)) : el("small", "unmetered", "only measured"),
    el("span", "number share", hasBudget && ofBudget(peak, budget ?? 0)),
    ...cells,
  );
  return keyed(`${region.kind} ${region.name}`, tinted(row, scope.colour));
}

/**
 * @param {string} title
 * @param {Region[]} regions
 * @param {Figure[]} figures
 */
function rowGroup(title, regions, figures) {
  const header = el(
    "div",
    "row header",
    el("span", "who", title),
    capture.map && el("span", "address", regions.some((region) => region.placement) && "Address"),
    el("span", "", regions.some((region) => typeof region.budget === "number") && "Use of budget"),
    el("span"),
    ...figures.map(({ label }) => el("span", "number", label)),
  );
  const rows = el("div", capture.map ? "rows placed" : "rows", header, ...regions.map((it) => regionRow(it, figures)));
  rows.style.setProperty("--figures", String(figures.length));
  return regions.length > 0 && keyed(`rows from ${regions[0].kind} ${regions[0].name}`, rows);
}

/**
 * @param {MemoryMap} map
 * @param {Region[]} regions
 * @param {string} label
 */
function mapStrip(map, regions, label) {
  const stretches = stretchesOf(map, regions);
  const segmentsIn = (/** @type {HTMLElement} */ strip) =>
    [...strip.children].filter((it) => it instanceof HTMLElement);
  const strip = explore(el("div", "strip", ...stretches.map(segment)), label, {
    count: stretches.length,
    at: (x, _, frame) => lastUpTo(segmentsIn(frame), (box) => box.offsetLeft, x * frame.offsetWidth),
    read(index, frame) {
      const { offsetLeft, offsetWidth } = segmentsIn(frame)[index];
      const [x, width] = [offsetLeft / frame.offsetWidth, offsetWidth / frame.offsetWidth];
      return {
        title: stretches[index].region?.name ?? "Unassigned",
        facts: stretchFacts(stretches[index]),
        x: x + width / 2,
        y: 0,
        spots: [{ classes: "outline", x, y: 0, width, height: 1 }],
      };
    },
    pick(index) {
      const { region } = stretches[index];
      if (region) choose(scopeChoice(scopeOf(region)));
    },
  });

  const key = legend(["used", "at the end"], ["peak", "peak"], ["spare", "never used"], ["unassigned", "unassigned"]);
  const axis = el("div", "axis", el("code", "", hex(map.origin)), key, el("code", "", hex(map.origin + map.total)));
  return el("div", "picture", strip, axis);
}

export function mapSection() {
  const { map: first, other_maps = [], regions } = capture;
  if (regions.length === 0) return null;
  const [maps, figures] = [first ? [first, ...other_maps] : [], mapFigures()];
  const areSeveral = maps.length > 1;
  const pictures = maps.flatMap((map, index) => {
    const placed = regions.filter((it) => it.placement?.map === index);
    return [
      map.total > 0 && mapStrip(map, placed, areSeveral ? `The map “${map.name}”` : "The memory map"),
      rowGroup(areSeveral ? `In “${map.name}”` : "Region", placed, figures),
    ];
  });
  const noun = areSeveral ? "maps" : "map";
  const outside = regions.filter((it) => !it.placement);
  const card = el("div", "card", ...pictures, rowGroup(first ? `Outside the ${noun}` : "Region", outside, figures));
  if (!first) return section("map", "Regions", "", card);
  const names = maps.map((it) => `“${it.name}”`).join(", ");
  const scale = areSeveral ? "each to a scale of its own" : "to scale";
  const lead = `Every byte of ${names}, ${scale}. The smallest regions are widened to stay in sight.`;
  return section("map", areSeveral ? "Maps" : "Map", lead, card);
}
