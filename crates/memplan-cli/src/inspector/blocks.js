// A picture of a region's blocks and holes. Its bytes run like text: left to right, then down a line.

/** @import { Layout, Region } from "./capture.js" */
/** @import { Fact, Painter } from "./chart.js" */
/** @import { Holder, Span } from "./spans.js" */
import { capture } from "./capture.js";
import { chart, clamp, explore, lastUpTo } from "./chart.js";
import { absent, amount, button, el, HUES, hueOf, regionName, section, tinted } from "./dom.js";
import { commas, exact, plural, rounded, sum } from "./format.js";
import { spansOf } from "./spans.js";
import { ink } from "./theme.js";

const LINE_HEIGHT = 20;
const ZOOM_STEP = 4;

/** The part of a region that a picture shows: `length` bytes from `start`, over some lines. */
class View {
  /**
   * @param {number} extent
   * @param {number} lines
   */
  constructor(extent, lines) {
    this.extent = extent;
    this.lines = lines;
    this.start = 0;
    this.length = extent;
  }

  /**
   * @param {number} offset
   * @param {number} length
   */
  centreOn(offset, length = this.length) {
    this.length = Math.min(length, this.extent);
    this.start = clamp(offset - this.length / 2, 0, this.extent - this.length);
  }

  /**
   * How many lines into the picture an offset is.
   * @param {number} offset
   */
  place(offset) {
    return clamp((offset - this.start) / this.length, 0, 1) * this.lines;
  }

  /**
   * Where an offset is, in shares of the picture's width and height.
   * @param {number} offset
   */
  point(offset) {
    const line = Math.min(Math.floor(this.place(offset)), this.lines - 1);
    return { x: this.place(offset) - line, y: line / this.lines };
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  offsetAt(x, y) {
    return this.start + ((clamp(Math.floor(y * this.lines), 0, this.lines - 1) + x) / this.lines) * this.length;
  }

  /**
   * Calls `visit` with the part of a span on each line that it crosses.
   * @param {{start: number, end: number}} span
   * @param {(line: number, left: number, right: number) => void} visit
   */
  eachPiece({ start, end }, visit) {
    const [from, to] = [this.place(start), this.place(end)];
    for (let line = Math.floor(from); line < to; line++) visit(line, Math.max(from - line, 0), Math.min(to - line, 1));
  }
}

/**
 * @param {Span[]} spans
 * @param {View} view
 * @returns {Painter}
 */
function blockPainter(spans, view) {
  return (pen, width) => {
    pen.fillStyle = ink("--track");
    for (let line = 0; line < view.lines; line++) pen.fillRect(0, line * LINE_HEIGHT, width, LINE_HEIGHT - 2);

    // Many blocks may share a pixel, and only the first is drawn.
    const paintedTo = new Array(view.lines).fill(0);
    for (const span of spans) {
      const { holder } = span;
      if (!holder) continue;
      view.eachPiece(span, (line, from, to) => {
        const left = Math.max(Math.floor(from * width), paintedTo[line]);
        const right = Math.max(Math.floor(to * width), Math.floor(from * width) + 1);
        if (right <= left) return;
        pen.fillStyle = ink(holder.colour);
        pen.fillRect(left, line * LINE_HEIGHT, right - left - (right - left > 3 && to < 1 ? 1 : 0), LINE_HEIGHT - 2);
        paintedTo[line] = right;
      });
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
    ["Frame", frame === null ? "before the recording" : frame !== undefined && commas(frame)],
    ["Damage", typeof damage === "number" && start <= damage && damage < end && `at offset ${commas(damage)}`],
  ];
}

/** @param {Holder[]} holders */
function holderLegend(holders) {
  /** @type {(colour: string, name: string, bytes: number) => HTMLElement} */
  const entry = (colour, name, bytes) =>
    el("li", "", tinted(el("i", "swatch"), colour), el("code", "", name), amount(bytes));
  const rest = holders.slice(HUES);
  return el(
    "ul",
    "legend owners",
    ...holders.slice(0, HUES).map((holder) => {
      const name = holderName(holder) + (holder.site && holder.tag ? ` (${holder.tag})` : "");
      return entry(holder.colour, name, holder.bytes);
    }),
    rest.length > 0 &&
      entry(
        "--other",
        `${commas(rest.length)} more`,
        sum(rest, (holder) => holder.bytes),
      ),
  );
}

/**
 * @param {Span[]} spans
 * @param {number} omitted
 */
function census(spans, omitted) {
  const blocks = spans.filter((span) => span.holder);
  const largest = spans.reduce((most, span) => (span.holder ? most : Math.max(most, span.end - span.start)), 0);
  const noun = blocks.some((block) => block.frame !== undefined) ? "block" : "used span";
  const held = `${rounded(sum(blocks, (block) => block.end - block.start))} in ${plural(blocks.length, noun)}`;
  return `${held} · ${omitted ? `${commas(omitted)} more were not recorded, and look like holes` : `largest hole ${rounded(largest)}`}`;
}

/**
 * Buttons that zoom about the offset of interest, and a slider that pans.
 * @param {View} view
 * @param {() => number} interest
 * @param {() => void} redraw
 */
function zoomControls(view, interest, redraw) {
  /** @param {number} factor */
  function zoom(factor) {
    view.centreOn(interest(), view.length * factor);
    redraw();
  }
  const closer = Object.assign(
    button("+", () => zoom(1 / ZOOM_STEP)),
    { ariaLabel: "Zoom in" },
  );
  const further = Object.assign(
    button("−", () => zoom(ZOOM_STEP)),
    { ariaLabel: "Zoom out" },
  );
  const slider = Object.assign(el("input"), { type: "range", step: "any", ariaLabel: "First offset shown" });
  slider.addEventListener("input", () => {
    view.start = slider.valueAsNumber;
    redraw();
  });
  const range = el("small");

  function update() {
    closer.disabled = view.length < 1024;
    further.disabled = slider.hidden = view.length === view.extent;
    slider.max = String(view.extent - view.length);
    slider.valueAsNumber = view.start;
    range.textContent = `${commas(Math.round(view.start))} to ${exact(Math.round(view.start + view.length))}`;
  }
  return { element: el("div", "zoom", slider, range, further, closer), update };
}

/**
 * @param {Region | undefined} region
 * @param {Layout} layout
 * @param {number | null} [damage] the offset to mark
 */
export function blockPicture(region, layout, damage) {
  const { spans, holders, extent } = spansOf(layout, region?.budget ?? 0, region ? hueOf(region) : "--other");
  if (layout.blocks.length === 0) return el("p", "empty", layout.omitted ? "Its blocks were not recorded." : "Empty.");

  const view = new View(extent, clamp(Math.ceil(Math.sqrt(spans.length) / 3), 2, 14));
  const { frame, repaint } = chart("blocks", blockPainter(spans, view));
  frame.style.height = `${view.lines * LINE_HEIGHT}px`;
  const outline = frame.appendChild(el("div"));
  const pin = frame.appendChild(el("i", "damage"));

  const inView = (/** @type {number} */ offset) => view.start <= offset && offset <= view.start + view.length;
  const damaged = typeof damage === "number" ? clamp(damage, 0, extent) : null;
  let interest = damaged ?? 0;
  const controls = zoomControls(view, () => (inView(interest) ? interest : view.start + view.length / 2), redraw);

  function redraw() {
    repaint();
    controls.update();
    pin.hidden = damaged === null || !inView(damaged);
    const { x, y } = view.point(damaged ?? 0);
    Object.assign(pin.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  }

  explore(frame, `Blocks of ${region?.name ?? "the region"}`, {
    count: spans.length,
    at(x, y) {
      const offset = view.offsetAt(x, y);
      const index = Math.max(
        lastUpTo(spans, (span) => span.start, offset),
        0,
      );
      // A block may be thinner than a pixel, so the edge of a hole counts as its neighbour.
      const reach = (2 * view.length) / (view.lines * frame.clientWidth);
      const { start, end, holder } = spans[index];
      if (!holder && offset - start < reach) return index - 1;
      return !holder && end - offset < reach ? index + 1 : index;
    },
    select(index) {
      const span = spans[index];
      if (span.end < view.start || span.start > view.start + view.length) {
        view.centreOn(span.start);
        redraw();
      }
      if (span.holder && damaged === null) interest = span.start;
      view.eachPiece(span, (line, from, to) => {
        const { style } = outline.appendChild(el("i", "outline"));
        Object.assign(style, {
          top: `${line * LINE_HEIGHT}px`,
          left: `${100 * from}%`,
          width: `${100 * (to - from)}%`,
        });
      });
      return {
        title: span.holder ? holderName(span.holder) : "Hole",
        facts: spanFacts(span, damage),
        ...view.point(span.start),
      };
    },
    deselect: () => outline.replaceChildren(),
  });

  redraw();
  const caption = el("div", "caption", el("small", "", census(spans, layout.omitted)), controls.element);
  return el("div", "layout", caption, frame, holderLegend(holders));
}

export function blocksSection() {
  const pictures = capture.regions.flatMap((region) =>
    region.layout ? [el("div", "shelf", regionName(region), blockPicture(region, region.layout))] : [],
  );
  if (pictures.length === 0)
    return section(
      "blocks",
      "Blocks",
      "",
      absent("The program lent no region to the recorder, so there are no blocks to show."),
    );
  const lead = capture.checked
    ? "Each region at the end; point at a block to see its owner. A checked heap has wider gaps than a release one."
    : "Each region at the end. A release build knows what is used and what is free, but not by whom.";
  return section("blocks", "Blocks", lead, el("div", "card", ...pictures));
}
