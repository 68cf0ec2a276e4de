// What the reader has chosen. It is all names and numbers as text, never an index, so it outlives the data.
// The address holds every key that does not start with a dot.

/** @typedef {Record<string, string | number | false | null | undefined>} Changes */

/** Browsers refuse to change the address many times a second, which a drag would. */
const ADDRESS_DELAY_MS = 100;

/** @type {Map<string, string>} */
const choices = new Map(new URLSearchParams(location.hash.slice(1)));

/** @type {Map<string, string>?} */
let choicesRead = null;
let onChoice = () => {};
let addressTimer = 0;

const isShared = (/** @type {string} */ key) => !key.startsWith(".");

/**
 * The choice, or "" if none was made.
 * @param {string} key
 */
export function chosen(key) {
  const value = choices.get(key) ?? "";
  choicesRead?.set(key, value);
  return value;
}

/**
 * Makes or drops some choices, and shows the result before it returns.
 * @param {Changes} changes
 */
export function choose(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (value || value === 0) choices.set(key, String(value));
    else choices.delete(key);
  }
  onChoice();
  clearTimeout(addressTimer);
  if (Object.keys(changes).some(isShared) || addressTimer)
    addressTimer = window.setTimeout(writeAddress, ADDRESS_DELAY_MS);
}

function writeAddress() {
  addressTimer = 0;
  const hash = String(new URLSearchParams([...choices].filter(([key]) => isShared(key))));
  history.replaceState(null, "", hash ? `#${hash}` : location.pathname + location.search);
}

/**
 * @param {() => void} show is called after every change
 * @param {() => void} arrive is called as well when the reader has changed the address
 */
export function followChoices(show, arrive) {
  onChoice = show;
  addEventListener("hashchange", () => {
    for (const key of [...choices.keys()].filter(isShared)) choices.delete(key);
    for (const [key, value] of new URLSearchParams(location.hash.slice(1))) choices.set(key, value);
    show();
    arrive();
  });
}

/**
 * Builds something, and can later tell whether a choice that it depends on has changed.
 * @template T
 * @param {() => T} build
 */
export function tracked(build) {
  const read = new Map();
  choicesRead = read;
  const result = build();
  choicesRead = null;
  return { result, isStale: () => [...read].some(([key, value]) => (choices.get(key) ?? "") !== value) };
}

/**
 * The same function, which remembers its last answer. It must take every choice as an argument.
 * @template {unknown[]} Arguments, Result
 * @param {(...values: Arguments) => Result} compute
 * @returns {(...values: Arguments) => Result}
 */
export function remembered(compute) {
  /** @type {{values: Arguments, result: Result}?} */
  let last = null;
  return (...values) => {
    if (!last || last.values.some((value, index) => value !== values[index]))
      last = { values, result: compute(...values) };
    return last.result;
  };
}

/**
 * The same function, which remembers its answer for each object for as long as that lives.
 * @template {object} Key, Result
 * @param {(key: Key) => Result} compute
 * @returns {(key: Key) => Result}
 */
export function cached(compute) {
  const results = new WeakMap();
  return (key) => (results.has(key) ? results : results.set(key, compute(key))).get(key);
}
