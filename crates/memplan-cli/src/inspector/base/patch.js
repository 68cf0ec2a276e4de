// Makes the page like a freshly built copy, while keeping its elements. So focus, the caret, a drag and the scroll
// position all survive. A handler must therefore use `event.currentTarget`, and never the element that it was given to.

/** @typedef {{[Type in keyof HTMLElementEventMap]?: (event: HTMLElementEventMap[Type] & Targeted) => void}} Native */
/** @typedef {{currentTarget: HTMLElement}} Targeted */
/** @typedef {Native & {paint?: (event: Event & Targeted) => void}} Handlers */

/** @type {WeakMap<EventTarget, Record<string, Function | undefined>>} */
const handlersOf = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  if (event.currentTarget) handlersOf.get(event.currentTarget)?.[event.type]?.(event);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Handlers} handlers
 */
export function on(element, handlers) {
  handlersOf.set(element, { ...handlersOf.get(element), ...handlers });
  for (const type of Object.keys(handlers)) element.addEventListener(type, dispatch);
  return element;
}

/**
 * Says which of its siblings an element is, where their order may change.
 * @template {HTMLElement} E
 * @param {string} key
 * @param {E} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/** @param {Node} parent */
function childrenByKey(parent) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map(
    [...parent.childNodes].map((node) => {
      const name = node.nodeName + (node instanceof HTMLElement ? (node.dataset.key ?? node.classList[0] ?? "") : "");
      seen.set(name, (seen.get(name) ?? 0) + 1);
      return [`${seen.get(name)} ${name}`, node];
    }),
  );
}

/**
 * @param {Node} old
 * @param {Node} fresh is taken apart
 */
export function patch(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old instanceof HTMLCanvasElement) return;
  const isField = old instanceof HTMLInputElement || old instanceof HTMLSelectElement;
  const { value } = /** @type {HTMLInputElement} */ (fresh);

  for (const name of old.getAttributeNames()) {
    // A tab index of -1 was lent by `moveFocus`.
    if (!fresh.hasAttribute(name) && old.getAttribute(name) !== "-1") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  handlersOf.delete(old);
  if (handlersOf.has(fresh)) on(old, { ...handlersOf.get(fresh) });

  const [had, wanted] = [childrenByKey(old), childrenByKey(fresh)];
  for (const [key, child] of had) if (!wanted.has(key)) child.remove();
  /** @type {Node?} */
  let next = old.firstChild;
  for (const [key, child] of wanted) {
    const kept = had.get(key);
    if (kept) patch(kept, child);
    if (kept && kept === next) next = kept.nextSibling;
    else old.insertBefore(kept ?? child, next);
  }
  if (isField && old.value !== value) old.value = value;
}
