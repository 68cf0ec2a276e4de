// What every picture shares: a sharp canvas, and a readout for the pointer, a finger or the arrow keys.

/** @import { Fact, Spot } from "./readout.js" */
import { el } from "./dom.js";
import { clamp } from "./numbers.js";
import { on } from "./patch.js";
import { closeReadout, showReadout, showSpots } from "./readout.js";

/** @typedef {(pen: CanvasRenderingContext2D, width: number, height: number) => void} Painter */

/**
 * What to say about one item, and where in its picture that item is. Its spots are also marked on the `twins`.
 * @typedef {{title: string, facts: Fact[], x: number, y: number, spots?: Spot[], twins?: string}} Reading
 */

/**
 * The numbered items of a picture.
 * @typedef {object} Items
 * @property {number} count
 * @property {(x: number, y: number, frame: HTMLElement) => number} at the item at a point, in shares of the picture, or -1
 * @property {(index: number, frame: HTMLElement) => Reading} read
 * @property {(index: number, event: MouseEvent | KeyboardEvent) => void} [pick] for a click, a tap or Enter
 * @property {(index: number) => void} [reveal] brings an item into the picture
 * @property {(key: string, index: number) => number | undefined} [step] where a key of its own leads
 * @property {number} [first] where the keyboard starts
 * @property {string} [help] what its own keys do
 */

/** The item that each picture last read out. @type {WeakMap<Element, number>} */
const currentItems = new WeakMap();

/**
 * A canvas that is painted in CSS pixels.
 * @param {string} classes
 * @param {Painter} painter
 */
export function chart(classes, painter) {
  return on(el("div", `chart ${classes}`, el("canvas")), {
    paint({ currentTarget: frame }) {
      const { width, height } = frame.getBoundingClientRect();
      const canvas = frame.querySelector("canvas");
      const pen = canvas?.getContext("2d");
      if (!canvas || !pen || width === 0) return;
      canvas.width = Math.round(width * devicePixelRatio);
      canvas.height = Math.round(height * devicePixelRatio);
      pen.scale(devicePixelRatio, devicePixelRatio);
      pen.font = `11px ${getComputedStyle(frame).fontFamily}`;
      painter(pen, width, height);
    },
  });
}

/** @param {Element} part */
export function paintCharts(part) {
  for (const frame of part.querySelectorAll(".chart")) frame.dispatchEvent(new Event("paint"));
}

/**
 * Lets the reader point at the items of a picture, or step through them with the keyboard.
 * @template {HTMLElement} E
 * @param {E} picture
 * @param {string} label
 * @param {Items} items
 */
export function explore(picture, label, items) {
  const ariaLabel = `${label}. The arrow keys step through it. ${items.help ?? ""}`.trim();
  Object.assign(picture, { tabIndex: 0, role: "application", ariaLabel });

  /** @type {(frame: HTMLElement, index: number) => Reading} */
  function read(frame, index) {
    currentItems.set(frame, index);
    const reading = items.read(index, frame);
    showSpots(reading.twins ? [...document.querySelectorAll(reading.twins)] : [frame], reading.spots ?? []);
    return reading;
  }

  /** @param {MouseEvent & {currentTarget: HTMLElement}} event */
  function itemUnder({ currentTarget: frame, clientX, clientY }) {
    const box = frame.getBoundingClientRect();
    const [x, y] = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    return Math.min(items.at(clamp(x, 0, 0.99999), clamp(y, 0, 0.99999), frame), items.count - 1);
  }

  /** @param {MouseEvent & {currentTarget: HTMLElement}} event */
  function point(event) {
    const index = itemUnder(event);
    if (index < 0) closeReadout();
    else showReadout(read(event.currentTarget, index), event.clientX, event.clientY);
  }

  return on(picture, {
    pointermove: (event) => event.buttons || point(event),
    // A finger leaves as it lifts, which is just when the readout can be seen.
    pointerleave: (event) => event.pointerType === "touch" || closeReadout(),
    click(event) {
      point(event);
      if (itemUnder(event) >= 0) items.pick?.(itemUnder(event), event);
    },
    keydown(event) {
      const { currentTarget: frame, key } = event;
      if (event.altKey || event.ctrlKey || event.metaKey || event.target !== frame) return;
      const known = currentItems.get(frame);
      const current = Math.min(known ?? items.first ?? 0, items.count - 1);
      const stride = known === undefined ? 0 : event.shiftKey ? Math.ceil(items.count / 20) : 1;
      if (key === "Enter" && items.pick) return items.pick(current, event);
      const usual = { ArrowLeft: current - stride, ArrowRight: current + stride, Home: 0, End: items.count }[key];
      const next = items.step?.(key, current) ?? usual;
      if (next === undefined) return;
      event.preventDefault();
      const index = clamp(next, 0, items.count - 1);
      currentItems.set(frame, index);
      items.reveal?.(index);
      // That may have rebuilt the picture, and only its new handler knows where the item is now.
      frame.dispatchEvent(new Event("select"));
    },
    select({ currentTarget: frame }) {
      const reading = read(frame, Math.min(currentItems.get(frame) ?? 0, items.count - 1));
      const box = frame.getBoundingClientRect();
      showReadout(reading, box.left + reading.x * box.width, box.top + reading.y * box.height);
    },
    blur: ({ currentTarget: frame }) =>
      frame.matches(":hover") || document.querySelector(".chart:hover") || closeReadout(),
  });
}

/**
 * Makes the keyboard start afresh in a picture whose items are about to change.
 * @param {EventTarget?} picture
 * @param {boolean} keepsReadout
 */
export function forgetItem(picture, keepsReadout) {
  if (picture instanceof Element) currentItems.delete(picture);
  if (keepsReadout) showSpots([], []);
  else closeReadout();
}
