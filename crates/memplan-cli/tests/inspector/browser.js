// Turns a capture into a page with the real command, and works that page as a reader would.

/** @import { TestContext } from "node:test" */
/** @import { KeyInput, Page } from "puppeteer-core" */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { launch, memplan, recorded } from "./paths.js";

/** A capture that was made up, or the name of one that was recorded. @typedef {object | string} Source */

/** In pixels of the window. @typedef {[x: number, y: number]} Place */

export const isFirefox = process.env.INSPECTOR_BROWSER === "firefox";
export const PHONE = { width: 390, height: 800, hasTouch: true };
export const DESKTOP = { width: 1280, height: 900 };

const folder = mkdtempSync(join(tmpdir(), "memplan-inspector-"));
const browser = await launch(isFirefox ? "firefox" : "chromium");
const page = await browser.newPage();
let [files, address] = [0, ""];

/** @type {string[]} */
const surprises = [];
page.on("console", (message) => address.startsWith("file:") && surprises.push(message.text()));
// Firefox looks for a server's icon unasked, and complains when the page's policy stops it.
page.on("pageerror", (error) => /favicon/.test(String(error)) || surprises.push(String(error)));
page.on("request", (request) => {
  const own = address.startsWith("file:") ? address : new URL(address).origin;
  if (![own, "data:", "about:"].some((it) => request.url().startsWith(it))) surprises.push(request.url());
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** @param {Source} source */
function fileOf(source) {
  if (typeof source === "string") return recorded(source);
  const path = join(folder, `${files++}.json`);
  writeFileSync(path, JSON.stringify({ format: "memplan-capture", version: 1, ...source }));
  return path;
}

/**
 * Runs `report` on one capture or `diff` on two, and gives what it prints and the page that it writes.
 * @param {Source[]} sources
 * @param {string[]} options
 */
export function command(sources, ...options) {
  const html = join(folder, `${files++}.html`);
  const line = [sources.length > 1 ? "diff" : "report", ...sources.map(fileOf), ...options, "--html", html];
  return { text: execFileSync(memplan, line, { stdio: "pipe", encoding: "utf8" }), url: pathToFileURL(html).href };
}

/**
 * Opens an address. The test fails if the page logs anything, throws, or asks for anything from elsewhere.
 * @param {TestContext} test
 * @param {string} url
 * @param {typeof DESKTOP} viewport
 */
export async function visit(test, url, viewport = DESKTOP) {
  test.after(() => assert.deepEqual(surprises.splice(0), []));
  // The last page may yet write its address, and in Firefox that ends `goto` before the next one has come.
  await page.evaluate("history.replaceState = () => {}");
  const isSamePage = url.split("#")[0] === address;
  address = url.split("#")[0];
  if (isSamePage) await page.goto("about:blank");
  if (page.viewport()?.width !== viewport.width)
    await page.setViewport({ width: viewport.width, height: viewport.height });
  await page.mouse.move(0, 0);
  await page.goto(url);
  return new Reader(page, viewport === PHONE);
}

/**
 * @param {TestContext} test
 * @param {Source} source
 * @param {typeof DESKTOP} [viewport]
 */
export function inspect(test, source, viewport) {
  return visit(test, command([source]).url, viewport);
}

/** Places in a picture are shares of its width and height. On a phone, it presses with a finger. */
export class Reader {
  /**
   * @param {Page} page
   * @param {boolean} usesFinger
   */
  constructor(page, usesFinger) {
    this.page = page;
    this.usesFinger = usesFinger;
  }

  /**
   * The visible text of each match, on one line.
   * @param {string} selector
   */
  texts(selector) {
    return this.page.$$eval(selector, (all) =>
      all.map((it) =>
        it.checkVisibility() ? /** @type {HTMLElement} */ (it).innerText.replace(/\s+/g, " ").trim() : "",
      ),
    );
  }

  /** @param {string} selector */
  async text(selector) {
    const [first] = await this.texts(selector);
    assert(first !== undefined, `nothing matches ${selector}`);
    return first;
  }

  /** @param {string} selector */
  async count(selector) {
    return (await this.texts(selector)).length;
  }

  /**
   * Scrolls to the first match that has this text or label, and gives its box.
   * @param {string} selector
   * @param {string} [name]
   */
  async box(selector, name = "") {
    const box = await this.page.$$eval(
      selector,
      (all, name) => {
        const found = all.find((it) => `${it.ariaLabel} ${it.textContent}`.includes(name));
        const { top = 0, bottom = 0 } = found?.getBoundingClientRect() ?? {};
        const isCovered = top < 200 && !found?.closest("header");
        if (isCovered || bottom > innerHeight || bottom < 0) found?.scrollIntoView({ block: "center" });
        return found?.getBoundingClientRect().toJSON();
      },
      name,
    );
    assert(box, `no ${selector} has "${name}"`);
    return /** @type {DOMRect} */ (box);
  }

  /** @type {(selector: string, x: number, y: number, name?: string) => Promise<Place>} */
  async place(selector, x, y, name) {
    const box = await this.box(selector, name);
    return [Math.round(box.x + x * box.width), Math.round(box.y + y * box.height)];
  }

  /** @type {(selector: string, x: number, y: number, name?: string) => Promise<void>} */
  async pressAt(selector, x, y, name) {
    const place = await this.place(selector, x, y, name);
    if (!this.usesFinger) return this.page.mouse.click(...place);
    await this.touch(() => this.page.touchscreen.tap(...place), "click");
  }

  /** Waits until the page is drawn as it now is. Only then has the browser caught up with a scroll. */
  drawn() {
    return this.page.evaluate(async () => {
      for (let frames = 0; frames < 2; frames++) await new Promise(requestAnimationFrame);
    });
  }

  /**
   * Makes a gesture, and waits for the event that ends it: a browser may answer before the page has had that.
   * @param {() => Promise<unknown>} gesture
   * @param {"click" | "pointerup" | "scrollend"} ending
   * @param {number} times
   */
  async touch(gesture, ending, times = 1) {
    await this.drawn();
    await this.page.evaluate(
      (ending, times) => {
        const ended = new Promise((resolve) => {
          addEventListener(ending, () => --times || setTimeout(resolve, 0, true), { capture: true });
        });
        Object.assign(window, { ended });
      },
      ending,
      times,
    );
    await gesture();
    const hasEnded = this.page.evaluate("Promise.race([ended, new Promise((resolve) => setTimeout(resolve, 10000))])");
    assert(await hasEnded, `the touch did not end in a ${ending}`);
  }

  /**
   * Puts a finger on the start of each path, moves each along its own, and lifts them.
   * @param {Place[][]} paths
   */
  swipe(...paths) {
    const gesture = async () => {
      const fingers = [];
      for (const [start] of paths) fingers.push(await this.page.touchscreen.touchStart(...start));
      for (const [index, finger] of fingers.entries()) {
        for (const place of paths[index].slice(1)) await finger.move(...place);
      }
      for (const finger of fingers) await finger.end();
    };
    return this.touch(gesture, "pointerup", paths.length);
  }

  /**
   * Focuses the first match. That may scroll a picture away from under the mouse, which closes the readout a frame later.
   * @param {string} selector
   */
  async focus(selector) {
    await this.page.focus(selector);
    await this.drawn();
  }

  /**
   * Presses the button with this text or label.
   * @param {string} name
   */
  press(name, within = "body") {
    return this.pressAt(`${within} :is(button, summary, a)`, 0.5, 0.5, name);
  }

  /** @param {KeyInput[]} keys */
  async type(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** @type {(label: string, value: string) => Promise<unknown>} */
  select(label, value) {
    return this.page.select(`select[aria-label="${label}"]`, value);
  }

  /** @type {(selector: string, x: number, y: number) => Promise<string>} the readout for that place */
  async read(selector, x, y) {
    if (this.usesFinger) await this.pressAt(selector, x, y);
    else await this.page.mouse.move(...(await this.place(selector, x, y)));
    return this.text(".readout");
  }

  /** @type {(selector: string, from: number, to: number, y?: number) => Promise<void>} */
  async drag(selector, from, to, y = 0.9) {
    const [[left, top], [right]] = [await this.place(selector, from, y), await this.place(selector, to, y)];
    if (this.usesFinger) {
      await this.swipe([left, (left + right) >> 1, right].map((x) => [x, top]));
    } else {
      await this.page.mouse.move(left, top);
      await this.page.mouse.down();
      await this.page.mouse.move(right, top, { steps: 2 });
      await this.page.mouse.up();
    }
  }

  /** @type {(selector: string, x: number, y: number) => Promise<number[]>} red, green, blue and alpha */
  colour(selector, x, y) {
    return this.page.$eval(
      `${selector} canvas`,
      (element, x, y) => {
        const canvas = /** @type {HTMLCanvasElement} */ (element);
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy?.drawImage(canvas, -Math.floor(x * canvas.width), -Math.floor(y * canvas.height));
        return [...(copy?.getImageData(0, 0, 1, 1).data ?? [])];
      },
      x,
      y,
    );
  }

  /** The label or text of what has the focus. */
  focused() {
    return this.page.evaluate(() => {
      const it = document.activeElement;
      return it === document.body ? null : (it?.ariaLabel ?? it?.textContent);
    });
  }

  /**
   * Waits until the first match has this text.
   * @param {string} selector
   * @param {RegExp} pattern
   */
  async sees(selector, pattern) {
    for (let tries = 0; tries < 400 && !pattern.test((await this.texts(selector))[0] ?? ""); tries++) {
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    assert.match(await this.text(selector), pattern);
  }
}
