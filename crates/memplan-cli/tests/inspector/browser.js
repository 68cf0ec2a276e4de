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

  /** @type {(selector: string, x: number, y: number, name?: string) => Promise<[number, number]>} */
  async place(selector, x, y, name) {
    const box = await this.box(selector, name);
    return [Math.round(box.x + x * box.width), Math.round(box.y + y * box.height)];
  }

  /** @type {(selector: string, x: number, y: number, name?: string) => Promise<void>} */
  async pressAt(selector, x, y, name) {
    const place = await this.place(selector, x, y, name);
    if (!this.usesFinger) return this.page.mouse.click(...place);
    // A browser makes the click of a tap a little later.
    await this.page.evaluate(() => {
      const clicked = new Promise((resolve) => addEventListener("click", () => setTimeout(resolve), { once: true }));
      Object.assign(window, { clicked });
    });
    await this.page.touchscreen.tap(...place);
    await this.page.evaluate("Promise.race([clicked, new Promise((resolve) => setTimeout(resolve, 10000))])");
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
      const finger = await this.page.touchscreen.touchStart(left, top);
      for (const x of [(left + right) >> 1, right]) await finger.move(x, top);
      await finger.end();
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
