// Every region and tag, whether it has a row in the table, owners, or both.

/** @import { Region } from "./capture.js" */
/** @import { Census, Data, Owned } from "./data.js" */
import { HUES } from "../base/dom.js";
import { best } from "../base/numbers.js";
import { cached, chosen } from "../base/state.js";
import { data, eachHeld } from "./data.js";

/**
 * @typedef {object} Scope
 * @property {string} name
 * @property {string} kind
 * @property {number} namesakes how many earlier ones have the same name and kind
 * @property {string} id
 * @property {string} colour stands for it all over the page
 * @property {Region} [row]
 * @property {Owned} [owned] has its owners, among those of other tags if it is a tag
 * @property {number} [tag] the number that its owners have for their tag
 * @property {Census} [peak]
 */

/** @type {(name: string, kind: string, namesakes: number) => string} */
const scopeId = (name, kind, namesakes) => JSON.stringify([name, kind, namesakes]);

/**
 * The row `untagged` is the owners that have no tag. It has no census at its own peak.
 * @param {Owned} owned
 */
function withNoTag(owned) {
  const title = `Who held \`\u0001\` at the peak of \`${owned.name}\``;
  const peak = { ...owned.censuses[0], title, total: 0 };
  eachHeld(peak.held, (owner, bytes) => {
    if (owned.owners.tag[owner] === 0) peak.total += bytes;
  });
  return { owned, tag: 0, peak };
}

const scopesOf = cached((/** @type {Data} */ { capture, holders }) => {
  /** @type {Map<string, Scope>} */
  const byId = new Map();
  /** @type {(name: string, kind: string, part: "row" | "owned") => Scope} the first of that name that lacks this part */
  function vacant(name, kind, part) {
    let namesakes = 0;
    while (byId.get(scopeId(name, kind, namesakes))?.[part]) namesakes++;
    const id = scopeId(name, kind, namesakes);
    const scope = byId.get(id) ?? { name, kind, namesakes, id, colour: `--hue-${byId.size % HUES}` };
    byId.set(id, scope);
    return scope;
  }
  const byRow = new Map(capture.regions.map((row) => [row, Object.assign(vacant(row.name, row.kind, "row"), { row })]));
  const numbers = new Map(holders?.names.map((name, number) => [name, number]));
  for (const owned of holders?.regions ?? []) {
    Object.assign(vacant(owned.name, owned.kind, "owned"), { owned, peak: owned.censuses[0] });
    for (const { name, peak } of owned.tags) {
      Object.assign(vacant(name, "tag", "owned"), { owned, peak, tag: numbers.get(name) ?? -1 });
    }
  }
  const all = [...byId.values()];
  const globals = all.filter((scope) => scope.owned?.global && scope.tag === undefined);
  const global = globals.find((scope) => scope.kind === "global") ?? globals.at(0);
  const untagged = byId.get(scopeId("untagged", "tag", 0));
  if (untagged && !untagged.owned && global?.owned) Object.assign(untagged, withNoTag(global.owned));
  const interest = (/** @type {Scope} */ { owned }) =>
    owned?.findings?.growing.length ? Infinity : (owned?.owners.site.length ?? -1);
  return { all, byId, byRow, global, first: global ?? best(all, interest) };
});

export function allScopes() {
  return scopesOf(data).all;
}

/** @param {{name: string, kind: string, namesakes?: number}} region */
export function findScope({ name, kind, namesakes = 0 }) {
  return scopesOf(data).byId.get(scopeId(name, kind, namesakes));
}

/** @param {Region} row */
export function scopeOf(row) {
  return /** @type {Scope} */ (scopesOf(data).byRow.get(row));
}

/** The whole global allocator, or `malloc`. */
export function globalScope() {
  return scopesOf(data).global;
}

/** The one that the reader chose, or else the one with most to say. */
export function chosenScope() {
  const [name, kind] = [chosen("region"), chosen("kind")];
  const named = findScope({ name, kind, namesakes: Number(chosen("namesakes")) });
  return named ?? (name ? allScopes().find((scope) => scope.name === name) : undefined) ?? scopesOf(data).first;
}

/**
 * The choices that select a scope. The flame graph's zoom is of no use in another.
 * @param {Scope} scope
 */
export function scopeChoice(scope) {
  return {
    region: scope.name,
    kind: scope.kind,
    namesakes: scope.namesakes || "",
    ...(scope !== chosenScope() && { zoom: "", site: "", package: "", tag: "" }),
  };
}
