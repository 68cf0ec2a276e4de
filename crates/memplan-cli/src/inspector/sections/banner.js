// The bar at the top: the program, the way to each section, and the settings.

import { button } from "../base/controls.js";
import { el } from "../base/dom.js";
import { goTo } from "../base/focus.js";
import { keyed, on } from "../base/patch.js";
import { choose, chosen } from "../base/state.js";
import { themeToggle } from "../base/theme.js";
import { liveStatus } from "../live.js";
import { data } from "../model/data.js";

/** @param {Element[]} sections */
export function banner(sections) {
  const links = sections.flatMap((part) => {
    const title = part.querySelector("h2")?.textContent;
    const link = keyed(part.id, Object.assign(el("a", "", title), { href: `#${part.id}` }));
    // Following it would take the selection out of the address.
    const click = (/** @type {Event} */ event) => {
      event.preventDefault();
      goTo(`#${part.id}`);
    };
    return title ? [on(link, { click })] : [];
  });
  const status = liveStatus();
  const isExact = Boolean(chosen("exact"));
  const run = el(
    "div",
    "run",
    el("span", "brand", "memplan"),
    data && el("h1", "", data.capture.program),
    status && Object.assign(el("span", `chip ${status.tone}`, status.text), { ariaLive: "polite" }),
  );
  const exactToggle = button("Exact", () => choose({ exact: !isExact && 1 }), {
    label: "Exact bytes",
    pressed: isExact,
  });
  return el("header", "sticky", run, el("nav", "", ...links), exactToggle, themeToggle());
}
