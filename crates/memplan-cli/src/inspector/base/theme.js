// Light and dark: the system's choice, until the reader makes another.

import { button } from "./controls.js";
import { el } from "./dom.js";
import { choose, chosen } from "./state.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {Map<string, string>} */
const inks = new Map();

function themeName() {
  return chosen(".theme") || (systemIsDark.matches ? "dark" : "light");
}

/** Gives the page the chosen theme, and says whether that changed it. */
export function applyTheme() {
  const { style } = document.documentElement;
  if (style.colorScheme === themeName()) return false;
  style.colorScheme = themeName();
  inks.clear();
  return true;
}

export function followSystemTheme() {
  systemIsDark.addEventListener("change", ({ matches }) => choose({ ".theme": matches ? "dark" : "light" }));
}

/**
 * What a colour of the style sheet comes to in the present theme.
 * @param {string} name
 */
export function ink(name) {
  let colour = inks.get(name);
  if (!colour) {
    const sample = document.head.appendChild(el("i"));
    sample.style.color = `var(${name})`;
    colour = getComputedStyle(sample).color;
    sample.remove();
    inks.set(name, colour);
  }
  return colour;
}

export function themeToggle() {
  const other = themeName() === "dark" ? "Light" : "Dark";
  return button(other, () => choose({ ".theme": other.toLowerCase() }), { label: `${other} theme` });
}
