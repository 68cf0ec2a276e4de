import assert from "node:assert/strict";
import { test } from "node:test";
import { boxOf, colourAt, inspect, readAt, words } from "./browser.js";
import { allNamed, bare, crash, game, handheld, large } from "./captures.js";

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

/** @type {(actual: number, expected: number) => void} */
const assertNear = (actual, expected) => assert(Math.abs(actual - expected) < 0.01, `${actual} is not ${expected}`);

test("faults come first, with the fatal one open and its damage marked", async (t) => {
  const page = await inspect(t, crash());
  assert.equal(await page.locator("main > *").first().getAttribute("id"), "faults");
  assert.equal(await page.locator("#faults pre").innerText(), crash().faults[1].message);

  const [picture, mark] = [await boxOf(page.locator("#faults .blocks")), await boxOf(page.locator(".damage:visible"))];
  assertNear((mark.x + mark.width / 2 - picture.x) / picture.width, 0.25);

  await page.getByText("Out of memory").click();
  await page.getByText("region `frame` is full").waitFor();
});

test("a run without faults begins with its summary", async (t) => {
  const page = await inspect(t, game());
  const summary = await words(page.locator("main > *").first());
  assert.match(summary, /^Faults None in 100 frames Map 2 MiB/);
  assert.match(summary, /Tightest budget frame peaked at 75% of 128 KiB Leaks 20 KiB by 2 call sites/);
});

test("the map is to scale, and a tiny region can still be pointed at", async (t) => {
  const page = await inspect(t, game());
  const strip = await boxOf(page.locator(".strip"));
  const shares = [1 / 16, 1 / 32, 0, 13 / 32, 1 / 2];
  assert.equal(await page.locator(".segment").count(), shares.length);
  for (const [index, share] of shares.entries()) {
    assertNear((await boxOf(page.locator(".segment").nth(index))).width / strip.width, share);
  }
  assert.match(await readAt(page.locator(".segment").nth(2), 0.5, 0.5), /^tiny Kind stack From 0x030000 Size 64 B/);
  assert.match(await readAt(page.locator(".strip"), 0.3, 0.5), /^Unassigned From 0x030040 Size 851,904 B/);
});

test("a region of an unknown kind is listed", async (t) => {
  const page = await inspect(t, game());
  assert.match(await words(page.locator(".row", { hasText: "textures" })), /textures hologram only measured 5 B 10 B/);
});

test("a timeline is drawn against the budget, and reads out the frame and the moment", async (t) => {
  const lane = (await inspect(t, game())).locator(".timeline").first();
  assert.equal((await colourAt(lane, 0.255, 0.5))[3], 0);
  assert.notEqual((await colourAt(lane, 0.505, 0.5))[3], 0);
  assert.equal(await readAt(lane, 0.255, 0.5), "frame Frame 25 Peak 32,768 B Of budget 25%");
  assert.equal(
    await readAt(lane, 0.505, 0.5),
    "frame Frame 50 Peak 98,304 B Of budget 75% Since entered crypt (frame 40)",
  );
});

test("a histogram counts the frames at each peak, and shows a single one", async (t) => {
  const histogram = (await inspect(t, game())).locator(".histogram").first();
  assert.equal(await readAt(histogram, 0.265, 0.5), "frame Peak 32,768 to 36,863 B Frames 99 (99%)");
  assert.equal(await readAt(histogram, 0.765, 0.5), "frame Peak 98,304 to 102,399 B Frames 1 (1%)");
  assert.equal((await colourAt(histogram, 0.765, 0.99))[3], 255);
});

test("pointing at a block shows its owner, and at a hole its size", async (t) => {
  const page = await inspect(t, game());
  const picture = page.locator("#blocks .blocks");
  assert.equal(await readAt(picture, 0.1, 0.25), "src/npc.rs:17 Size 8,192 B Offset 0 Tag ai Frame 12");
  assert.equal(await readAt(picture, 0.4, 0.25), "Hole Size 8,192 B Offset 8,192");
  assert.equal(
    await readAt(picture, 0.6, 0.25),
    "src/quest.rs:9 Size 8,192 B Offset 16,384 Frame before the recording",
  );
  assert.match(await readAt(picture, 0.05, 0.75), /^src\/npc.rs:17 Size 4,096 B/);
  await page.locator("h1").hover();
  assert(await page.getByRole("status").isHidden());
});

test("an owner that is listed twice has one colour and one total", async (t) => {
  const page = await inspect(t, game());
  const picture = page.locator("#blocks .blocks");
  assert.deepEqual(await colourAt(picture, 0.1, 0.25), await colourAt(picture, 0.05, 0.75));
  assert.notDeepEqual(await colourAt(picture, 0.1, 0.25), await colourAt(picture, 0.6, 0.25));
  assert.equal(await words(page.locator(".owners")), "src/npc.rs:17 (ai) 12 KiB src/quest.rs:9 8 KiB");
});

test("a finger and the keyboard reach a block too", async (t) => {
  const page = await inspect(t, game(), PHONE);
  assert.match(await readAt(page.locator("#blocks .blocks"), 0.6, 0.25, "tap"), /^src\/quest.rs:9/);
  assert(await page.getByRole("status").isVisible());

  await page.getByRole("button", { name: "Zoom in" }).focus();
  for (const key of ["Tab", "Home", "ArrowRight"]) await page.keyboard.press(key);
  assert.equal(await words(page.getByRole("status")), "Hole Size 8,192 B Offset 8,192");
});

test("zooming in spreads fewer bytes over the picture, and the slider pans", async (t) => {
  const page = await inspect(t, game());
  await page.getByRole("button", { name: "Zoom in" }).click();
  assert.match(await readAt(page.locator("#blocks .blocks"), 0.9, 0.25), /^src\/npc.rs:17/);
  await page.getByRole("slider").fill("16384");
  assert.match(await readAt(page.locator("#blocks .blocks"), 0.9, 0.25), /^src\/quest.rs:9/);
});

test("call sites and tags sort by any column, either way", async (t) => {
  const page = await inspect(t, game());
  const column = (/** @type {string} */ title) => page.locator(`#sites td[data-label="${title}"]`).allTextContents();
  assert.deepEqual(await column("Peak"), ["96 KiB", "12 KiB", "8 KiB", "900 B"]);
  const allocations = page.locator("#sites").getByRole("button", { name: "Allocations" });
  await allocations.click();
  assert.deepEqual(await column("Allocations"), ["3,000", "100", "9", "2"]);
  await allocations.press("Enter");
  assert.deepEqual(await column("Allocations"), ["2", "9", "100", "3,000"]);

  assert.deepEqual(await page.locator("#tags td b").allTextContents(), ["sound", "ai"]);
  await page.locator("#tags").getByRole("button", { name: "Tag" }).click();
  assert.deepEqual(await page.locator("#tags td b").allTextContents(), ["ai", "sound"]);
});

test("what a heap holds at the end is a leak, and what an arena holds is not", async (t) => {
  const page = await inspect(t, game());
  assert.deepEqual(await page.locator("#leaks code").allTextContents(), ["src/npc.rs:17", "src/quest.rs:9"]);
});

test("what is absent is explained", async (t) => {
  const page = await inspect(t, bare());
  assert.match(await words(page.locator("#map")), /has no map.*scripts heap/);
  assert.match(await words(page.locator("#time")), /No frames were recorded/);
  assert.match(await words(page.locator("#sites")), /A release build does not know its call sites/);
  assert.match(await words(page.locator("#leaks")), /512 B in scripts\. A release build does not know by whom/);
  assert.equal(await readAt(page.locator("#blocks .blocks"), 0.5, 0.25), "Owner unknown Size 512 B Offset 0");
});

for (const text of [
  "</script><script>document.body.remove()</script><img src=x>",
  "<!--<script>",
  '/* styles */ /* scripts */ "capture goes here"',
  "a\u2028b\u2029c &amp; \\u003c $& `",
]) {
  test(`the name ${encodeURI(text)} stays text`, async (t) => {
    const page = await inspect(t, allNamed(text));
    await readAt(page.locator("#blocks .blocks"), 0.1, 0.25);
    for (const place of ["h1", "#faults pre", "#sites code", "#leaks code", ".readout b"]) {
      assert.equal(await page.locator(place).first().textContent(), text);
    }
    assert.equal(await page.locator("script, img").count(), 2);
  });
}

test("the page's policy allows nothing to be fetched", async (t) => {
  const page = await inspect(t, game());
  const policy = await page.locator('meta[http-equiv="Content-Security-Policy"]').getAttribute("content");
  const allowed = policy?.split("; ").filter((rule) => rule.includes("-src"));
  assert.deepEqual(allowed, ["default-src 'none'", "script-src 'unsafe-inline'", "style-src 'unsafe-inline'"]);
});

test("the theme follows the system until it is toggled, pictures included", async (t) => {
  const page = await inspect(t, game(), { colorScheme: "dark" });
  const darkness = async () => {
    const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const [hole] = await colourAt(page.locator("#blocks .blocks"), 0.4, 0.25);
    return [Number(background.match(/\d+/)?.[0]) < 128, hole < 128];
  };
  assert.deepEqual(await darkness(), [true, true]);
  await page.getByRole("button", { name: "Light theme" }).click();
  assert.deepEqual(await darkness(), [false, false]);
});

for (const [name, capture] of Object.entries({ crash, large, "long-winded": () => allNamed("w".repeat(200)) })) {
  test(`a ${name} capture does not scroll sideways on a phone`, async (t) => {
    const page = await inspect(t, capture(), PHONE);
    await readAt(page.locator("#blocks .blocks"), 0.98, 0.25, "tap");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
  });
}

test("among 100,000 blocks and 2,000 call sites, any one can be found", async (t) => {
  const page = await inspect(t, large());
  assert.equal(await page.locator(".timeline").count(), 32);
  assert.match(await words(page.locator("#blocks .caption")), /in 100,000 blocks/);
  const picture = page.locator("#blocks .blocks");
  await picture.press("End");
  await picture.press("ArrowLeft");
  assert.equal(await words(page.getByRole("status")), "src/big.rs:1999 Size 48 B Offset 7,999,920 Frame 99,999");

  const sites = page.locator("#sites");
  assert.equal(await sites.locator("tbody tr").count(), 15);
  await sites.getByRole("button", { name: "Show more" }).click();
  assert.equal(await sites.locator("tbody tr").count(), 115);
  await sites.getByRole("searchbox").fill("rs:1234");
  assert.deepEqual(await sites.locator("code").allTextContents(), ["src/big.rs:1234"]);
});

test("slots are labelled by game and group, and a full one is no tight budget", async (t) => {
  const page = await inspect(t, handheld());
  const [pong, , free] = await page.locator(".slot").all();
  assert.equal(await words(pong), "Slot 0 pong 32 of 4,096 tiles · 3 erasures ball 2 court 16");
  assert.equal(await words(free), "Slot 2 free 0 of 4,096 tiles · 0 erasures");
  assert.match(await words(page.locator("#summary")), /Tightest budget frame/);
  assert.equal(await (await inspect(t, game())).locator("#slots").count(), 0);
});

test("tiles are drawn where they lie in their slot", async (t) => {
  const [small, full] = await (await inspect(t, handheld())).locator(".sheet").all();
  assert.deepEqual(await colourAt(small, 0.03, 0.1), [255, 0, 0, 255]);
  assert.deepEqual(await colourAt(small, 0.09, 0.1), [0, 255, 0, 255]);
  assert.deepEqual(await colourAt(small, 0.09, 0.4), [0, 0, 255, 255]);
  assert.equal((await colourAt(small, 0.5, 0.1))[3], 0);
  assert.deepEqual(await colourAt(full, 0.999, 0.999), [0, 0, 255, 255]);
});

test("pointing at a tile names its group", async (t) => {
  const sheet = (await inspect(t, handheld())).locator(".sheet").first();
  assert.equal(await readAt(sheet, 0.09, 0.25), "ball Game pong Tile 1 Group 2 tiles from 0");
  assert.equal(await readAt(sheet, 0.53, 0.25), "Padding Game pong Tile 8");
  await sheet.press("End");
  assert.equal(
    await words(sheet.page().getByRole("status")),
    "court Game pong Tile 31 Group 16 tiles from 16 Pixels not recorded",
  );
});

test("the names of games and groups stay text, and fit a phone", async (t) => {
  const name = `</script><img src=x>${"w".repeat(200)}`;
  const page = await inspect(t, handheld(name), PHONE);
  await readAt(page.locator(".sheet").first(), 0.03, 0.25, "tap");
  for (const place of [".slot b", ".slot code", ".readout b"]) {
    assert.equal(await page.locator(place).first().textContent(), name);
  }
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
});
