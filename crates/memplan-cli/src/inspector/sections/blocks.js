// A picture of a region's blocks and holes.

/** @import { Painter } from "../base/chart.js" */
/** @import { Fact, Spot } from "../base/readout.js" */
/** @import { Layout, Owner } from "../model/capture.js" */
/** @import { Scope } from "../model/scopes.js" */
/** @import { Holder, Span } from "../model/spans.js" */
import { chart, explore } from "../base/chart.js";
import { zoomControls } from "../base/controls.js";
import { amount, code, el, HUES, section, swatch } from "../base/dom.js";
import { commas, exact, plural, rounded } from "../base/format.js";
import { best, clamp, lastUpTo, sum } from "../base/numbers.js";
import { keyed } from "../base/patch.js";
import { choose, chosen } from "../base/state.js";
import { ink } from "../base/theme.js";
import { timeName } from "../model/axis.js";
import { capture, data, remainderLabel } from "../model/data.js";
import { chosenOwner, holders, isSameLine } from "../model/owners.js";
import { chosenScope, scopeOf } from "../model/scopes.js";
import { spansOf } from "../model/spans.js";
import { View } from "../model/view.js";
import { regionName } from "./names.js";

/** @typedef {(owner: Owner) => boolean} OwnerTest */

const LINE_HEIGHT = 20;
const FEWEST_BYTES = 256;

/** The offset of the block that each picture last read out, which is where it zooms. @type {Map<string, number>} */
const lastRead = new Map();

/**
 * Tells the chosen owner's blocks in a region from the others, if its blocks can be told.
 * @param {Scope} scope
 * @returns {OwnerTest | undefined}
 */
export function chosenBlocks(scope) {
  const owner = chosenOwner();
  if (!owner || scope !== chosenScope() || owner.by === "package") return undefined;
  const { by, key, group } = owner;
  if (by === "tag") return ({ tag }) => (tag ?? data.words.no_tag) === key;
  return ({ site }) => Boolean(site && (group ? isSameLine(site, holders().frames[group.id]) : site === key));
}

/**
 * @param {Span[]} spans
 * @param {View} view
 * @param {string} unownedColour
 * @param {Set<Holder>?} lit
 * @returns {Painter}
 */
function blockPainter(spans, view, unownedColour, lit) {
  return (pen, width) => {
    pen.fillStyle = ink("--track");
    for (let line = 0; line < view.lines; line++) pen.fillRect(0, line * LINE_HEIGHT, width, LINE_HEIGHT - 2);

    for (const isFaint of lit ? [true, false] : [false]) {
      pen.globalAlpha = isFaint ? 0.2 : 1;
      // Many blocks may share a pixel, and only the first is drawn.
      const paintedTo = new Array(view.lines).fill(0);
      for (const span of spans) {
        const { holder } = span;
        if (!holder || (lit && lit.has(holder) === isFaint)) continue;
        view.eachPiece(span, (line, from, to) => {
          const left = Math.max(Math.floor(from * width), paintedTo[line]);
          const right = Math.max(Math.floor(to * width), Math.floor(from * width) + 1);
          if (right <= left) return;
          pen.fillStyle = ink(holder.colour ?? unownedColour);
          pen.fillRect(left, line * LINE_HEIGHT, right - left - (right - left > 3 && to < 1 ? 1 : 0), LINE_HEIGHT - 2);
          paintedTo[line] = right;
        });
      }
    }
  };
}

/** @param {Holder} holder */
function holderName({ site, tag }) {
  return site ?? (tag ? `tag ${tag}` : "Owner unknown");
}

/**
 * @param {Span} span
 * @param {number | null | undefined} damage
 * @returns {Fact[]}
 */
function spanFacts({ start, end, holder, frame }, damage) {
  return [
    ["Size", exact(end - start)],
    ["Offset", commas(start)],
    ["Tag", holder?.tag],
    ["Made", frame === null ? "before the recording" : frame !== undefined && capture.frames > 0 && timeName(frame)],
    ["Damage", typeof damage === "number" && start <= damage && damage < end && `at offset ${commas(damage)}`],
  ];
}

/** @param {Holder[]} ranked */
function holderLegend(ranked) {
  /** @type {(colour: string, name: string, bytes: number) => HTMLElement} */
  const entry = (colour, name, bytes) => el("li", "", swatch(colour), code(name), amount(bytes));
  const rest = ranked.slice(HUES);
  const entries = ranked.slice(0, HUES).map((holder) => {
    const name = holderName(holder) + (holder.site && holder.tag ? ` (${holder.tag})` : "");
    return entry(holder.colour ?? "--other", name, holder.bytes);
  });
  const others =
    rest.length > 0 &&
    entry(
      "--other",
      `${commas(rest.length)} more`,
      sum(rest, (holder) => holder.bytes),
    );
  return el("ul", "legend owners", ...entries, others);
}

/**
 * What the blocks add up to, and why that is not the region's `used`.
 * @param {Span[]} spans
 * @param {number} omitted
 * @param {number} [used]
 */
function layoutCaption(spans, omitted, used = 0) {
  const blocks = spans.filter((span) => span.holder);
  const largest = spans.reduce((most, span) => (span.holder ? most : Math.max(most, span.end - span.start)), 0);
  const noun = blocks.some((block) => block.frame !== undefined) ? "block" : "used span";
  const held = sum(blocks, (block) => block.end - block.start);
  const inBlocks = `${exact(held)} in ${plural(blocks.length, noun)}`;
  const all =
    used > held
      ? `${exact(used)} in use: ${inBlocks}, and ${exact(used - held)} ${remainderLabel(1, false)}`
      : inBlocks;
  return `${all} · ${omitted ? `${commas(omitted)} more were not recorded, and look like holes` : `largest hole ${rounded(largest)}`}`;
}

/**
 * An offset in a block: in the middle one of those in view, or else in the nearest.
 * @param {Span[]} blocks
 * @param {View} view
 */
function whereBlocksAre(blocks, view) {
  const inView = blocks.filter((block) => block.end > view.start && block.start < view.end);
  const block = inView[inView.length >> 1] ?? best(blocks, (it) => -Math.abs(it.start - view.start));
  return inView.length > 0
    ? (Math.max(block.start, view.start) + Math.min(block.end, view.end)) / 2
    : (block?.start ?? 0);
}

/**
 * @param {string} id tells it from the region's other pictures
 * @param {Scope | undefined} scope
 * @param {Layout} layout
 * @param {{damage?: number?, isChosen?: OwnerTest, isAtEnd?: boolean}} options `damage` is an offset to mark
 */
export function blockPicture(id, scope, layout, { damage, isChosen, isAtEnd }) {
  if (layout.blocks.length === 0) return el("p", "empty", "Its blocks were not recorded.");
  const { spans, ranked, extent } = spansOf(layout, scope?.row?.budget ?? 0);
  const matching = isChosen ? ranked.filter(isChosen) : [];
  const lit = matching.length > 0 ? new Set(matching) : null;

  const key = `.blocks ${id} ${scope?.id}`;
  const [start, length = extent] = chosen(key).split(" ").map(Number);
  const view = new View(extent, clamp(Math.ceil(Math.sqrt(spans.length) / 3), 2, 14), start, length);
  const inView = (/** @type {number} */ offset) => view.start <= offset && offset <= view.end;
  const centreOn = (/** @type {number} */ offset, length = view.length) =>
    choose({ [key]: length < extent && `${offset - length / 2} ${length}` });

  const picture = chart("blocks", blockPainter(spans, view, scope?.colour ?? "--other", lit));
  picture.style.height = `${view.lines * LINE_HEIGHT}px`;
  const damaged = typeof damage === "number" ? clamp(damage, 0, extent) : undefined;
  if (damaged !== undefined && inView(damaged)) {
    const { x, y } = view.point(damaged);
    Object.assign(picture.appendChild(el("i", "damage")).style, { left: `${100 * x}%`, top: `${100 * y}%` });
  }

  explore(picture, `Blocks of ${scope?.name ?? "the region"}`, {
    count: spans.length,
    at(x, y, frame) {
      const offset = view.offsetAt(x, y);
      const index = Math.max(
        lastUpTo(spans, (span) => span.start, offset),
        0,
      );
      // A block may be thinner than a pixel, so the edge of a hole counts as its neighbour.
      const reach = (2 * view.length) / (view.lines * frame.clientWidth);
      const { start, end, holder } = spans[index];
      if (!holder && offset - start < reach) return Math.max(index - 1, 0);
      return !holder && end - offset < reach ? index + 1 : index;
    },
    reveal: (index) => (spans[index].end > view.start && spans[index].start < view.end) || centreOn(spans[index].start),
    read(index) {
      const span = spans[index];
      if (span.holder) lastRead.set(key, (span.start + span.end) / 2);
      /** @type {Spot[]} */
      const spots = [];
      view.eachPiece(span, (line, x, right) => {
        spots.push({ classes: "outline", x, y: line / view.lines, width: right - x, height: 0.9 / view.lines });
      });
      const title = span.holder ? holderName(span.holder) : "Hole";
      return { title, facts: spanFacts(span, damage), spots, ...view.point(span.start) };
    },
  });

  const controls = zoomControls({
    start: view.start,
    length: view.length,
    extent,
    shortest: FEWEST_BYTES,
    range: `${commas(Math.round(view.start))} to ${exact(Math.round(view.end))}`,
    whole: "All",
    scale(factor) {
      const interest = [damaged, lastRead.get(key)].find((offset) => offset !== undefined && inView(offset));
      const blocks = spans.filter(({ holder }) => holder && (!lit || lit.has(holder)));
      centreOn(interest ?? whereBlocksAre(blocks, view), Math.max(view.length * factor, FEWEST_BYTES));
    },
    pan: (start) => centreOn(start + view.length / 2),
  });
  const caption = el("small", "", layoutCaption(spans, layout.omitted, isAtEnd ? scope?.row?.used : 0));
  return el(
    "div",
    "layout",
    el("div", "caption", caption, controls),
    picture,
    holderLegend(id === "owner" ? matching : ranked),
  );
}

export function blocksSection() {
  const shelves = capture.regions.flatMap((region) => {
    const [{ layout }, scope] = [region, scopeOf(region)];
    if (!layout || layout.blocks.length + layout.omitted === 0) return [];
    const isChosen = chosenBlocks(scope);
    const parts = [regionName(scope), blockPicture("end", scope, layout, { isChosen, isAtEnd: true })];
    return [keyed(`${region.kind} ${region.name}`, el("div", isChosen ? "shelf lit" : "shelf", ...parts))];
  });
  const owners =
    data.run.no_owners ?? "Point at a block to see its owner. A checked heap has wider gaps than a release one.";
  const lead = `Each region that held any at the end. ${owners}`;
  return shelves.length > 0 ? section("blocks", "Blocks", lead, el("div", "card", ...shelves)) : null;
}
