// Numbers as people read them.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const grouped = new Intl.NumberFormat("en-US");

/** @param {number} value */
export function commas(value) {
  return grouped.format(value);
}

/** @param {number} bytes */
export function exact(bytes) {
  return `${commas(bytes)} B`;
}

/**
 * A size to about three figures, such as `1.25 MiB`.
 * @param {number} bytes
 */
export function rounded(bytes) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  const value = bytes / 1024 ** unit;
  return `${commas(value < 100 ? Number(value.toPrecision(3)) : Math.round(value))} ${UNITS[unit]}`;
}

/**
 * A share that reads 0% or 100% only when it is exactly that.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = (100 * part) / Math.max(whole, 1);
  if (share > 0 && share < 1) return "<1%";
  return `${commas(share > 100 ? Math.ceil(share) : Math.floor(share))}%`;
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
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export function sum(items, measure) {
  return items.reduce((total, item) => total + measure(item), 0);
}
