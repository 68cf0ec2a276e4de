// What every picture shares: a sharp canvas, and a readout for the pointer, a finger or the arrow keys.

import { el } from "./dom.js";
import { theme } from "./theme.js";

/** @typedef {(pen: CanvasRenderingContext2D, width: number, height: number) => void} Painter */
/** @typedef {[label: string, value: string | false | null | undefined]} Fact */

/**
 * What to say about one item, and where in its picture that item is.
 * @typedef {{title: string, facts: Fact[], x: number, y: number}} Reading
 */

/**
 * The numbered items of a picture.
 * @typedef {object} Items
 * @property {number} count
 * @property {(x: number, y: number) => number} at the item at a point, given in shares of the width and height
 * @property {(index: number) => Reading} select
 * @property {() => void} deselect
 */

export const readout = Object.assign(el("div", "readout"), { role: "status", hidden: true });

/** Closes the readout, if it is open. */
let dismiss = () => {};

/**
 * A canvas that is painted, in CSS pixels, whenever its size or the theme changes.
 * @param {string} classes
 * @param {Painter} painter
 */
export function chart(classes, painter) {
  const canvas = el("canvas");
  const frame = el("div", `chart ${classes}`, canvas);
  function repaint() {
    const { width, height } = frame.getBoundingClientRect();
    const pen = canvas.getContext("2d");
    if (!pen || width === 0) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${getComputedStyle(frame).fontFamily}`;
    painter(pen, width, height);
  }
  new ResizeObserver(repaint).observe(frame);
  theme.addEventListener("change", repaint);
  return { frame, repaint };
}

/**
 * Lets the reader point at the items of a picture, or step through them with the keyboard.
 * @param {HTMLElement} frame
 * @param {string} label
 * @param {Items} items
 */
export function explore(frame, label, items) {
  let current = -1;
  Object.assign(frame, { tabIndex: 0, role: "application", ariaLabel: `${label}. The arrow keys step through it.` });

  /** @param {number} index */
  function select(index) {
    dismiss();
    dismiss = () => {
      readout.hidden = true;
      items.deselect();
    };
    current = clamp(index, 0, items.count - 1);
    return items.select(current);
  }

  /** @param {PointerEvent} event */
  function point({ clientX, clientY }) {
    const box = frame.getBoundingClientRect();
    const index = items.at((clientX - box.left) / box.width, (clientY - box.top) / box.height);
    showReadout(select(index), clientX, clientY);
  }

  frame.addEventListener("pointermove", point);
  frame.addEventListener("pointerdown", point);
  frame.addEventListener("pointercancel", () => dismiss());
  // A finger leaves as it lifts, which is just when the readout can be seen.
  frame.addEventListener("pointerleave", (event) => event.pointerType === "touch" || dismiss());
  frame.addEventListener("keydown", (event) => {
    if (event.key === "Escape") dismiss();
    const stride = event.shiftKey ? Math.ceil(items.count / 20) : 1;
    const next = { ArrowLeft: current - stride, ArrowRight: current + stride, Home: 0, End: items.count }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    const reading = select(next);
    const box = frame.getBoundingClientRect();
    showReadout(reading, box.left + reading.x * box.width, box.top + reading.y * box.height);
  });
  frame.addEventListener("blur", () => frame.matches(":hover") || dismiss());
}

/** Closes the readout when the reader moves on to something else. */
export function dismissReadoutOnLeaving() {
  addEventListener("pointerdown", () => dismiss(), { capture: true });
  addEventListener("wheel", () => dismiss(), { passive: true });
}

/**
 * Opens the readout above a point in the window, where no finger hides it.
 * @param {Reading} reading
 * @param {number} x
 * @param {number} y
 */
function showReadout({ title, facts }, x, y) {
  const rows = facts.flatMap(([label, value]) => (value ? [el("dt", "", label), el("dd", "", value)] : []));
  readout.replaceChildren(el("b", "", title), el("dl", "", ...rows));
  readout.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = readout;
  const left = clamp(x - width / 2, 8, document.documentElement.clientWidth - width - 8);
  const top = y - height < 72 ? y + 24 : y - height - 20;
  readout.style.translate = `${Math.round(left)}px ${Math.round(top + scrollY)}px`;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/**
 * The index of the last of the sorted `items` whose key is at most `value`, or -1.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} key
 * @param {number} value
 */
export function lastUpTo(items, key, value) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (key(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
