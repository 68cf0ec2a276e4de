// Zooming and panning along an axis, by mouse, wheel, fingers and keys.

import { clamp } from "./numbers.js";
import { on } from "./patch.js";
import { closeReadout, showSpots } from "./readout.js";

/** @typedef {{from: number, to: number}} Range */

/**
 * A press that has not ended. `starts` and `places` have where each pointer was and is, in shares of the width.
 * @typedef {object} Drag
 * @property {Range} range
 * @property {DOMRect} box
 * @property {Map<number, number>} starts
 * @property {Map<number, number>} places
 * @property {number} startY in pixels
 * @property {boolean} selects
 */

/** A pointer that moves fewer pixels than this is clicking. */
const LEAST_DRAG = 6;

/** @type {Drag?} */
let drag = null;
let hasDragged = false;

/** Whether the press has become a pinch or gone sideways, and so cannot be meant to scroll the page. */
let isClaimed = false;

/**
 * `range`, stretched about a point that is given as a share of it.
 * @param {Range} range
 * @param {number} factor
 * @param {number} share
 */
export function scaled({ from, to }, factor, share) {
  const [pivot, length] = [from + share * (to - from), (to - from) * factor];
  return { from: pivot - share * length, to: pivot + (1 - share) * length };
}

/** @type {(range: Range, share: number) => Range} */
function shifted({ from, to }, share) {
  return { from: from + share * (to - from), to: to + share * (to - from) };
}

/**
 * Every picture inside `area` that matches `tracks` shows `range`. On the `ruler` a drag pans and the wheel zooms. On
 * the others the mouse drags out a new range, and the wheel needs Ctrl, so that it can still scroll the page.
 * @param {HTMLElement} area
 * @param {{tracks: string, ruler: string}} selectors
 * @param {Range} range
 * @param {(range: Range, share?: number) => void} show `share` is the place that should stay still
 */
export function zoomable(area, { tracks, ruler }, range, show) {
  const trackOf = (/** @type {Event} */ { target }) => (target instanceof Element ? target.closest(tracks) : null);
  const shareOf = (/** @type {MouseEvent} */ event, /** @type {DOMRect} */ box) =>
    (event.clientX - box.left) / box.width;

  /** @param {Drag} drag */
  function draggedOut({ starts, places }) {
    return [...starts.values(), ...places.values()].map((share) => clamp(share, 0, 1)).sort((a, b) => a - b);
  }

  /** @param {PointerEvent} event */
  function release(event) {
    if (drag?.selects && hasDragged && event.type === "pointerup") {
      const [from, to] = draggedOut(drag).map((share) => range.from + share * (range.to - range.from));
      closeReadout();
      show({ from, to });
    }
    drag = null;
  }

  return on(area, {
    pointerdown(event) {
      const track = trackOf(event);
      if (!track || event.button !== 0) return;
      if (event.isPrimary) [drag, hasDragged, isClaimed] = [null, false, false];
      const box = track.getBoundingClientRect();
      const places = new Map(drag?.places).set(event.pointerId, shareOf(event, box));
      const selects = event.pointerType === "mouse" && !event.shiftKey && !track.matches(ruler);
      drag = { range, box, starts: new Map(places), places, startY: event.clientY, selects };
    },
    pointermove(event) {
      if (!event.buttons) drag = null;
      const start = drag?.starts.get(event.pointerId);
      if (!drag || start === undefined) return;
      drag.places.set(event.pointerId, shareOf(event, drag.box));
      const sideways = Math.abs(shareOf(event, drag.box) - start) * drag.box.width;
      hasDragged ||= sideways >= LEAST_DRAG;
      if (!hasDragged) return;
      isClaimed ||= drag.places.size > 1 || sideways > Math.abs(event.clientY - drag.startY);
      // This also takes the click that ends the drag away from whatever was pressed.
      event.currentTarget.setPointerCapture(event.pointerId);
      closeReadout();
      if (drag.selects) {
        const [x, right] = draggedOut(drag);
        const spot = { classes: "band", x, y: 0, width: right - x, height: 1 };
        return showSpots([...event.currentTarget.querySelectorAll(tracks)], [spot]);
      }
      const [[a0, b0 = a0], [a1, b1 = a1]] = [drag.starts.values(), drag.places.values()];
      const factor = a0 === b0 ? 1 : Math.abs(b0 - a0) / Math.max(Math.abs(b1 - a1), 0.01);
      const [before, after] = [(a0 + b0) / 2, (a1 + b1) / 2];
      show(shifted(scaled(drag.range, factor, before), before - after), after);
    },
    // Whatever `touch-action` says, Chromium ends a quick drag with an unseen fling, and spends the next tap on stopping it.
    touchmove(event) {
      if (isClaimed && event.cancelable && trackOf(event)) event.preventDefault();
    },
    pointerup: release,
    pointercancel: release,
    wheel(event) {
      const track = trackOf(event);
      if (!track) return;
      const box = track.getBoundingClientRect();
      const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
      if (event.shiftKey || Math.abs(across) > Math.abs(down)) show(shifted(range, (across || down) / box.width));
      else if (event.ctrlKey || event.metaKey || track.matches(ruler)) {
        const share = shareOf(event, box);
        show(scaled(range, 2 ** clamp(down / 120, -1, 1), share), share);
      } else return;
      event.preventDefault();
    },
    keydown(event) {
      if (!trackOf(event) || event.altKey || event.ctrlKey || event.metaKey) return;
      const cursor = document.querySelector(".spots .cursor")?.getBoundingClientRect();
      const box = trackOf(event)?.getBoundingClientRect();
      const share = cursor && box ? (cursor.left - box.left) / box.width : 0.5;
      const [closer, whole] = [scaled(range, 0.5, share), { from: -Infinity, to: Infinity }];
      const next = {
        "+": closer,
        "=": closer,
        "-": scaled(range, 2, share),
        0: whole,
        "[": shifted(range, -0.25),
        "]": shifted(range, 0.25),
      }[event.key];
      if (!next) return;
      event.preventDefault();
      if (!"+=-".includes(event.key)) closeReadout();
      show(next, share);
    },
  });
}
