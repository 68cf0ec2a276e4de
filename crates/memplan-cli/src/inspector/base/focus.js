// Keeps the keyboard's focus on the page, and in sight.

/**
 * Focuses any element, without scrolling.
 * @param {HTMLElement} element
 */
function moveFocus(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/**
 * Changes the page. If that removes what had the focus, the nearest thing around it takes over.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const around = [];
  for (let it = document.activeElement; it instanceof HTMLElement && it !== document.body; it = it.parentElement) {
    around.push(it);
  }
  change();
  const heir = around.find((element) => element.isConnected);
  if (heir && heir !== document.activeElement) moveFocus(heir);
}

/**
 * Takes the reader to the first of these that the page has.
 * @param {string[]} selectors
 */
export function goTo(...selectors) {
  const target = selectors.map((it) => document.querySelector(it)).find((it) => it instanceof HTMLElement);
  if (!target) return;
  target.scrollIntoView({ block: target.matches("section") ? "start" : "center" });
  moveFocus(target);
}

/** A browser takes what lies under a sticky bar to be in sight, and would leave the focus there. */
export function uncoverFocus() {
  addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLElement) || target.tabIndex < 0 || !target.matches(":focus-visible")) return;
    requestAnimationFrame(() => {
      const { top, bottom } = target.getBoundingClientRect();
      for (const bar of document.querySelectorAll(".sticky")) {
        const covered = bar.getBoundingClientRect();
        if (!bar.contains(target) && top < covered.bottom && bottom > covered.top)
          scrollBy(0, top - covered.bottom - 12);
      }
    });
  });
}
