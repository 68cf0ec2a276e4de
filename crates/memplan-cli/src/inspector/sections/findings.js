// The sites of the chosen region that keep growing, and those that allocate most often.

/** @import { Findings } from "../model/data.js" */
/** @import { Scope } from "../model/scopes.js" */
import { button } from "../base/controls.js";
import { el, section, sentence, wrapping } from "../base/dom.js";
import { commas } from "../base/format.js";
import { keyed } from "../base/patch.js";
import { sortableTable } from "../base/table.js";
import { data } from "../model/data.js";
import { findGroup } from "../model/owners.js";
import { allScopes, chosenScope } from "../model/scopes.js";
import { ownerName, showOwner } from "./names.js";

/** @typedef {Findings["busy"][0]} Busy */

const andMore = (/** @type {number} */ count) => count > 0 && el("p", "aside", `and ${commas(count)} more`);

/** @type {(scope: Scope, findings: Findings, caveat: string) => HTMLElement} */
function growthCard(scope, { no_growth, growing, more_growing }, caveat) {
  const items = growing.map(({ site, summary, whereabouts, span }) => {
    const group = findGroup("site", site);
    const text = el("span", "", el("b", "", sentence(summary)), wrapping(whereabouts));
    const link = button(text, () => group && showOwner(scope, group, "end"), { classes: "link" });
    return keyed(site, el("li", "", link, el("small", "below", span)));
  });
  const title = el("h3", "", `Steady growth${caveat}`, no_growth && el("span", "plain", `: ${no_growth}`));
  return el("div", "card", title, items.length > 0 && el("ul", "growing", ...items), andMore(more_growing));
}

/** @type {(scope: Scope, findings: Findings, caveat: string) => HTMLElement} */
function churnCard(scope, { churn, each, busy, more_busy }, caveat) {
  const sites = {
    title: "Line",
    value: (/** @type {Busy} */ row) => row.site,
    cell(/** @type {Busy} */ { site, through }) {
      const group = findGroup("site", site);
      return group && button(ownerName(group, through), () => showOwner(scope, group), { classes: "link" });
    },
  };
  const figures = (each ? ["Allocations", `Mean ${each}`, "Most in one"] : ["Allocations"]).map((title, index) => ({
    title,
    numeric: true,
    value: (/** @type {Busy} */ row) =>
      row.figures[index] === "-" ? null : Number(row.figures[index].replace(/[^\d.]/g, "")),
    cell: (/** @type {Busy} */ row) => row.figures[index],
  }));
  const table = sortableTable({
    id: "churn",
    rows: busy,
    columns: [sites, ...figures],
    order: "Allocations",
    key: sites.value,
  });
  return el(
    "div",
    "card",
    el("h3", "", "Churn", el("span", "plain", `: ${churn}${caveat}`)),
    table,
    andMore(more_busy),
  );
}

export function findingsSection() {
  const owned = chosenScope()?.owned;
  const scope = allScopes().find((it) => it.owned === owned && it.tag === undefined);
  if (!owned?.findings || !scope) return null;
  const { findings, estimated } = owned;
  const caveat = estimated ? data.words.estimates : "";
  const cards = [growthCard(scope, findings, caveat), findings.busy.length > 0 && churnCard(scope, findings, caveat)];
  return section("growth", "Growth", `In \`${scope.name}\`, over the whole run.`, ...cards);
}
