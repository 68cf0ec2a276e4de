// A table that sorts by any column, and builds only the rows that were asked for.

/** @import { Child } from "./dom.js" */
import { amount, button, el } from "./dom.js";
import { commas } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {boolean} [numeric]
 * @property {(row: Row) => string | number} key
 * @property {(row: Row) => Child} cell
 */

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * A column of counts, some of which may be unknown.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null | undefined} value
 * @param {(value: number) => Child} show
 * @returns {Column<Row>}
 */
export function countColumn(title, value, show = commas) {
  const cell = (/** @type {Row} */ row) => {
    const known = value(row);
    return typeof known === "number" ? show(known) : "–";
  };
  return { title, numeric: true, key: (row) => value(row) ?? -1, cell };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null | undefined} value
 */
export function sizeColumn(title, value) {
  return countColumn(title, value, amount);
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {string} firstSort the title of the column to begin with
 */
export function sortableTable(rows, columns, firstSort) {
  let sortedBy = columns.find((column) => column.title === firstSort) ?? columns[0];
  let descending = Boolean(sortedBy.numeric);
  let limit = FIRST_ROWS;

  const headers = columns.map((column) => {
    const sort = button(column.title, () => {
      descending = column === sortedBy ? !descending : Boolean(column.numeric);
      sortedBy = column;
      update();
    });
    return el("th", column.numeric ? "number" : "", sort);
  });
  const body = el("tbody");
  const tally = el("span");
  const filter = Object.assign(el("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  filter.addEventListener("input", update);
  const more = button("Show more", () => {
    limit += MORE_ROWS;
    update();
  });

  /** @param {Row} row */
  function matches(row) {
    const wanted = filter.value.toLowerCase();
    return columns.some((column) => !column.numeric && String(column.key(row)).toLowerCase().includes(wanted));
  }

  /** @param {Row} row */
  function tableRow(row) {
    const cells = columns.map((column) => {
      const cell = el("td", column.numeric ? "number" : "", column.cell(row));
      cell.dataset.label = column.title;
      return cell;
    });
    return el("tr", "", ...cells);
  }

  function update() {
    const { key } = sortedBy;
    const found = rows.filter(matches).sort((a, b) => compare(key(a), key(b)) * (descending ? -1 : 1));
    body.replaceChildren(...found.slice(0, limit).map(tableRow));
    for (const header of headers) header.ariaSort = null;
    headers[columns.indexOf(sortedBy)].ariaSort = descending ? "descending" : "ascending";
    tally.textContent = `${commas(body.rows.length)} of ${commas(found.length)}`;
    more.hidden = found.length <= limit;
  }

  update();
  const isLong = rows.length > FIRST_ROWS;
  return el(
    "div",
    "card table",
    isLong && el("div", "toolbar", filter),
    el("table", "", el("thead", "", el("tr", "", ...headers)), body),
    isLong && el("div", "toolbar", tally, more),
  );
}

/**
 * @param {string | number} a
 * @param {string | number} b
 */
function compare(a, b) {
  return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
}
