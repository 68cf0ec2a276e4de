// The pieces that the page is built from. A string always becomes a text node, never markup.

import { exact, rounded } from "./format.js";
import { on } from "./patch.js";
import { showReadout } from "./readout.js";

/** @typedef {Node | string | false | null | undefined} Child */

/** How many `--hue-N` colours the style sheet has. */
export const HUES = 10;

/** Where a line may end in a path or in a function's name. */
const JOINTS = /(?<=[/\\<]|::)(?![/\\<])/;

/** A word that no phone has room for is cut after an underscore or a dot, or failing that, anywhere. */
const SHORT_ENOUGH = /\s+|\S{1,32}(?!\S)|\S{8,31}[_.]|\S{1,32}/gu;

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
 * A name from the program, as text that wraps between its parts.
 * @param {string} name
 */
export function wrapping(name) {
  const parts = name.split(JOINTS).flatMap((part) => (/\S{33}/.test(part) ? (part.match(SHORT_ENOUGH) ?? []) : part));
  const text = document.createDocumentFragment();
  for (const [index, part] of parts.entries()) text.append(...(index ? [el("wbr")] : []), part);
  return text;
}

/** @param {string} name */
export function code(name) {
  return el("code", "", wrapping(name));
}

/**
 * One of the command's sentences, in which names stand between backticks.
 * @param {string} text
 * @param {string[]} names go in its blanks, which are the characters U+0001 and U+0002
 */
export function sentence(text, ...names) {
  const parts = text.split("`");
  const filled = (/** @type {string} */ part) => names[part.length === 1 ? part.charCodeAt(0) - 1 : -1] ?? part;
  const pieces = parts.length % 2 ? parts : [text];
  return el("span", "", ...pieces.map((part, index) => (index % 2 ? code(filled(part)) : wrapping(part))));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {string} lead
 * @param {Child[]} children
 */
export function section(id, title, lead, ...children) {
  const heading = el("div", "heading", el("h2", "", title), lead && el("p", "", sentence(lead)));
  return Object.assign(el("section", "", heading, ...children), { id });
}

/**
 * Says why something is missing.
 * @param {Child[]} reason
 */
export function absent(...reason) {
  return el("p", "absent", ...reason);
}

/** @param {string[]} notes */
export function noteList(notes) {
  return notes.length > 0 && el("ul", "notes", ...notes.map((note) => el("li", "", sentence(note))));
}

/**
 * A rounded size, which gives the exact one to a pointer or a finger.
 * @param {number} bytes
 */
export function amount(bytes) {
  return on(Object.assign(el("span", "amount", rounded(bytes)), { title: exact(bytes) }), {
    click: ({ clientX, clientY }) => showReadout({ title: exact(bytes), facts: [] }, clientX, clientY),
  });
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

/** @param {string} colour */
export function swatch(colour) {
  return tinted(el("i", "swatch"), colour);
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
