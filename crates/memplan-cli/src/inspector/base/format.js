// Numbers as people read them. Shares are rounded as the command rounds them.

import { chosen } from "./state.js";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const grouped = new Intl.NumberFormat("en-US");

/** @param {number} value */
export function commas(value) {
  return grouped.format(value);
}

/**
 * `+1,024`, `-16` or `0`.
 * @param {number} change
 */
export function signed(change) {
  return (change > 0 ? "+" : "") + commas(change);
}

/** @param {number} bytes */
export function exact(bytes) {
  return `${commas(bytes)} B`;
}

/**
 * A size to about three figures, such as `1.25 MiB`, unless the reader has asked for exact ones.
 * @param {number} bytes
 */
export function rounded(bytes) {
  if (chosen("exact")) return exact(bytes);
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  const value = bytes / 1024 ** unit;
  return `${commas(value < 100 ? Number(value.toPrecision(3)) : Math.round(value))} ${UNITS[unit]}`;
}

/**
 * A share of a budget, rounded up so that any use shows.
 * @param {number} bytes
 * @param {number} budget
 */
export function ofBudget(bytes, budget) {
  return `${Math.ceil((100 * bytes) / Math.max(budget, 1))}%`;
}

/**
 * A share of a total, to one decimal.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const tenths = whole && Math.round((Math.abs(part) * 1000) / whole);
  return `${part < 0 ? "-" : ""}${(tenths / 10).toFixed(1)}%`;
}

/** @param {number} address */
export function hex(address) {
  return `0x${address.toString(16).toUpperCase().padStart(6, "0")}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * What a search is for: every one of its words, in either case and any order.
 * @param {string} search
 * @returns {((text: string) => boolean)?} `null` if it has no words
 */
export function matcher(search) {
  const terms = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (terms.length === 0) return null;
  return (text) => {
    const lower = text.toLowerCase();
    return terms.every((term) => lower.includes(term));
  };
}
