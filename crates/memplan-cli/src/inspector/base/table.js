// A table that sorts by any column, filters, and builds only the rows that were asked for.

/** @import { Child } from "./dom.js" */
import { button, menu, searchField } from "./controls.js";
import { amount, el } from "./dom.js";
import { commas, matcher } from "./format.js";
import { keyed } from "./patch.js";
import { choose, chosen } from "./state.js";

/**
 * A column is left out if no row has a value in it.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {boolean} [numeric]
 * @property {(row: Row) => string | number | null | undefined} value
 * @property {(row: Row) => Child} cell
 */

/**
 * @template Row
 * @typedef {object} Table
 * @property {string} id under which its order, filter and length are kept
 * @property {Row[]} rows
 * @property {Column<Row>[]} columns
 * @property {string} order the title of the column that `rows` are sorted by, if any
 * @property {(row: Row) => string} key
 * @property {Row} [open] a row that is always shown, with `detail` below it
 * @property {Child} [detail]
 * @property {Record<string, Child>[]} [closing] rows that come last, each cell under its column's title
 * @property {Child} [tools] go beside the filter
 */

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * A column of counts, some of which may be unknown.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null | undefined} value
 * @param {(value: number, row: Row) => Child} show
 * @returns {Column<Row>}
 */
export function countColumn(title, value, show = commas) {
  const cell = (/** @type {Row} */ row) => {
    const known = value(row);
    return typeof known === "number" ? show(known, row) : "–";
  };
  return { title, numeric: true, value, cell };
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
 * @param {Column<Row>} column
 * @param {boolean} isDescending
 */
function sortedRows(rows, { value, numeric }, isDescending) {
  const sign = isDescending ? -1 : 1;
  const pairs = rows.map((row) => ({ row, by: value(row) ?? -1 }));
  pairs.sort((a, b) => sign * (numeric ? Number(a.by) - Number(b.by) : collator.compare(String(a.by), String(b.by))));
  return pairs.map((pair) => pair.row);
}

/**
 * @template Row
 * @param {Table<Row>} table
 */
export function sortableTable({ id, rows, order, key, open, detail, closing = [], tools, ...table }) {
  const hasValues = (/** @type {Column<Row>} */ { value }) => rows.some((row) => (value(row) ?? "") !== "");
  const columns = table.columns.filter((it) => hasValues(it) || closing.some((row) => row[it.title]));
  const texts = columns.filter((column) => !column.numeric);
  const [sortKey, reverseKey, limitKey, filterKey, withinKey] = [
    ...["sort", "reverse", "limit"].map((name) => `.${id} ${name}`),
    `${id}-filter`,
    `${id}-in`,
  ];

  const isLong = rows.length > FIRST_ROWS || chosen(filterKey) !== "";
  const within = texts.find((column) => column.title === chosen(withinKey));
  const matches = matcher(chosen(filterKey));
  const textOf = (/** @type {Row} */ row) => (within ? [within] : texts).map((it) => it.value(row) ?? "").join("\n");
  let found = matches ? rows.filter((row) => matches(textOf(row))) : rows;

  const titled = (/** @type {string} */ title) => columns.find((column) => column.title === title);
  const sortedBy = titled(chosen(sortKey)) ?? titled(order);
  const isReversed = Boolean(chosen(reverseKey));
  const isDescending = Boolean(sortedBy?.numeric) !== isReversed;
  if (sortedBy && (sortedBy.title !== order || isReversed)) found = sortedRows(found, sortedBy, isDescending);

  const limit = Number(chosen(limitKey)) || FIRST_ROWS;
  const shown = found.slice(0, limit);
  if (open && !shown.includes(open)) shown.push(open);

  const headers = columns.map((column) => {
    const sort = () => choose({ [sortKey]: column.title, [reverseKey]: column === sortedBy && !isReversed && 1 });
    const header = el("th", column.numeric ? "number" : "", button(column.title, sort));
    if (column === sortedBy) header.ariaSort = isDescending ? "descending" : "ascending";
    return keyed(column.title, header);
  });

  /** @type {(classes: string, content: (column: Column<Row>) => Child) => HTMLElement} */
  function line(classes, content) {
    const cells = columns.map((column) => {
      const cell = el("td", column.numeric ? "number" : "", content(column));
      cell.dataset.label = column.title;
      return cell;
    });
    return el("tr", classes, ...cells);
  }
  const body = el("tbody");
  for (const row of shown) {
    body.append(
      keyed(
        key(row),
        line(row === open ? "open" : "", (column) => column.cell(row)),
      ),
    );
    if (row === open) body.append(el("tr", "detail", Object.assign(el("td", "", detail), { colSpan: columns.length })));
  }
  const footer =
    closing.length > 0 && el("tfoot", "", ...closing.map((row) => line("", (column) => row[column.title])));

  /** @type {[string, string][]} */
  const scopes = [["", "any column"], ...texts.map(({ title }) => /** @type {[string, string]} */ ([title, title]))];
  const filter = [
    searchField("Filter", filterKey),
    texts.length > 1 && menu("in", scopes, within?.title ?? "", (title) => choose({ [withinKey]: title })),
  ];
  const more = () => choose({ [limitKey]: limit + MORE_ROWS });
  const tally = `${commas(Math.min(limit, found.length))} of ${commas(found.length)}`;
  return el(
    "div",
    "table",
    (isLong || tools) && el("div", "toolbar", tools, isLong && el("span", "filter", ...filter)),
    el("table", "", el("thead", "", el("tr", "", ...headers)), body, footer),
    isLong && el("div", "tally", el("span", "", tally), button("Show more", more, { idle: found.length <= limit })),
  );
}
