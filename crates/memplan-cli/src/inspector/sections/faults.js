// What went wrong, with the region as it was at that moment.

/** @import { Fault } from "../model/capture.js" */
import { button, disclosure } from "../base/controls.js";
import { absent, code, el, legend, section, wrapping } from "../base/dom.js";
import { commas, exact, plural } from "../base/format.js";
import { when } from "../model/axis.js";
import { capture } from "../model/data.js";
import { chosenMark, marksOf, scopeAtFault } from "../model/marks.js";
import { blockPicture } from "./blocks.js";
import { chooseMark, goToChoice } from "./names.js";

const HEADLINES = new Map([
  ["full", "Out of memory"],
  ["overflow", "Over budget"],
  ["corruption", "Corruption"],
  ["too-deep", "Call stack too deep"],
  ["forbidden", "Forbidden allocation"],
]);

/**
 * @param {Fault} fault
 * @param {string} id
 */
function faultBody(fault, id) {
  const { message, site, requested, offset } = fault;
  // A tag has no blocks of its own, and its layout is empty.
  const layout = fault.layout?.blocks.length || fault.layout?.omitted ? fault.layout : null;
  const scope = scopeAtFault(fault);
  const mark = scope && marksOf(scope).find((it) => it.fault === fault && it.census);
  const asked = typeof requested === "number" && `, which asked for ${exact(requested)}`;
  function showHolders() {
    if (scope && mark) chooseMark(scope, mark);
    goToChoice();
  }
  return el(
    "div",
    "body",
    el("pre", "", wrapping(message)),
    site && el("p", "", "Look at ", el("code", "culprit", wrapping(site)), asked),
    mark && el("p", "", button("Who held the memory then", showHolders)),
    layout &&
      el("div", "shelf", el("b", "", "Blocks at that moment"), blockPicture(id, scope, layout, { damage: offset })),
    layout && typeof offset === "number" && legend(["fault", `damage at offset ${commas(offset)}`]),
  );
}

/**
 * @param {Fault} fault
 * @param {number} rank
 */
function faultCard(fault, rank) {
  const title = [
    el("b", "", HEADLINES.get(fault.kind) ?? wrapping(fault.kind)),
    el("span", "", fault.region && "in ", code(fault.region), capture.frames > 0 && ` ${when(fault.frame)}`),
    el("span", fault.fatal ? "chip bad" : "chip", fault.fatal ? "fatal" : "not fatal"),
  ];
  const id = `fault ${capture.faults.indexOf(fault)}`;
  const classes = chosenMark("at")?.fault === fault ? "card fault lit" : "card fault";
  return disclosure(`.${id}`, classes, title, () => faultBody(fault, id), rank === 0);
}

export function faultsSection() {
  const { faults, faults_omitted: omitted } = capture;
  if (faults.length + omitted === 0) return null;
  const fatalFirst = faults.toSorted((a, b) => Number(b.fatal) - Number(a.fatal));
  const more = omitted > 0 && absent(`The recorder had no room for ${plural(omitted, "more fault")}.`);
  return section("faults", "Faults", "", ...fatalFirst.map(faultCard), more);
}
