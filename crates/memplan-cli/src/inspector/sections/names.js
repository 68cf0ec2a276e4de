// Regions and owners as they appear in every section, and the ways to choose them.

/** @import { Link } from "../model/data.js" */
/** @import { Mark } from "../model/marks.js" */
/** @import { Group } from "../model/owners.js" */
/** @import { Scope } from "../model/scopes.js" */
import { code, el, swatch, wrapping } from "../base/dom.js";
import { goTo } from "../base/focus.js";
import { closeReadout } from "../base/readout.js";
import { choose } from "../base/state.js";
import { showTime } from "../model/axis.js";
import { chosenMark, scopeAtFault, timeOf } from "../model/marks.js";
import { findGroup, findingChoice, groupName, holders } from "../model/owners.js";
import { chosenScope, findScope, scopeChoice } from "../model/scopes.js";

/** @param {Scope} scope */
export function regionName({ name, kind, colour }) {
  return el("span", "region", el("span", "", swatch(colour), el("b", "", wrapping(name))), el("small", "", kind));
}

/**
 * `src/path.rs:41  quest::search, in indexmap`.
 * @param {Group} group
 * @param {string?} [through]
 * @param {boolean} [isCut]
 */
export function ownerName(group, through, isCut) {
  const frame = group.by === "site" ? holders().frames[group.id] : undefined;
  const remarks = (through ? `, in ${through}` : "") + (isCut && frame?.role ? " (outer frames cut)" : "");
  const rest = frame && (frame.function ? ` ${frame.function}` : "") + remarks;
  return el("span", "owner", code(groupName(group)), rest && el("small", "", wrapping(rest)));
}

/**
 * Selects a mark's census. With Shift, it compares that with the one already chosen, the earlier first.
 * @param {Scope} scope
 * @param {Mark} mark
 * @param {{shiftKey: boolean}} [event]
 */
export function chooseMark(scope, mark, event) {
  const other = chosenMark("at");
  if (event?.shiftKey && other && scope === chosenScope() && other !== mark) {
    const [since, at] = (timeOf(mark) ?? 0) < (timeOf(other) ?? 0) ? [mark, other] : [other, mark];
    choose({ since: since.key, at: at.key });
  } else {
    const elsewhere = mark.fault && !mark.census && scopeAtFault(mark.fault);
    choose({ ...scopeChoice(elsewhere || scope), at: mark.key });
  }
  const time = timeOf(mark);
  if (time !== undefined) showTime(time);
}

export function goToChoice() {
  closeReadout();
  goTo("#holders tr.open button", "#holders", "#time", "#map");
}

/**
 * Selects an owner, and goes to its backtraces.
 * @param {Scope} scope
 * @param {Group} group
 * @param {string} [at] the mark at which to show it, if it holds anything there
 */
export function showOwner(scope, group, at) {
  choose(findingChoice(scope, group, at));
  goToChoice();
}

/**
 * @param {Link} link
 * @param {string} [since]
 */
export function followLink({ region: name, kind, at, site }, since = "") {
  const [scope, group] = [findScope({ name, kind }), site && findGroup("site", site)];
  if (!scope) return;
  choose({ ...(group ? findingChoice(scope, group, at) : { ...scopeChoice(scope), at }), since });
  if (scope.owned) goToChoice();
  else goTo("#time .lit", "#map .lit");
}
