// Tables over the whole run: call sites, tags, and what was still held.

/** @import { Column } from "../base/table.js" */
/** @import { Region, Site } from "../model/capture.js" */
/** @import { Data } from "../model/data.js" */
import { button } from "../base/controls.js";
import { amount, code, el, fill, section, tinted } from "../base/dom.js";
import { goTo } from "../base/focus.js";
import { sum } from "../base/numbers.js";
import { cached, choose } from "../base/state.js";
import { countColumn, sizeColumn, sortableTable } from "../base/table.js";
import { freesOneByOne } from "../model/capture.js";
import { capture, data, remainderLabel } from "../model/data.js";
import { holders, isSameLine, ownerChoice } from "../model/owners.js";
import { scopeChoice, scopeOf } from "../model/scopes.js";
import { followLink, regionName, showOwner } from "./names.js";

/** @typedef {Site & {region: Region}} CallSite */

/** The largest peak first. A region whose backtraces say the same better has none here, as in the text. */
const callSitesOf = cached((/** @type {Data} */ { capture, holders }) =>
  capture.regions
    .filter(
      (region) =>
        !(holders?.has_backtraces && (capture.process ? scopeOf(region).owned : scopeOf(region).owned?.global)),
    )
    .flatMap((region) => (region.sites ?? []).map((site) => ({ ...site, region })))
    .sort((a, b) => b.peak - a.peak),
);

const callSiteKey = (/** @type {CallSite} */ { site, region }) => `${scopeOf(region).id} ${site}`;

/**
 * Goes to a call site's holders, or without those, to its blocks.
 * @param {CallSite} row
 * @param {string} site
 * @param {string} at
 */
function showCallSite({ region }, site, at) {
  const scope = scopeOf(region);
  const id = [...new Set(scope.owned?.owners.site)].find((id) => isSameLine(site, holders().frames[id]));
  if (id !== undefined) return showOwner(scope, { by: "site", id }, at);
  choose({ ...scopeChoice(scope), ...ownerChoice("site", site), at });
  goTo("#blocks .lit", "#time .lit", "#map .lit");
}

/**
 * @param {string} at the census that choosing a site shows
 * @returns {Column<CallSite>[]}
 */
function siteAndRegion(at) {
  /** @param {CallSite} row */
  function cell(row) {
    const { site } = row;
    return site
      ? button(code(site), () => showCallSite(row, site, at), { classes: "link" })
      : el("em", "", data.words.no_site);
  }
  return [
    { title: "Call site", value: (row) => row.site ?? data.words.no_site, cell },
    { title: "Region", value: (row) => row.region.name, cell: (row) => regionName(scopeOf(row.region)) },
  ];
}

/**
 * A column of sizes, each with a bar that compares it with that of the first row.
 * @param {string} title
 * @param {CallSite[]} rows
 * @param {(row: CallSite) => number} value
 */
function barColumn(title, rows, value) {
  const largest = Math.max(value(rows[0]), 1);
  return countColumn(title, value, (bytes, row) => {
    const bar = tinted(el("span", "meter", fill("used", bytes / largest)), scopeOf(row.region).colour);
    return el("span", "measured", bar, amount(bytes));
  });
}

export function sitesSection() {
  const rows = callSitesOf(data);
  if (rows.length === 0) return null;
  const holdsAny = rows.some((row) => row.blocks > 0);
  /** @type {Column<CallSite>[]} */
  const columns = [
    ...siteAndRegion("peak"),
    barColumn("Peak", rows, (row) => row.peak),
    countColumn("Allocations", (row) => row.allocations),
    sizeColumn("At the end", (row) => (holdsAny ? row.bytes : null)),
    countColumn("Blocks", (row) => (holdsAny ? row.blocks : null)),
  ];
  const table = sortableTable({ id: "sites", rows, columns, order: "Peak", key: callSiteKey });
  return section(
    "sites",
    "Call sites",
    "Each line that allocated, and the most that it held at once.",
    el("div", "card", table),
  );
}

export function tagsSection() {
  const rows = capture.regions.filter((region) => region.kind === "tag").sort((a, b) => b.peak - a.peak);
  if (rows.length === 0) return null;
  const show = (/** @type {Region} */ { name, kind }) => followLink({ region: name, kind, at: "peak", site: null });
  const hasRefusals = rows.some((tag) => tag.failures > 0);
  /** @type {Column<Region>[]} */
  const columns = [
    {
      title: "Tag",
      value: (tag) => tag.name,
      cell: (tag) => button(regionName(scopeOf(tag)), () => show(tag), { classes: "link" }),
    },
    sizeColumn("Peak", (tag) => tag.peak),
    sizeColumn("Budget", (tag) => tag.budget),
    sizeColumn("Soft budget", (tag) => tag.soft_budget),
    sizeColumn("At the end", (tag) => tag.used),
    countColumn("Refused", (tag) => (hasRefusals ? tag.failures : null)),
    countColumn("Allocations, last frame", (tag) => (capture.frames ? tag.frame_allocations?.last : null)),
    countColumn("Most in a frame", (tag) => (capture.frames ? tag.frame_allocations?.most : null)),
  ];
  const table = sortableTable({ id: "tags", rows, columns, order: "Peak", key: (tag) => tag.name });
  return section("tags", "Tags", "What was allocated under each tag.", el("div", "card", table));
}

export function heldSection() {
  const rows = callSitesOf(data)
    .filter((site) => site.bytes > 0 && freesOneByOne(site.region))
    .sort((a, b) => b.bytes - a.bytes);
  if (rows.length === 0) return null;
  /** @type {Column<CallSite>[]} */
  const columns = [
    ...siteAndRegion("end"),
    barColumn("Held", rows, (row) => row.bytes),
    countColumn("Blocks", (row) => row.blocks),
  ];
  // With these, each region's rows add up to what the map says that it holds.
  const closing = [...new Set(rows.map((row) => row.region))].flatMap((region) => {
    const left = region.used - sum(region.sites ?? [], (site) => site.bytes);
    const label = el("em", "", remainderLabel(left, false));
    return left > 0 ? [{ "Call site": label, Region: regionName(scopeOf(region)), Held: amount(left) }] : [];
  });
  const table = sortableTable({ id: "held", rows, columns, order: "Held", key: callSiteKey, closing });
  return section("held", "Still held", `${data.run.held_title}. It may be meant to be.`, el("div", "card", table));
}
