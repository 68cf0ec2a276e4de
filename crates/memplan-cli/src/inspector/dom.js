// The pieces that the page is built from. A string always becomes a text node, never markup.

/** @import { Region } from "./capture.js" */
import { capture } from "./capture.js";
import { exact, rounded } from "./format.js";

/** @typedef {Node | string | false | null | undefined} Child */

/** How many `--hue-N` colours the style sheet has. */
export const HUES = 10;

/**
 * An element with these classes and children, less those that are absent.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function el(tag, classes = "", ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function button(label, action) {
  return Object.assign(el("button", "", label), { type: "button", onclick: action });
}

/**
 * @param {string} id
 * @param {string} title
 * @param {string} lead
 * @param {Child[]} children
 */
export function section(id, title, lead, ...children) {
  const heading = el("div", "heading", el("h2", "", title), lead && el("p", "", lead));
  return Object.assign(el("section", "", heading, ...children), { id });
}

/**
 * Says why there is nothing to show.
 * @param {string} reason
 */
export function absent(reason) {
  return el("p", "absent", reason);
}

/**
 * A rounded size, with the exact one as its title.
 * @param {number} bytes
 */
export function amount(bytes) {
  return Object.assign(el("span", "", rounded(bytes)), { title: exact(bytes) });
}

/**
 * Gives an element and its children one colour of the palette.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {string} colour
 */
export function tinted(element, colour) {
  element.style.setProperty("--tint", `var(${colour})`);
  return element;
}

/**
 * The colour that stands for a region all over the page.
 * @param {Region} region
 */
export function hueOf(region) {
  return `--hue-${capture.regions.indexOf(region) % HUES}`;
}

/** @param {Region} region */
export function regionName(region) {
  const swatch = tinted(el("i", "swatch"), hueOf(region));
  return el("span", "region", swatch, el("b", "", region.name), el("small", "", region.kind));
}

/**
 * A layer that covers this share of its parent.
 * @param {string} classes
 * @param {number} share
 */
export function fill(classes, share) {
  const layer = el("i", classes);
  layer.style.setProperty("--share", `${100 * Math.min(share, 1)}%`);
  return layer;
}

/**
 * A row of swatches with their meanings.
 * @param {[classes: string, meaning: string][]} entries
 */
export function legend(...entries) {
  return el(
    "ul",
    "legend",
    ...entries.map(([classes, meaning]) => el("li", "", el("i", `swatch ${classes}`), meaning)),
  );
}
