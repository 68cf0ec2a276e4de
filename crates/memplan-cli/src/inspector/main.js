// Puts the page together.

import { blocksSection } from "./blocks.js";
import { capture } from "./capture.js";
import { dismissReadoutOnLeaving, readout } from "./chart.js";
import { el } from "./dom.js";
import { faultsSection } from "./faults.js";
import { mapSection } from "./map.js";
import { leaksSection, sitesSection, tagsSection } from "./sites.js";
import { summarySection } from "./summary.js";
import { themeToggle } from "./theme.js";
import { timelineSection } from "./timeline.js";

const BAD_ENDINGS = new Map([
  ["fault", "ended in a fault"],
  ["panic", "ended in a panic"],
  ["signal", "ended by a signal"],
]);

/** @param {HTMLElement[]} sections */
function banner(sections) {
  const links = sections.flatMap((part) => {
    const title = part.querySelector("h2")?.textContent;
    return title ? [Object.assign(el("a", "", title), { href: `#${part.id}` })] : [];
  });
  const badEnding = BAD_ENDINGS.get(capture.ending);
  const run = el(
    "div",
    "run",
    el("span", "brand", "memplan"),
    el("h1", "", capture.program),
    el("span", "chip", capture.checked ? "checked build" : "release build"),
    el("span", badEnding ? "chip bad" : "chip", badEnding ?? capture.ending),
  );
  return el("header", "", run, el("nav", "", ...links), themeToggle());
}

const sections = [
  faultsSection(),
  summarySection(),
  mapSection(),
  timelineSection(),
  blocksSection(),
  sitesSection(),
  tagsSection(),
  leaksSection(),
].filter((part) => part !== null);

document.title = `${capture.program} · memplan`;
document.body.append(banner(sections), el("main", "", ...sections), readout);
dismissReadoutOnLeaving();
