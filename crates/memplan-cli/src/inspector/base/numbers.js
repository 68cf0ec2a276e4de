// Small sums and searches.

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export function sum(items, measure) {
  return items.reduce((total, item) => total + measure(item), 0);
}

/**
 * The first of the items whose measure is the highest.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 * @returns {T | undefined}
 */
export function best(items, measure) {
  return items.reduce((most, item) => (measure(item) > measure(most) ? item : most), items[0]);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/**
 * The index of the last of the sorted `items` whose key is at most `value`, or -1.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} key
 * @param {number} value
 */
export function lastUpTo(items, key, value) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (key(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
