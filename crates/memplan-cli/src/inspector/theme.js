// Light and dark: the system's choice, until the reader makes another.

import { button, el } from "./dom.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Sends `change` when canvases must be painted again. */
export const theme = new EventTarget();

/** @type {Map<string, string>} */
const inks = new Map();

/**
 * What a colour of the style sheet comes to in the present theme.
 * @param {string} name
 */
export function ink(name) {
  let colour = inks.get(name);
  if (!colour) {
    const sample = document.body.appendChild(el("i"));
    sample.style.color = `var(${name})`;
    colour = getComputedStyle(sample).color;
    sample.remove();
    inks.set(name, colour);
  }
  return colour;
}

export function themeToggle() {
  let dark = systemIsDark.matches;
  const toggle = button("", () => choose(!dark));

  /** @param {boolean} wanted */
  function choose(wanted) {
    dark = wanted;
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light" : "Dark";
    toggle.ariaLabel = `${toggle.textContent} theme`;
    inks.clear();
    theme.dispatchEvent(new Event("change"));
  }

  systemIsDark.addEventListener("change", (event) => choose(event.matches));
  choose(dark);
  return toggle;
}
