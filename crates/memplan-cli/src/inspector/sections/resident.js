// The whole process's memory, as its operating system counts it.

import { el, fill, section, swatch, tinted } from "../base/dom.js";
import { exact } from "../base/format.js";
import { sum } from "../base/numbers.js";
import { data } from "../model/data.js";

export function residentSection() {
  if (!data.run.resident) return null;
  const { heading, parts, conclusion } = data.run.resident;
  const peak = sum(parts, ([, bytes]) => bytes);
  const shares = parts.map(([, bytes], index) => tinted(fill("used", bytes / peak), `--hue-${index}`));
  const names = parts.map(([name, bytes], index) =>
    el("li", "", swatch(`--hue-${index}`), name, el("b", "", exact(bytes))),
  );
  const picture =
    parts.length > 0 && el("div", "resident", el("div", "meter", ...shares), el("ul", "legend", ...names));
  return section(
    "process",
    "Process",
    "",
    el("div", "card", el("h3", "", heading), picture, el("p", "aside", conclusion)),
  );
}
