// The chosen census as a flame graph. It hangs from its root, so that zooming moves nothing above it.

/** @import { Painter } from "../base/chart.js" */
/** @import { Box, Depth, Flame } from "../model/flames.js" */
/** @import { Selection } from "../model/selection.js" */
import { chart, explore, forgetItem } from "../base/chart.js";
import { button, searchField, switcher } from "../base/controls.js";
import { el, legend } from "../base/dom.js";
import { commas, exact, matcher, percent, plural } from "../base/format.js";
import { choose, chosen } from "../base/state.js";
import { ink } from "../base/theme.js";
import { bytesThrough, flameOf, frameToken } from "../model/flames.js";
import { chosenOwner, holders, ownerChoice } from "../model/owners.js";

/**
 * A box in its place, which is in shares of the width. It may instead stand for some that are too `narrow` to draw.
 * @typedef {{box: Box, row: number, x: number, width: number, parent: number, narrow?: number, isAbove?: boolean}} Slab
 */

const ROW_HEIGHT = 22;
const FEWEST_ROWS = 4;
const ROWS_AT_A_TIME = 24;
const NARROWEST = 1 / 500;

/** How many boxes above the one that fills the width are shown, besides the root. */
const ANCESTORS = 2;

/** @type {Record<string, string | undefined>} */
const ROLE_COLOURS = { user: "--hue-0", dependency: "--hue-1" };

/** @returns {Depth} */
export function chosenDepth() {
  return chosen("frames") === "all" ? "whole" : "folded";
}

/**
 * The boxes from the root to the one that fills the width, or as far that way as this census has any.
 * @param {Flame} flame
 */
function zoomPath({ root, childrenOf }) {
  const path = [root];
  for (const token of chosen("zoom").split(".").filter(Boolean)) {
    const next = childrenOf(path[path.length - 1]).find((box) => frameToken(holders().frames[box.frame]) === token);
    if (!next) break;
    path.push(next);
  }
  return path;
}

/**
 * Row by row, from left to right.
 * @param {Flame} flame
 * @param {Box[]} path
 * @param {number} mostRows
 */
function layOut({ childrenOf }, path, mostRows) {
  const top = path.filter((_, index) => index === 0 || index >= path.length - 1 - ANCESTORS);
  /** @type {Slab[]} */
  const slabs = top.map((box, row) => ({ box, row, x: 0, width: 1, parent: row - 1, isAbove: row < top.length - 1 }));
  const whole = path[path.length - 1].bytes;
  let isDeeper = false;
  for (let parent = top.length - 1; parent < slabs.length; parent++) {
    if (slabs[parent].narrow) continue;
    const [children, row] = [childrenOf(slabs[parent].box), slabs[parent].row + 1];
    if (row === mostRows) {
      isDeeper ||= children.length > 0;
      continue;
    }
    /** @type {Box} */
    const rest = { frame: -1, bytes: 0, blocks: 0, start: -1, children: [] };
    const wide = [];
    for (const child of children) {
      if (child.bytes >= NARROWEST * whole) wide.push(child);
      else {
        rest.bytes += child.bytes;
        rest.blocks += child.blocks;
      }
    }
    let { x } = slabs[parent];
    for (const box of wide.sort((a, b) => b.bytes - a.bytes || a.frame - b.frame)) {
      slabs.push({ box, row, x, width: box.bytes / whole, parent });
      x += box.bytes / whole;
    }
    const narrow = children.length - wide.length;
    if (rest.bytes >= NARROWEST * whole) slabs.push({ box: rest, row, x, width: rest.bytes / whole, parent, narrow });
  }
  return { slabs, isDeeper, rows: Math.max(slabs[slabs.length - 1].row + 1, FEWEST_ROWS) };
}

/** @type {(slab: Slab, rootName: string) => string} */
function slabName({ box, narrow }, rootName) {
  if (narrow) return `${commas(narrow)} too narrow to draw`;
  const frame = holders().frames[box.frame];
  return frame?.function ? `${frame.function}  ${frame.location.split("/").at(-1)}` : (frame?.location ?? rootName);
}

/**
 * @param {Slab[]} slabs
 * @param {string} rootName
 * @param {boolean[]?} isFound by frame
 * @returns {Painter}
 */
function flamePainter(slabs, rootName, isFound) {
  const owner = chosenOwner()?.group;
  return (pen, width) => {
    pen.font = pen.font.replace("11px", "12px");
    for (const slab of slabs) {
      const { frame } = slab.box;
      const [x, y, room] = [slab.x * width, slab.row * ROW_HEIGHT, slab.width * width];
      const colour = isFound?.[frame] ? "--hue-2" : (ROLE_COLOURS[holders().frames[frame]?.role ?? ""] ?? "--other");
      const isFaint = slab.isAbove || slab.narrow || (isFound && !isFound[frame]);
      Object.assign(pen, { fillStyle: ink(colour), globalAlpha: isFound?.[frame] ? 0.6 : isFaint ? 0.16 : 0.38 });
      pen.fillRect(x, y, Math.max(room - 1, 0.6), ROW_HEIGHT - 1);
      Object.assign(pen, { fillStyle: ink("--text"), strokeStyle: ink("--accent"), globalAlpha: 1, lineWidth: 2 });
      if (owner?.by === "site" && owner.id === frame)
        pen.strokeRect(x + 1, y + 1, Math.max(room - 3, 0), ROW_HEIGHT - 3);
      if (room >= 40) pen.fillText(shortened(pen, slabName(slab, rootName), room - 12), x + 6, y + 15);
    }
  };
}

/**
 * As much of a name as fits. The place goes first, and then the start of the function, which says least.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 * @param {number} room
 */
function shortened(pen, name, room) {
  const fits = (/** @type {string} */ text) => pen.measureText(text).width <= room;
  const [first] = name.split("  ");
  const last = first.replace(/<.*>/, "<..>").split(/::|\//).at(-1) ?? "";
  const whole = [name, first, last].find(fits);
  if (whole) return whole;
  let length = Math.min(last.length, Math.floor(room / 5));
  while (length > 0 && !fits(`${last.slice(0, length)}…`)) length--;
  return `${last.slice(0, length)}…`;
}

/**
 * @param {Selection} selection
 * @param {Box[]} path
 * @param {ReturnType<typeof layOut>} layout
 * @param {boolean[]?} isFound
 */
function flameChart({ scope, before, total, owned }, path, { slabs, rows }, isFound) {
  const owners = `${commas(path[0].bytes)}${path[0].bytes === total ? "" : ` of ${commas(total)}`} B`;
  const rootName = before
    ? `Gained by the backtraces that grew: ${exact(path[0].bytes)}`
    : `All owners of ${scope.name}: ${owners}`;
  const picture = chart("flame", flamePainter(slabs, rootName, isFound));
  picture.style.height = `${rows * ROW_HEIGHT}px`;

  /** @type {(index: number) => Box[]} */
  function pathTo(index) {
    const { box, parent } = slabs[index];
    return path.includes(box) ? path.slice(0, path.indexOf(box) + 1) : [...pathTo(parent), box];
  }
  return explore(picture, "Flame graph", {
    count: slabs.length,
    first: slabs.findIndex((slab) => !slab.isAbove),
    help: "Enter zooms to a frame.",
    at: (x, y) => slabs.findIndex((it) => it.row === Math.floor(y * rows) && it.x <= x && x < it.x + it.width),
    step(key, index) {
      if (key === "ArrowUp") return Math.max(slabs[index].parent, 0);
      const child = slabs.findIndex((slab) => slab.parent === index);
      return key === "ArrowDown" ? (child < 0 ? index : child) : undefined;
    },
    read(index) {
      const { box, x, width, row } = slabs[index];
      const frame = holders().frames[box.frame];
      return {
        title: frame?.full ?? slabName(slabs[index], scope.name),
        facts: [
          [before ? "Gained" : "Held", (owned.estimated ? "about " : "") + exact(box.bytes)],
          ["Share", percent(box.bytes, before ? path[0].bytes : total)],
          ["Blocks", box.blocks > 0 && commas(box.blocks)],
          ["Crate or library", frame?.package],
        ],
        x: x + width / 2,
        y: row / rows,
        spots: [{ classes: "outline", x, y: row / rows, width, height: (1 - 1 / ROW_HEIGHT) / rows }],
      };
    },
    pick(index, event) {
      const { box, narrow, parent } = slabs[index];
      const frames = pathTo(narrow ? parent : index)
        .slice(1)
        .map(({ frame }) => holders().frames[frame]);
      const site = owned.owners.site.includes(box.frame) && ownerChoice("site", holders().frames[box.frame].full);
      // A finger has no other way to read a box, so its readout stays.
      const isTap = event instanceof PointerEvent && event.pointerType === "touch";
      forgetItem(event.currentTarget, isTap);
      choose({ zoom: frames.map(frameToken).join("."), ...site });
    },
  });
}

/** @param {Selection} selection */
export function flameGraph(selection) {
  if (!holders().has_backtraces) return null;
  const [depth, isCalleesFirst] = [chosenDepth(), chosen("first") === "callees"];
  const flame = flameOf(selection, depth, isCalleesFirst);
  const { root } = flame;
  if (root.bytes === 0) return null;
  const path = zoomPath(flame);
  const mostRows = Number(chosen(".rows")) || ROWS_AT_A_TIME;
  const layout = layOut(flame, path, mostRows);

  const matches = matcher(chosen("find"));
  const isFound = matches && holders().frames.map((frame) => matches(`${frame.full} ${frame.package ?? ""}`));
  const found = isFound ? bytesThrough(selection, depth, isFound) : 0;
  const share = percent(found, selection.before ? root.bytes : selection.total);
  const nothing = depth === "folded" ? "No frame that is shown matches" : "No frame matches";

  const tools = el(
    "div",
    "toolbar",
    switcher(
      "Order",
      [
        ["", "Callers first"],
        ["callees", "Callees first"],
      ],
      isCalleesFirst ? "callees" : "",
      (first) => choose({ first, zoom: "" }),
    ),
    switcher(
      "Frames",
      [
        ["", "Your code"],
        ["all", "All frames"],
      ],
      depth === "whole" ? "all" : "",
      (frames) => choose({ frames, zoom: "" }),
    ),
    button("Whole graph", () => choose({ zoom: "" }), { idle: path.length === 1 }),
    el(
      "span",
      "filter",
      Object.assign(el("small", "found", isFound && (found ? `${exact(found)} (${share})` : nothing)), {
        ariaLive: "polite",
      }),
      searchField("Search frames", "find"),
    ),
  );
  const deeper = () => choose({ ".rows": mostRows + ROWS_AT_A_TIME });
  const footer = el(
    "div",
    "caption",
    legend(["user", "your code"], ["dependency", "dependencies"], ["system", "the system, and wrappers"]),
    (layout.isDeeper || mostRows > ROWS_AT_A_TIME) &&
      button(`Show ${plural(ROWS_AT_A_TIME, "more row")}`, deeper, { idle: !layout.isDeeper }),
  );
  return el("div", "flames", tools, flameChart(selection, path, layout, isFound), footer);
}
