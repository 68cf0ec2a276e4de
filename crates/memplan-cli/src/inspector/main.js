// Puts the page together, and rebuilds the parts that a choice or new data makes stale.

/** @import { Data } from "./model/data.js" */
import { paintCharts } from "./base/chart.js";
import { el } from "./base/dom.js";
import { goTo, keepingFocus, uncoverFocus } from "./base/focus.js";
import { patch } from "./base/patch.js";
import { closeReadoutOnLeaving, readout, spotLayer } from "./base/readout.js";
import { choose, chosen, followChoices, tracked } from "./base/state.js";
import { applyTheme, followSystemTheme } from "./base/theme.js";
import { poll } from "./live.js";
import { data, loadData } from "./model/data.js";
import { banner } from "./sections/banner.js";
import { blocksSection } from "./sections/blocks.js";
import { changesSection } from "./sections/changes.js";
import { faultsSection } from "./sections/faults.js";
import { findingsSection } from "./sections/findings.js";
import { holdersSection } from "./sections/holders.js";
import { mapSection } from "./sections/map.js";
import { residentSection } from "./sections/resident.js";
import { heldSection, sitesSection, tagsSection } from "./sections/sites.js";
import { slotsSection } from "./sections/slots.js";
import { runSection, summarySection, waitingSection } from "./sections/summary.js";
import { timelineSection } from "./sections/timeline.js";

/** @typedef {{build: () => HTMLElement?, element?: HTMLElement?, from?: Data, isStale?: () => boolean}} Part */

/** @type {Part[]} */
const PARTS = [
  () => (data ? runSection() : waitingSection()),
  ...[
    faultsSection,
    summarySection,
    changesSection,
    mapSection,
    timelineSection,
    holdersSection,
    findingsSection,
    slotsSection,
    blocksSection,
    sitesSection,
    tagsSection,
    heldSection,
    residentSection,
  ].map((build) => () => (data ? build() : null)),
].map((build) => ({ build }));

const [pageHeader, pageBody] = [el("header"), el("main")];

/** @returns {HTMLElement[]} the sections that have changed */
function rebuild() {
  const stale = PARTS.filter((part) => part.from !== data || (part.isStale?.() ?? true));
  for (const part of stale) {
    const { result, isStale } = tracked(part.build);
    Object.assign(part, { from: data, isStale });
    if (result && part.element) patch(part.element, result);
    else {
      part.element?.remove();
      part.element = result;
      if (result)
        pageBody.insertBefore(result, PARTS.slice(PARTS.indexOf(part) + 1).find((it) => it.element)?.element ?? null);
    }
  }
  patch(pageHeader, banner([...pageBody.children]));
  return stale.flatMap((part) => part.element ?? []);
}

function show() {
  keepingFocus(() => {
    const isRepainted = applyTheme();
    const changed = rebuild();
    for (const part of isRepainted ? [pageBody] : changed) paintCharts(part);
  });
  document.title = data ? `${data.capture.program} · memplan` : "memplan";
}

/** Goes to what a link is about. */
function arrive() {
  const named = [...pageBody.children].find(({ id }) => location.hash === `#${id}`);
  if (named) goTo(`#${named.id}`);
  else if (["site", "package", "tag"].some(chosen)) goTo("#holders tr.open button", "#blocks .lit", "#holders");
  else if (["at", "since", "zoom", "find"].some(chosen)) goTo("#holders", "#time");
  else if (chosen("to")) goTo("#time");
}

document.body.append(pageHeader, pageBody, spotLayer, readout);
closeReadoutOnLeaving();
uncoverFocus();
followSystemTheme();

// What fits on the ruler depends on the width.
const measure = () => choose({ ".width": pageBody.clientWidth });
measure();
followChoices(show, arrive);
addEventListener("resize", () => {
  measure();
  paintCharts(pageBody);
});

/** @type {Data?} */
const saved = JSON.parse(document.getElementById("data")?.textContent ?? "null");
if (saved) {
  loadData(saved);
  show();
  arrive();
} else {
  poll((fresh) => {
    const isFirst = !data;
    loadData(fresh);
    if (isFirst) setTimeout(arrive);
  });
}
