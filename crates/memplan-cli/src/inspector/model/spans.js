// A layout as an unbroken run of blocks and holes, with its owners ranked by what they hold.

/** @import { Layout, Owner } from "./capture.js" */
import { HUES } from "../base/dom.js";
import { cached, remembered } from "../base/state.js";

/**
 * It has no colour if the layout knows no owners at all.
 * @typedef {Owner & {bytes: number, colour?: string}} Holder
 */

/**
 * A block, or a hole if it has no holder.
 * @typedef {{start: number, end: number, holder?: Holder, frame?: number | null}} Span
 */

/**
 * @param {Layout} layout
 * @param {number} budget
 */
function findSpans(layout, budget) {
  /** @type {Map<string, Holder>} */
  const distinct = new Map();
  const holderOf = (layout.owners ?? []).map(({ site, tag }) => {
    const key = JSON.stringify([site, tag]);
    const holder = distinct.get(key) ?? { site, tag, bytes: 0, colour: "--other" };
    distinct.set(key, holder);
    return holder;
  });
  /** @type {Holder} */
  const unowned = { bytes: 0, colour: holderOf.length > 0 ? "--other" : undefined };

  /** @type {Span[]} */
  const spans = [];
  let end = 0;
  for (const [start, size, owner, frame] of layout.blocks.toSorted((a, b) => a[0] - b[0])) {
    if (start > end) spans.push({ start: end, end: start });
    const holder = holderOf[owner ?? -1] ?? unowned;
    holder.bytes += size;
    spans.push({ start, end: start + size, holder, frame: holder === unowned ? undefined : (frame ?? null) });
    end = Math.max(end, start + size);
  }
  if (budget > end) spans.push({ start: end, end: budget });

  const ranked = [...distinct.values()].filter((holder) => holder.bytes > 0).sort((a, b) => b.bytes - a.bytes);
  ranked.slice(0, HUES).forEach((holder, rank) => {
    holder.colour = `--hue-${rank}`;
  });
  return { spans, ranked, extent: Math.max(end, budget, 1) };
}

const spanFinder = cached((/** @type {Layout} */ _) => remembered(findSpans));

/** @type {typeof findSpans} */
export const spansOf = (layout, budget) => spanFinder(layout)(layout, budget);
