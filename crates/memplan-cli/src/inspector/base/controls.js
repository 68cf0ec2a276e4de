// Buttons and fields.

/** @import { Child } from "./dom.js" */
import { el } from "./dom.js";
import { keyed, on } from "./patch.js";
import { choose, chosen } from "./state.js";

/** @typedef {[value: string, label: string]} Option */

/**
 * One that is idle looks disabled. It is not, since a disabled button loses the focus.
 * @param {Child} content
 * @param {(event: MouseEvent) => void} action
 * @param {{classes?: string, label?: string, pressed?: boolean, idle?: boolean}} [options]
 */
export function button(content, action, { classes = "", label, pressed, idle } = {}) {
  const element = Object.assign(el("button", classes, content), { type: "button" });
  if (label) element.title = element.ariaLabel = label;
  if (pressed !== undefined) element.ariaPressed = String(pressed);
  if (idle) element.ariaDisabled = "true";
  return on(element, { click: (event) => idle || action(event) });
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {Option[]} options
 * @param {string} value
 * @param {(value: string) => void} action
 */
export function switcher(label, options, value, action) {
  const buttons = options.map(([it, text]) =>
    keyed(
      it,
      button(text, () => action(it), { pressed: it === value }),
    ),
  );
  return keyed(label, Object.assign(el("span", "switcher", ...buttons), { role: "group", ariaLabel: label }));
}

/**
 * @param {string} label
 * @param {Option[]} options
 * @param {string} value
 * @param {(value: string) => void} action
 */
export function menu(label, options, value, action) {
  const select = el("select", "", ...options.map(([value, text]) => Object.assign(el("option", "", text), { value })));
  Object.assign(select, { value, ariaLabel: label });
  on(select, { change: (event) => action(/** @type {HTMLSelectElement} */ (event.currentTarget).value) });
  return keyed(label, el("label", "menu", el("small", "", label), select));
}

/**
 * @param {string} label
 * @param {string} key of the choice that has its text
 */
export function searchField(label, key) {
  const field = Object.assign(el("input"), {
    type: "search",
    placeholder: label,
    ariaLabel: label,
    value: chosen(key),
  });
  return on(field, {
    input: (event) => choose({ [key]: /** @type {HTMLInputElement} */ (event.currentTarget).value }),
  });
}

/**
 * Buttons that zoom a picture, and a slider that pans it.
 * @param {object} zoom
 * @param {number} zoom.start
 * @param {number} zoom.length
 * @param {number} zoom.extent the length of the whole
 * @param {number} zoom.shortest
 * @param {string} zoom.range what is shown, in words
 * @param {string} zoom.whole the label of the way back
 * @param {(factor: number) => void} zoom.scale multiplies the length
 * @param {(start: number) => void} zoom.pan
 */
export function zoomControls({ start, length, extent, shortest, range, whole, scale, pan }) {
  const isWhole = length >= extent;
  const [max, step] = [Math.round(extent - length), "any"];
  const slider = Object.assign(el("input"), { type: "range", step, max, value: start, ariaLabel: "Pan" });
  on(slider, {
    input: (event) => pan(/** @type {HTMLInputElement} */ (event.currentTarget).valueAsNumber),
    // Its own step is a share of the whole, which would jump over most of it when zoomed far in.
    keydown(event) {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!direction || event.altKey) return;
      event.preventDefault();
      pan(start + (direction * length) / 4);
    },
  });
  return el(
    "div",
    "zoom",
    !isWhole && slider,
    el("small", "", range),
    button("−", () => scale(3), { classes: "square", label: "Zoom out", idle: isWhole }),
    button("+", () => scale(1 / 3), { classes: "square", label: "Zoom in", idle: length <= shortest }),
    button(whole, () => scale(Infinity), { idle: isWhole }),
  );
}

/**
 * A part that opens, and is built only then.
 * @param {string} key of the choice that says whether it is open
 * @param {string} classes
 * @param {Child[]} title
 * @param {() => Child} body
 * @param {boolean} [startsOpen]
 */
export function disclosure(key, classes, title, body, startsOpen = false) {
  const open = Boolean(chosen(key)) !== startsOpen;
  const summary = on(el("summary", "", ...title), {
    click(event) {
      event.preventDefault();
      choose({ [key]: open === startsOpen && 1 });
    },
  });
  return keyed(key, Object.assign(el("details", classes, summary, open && body()), { open }));
}
