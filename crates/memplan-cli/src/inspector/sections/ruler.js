// The top of the timeline: its numbers, and a button for as many marks as have room.

/** @import { Range } from "../base/gestures.js" */
/** @import { Mark } from "../model/marks.js" */
/** @import { Scope } from "../model/scopes.js" */
import { chart } from "../base/chart.js";
import { button } from "../base/controls.js";
import { commas } from "../base/format.js";
import { keyed } from "../base/patch.js";
import { chosen } from "../base/state.js";
import { ink } from "../base/theme.js";
import { across } from "../model/axis.js";
import { chosenMark, markName, marksOf, timeOf } from "../model/marks.js";
import { chooseMark } from "./names.js";

const RULER_LINES = 2;
const LONGEST_LABEL = 20;

/** The order in which kinds of mark are given room. */
const PRECEDENCE = ["fault", "peak", "end", "moment"];

/**
 * The first of 1, 2, 5, 10, 20 and so on that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
}

/**
 * The ruler's width, which is needed before it is laid out. It follows `.lane` in the style sheet.
 * @param {boolean} hasHistograms
 */
function rulerWidth(hasHistograms) {
  const page = Number(chosen(".width"));
  return page < 900 ? page - 66 : Math.min(page - 32, 1200) - (hasHistograms ? 432 : 246);
}

/**
 * @param {Scope} scope
 * @param {Range} range
 * @param {number} width
 */
function markButtons(scope, range, width) {
  const pressed = [chosenMark("at"), chosenMark("since")];
  const rank = (/** @type {Mark} */ mark) => (pressed.includes(mark) ? -1 : PRECEDENCE.indexOf(mark.kind));
  const shown = marksOf(scope)
    .filter((mark) => PRECEDENCE.includes(mark.kind))
    .map((mark) => ({ mark, share: across(timeOf(mark) ?? Number.NaN, range) }))
    .filter(({ share }) => share >= 0 && share <= 1);

  /** @type {{line: number, left: number, right: number}[]} */
  const taken = [];
  /** @type {Map<Mark, HTMLElement>} */
  const buttons = new Map();
  for (const { mark, share } of shown.toSorted((a, b) => rank(a.mark) - rank(b.mark))) {
    const room = 16 + 6.2 * Math.min(mark.key.length, LONGEST_LABEL);
    const isFlipped = share * width + room > width;
    const left = share * width - (isFlipped ? room : 0);
    const isFree = (/** @type {number} */ line) =>
      taken.every((it) => it.line !== line || it.right <= left || it.left >= left + room);
    const line = [...Array(RULER_LINES).keys()].find(isFree);
    if (line === undefined) continue;
    taken.push({ line, left, right: left + room });
    const classes = `mark ${mark.kind}${isFlipped ? " flipped" : ""}`;
    const options = { classes, label: markName(mark), pressed: pressed.includes(mark) };
    const element = button(mark.key, (event) => chooseMark(scope, mark, event), options);
    const side = isFlipped ? { right: `${100 - 100 * share}%` } : { left: `${100 * share}%` };
    Object.assign(element.style, side, { top: `${24 * line}px`, maxWidth: `${room}px` });
    buttons.set(mark, keyed(mark.key, element));
  }
  // Tab goes through them from left to right.
  return shown.sort((a, b) => a.share - b.share).flatMap(({ mark }) => buttons.get(mark) ?? []);
}

/**
 * @param {Scope | undefined} scope
 * @param {Range} range
 * @param {boolean} hasHistograms
 */
export function ruler(scope, range, hasHistograms) {
  const picture = chart("ruler track", (pen, width, height) => {
    const step = roundStep(((range.to - range.from) * 80) / width);
    pen.fillStyle = ink("--muted");
    for (let time = Math.ceil(range.from / step) * step; time < range.to; time += step) {
      const x = Math.floor(across(time, range) * width);
      pen.fillRect(x, height - 5, 1, 5);
      if (x + pen.measureText(commas(time)).width + 3 < width) pen.fillText(commas(time), x + 3, height - 3);
    }
  });
  if (scope) picture.append(...markButtons(scope, range, rulerWidth(hasHistograms)));
  return picture;
}
