// The bytes that the reader is asking about: a census, a part of one, or the change between two.

/** @import { Census, Owned } from "./data.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Scope } from "./scopes.js" */
import { chosen, remembered } from "../base/state.js";
import { data, eachHeld } from "./data.js";
import { chosenMark } from "./marks.js";
import { chosenScope } from "./scopes.js";

/** The `since` that stands for the older of two captures. */
export const OLD_CAPTURE = "(old capture)";

/**
 * Its arrays have a figure for every owner of the region.
 * @typedef {object} Selection
 * @property {Scope} scope
 * @property {Owned} owned
 * @property {[string, ...string[]]} title a sentence, and the names for its blanks
 * @property {[string, ...string[]]} [subtitle]
 * @property {Float64Array} bytes
 * @property {Float64Array} [blocks]
 * @property {number} total
 * @property {number} remainder what the owners leave of the total
 * @property {{bytes: Float64Array, total: number, remainder: number}} [before]
 */

/**
 * The total is the census's own only if all of it is taken.
 * @param {Scope} scope
 * @param {Owned} owned
 * @param {Census} census
 * @param {number} [first] the range of stretches to take
 * @param {number} [last]
 */
function counted(scope, owned, census, first = 0, last = Infinity) {
  const { tag, stretch } = owned.owners;
  const [bytes, blocks] = [new Float64Array(tag.length), new Float64Array(tag.length)];
  let taken = 0;
  eachHeld(census.held, (owner, size, count) => {
    if ((scope.tag !== undefined && tag[owner] !== scope.tag) || stretch[owner] < first || stretch[owner] > last)
      return;
    bytes[owner] = size;
    blocks[owner] = count;
    taken += size;
  });
  const isWhole = first === 0 && last === Infinity && (scope.tag === undefined || census === scope.peak);
  const total = isWhole ? census.total : taken;
  return { bytes, blocks, total, remainder: total - taken };
}

/**
 * The backtraces that hold more than in the older capture.
 * @param {Scope} scope
 * @param {Owned} owned
 * @param {Mark} at
 * @returns {Selection | string}
 */
function grownSinceOld(scope, owned, at) {
  const column = { peak: 1, end: 3 }[at.kind];
  if (!column || !owned.grown || scope.tag !== undefined) {
    return "Two captures are compared by whole regions, at their peaks and at their ends.";
  }
  const [bytes, old] = [new Float64Array(owned.owners.tag.length), new Float64Array(owned.owners.tag.length)];
  let [total, oldTotal] = [0, 0];
  for (const grown of owned.grown.filter((it) => it[column + 1] > it[column])) {
    [old[grown[0]], bytes[grown[0]]] = [grown[column], grown[column + 1]];
    [oldTotal, total] = [oldTotal + grown[column], total + grown[column + 1]];
  }
  const before = { bytes: old, total: oldTotal, remainder: 0 };
  const title = `Backtraces that grew in \`\u0001\` since the old capture, at the ${at.key}`;
  return { scope, owned, title: [title, scope.name], bytes, total, remainder: 0, before };
}

/** @type {(first: Mark, second: Mark) => boolean} */
function comesAfter(first, second) {
  if (first.moment !== undefined && second.moment !== undefined) return first.moment > second.moment;
  return (first.frame ?? 0) > (second.frame ?? Infinity);
}

const select = remembered(
  /**
   * @param {Scope} scope
   * @param {Mark} at
   * @param {Mark | typeof OLD_CAPTURE | undefined} since
   * @param {Mark | undefined} until
   * @param {boolean} showsMade
   * @returns {Selection | string} or why there is none
   */
  (scope, at, since, until, showsMade) => {
    const { owned } = scope;
    const lacking = (/** @type {Mark} */ mark) => `No census of \`${scope.name}\` was recorded at \`${mark.key}\`.`;
    if (!owned) return `The holders of \`${scope.name}\` were not recorded.`;
    if (since === OLD_CAPTURE) return grownSinceOld(scope, owned, at);
    if (!at.census) return lacking(at);
    /** @type {Selection["title"]} */
    const title = [at.census.title, scope.name];
    if (!since) return { scope, owned, title, ...counted(scope, owned, at.census) };
    if (!since.census) return lacking(since);
    if (showsMade && since.moment !== undefined) {
      const earlier = [at, until].find((mark) => mark && comesAfter(since, mark));
      if (earlier) return `\`${since.key}\` comes after \`${earlier.key}\`.`;
      /** @type {Selection["title"]} */
      const subtitle = until ? [data.words.made_between, since.key, until.key] : [data.words.made_after, since.key];
      return { scope, owned, title, subtitle, ...counted(scope, owned, at.census, since.moment + 1, until?.moment) };
    }
    return {
      scope,
      owned,
      title: ["What grew in `\u0001`", scope.name],
      subtitle: [" from `\u0001` to `\u0002`", since.key, at.key],
      ...counted(scope, owned, at.census),
      before: counted(scope, owned, since.census),
    };
  },
);

/** @returns {Selection | string} or a sentence that says why there is none */
export function chosenSelection() {
  const [scope, at, until] = [chosenScope(), chosenMark("at"), chosenMark("until")];
  if (!scope || !at) return "No holders were recorded.";
  const since = data.changes && chosen("since") === OLD_CAPTURE ? OLD_CAPTURE : chosenMark("since");
  return select(scope, at, since, until?.moment === undefined ? undefined : until, chosen("show") === "made");
}
