// The instants that can be chosen: a region's peak, the moments, the faults and the end.

/** @import { Fault } from "./capture.js" */
/** @import { Census, Data } from "./data.js" */
/** @import { Scope } from "./scopes.js" */
import { cached, chosen } from "../base/state.js";
import { runLength, sampleAround, when } from "./axis.js";
import { capture, data } from "./data.js";
import { allScopes, chosenScope, globalScope } from "./scopes.js";

/**
 * @typedef {object} Mark
 * @property {string} key what the address calls it: as for `--at`, a name, and a number if that is not the first
 * @property {string} kind
 * @property {number} [frame] unknown if the program marked no frames
 * @property {number} [lastFrame] if it is only known to lie in a sample of several frames
 * @property {number} [moment] how many moments with a census came before this one
 * @property {Fault} [fault]
 * @property {Census} [census]
 */

/** Every moment in order. The recorder and the holders each have room for only so many. */
const momentsOf = cached((/** @type {Data} */ { capture, holders }) => {
  const lists = (holders?.regions ?? []).map((owned) => owned.censuses.filter((it) => it.kind === "moment"));
  const counted = lists.reduce((longest, list) => (list.length > longest.length ? list : longest), []);
  /** @type {{name: string, frame: number, moment?: number}[]} */
  const moments = counted.map(({ name = "", frame }, moment) => ({ name, frame, moment }));
  const unmatched = [...moments];
  for (const { name, frame } of capture.moments) {
    const twin = unmatched.findIndex((it) => it.name === name && it.frame === frame);
    if (twin < 0) moments.push({ name, frame });
    else unmatched.splice(twin, 1);
  }
  return moments.sort((a, b) => a.frame - b.frame);
});

/**
 * A fault gives only a name, which a tag may share with the region that has the blocks.
 * @param {Fault} fault
 */
export function scopeAtFault({ region }) {
  const named = allScopes().filter((scope) => scope.name === region);
  return named.find((scope) => scope.kind !== "tag") ?? named.at(0) ?? globalScope();
}

const faultScopes = cached((/** @type {Data} */ { capture }) => capture.faults.map(scopeAtFault));

/**
 * @param {Scope} scope
 * @returns {Partial<Mark>}
 */
function peakTime({ row, peak }) {
  const frame = row?.peak_frame ?? peak?.frame;
  if (typeof frame === "number") return { frame };
  const sample = row?.peak ? (row.timeline?.indexOf(row.peak) ?? -1) : -1;
  const [first, lastFrame] = sampleAround(sample * capture.frames_per_sample);
  return sample < 0 ? {} : { frame: first, lastFrame };
}

/** The peak comes first. */
export const marksOf = cached((/** @type {Scope} */ scope) => {
  const ofKind = (/** @type {string} */ kind) => scope.owned?.censuses.filter((it) => it.kind === kind) ?? [];
  /** @type {Mark[]} */
  const marks = [];
  /** @type {Map<string, number>} */
  const uses = new Map();
  /** @type {(name: string, kind: string, more: Partial<Mark>) => void} */
  function add(name, kind, more) {
    const number = (uses.get(name) ?? 0) + 1;
    uses.set(name, number);
    marks.push({
      key: number > 1 ? `${name}#${number}` : name,
      kind,
      ...more,
      ...(!capture.frames && { frame: undefined }),
    });
  }

  add("peak", "peak", { ...peakTime(scope), census: scope.peak });
  add("end", "end", { census: ofKind("end")[0] });
  for (const kind of ["lost", "reachable"]) for (const census of ofKind(kind)) add(kind, kind, { census });
  const atFaults = ofKind("fault");
  capture.faults.forEach((fault, index) => {
    const isOwn = faultScopes(data)[index]?.owned === scope.owned && atFaults[0]?.frame === fault.frame;
    add("fault", "fault", { fault, frame: fault.frame, census: isOwn ? atFaults.shift() : undefined });
  });
  for (const census of atFaults) add("fault", "fault", { frame: census.frame, census });
  const atMoments = ofKind("moment");
  for (const { name, frame, moment } of momentsOf(data))
    add(name, "moment", { frame, moment, census: atMoments[moment ?? -1] });
  return marks;
});

/**
 * Where on the axis a mark is, if that is known.
 * @param {Mark} mark
 */
export function timeOf({ kind, frame, lastFrame }) {
  if (["end", "lost", "reachable"].includes(kind)) return runLength();
  return frame === undefined ? undefined : Math.min((frame + (lastFrame ?? frame) + 1) / 2, runLength());
}

/**
 * `level 2, in frame 50`.
 * @param {Mark} mark
 */
export function markName({ key, kind, frame, lastFrame }) {
  const name = { lost: "end, lost blocks", reachable: "end, reachable blocks" }[kind] ?? key;
  return frame === undefined ? name : `${name}, ${when(frame, lastFrame)}`;
}

/**
 * The mark that a choice names, in the chosen scope.
 * @param {"at" | "since" | "until"} choice
 */
export function chosenMark(choice) {
  const [scope, key] = [chosenScope(), chosen(choice)];
  const marks = scope ? marksOf(scope) : [];
  return marks.find((mark) => mark.key === key) ?? (choice === "at" ? marks.at(0) : undefined);
}
