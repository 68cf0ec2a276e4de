// Owners, summed by site, by crate or library, or by tag.

/** @import { Frame, Holders, Owned } from "./data.js" */
/** @import { Scope } from "./scopes.js" */
/** @import { Selection } from "./selection.js" */
import { cached, chosen, remembered } from "../base/state.js";
import { data, eachHeld } from "./data.js";
import { chosenMark, marksOf } from "./marks.js";
import { scopeChoice } from "./scopes.js";

/** @typedef {"site" | "package" | "tag"} Grouping */

/**
 * The owners that share a site, a package or a tag. `id` is a frame's number or a name's.
 * @typedef {{by: Grouping, id: number}} Group
 */

/**
 * `through` is the dependency that all of them called, or 0.
 * @typedef {Group & {bytes: number, blocks: number, before: number, through: number, isCut: boolean}} Sum
 */

/** @type {Grouping[]} */
const GROUPINGS = ["site", "package", "tag"];

/** The holders, where the caller knows that there are some. */
export function holders() {
  return /** @type {Holders} */ (data.holders);
}

const frameNumbers = cached((/** @type {Holders} */ { frames }) => {
  /** @type {Map<string, number>} */
  const numbers = new Map();
  for (let id = frames.length - 1; id >= 0; id--) numbers.set(frames[id].full, id);
  return numbers;
});

/**
 * What the address calls a group.
 * @param {Group} group
 */
export function groupKey({ by, id }) {
  if (by === "site") return holders().frames[id].full;
  return holders().names[id] ?? (by === "tag" ? data.words.no_tag : data.words.no_package);
}

/**
 * Its name without all but the last folder, for where there is little room.
 * @param {Group} group
 */
export function shortName(group) {
  return group.by === "site" ? groupName(group).replace(/^.*\/(?=[^/]+\/[^/]+:\d+$)/, "") : groupName(group);
}

/** @param {Group} group */
export function groupName(group) {
  return group.by === "site" ? holders().frames[group.id].location : groupKey(group);
}

/**
 * @param {Grouping} by
 * @param {string} key
 * @returns {Group | undefined}
 */
export function findGroup(by, key) {
  if (!data.holders) return undefined;
  const { names } = data.holders;
  const id =
    by === "site" ? frameNumbers(data.holders).get(key) : names.findIndex((_, id) => groupKey({ by, id }) === key);
  return id === undefined || id < 0 ? undefined : { by, id };
}

/** The groupings that tell some of a region's owners from the others. */
const groupingsOf = cached((/** @type {Owned} */ { owners }) =>
  GROUPINGS.filter((by) => by === "site" || owners[by].some((name) => name > 0)),
);

/** @param {Scope} scope */
export function groupingsFor({ owned, tag }) {
  return owned ? groupingsOf(owned).filter((by) => by !== "tag" || tag === undefined) : [];
}

/** @param {Scope} scope */
export function chosenGrouping(scope) {
  return groupingsFor(scope).find((by) => by === chosen("by")) ?? "site";
}

/** The one owner that the reader chose, which may be a call site that has no census. */
export function chosenOwner() {
  const by = GROUPINGS.find((by) => chosen(by));
  return by && { by, key: chosen(by), group: findGroup(by, chosen(by)) };
}

/**
 * The choices that select an owner, or with no key, none.
 * @param {Grouping} by
 * @param {string} key
 */
export function ownerChoice(by, key) {
  return { site: "", package: "", tag: "", [by]: key, by: by !== "site" && by };
}

/**
 * The choices that show a group: in the chosen census if it holds anything there, and otherwise in one where it does.
 * @param {Scope} scope
 * @param {Group} group
 * @param {string} [preferred] the mark to try first
 */
export function findingChoice(scope, group, preferred = chosenMark("at")?.key) {
  const marks = marksOf(scope);
  const ids = scope.owned?.owners[group.by] ?? [];
  const at = [...marks.filter((mark) => mark.key === preferred), ...marks].find(({ census }) => {
    let holds = false;
    eachHeld(census?.held ?? [], (owner) => {
      holds ||= ids[owner] === group.id;
    });
    return holds;
  });
  return { ...scopeChoice(scope), ...ownerChoice(group.by, groupKey(group)), at: at?.key ?? preferred, since: "" };
}

/**
 * Whether a checked build's call site is this frame. Their paths may start in different folders.
 * @param {string} site
 * @param {Frame} frame
 */
export function isSameLine(site, frame) {
  const line = frame.site ?? frame.location;
  return site === line || line.endsWith(`/${site}`) || site.endsWith(`/${line}`);
}

/** The largest first, or the one that grew most, with equals in the command's order. */
export const sumsOf = remembered((/** @type {Selection} */ selection, /** @type {Grouping} */ by) => {
  const { owned, bytes, blocks, before } = selection;
  const { through, cut } = owned.owners;
  const ids = owned.owners[by];
  /** @type {Sum[]} */
  const sums = [];
  const places = new Int32Array(by === "site" ? holders().frames.length : holders().names.length).fill(-1);
  for (let owner = 0; owner < ids.length; owner++) {
    if (!bytes[owner] && !blocks?.[owner] && !before?.bytes[owner]) continue;
    const id = ids[owner];
    if (places[id] < 0)
      places[id] = sums.push({ by, id, bytes: 0, blocks: 0, before: 0, through: through[owner], isCut: false }) - 1;
    const total = sums[places[id]];
    total.bytes += bytes[owner];
    total.blocks += blocks?.[owner] ?? 0;
    total.before += before?.bytes[owner] ?? 0;
    if (total.through !== through[owner]) total.through = 0;
    total.isCut ||= cut[owner] > 0 && bytes[owner] > 0;
  }
  return sums
    .filter((it) => !before || it.bytes !== it.before)
    .sort(
      (a, b) => b.bytes - b.before - (a.bytes - a.before) || b.blocks - a.blocks || (by === "site" ? a.id - b.id : 0),
    );
});
