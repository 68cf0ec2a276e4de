// What went wrong, with the region as it was at that moment.

/** @import { Fault } from "./capture.js" */
import { blockPicture } from "./blocks.js";
import { capture } from "./capture.js";
import { absent, el, legend, section } from "./dom.js";
import { commas, exact, plural } from "./format.js";

const HEADLINES = new Map([
  ["full", "Out of memory"],
  ["overflow", "Over budget"],
  ["corruption", "Corruption"],
  ["too-deep", "Call stack too deep"],
  ["forbidden", "Forbidden allocation"],
]);

/** @param {Fault} fault */
function faultBody({ region: name, message, site, requested, offset, layout }) {
  // A fault gives only a name, which a tag may share with the region that has the blocks.
  const region = capture.regions.find((region) => region.name === name && region.kind !== "tag");
  const asked = typeof requested === "number" && `, which asked for ${exact(requested)}`;
  return el(
    "div",
    "body",
    el("pre", "", message),
    site && el("p", "", "Look at ", el("code", "culprit", site), asked),
    layout && el("div", "shelf", el("b", "", "Blocks at that moment"), blockPicture(region, layout, offset)),
    layout && typeof offset === "number" && legend(["fault", `damage at offset ${commas(offset)}`]),
  );
}

/**
 * @param {Fault} fault
 * @param {number} index
 */
function faultCard(fault, index) {
  const title = el(
    "summary",
    "",
    el("b", "", HEADLINES.get(fault.kind) ?? fault.kind),
    el("span", "", fault.region && "in ", el("code", "", fault.region), ` at frame ${commas(fault.frame)}`),
    el("span", fault.fatal ? "chip bad" : "chip", fault.fatal ? "fatal" : "not fatal"),
  );
  const card = el("details", "card fault", title);
  const build = () => card.append(faultBody(fault));
  card.open = index === 0;
  if (card.open) build();
  else card.addEventListener("toggle", build, { once: true });
  return card;
}

export function faultsSection() {
  const { faults, faults_omitted: omitted } = capture;
  if (faults.length + omitted === 0) return null;
  const fatalFirst = faults.toSorted((a, b) => Number(b.fatal) - Number(a.fatal));
  const more = omitted > 0 && absent(`The recorder had no room for ${plural(omitted, "more fault")}.`);
  return section("faults", "Faults", "", ...fatalFirst.map(faultCard), more);
}
