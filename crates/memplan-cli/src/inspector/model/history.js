// What the largest owners of a scope held over time.

/** @import { Group, Grouping } from "./owners.js" */
/** @import { Scope } from "./scopes.js" */
import { remembered } from "../base/state.js";
import { runLength, sampleTimes } from "./axis.js";
import { capture, eachHeld } from "./data.js";
import { findGroup } from "./owners.js";

/** @typedef {{group?: Group, colour: string, bytes: number[]}} Layer */

const MOST_LAYERS = 8;

/** An owner that never holds this share of the highest total could not be seen. */
const THINNEST = 0.005;

/** The layers go from the bottom up, and the last, which has no group, is all the rest. */
export const historyOf = remembered((/** @type {Scope} */ { owned, tag }, /** @type {Grouping} */ by) => {
  const times = owned ? sampleTimes(owned) : [];
  if (!owned?.history || times.length < 2) return null;
  const { owners, findings } = owned;
  /** @type {{held: number[], total: number}[]} */
  const samples = [...owned.history.samples];
  // The history neither starts nor ends with the run, so the censuses nearest its two ends fill in.
  const moments = capture.frames > 0 ? owned.censuses.filter((census) => census.kind === "moment") : [];
  if (moments.length > 0 && moments[0].frame < times[0]) {
    times.unshift(moments[0].frame);
    samples.unshift(moments[0]);
  }
  for (const census of capture.frames > 0 ? [moments.at(-1), owned.censuses.find((it) => it.kind === "end")] : []) {
    const time = census?.kind === "end" ? runLength() : (census?.frame ?? 0);
    if (!census || time <= times[times.length - 1]) continue;
    times.push(time);
    samples.push(census);
  }

  /** @type {Map<number, number[]>} */
  const series = new Map();
  const totals = samples.map(({ held, total }, sample) => {
    let taken = 0;
    eachHeld(held, (owner, bytes) => {
      if (tag !== undefined && owners.tag[owner] !== tag) return;
      const id = owners[by][owner];
      const line = series.get(id) ?? Array(times.length).fill(0);
      series.set(id, line);
      line[sample] += bytes;
      taken += bytes;
    });
    return tag === undefined ? total : taken;
  });

  // A leak has a layer even while it is small.
  const growing = by === "site" ? (findings?.growing ?? []).slice(0, 3).map((it) => findGroup(by, it.site)?.id) : [];
  const least = THINNEST * Math.max(...totals);
  const ranked = [...series]
    .map(([id, bytes]) => ({ id, bytes, most: Math.max(...bytes), grows: Number(growing.includes(id)) }))
    .filter((it) => it.grows || it.most > least)
    .sort((a, b) => b.grows - a.grows || b.most - a.most)
    .slice(0, MOST_LAYERS);
  if (ranked.length === 0) return null;

  /** @type {Layer[]} */
  const layers = ranked
    .sort((a, b) => a.grows - b.grows || b.most - a.most)
    .map(({ id, bytes }, index) => ({ group: { by, id }, colour: `--hue-${index}`, bytes }));
  const rest = totals.map((total, sample) =>
    layers.reduce((left, { bytes }) => Math.max(left - bytes[sample], 0), total),
  );
  if (rest.some((bytes) => bytes > 0)) layers.push({ colour: "--other", bytes: rest });
  return { times, totals, layers };
});
