// What changed since an older capture, as `memplan diff` tells it.

/** @import { Comparison } from "../model/data.js" */
import { button } from "../base/controls.js";
import { el, noteList, section, sentence, wrapping } from "../base/dom.js";
import { commas } from "../base/format.js";
import { sortableTable } from "../base/table.js";
import { data } from "../model/data.js";
import { OLD_CAPTURE } from "../model/selection.js";
import { followLink } from "./names.js";

/** @typedef {Comparison["tables"][0]["rows"][0]} ChangeRow */

/**
 * A heading that starts with `>` is that of a column of numbers.
 * @param {Comparison["tables"][0]} table
 * @param {number} index
 */
function changeTable({ title, headings, rows, more }, index) {
  const columns = headings.map((heading, column) => {
    const numeric = heading.startsWith(">");
    return {
      title: heading.replace(/^>?(.?)/, (_, first) => first.toUpperCase()) || "Besides",
      numeric,
      value: (/** @type {ChangeRow} */ { cells }) =>
        numeric ? Number(cells[column].replaceAll(",", "")) || 0 : cells[column],
      cell(/** @type {ChangeRow} */ { cells, link }) {
        const [first, ...rest] = cells[column].split("\n");
        const text = el("span", "", wrapping(first), ...rest.map((line) => el("small", "below", wrapping(line))));
        return link && column === 0 ? button(text, () => followLink(link, OLD_CAPTURE), { classes: "link" }) : text;
      },
    };
  });
  const table = sortableTable({ id: `changes${index}`, rows, columns, order: "", key: ({ cells }) => cells[0] });
  const rest = more > 0 && el("p", "aside", `and ${commas(more)} more`);
  return el("div", "card", el("h3", "", sentence(title)), table, rest);
}

export function changesSection() {
  if (!data.changes) return null;
  const { sentences, tables, notes } = data.changes;
  const lead = "From the old capture to the new one. The other sections show the new one.";
  const lines = sentences.map((text) => el("p", "verdict", sentence(text)));
  return section("changes", "Changes", lead, ...lines, ...tables.map(changeTable), noteList(notes));
}
