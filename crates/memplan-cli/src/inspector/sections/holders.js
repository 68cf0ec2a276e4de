// Who held the memory in the chosen census: the question, a flame graph and a table.

/** @import { Option } from "../base/controls.js" */
/** @import { Column } from "../base/table.js" */
/** @import { Mark } from "../model/marks.js" */
/** @import { Grouping, Sum } from "../model/owners.js" */
/** @import { Scope } from "../model/scopes.js" */
/** @import { Selection } from "../model/selection.js" */
import { button, menu, switcher } from "../base/controls.js";
import { absent, code, el, fill, noteList, section, sentence, tinted } from "../base/dom.js";
import { commas, exact, percent, signed } from "../base/format.js";
import { choose, chosen } from "../base/state.js";
import { countColumn, sortableTable } from "../base/table.js";
import { data, remainderLabel } from "../model/data.js";
import { historyOf } from "../model/history.js";
import { chosenMark, markName, marksOf, timeOf } from "../model/marks.js";
import {
  chosenGrouping,
  chosenOwner,
  groupingsFor,
  groupKey,
  groupName,
  holders,
  ownerChoice,
  sumsOf,
} from "../model/owners.js";
import { allScopes, chosenScope, scopeChoice } from "../model/scopes.js";
import { chosenSelection, OLD_CAPTURE } from "../model/selection.js";
import { flameGraph } from "./flame.js";
import { chooseMark, ownerName } from "./names.js";
import { ownerDetail } from "./owner.js";

/** @type {Record<Grouping, string>} */
const GROUPING_TITLES = { site: "Line", package: "Crate or library", tag: "Tag" };

/** @param {Scope} scope */
function question(scope) {
  const [at, since] = [chosenMark("at"), chosenMark("since")];
  const scopes = allScopes().filter((it) => it.owned || it === scope);
  const marks = marksOf(scope)
    .filter((mark) => mark.census || mark === at || mark === since)
    .sort((a, b) => (timeOf(a) ?? 0) - (timeOf(b) ?? 0));
  /** @type {(marks: Mark[]) => Option[]} */
  const options = (marks) => marks.map((mark) => [mark.key, markName(mark)]);
  /** @type {Option[]} */
  const old = scope.owned?.grown ? [[OLD_CAPTURE, "the old capture"]] : [];
  const sinceKey = old.length > 0 && chosen("since") === OLD_CAPTURE ? OLD_CAPTURE : (since?.key ?? "");
  const later = marks.filter((mark) => (mark.moment ?? -1) > (since?.moment ?? Infinity));
  const showsMade = since?.moment !== undefined && chosen("show") === "made";
  return el(
    "div",
    "toolbar question",
    scopes.length > 1 &&
      menu(
        "Region",
        scopes.map(({ id, name, kind }) => [id, `${name} (${kind})`]),
        scope.id,
        (id) => choose(scopeChoice(scopes.find((it) => it.id === id) ?? scope)),
      ),
    menu("At", options(marks), at?.key ?? "", (key) =>
      chooseMark(scope, marks.find((it) => it.key === key) ?? marks[0]),
    ),
    menu("Compared with", [["", "nothing"], ...old, ...options(marks)], sinceKey, (since) =>
      choose({ since, until: "" }),
    ),
    since?.moment !== undefined &&
      switcher(
        "Comparison",
        [
          ["", "What grew"],
          ["made", "Made since, and still held"],
        ],
        showsMade ? "made" : "",
        (show) => choose({ show }),
      ),
    showsMade &&
      later.length > 0 &&
      menu("Made before", [["", "any time"], ...options(later)], chosenMark("until")?.key ?? "", (until) =>
        choose({ until }),
      ),
  );
}

/** @param {Selection} selection */
function censusTitle({ title, subtitle, total, before, owned }) {
  const figure = before ? `${signed(total - before.total)} B` : exact(total);
  const caveat = owned.estimated ? data.words.estimates : "";
  return el("h3", "", sentence(...title), subtitle && sentence(...subtitle), ": ", el("span", "total", figure), caveat);
}

/**
 * @param {Selection} selection
 * @param {Sum[]} sums
 * @param {(row: Sum) => string} colourOf
 * @returns {Column<Sum>[]}
 */
function figureColumns({ before, blocks, total }, sums, colourOf) {
  const change = (/** @type {Sum} */ row) => row.bytes - row.before;
  const largest = Math.max(...[sums.at(0), sums.at(-1)].map((row) => (row ? Math.abs(change(row)) : 0)), 1);
  /** @type {(text: string, row: Sum) => HTMLElement} */
  const measured = (text, row) =>
    el(
      "span",
      "measured",
      tinted(el("span", "meter", fill("used", Math.abs(change(row)) / largest)), colourOf(row)),
      text,
    );
  if (before) {
    return [
      countColumn("Change", change, (bytes, row) => measured(signed(bytes), row)),
      countColumn("Before", (row) => row.before),
      countColumn("After", (row) => row.bytes),
    ];
  }
  return [
    countColumn("Bytes", change, (bytes, row) => measured(commas(bytes), row)),
    countColumn("Share", change, (bytes) => percent(bytes, total)),
    countColumn("Blocks", (row) => blocks && row.blocks),
  ];
}

/**
 * The row that makes the table add up to the total.
 * @param {Selection} selection
 * @param {string} heading of the first column
 */
function remainderRows({ remainder, before, total, owned }, heading) {
  if (remainder === (before?.remainder ?? 0)) return [];
  const label = el("em", "", remainderLabel(remainder, owned.estimated));
  const figures = before
    ? { Change: signed(remainder - before.remainder), Before: commas(before.remainder), After: commas(remainder) }
    : { Bytes: commas(remainder), Share: percent(remainder, total) };
  return [{ [heading]: label, ...figures }];
}

/** @param {Selection} selection */
function censusTable(selection) {
  const { scope, before } = selection;
  const by = chosenGrouping(scope);
  const [sums, owner, heading] = [sumsOf(selection, by), chosenOwner(), GROUPING_TITLES[by]];
  const open = sums.find((row) => row.by === owner?.by && row.id === owner.group?.id);
  const closing = remainderRows(selection, heading);
  const missing =
    owner?.by === by &&
    !open &&
    absent(code(owner.key), before ? " did not change." : " holds nothing in this census.");
  if (sums.length + closing.length === 0) return [missing || absent(before ? "Nothing changed." : "Nothing was held.")];

  const colours = new Map(historyOf(scope, by)?.layers.map(({ group, colour }) => [group?.id, colour]));
  const throughOf = (/** @type {Sum} */ row) => (by === "site" ? holders().names[row.through] : null);
  /** @type {Column<Sum>} */
  const names = {
    title: heading,
    value: (row) => `${groupName(row)} ${groupKey(row)} ${throughOf(row) ?? ""}`,
    cell(row) {
      const toggle = () => choose(ownerChoice(by, row === open ? "" : groupKey(row)));
      const opener = button(ownerName(row, throughOf(row), row.isCut), toggle, { classes: "link opener" });
      return Object.assign(opener, { ariaExpanded: String(row === open) });
    },
  };
  /** @type {Option[]} */
  const groupings = groupingsFor(scope).map((it) => [it, `By ${GROUPING_TITLES[it].toLowerCase()}`]);
  const table = sortableTable({
    id: "holders",
    rows: sums,
    columns: [
      names,
      ...figureColumns(selection, sums, (row) => colours.get(row.id) ?? (colours.size ? "--other" : scope.colour)),
    ],
    order: before ? "Change" : "Bytes",
    key: groupKey,
    open,
    detail: open && ownerDetail(selection, open),
    closing,
    tools: groupings.length > 1 && switcher("Grouping", groupings, by, (it) => choose({ by: it !== "site" && it })),
  });
  return [missing, table];
}

export function holdersSection() {
  const scope = chosenScope();
  if (!data.holders || !scope) return null;
  const selection = chosenSelection();
  const answer =
    typeof selection === "string"
      ? [absent(sentence(selection))]
      : [censusTitle(selection), flameGraph(selection), ...censusTable(selection)];
  const notes = noteList([...data.holders.notes, data.holders.cost]);
  const lead = "Choose an owner to see where its blocks came from.";
  return section("holders", "Holders", lead, el("div", "card", question(scope), ...answer), notes);
}
