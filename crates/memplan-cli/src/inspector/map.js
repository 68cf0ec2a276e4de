// The map to scale, and a row for every region, which is where the small ones are found.

/** @import { Region } from "./capture.js" */
/** @import { Fact } from "./chart.js" */
import { capture, ceiling, isBlown, placed } from "./capture.js";
import { explore, lastUpTo } from "./chart.js";
import { absent, amount, el, fill, hueOf, legend, regionName, section, tinted } from "./dom.js";
import { commas, exact, hex, percent, plural, rounded } from "./format.js";

/** @typedef {{start: number, size: number, region?: Region}} Stretch */

/**
 * The regions of the map, and the unassigned space around them, in address order.
 * @param {{origin: number, total: number}} map
 */
function stretchesOf({ origin, total }) {
  /** @type {Stretch[]} */
  const stretches = [];
  let end = origin;
  for (const place of placed) {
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

/** @param {Region} region */
function atLeast(region) {
  return region.peak_is_lower_bound || region.failures > 0 ? "≥ " : "";
}

/** @param {Stretch} stretch */
function segment({ size, region }) {
  const label = el("span", "label", el("b", "", region?.name ?? "unassigned"), el("small", "", rounded(size)));
  const box = region
    ? tinted(el("div", "segment", ...levels(region), label), hueOf(region))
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
function remarks({ placement, budget, slot_size, high_water, peak, failures }) {
  return [
    failures > 0 && `refused ${plural(failures, "request")}`,
    typeof budget === "number" && peak > budget && `${rounded(peak - budget)} over budget`,
    placement?.pinned && "pinned",
    slot_size && budget && `${commas(budget / slot_size)} slots of ${rounded(slot_size)}`,
    high_water && `reached ${rounded(high_water)} with its holes`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Region} region */
function regionRow(region) {
  const { placement, budget, used, peak } = region;
  const hasBudget = typeof budget === "number";
  const row = el(
    "div",
    isBlown(region) ? "row bad" : "row",
    el("span", "who", regionName(region), el("small", "remarks", remarks(region))),
    el("code", "address", placement && hex(placement.start)),
    hasBudget ? el("span", "meter", ...levels(region)) : el("small", "unmetered", "only measured"),
    el("span", "number share", hasBudget && percent(peak, budget)),
    labelled("At the end", amount(used)),
    labelled("Peak", atLeast(region), amount(peak)),
    labelled("Budget", hasBudget ? amount(budget) : "–"),
  );
  return tinted(row, hueOf(region));
}

/**
 * A figure that shows its own label where there is no room for a header.
 * @param {string} label
 * @param {(Node | string)[]} children
 */
function labelled(label, ...children) {
  const figure = el("span", "number", ...children);
  figure.dataset.label = label;
  return figure;
}

/**
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
function rowGroup(title, rows) {
  const figures = ["At the end", "Peak", "Budget"].map((label) => el("span", "number", label));
  const address = el("span", "address", rows.some((row) => row.querySelector("code")?.textContent) && "Address");
  const header = el(
    "div",
    "row header",
    el("span", "who", title),
    address,
    el("span", "", "Use of budget"),
    el("span"),
    ...figures,
  );
  return rows.length > 0 && el("div", "rows", header, ...rows);
}

/**
 * @param {{origin: number, total: number}} map
 * @param {Map<Region | undefined, HTMLElement>} rows
 */
function mapStrip(map, rows) {
  const stretches = stretchesOf(map);
  const segments = stretches.map(segment);
  const strip = el("div", "strip", ...segments);

  /** Marks one segment and its row, or none. */
  const light = (chosen = -1) =>
    segments.forEach((box, index) => {
      for (const part of [box, rows.get(stretches[index].region)]) part?.classList.toggle("lit", index === chosen);
    });
  stretches.forEach(({ region }, index) => {
    rows.get(region)?.addEventListener("pointerenter", () => light(index));
    rows.get(region)?.addEventListener("pointerleave", () => light());
  });
  explore(strip, "The memory map", {
    count: segments.length,
    at: (x) => lastUpTo(segments, (box) => box.offsetLeft, x * strip.offsetWidth),
    select(index) {
      light(index);
      const { offsetLeft, offsetWidth } = segments[index];
      const title = stretches[index].region?.name ?? "Unassigned";
      return {
        title,
        facts: stretchFacts(stretches[index]),
        x: (offsetLeft + offsetWidth / 2) / strip.offsetWidth,
        y: 0,
      };
    },
    deselect: light,
  });

  const key = legend(["used", "at the end"], ["peak", "peak"], ["spare", "never used"], ["unassigned", "unassigned"]);
  const axis = el("div", "axis", el("code", "", hex(map.origin)), key, el("code", "", hex(map.origin + map.total)));
  return el("div", "picture", strip, axis);
}

export function mapSection() {
  const { map, regions } = capture;
  const rows = new Map(regions.map((region) => [region, regionRow(region)]));
  const rowsWhere = (/** @type {boolean} */ inMap) =>
    [...rows].filter(([region]) => Boolean(region.placement) === inMap).map(([, row]) => row);
  return section(
    "map",
    "Map",
    map ? `Every byte of “${map.name}”, to scale. The smallest regions are widened to stay in sight.` : "",
    !map && absent("This capture has no map: the program’s regions stand alone."),
    regions.length > 0 &&
      el(
        "div",
        "card",
        map?.total ? mapStrip(map, rows) : null,
        rowGroup("Region", rowsWhere(true)),
        rowGroup(map ? "Outside the map" : "Region", rowsWhere(false)),
      ),
  );
}
