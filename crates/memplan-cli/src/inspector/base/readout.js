// The box that says what is under the pointer, and the marks that show which thing that is.

import { clamp } from "./numbers.js";

/** @typedef {[label: string, value: string | false | null | undefined]} Fact */

/**
 * A rectangle in shares of a picture's width and height.
 * @typedef {{classes: string, x: number, y: number, width: number, height: number, colour?: string}} Spot
 */

/** @type {(tag: string, properties: Partial<HTMLElement>) => HTMLElement} */
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const readout = made("div", { className: "readout", role: "status", hidden: true });
export const spotLayer = made("div", { className: "spots" });

export function closeReadout() {
  readout.hidden = true;
  spotLayer.replaceChildren();
}

/** Closes the readout when the reader moves on to something else. */
export function closeReadoutOnLeaving() {
  addEventListener("pointerdown", closeReadout, { capture: true });
  addEventListener("wheel", closeReadout, { passive: true });
  addEventListener("resize", closeReadout);
  addEventListener("keydown", (event) => event.key === "Escape" && closeReadout());
}

/**
 * Opens the readout above a point in the window, where no finger hides it.
 * @param {{title: string, facts: Fact[]}} reading
 * @param {number} x
 * @param {number} y
 */
export function showReadout({ title, facts }, x, y) {
  const list = made("dl", {});
  for (const [label, value] of facts) {
    if (value) list.append(made("dt", { textContent: label }), made("dd", { textContent: value }));
  }
  readout.replaceChildren(made("b", { textContent: title }), list);
  readout.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = readout;
  const left = clamp(x - width / 2, 8, document.documentElement.clientWidth - width - 8);
  const top = y - height < 72 ? y + 24 : y - height - 20;
  readout.style.translate = `${Math.round(left)}px ${Math.round(top + scrollY)}px`;
}

/**
 * Marks the same spots on each of some pictures.
 * @param {Element[]} pictures
 * @param {Spot[]} spots
 */
export function showSpots(pictures, spots) {
  const boxes = pictures.map((picture) => picture.getBoundingClientRect());
  const marks = boxes.flatMap((box) =>
    spots.map(({ classes, x, y, width, height, colour }) => {
      const mark = made("i", { className: classes });
      Object.assign(mark.style, {
        left: `${box.left + scrollX + x * box.width}px`,
        top: `${box.top + scrollY + y * box.height}px`,
        width: `${width * box.width}px`,
        height: `${height * box.height}px`,
        background: colour ? `var(${colour})` : "",
      });
      return mark;
    }),
  );
  spotLayer.replaceChildren(...marks);
}
