// What is known of the chosen owner: its backtraces, and its blocks.

/** @import { Depth } from "../model/flames.js" */
/** @import { Group } from "../model/owners.js" */
/** @import { Selection } from "../model/selection.js" */
import { button } from "../base/controls.js";
import { code, el, sentence } from "../base/dom.js";
import { commas, exact, plural, signed } from "../base/format.js";
import { keyed } from "../base/patch.js";
import { choose, chosen, remembered } from "../base/state.js";
import { data } from "../model/data.js";
import { framesFrom, frameToken, weighed } from "../model/flames.js";
import { chosenMark, scopeAtFault } from "../model/marks.js";
import { holders } from "../model/owners.js";
import { blockPicture, chosenBlocks } from "./blocks.js";
import { chosenDepth } from "./flame.js";

const FIRST_BACKTRACES = 4;
const MORE_BACKTRACES = 20;
const FIRST_FRAMES = 12;

/** The largest `limit` backtraces of a group, and how many there are in all. */
const backtracesOf = remembered(
  /** @type {(selection: Selection, depth: Depth, group: Group, limit: number) => {count: number, largest: {node: number, bytes: number, blocks: number}[]}} */
  (selection, depth, group, limit) => {
    const { nodes, bytesAt, blocksAt } = weighed(selection, depth, group);
    // Sorting them all would take longer than everything else that a choice does.
    /** @type {number[]} */
    const largest = [];
    for (const node of nodes) {
      let place = largest.length;
      while (place > 0 && bytesAt[largest[place - 1]] < bytesAt[node]) place--;
      if (place === limit) continue;
      largest.splice(place, 0, node);
      largest.length = Math.min(largest.length, limit);
    }
    return {
      count: nodes.length,
      largest: largest.map((node) => ({ node, bytes: bytesAt[node], blocks: blocksAt[node] })),
    };
  },
);

/**
 * @param {string} figures
 * @param {number[]} ids its frames, from the innermost out
 * @param {Group} group
 */
function backtrace(figures, ids, group) {
  const frames = ids.map((id) => holders().frames[id]);
  const key = `.frames ${frames.map(frameToken).join(".")}`;
  const site = group.by === "site" ? ids.indexOf(group.id) : -1;
  const length = Math.max(site + 4, FIRST_FRAMES);
  const isOpen = Boolean(chosen(key));
  const lines = frames.slice(0, isOpen ? Infinity : length).map((frame, index) => {
    return el("li", `${frame.role ?? "system"}${index === site ? " site" : ""}`, code(frame.full));
  });
  const label = isOpen ? "Fewer frames" : plural(frames.length - length, "more frame");
  const toggle = frames.length > length && button(label, () => choose({ [key]: !isOpen && 1 }), { classes: "link" });
  return keyed(key, el("li", "", el("b", "", figures), el("ol", "frames", ...lines), toggle));
}

/**
 * @param {Selection} selection
 * @param {Group} group
 */
function backtraceList(selection, group) {
  const [depth, limit] = [chosenDepth(), Number(chosen(".backtraces")) || FIRST_BACKTRACES];
  const { count, largest } = backtracesOf(selection, depth, group, limit);
  if (count === 0) return el("p", "aside", "None of its backtraces grew.");
  const items = largest.map(({ node, bytes, blocks }) => {
    const figures = selection.before ? `${signed(bytes)} B` : `${exact(bytes)} in ${plural(blocks, "block")}`;
    return backtrace(figures, framesFrom(depth, node), group);
  });
  const more = () => choose({ ".backtraces": limit + MORE_BACKTRACES });
  const noun = holders().has_backtraces ? "backtrace" : "line";
  return el(
    "div",
    "backtraces",
    el("h4", "", `${plural(count, noun)}${selection.before ? " grew" : ""}`),
    el("ol", "", ...items),
    count > FIRST_BACKTRACES &&
      el(
        "div",
        "tally",
        `${commas(largest.length)} of ${commas(count)}`,
        button("More backtraces", more, { idle: count <= limit }),
      ),
  );
}

/** @param {Selection} selection */
function ownedBlocks({ scope }) {
  const fault = chosenMark("at")?.fault;
  const atFault = fault && scopeAtFault(fault) === scope ? fault.layout : null;
  const [layout, isChosen] = [atFault ?? scope.row?.layout, chosenBlocks(scope)];
  const title = atFault ? "Its blocks at the fault" : "Its blocks at the end";
  if (layout && isChosen && layout.owners?.some(isChosen)) {
    return el(
      "div",
      "shelf",
      el("h4", "", title),
      blockPicture("owner", scope, layout, { isChosen, isAtEnd: !atFault }),
    );
  }
  const reason = layout?.owners?.length
    ? "No block that was recorded is marked as its own."
    : "Where its blocks lay was not recorded.";
  return el("p", "aside", sentence(`${reason} ${(layout && data.run.no_owners) || ""}`.trim()));
}

/**
 * @param {Selection} selection
 * @param {Group} group
 */
export function ownerDetail(selection, group) {
  const isPlainSite = group.by === "site" && !holders().has_backtraces;
  return el("div", "inside", !isPlainSite && backtraceList(selection, group), ownedBlocks(selection));
}
