// Every region and tag, whether it has a row in the table, owners, or both.

/** @import { Region } from "./capture.js" */
/** @import { Census, Data, Owned } from "./data.js" */
import { HUES } from "../base/dom.js";
import { best } from "../base/numbers.js";
import { cached, chosen } from "../base/state.js";
import { data } from "./data.js";

/**
 * @typedef {object} Scope
 * @property {string} name
 * @property {string} kind
 * @property {string} colour stands for it all over the page
 * @property {Region} [row]
 * @property {Owned} [owned] has its owners, among those of other tags if it is a tag
 * @property {number} [tag] the number that its owners have for their tag
 * @property {Census} [peak]
 */

const scopesOf = cached((/** @type {Data} */ { capture, holders }) => {
  /** @type {Map<string, Scope>} */
  const byId = new Map();
  /** @type {(name: string, kind: string, more: Partial<Scope>) => void} */
  function add(name, kind, more) {
    const id = JSON.stringify([name, kind]);
    byId.set(id, { name, kind, colour: `--hue-${byId.size % HUES}`, ...byId.get(id), ...more });
  }
  for (const row of capture.regions) add(row.name, row.kind, { row });
  const numbers = new Map(holders?.names.map((name, number) => [name, number]));
  for (const owned of holders?.regions ?? []) {
    add(owned.name, owned.kind, { owned, peak: owned.censuses[0] });
    for (const { name, peak } of owned.tags) add(name, "tag", { owned, peak, tag: numbers.get(name) ?? -1 });
  }
  return byId;
});

export function allScopes() {
  return [...scopesOf(data).values()];
}

/** @param {{name: string, kind: string}} region */
export function findScope({ name, kind }) {
  return scopesOf(data).get(JSON.stringify([name, kind]));
}

/** @param {Region} row */
export function scopeOf(row) {
  return /** @type {Scope} */ (findScope(row));
}

/** The whole global allocator, or `malloc`. */
export function globalScope() {
  const globals = allScopes().filter((scope) => scope.owned?.global && scope.tag === undefined);
  return globals.find((scope) => scope.kind === "global") ?? globals.at(0);
}

/** The one that the reader chose, or else the one with most to say. */
export function chosenScope() {
  const [name, kind] = [chosen("region"), chosen("kind")];
  const named = findScope({ name, kind }) ?? allScopes().find((scope) => name && scope.name === name);
  return (
    named ??
    globalScope() ??
    best(allScopes(), ({ owned }) => (owned?.findings?.growing.length ? Infinity : (owned?.owners.site.length ?? -1)))
  );
}

/**
 * The choices that select a scope. The flame graph's zoom is of no use in another.
 * @param {Scope} scope
 */
export function scopeChoice(scope) {
  return {
    region: scope.name,
    kind: scope.kind,
    ...(scope !== chosenScope() && { zoom: "", site: "", package: "", tag: "" }),
  };
}
