// Who holds the memory: call sites, tags and leaks.

/** @import { Region, Site } from "./capture.js" */
/** @import { Column } from "./table.js" */
import { callSites, capture, freesOneByOne, leaks } from "./capture.js";
import { absent, amount, el, fill, hueOf, regionName, section, tinted } from "./dom.js";
import { exact } from "./format.js";
import { countColumn, sizeColumn, sortableTable } from "./table.js";

/** @typedef {Site & {region: Region}} CallSite */

const NEEDS_CHECKS = "Record a debug build, or turn on the “checked” feature.";

/** @type {Column<CallSite>[]} */
const SITE_AND_REGION = [
  {
    title: "Call site",
    key: (row) => row.site ?? "",
    cell: (row) => (row.site ? el("code", "", row.site) : el("em", "", "collections under no tag")),
  },
  { title: "Region", key: (row) => row.region.name, cell: (row) => regionName(row.region) },
];

/**
 * A column of sizes, each with a bar that compares it with the largest.
 * @param {string} title
 * @param {CallSite[]} rows
 * @param {(row: CallSite) => number} value
 * @returns {Column<CallSite>}
 */
function barColumn(title, rows, value) {
  const largest = rows.reduce((most, row) => Math.max(most, value(row)), 1);
  const bar = (/** @type {CallSite} */ row) =>
    tinted(el("span", "meter", fill("used", value(row) / largest)), hueOf(row.region));
  return { title, numeric: true, key: value, cell: (row) => el("span", "measured", bar(row), amount(value(row))) };
}

export function sitesSection() {
  return section("sites", "Call sites", "Each line that allocated, and the most that it held at once.", sitesTable());
}

function sitesTable() {
  if (!capture.checked) return absent(`A release build does not know its call sites. ${NEEDS_CHECKS}`);
  if (callSites.length === 0) return absent("Nothing was allocated while recording.");
  /** @type {Column<CallSite>[]} */
  const columns = [
    ...SITE_AND_REGION,
    barColumn("Peak", callSites, (row) => row.peak),
    countColumn("Allocations", (row) => row.allocations),
    sizeColumn("At the end", (row) => row.bytes),
    countColumn("Blocks", (row) => row.blocks),
  ];
  return sortableTable(callSites, columns, "Peak");
}

export function tagsSection() {
  const tags = capture.regions.filter((region) => region.kind === "tag");
  /** @type {Column<Region>[]} */
  const columns = [
    { title: "Tag", key: (tag) => tag.name, cell: regionName },
    sizeColumn("Peak", (tag) => tag.peak),
    sizeColumn("Budget", (tag) => tag.budget),
    sizeColumn("At the end", (tag) => tag.used),
    countColumn("Refused", (tag) => tag.failures),
    countColumn("Allocations, last frame", (tag) => tag.frame_allocations?.last),
    countColumn("Most in a frame", (tag) => tag.frame_allocations?.most),
  ];
  const table = tags.length > 0 ? sortableTable(tags, columns, "Peak") : absent("The program used no tags.");
  return section("tags", "Tags", "What was allocated under each tag.", table);
}

export function leaksSection() {
  const lead =
    capture.ending === "finished"
      ? "What heaps and pools still held when the program finished."
      : "What heaps and pools held at the end. The program had not finished, so some of this was still in use.";
  return section("leaks", "Leaks", lead, leaksTable());
}

function leaksTable() {
  const holding = capture.regions.filter((region) => freesOneByOne(region) && region.used > 0);
  const held = holding.map((region) => `${exact(region.used)} in ${region.name}`).join(", ");
  if (leaks.length > 0) {
    /** @type {Column<CallSite>[]} */
    const columns = [
      ...SITE_AND_REGION,
      barColumn("Held", leaks, (row) => row.bytes),
      countColumn("Blocks", (row) => row.blocks),
    ];
    return sortableTable(leaks, columns, "Held");
  }
  if (!held) return absent("None: no heap or pool held anything.");
  if (capture.checked) return absent(`None from a recorded call site. Still held: ${held}.`);
  return absent(`Still held: ${held}. A release build does not know by whom. ${NEEDS_CHECKS}`);
}
