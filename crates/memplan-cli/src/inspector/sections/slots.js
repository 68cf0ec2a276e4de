// Each device's tiles as they lie in its physical slots: left to right, then down a line.

/** @import { Spot } from "../base/readout.js" */
/** @import { Group, Region, Slot } from "../model/capture.js" */
import { explore } from "../base/chart.js";
import { code, el, fill, HUES, section, swatch, tinted, wrapping } from "../base/dom.js";
import { commas, plural, rounded } from "../base/format.js";
import { clamp, sum } from "../base/numbers.js";
import { on } from "../base/patch.js";
import { capture } from "../model/data.js";
import { scopeOf } from "../model/scopes.js";
import { decodeTile, TILE } from "../model/tiles.js";
import { regionName } from "./names.js";

const TILES_ACROSS = 16;
/** A slot with more than this in use is drawn with more tiles across. */
const MOST_LINES = 16;
const MOST_ACROSS = 64;
const MOST_TILES_DRAWN = 32768;
/** Shows through a tile. It is the same in both themes, as the art is. */
const BACKDROP = "#3d4350";

/** @param {Slot} slot */
function tilesInUse({ groups }) {
  const last = groups.at(-1);
  return last ? last.first + last.count : 0;
}

/** @param {number} index */
function groupHue(index) {
  return `--hue-${index % HUES}`;
}

/**
 * @param {HTMLCanvasElement?} canvas
 * @param {Group[]} groups
 * @param {number} across
 * @param {number} lines
 */
function paintTiles(canvas, groups, across, lines) {
  const pen = canvas && Object.assign(canvas, { width: across * TILE, height: lines * TILE }).getContext("2d");
  if (!pen) return;
  const backdrop = new Path2D();
  for (const { first, tiles } of groups) {
    for (const [index, tile] of tiles.entries()) {
      const [x, y] = [((first + index) % across) * TILE, Math.floor((first + index) / across) * TILE];
      pen.putImageData(decodeTile(tile), x, y);
      backdrop.rect(x, y, TILE, TILE);
    }
  }
  Object.assign(pen, { globalCompositeOperation: "destination-over", fillStyle: BACKDROP }).fill(backdrop);
}

/**
 * The part of a slot that is in use.
 * @param {Slot} slot
 * @param {string} label
 */
function tileSheet(slot, label) {
  const drawn = Math.min(tilesInUse(slot), MOST_TILES_DRAWN);
  let across = TILES_ACROSS;
  while (drawn > across * MOST_LINES && across < MOST_ACROSS) across *= 2;
  const lines = Math.ceil(drawn / across);
  const picture = on(el("div", "chart sheet", el("canvas")), {
    paint: ({ currentTarget }) => paintTiles(currentTarget.querySelector("canvas"), slot.groups, across, lines),
  });
  picture.style.aspectRatio = `${across} / ${lines}`;

  /** @type {(classes: string, from: number, to: number, colour?: string) => Spot[]} */
  function spotsOver(classes, from, to, colour) {
    const spots = [];
    for (let line = Math.floor(from / across); line * across < Math.min(to, drawn); line++) {
      const [x, right] = [from, to].map((tile) => clamp(tile / across - line, 0, 1));
      spots.push({ classes, x, y: line / lines, width: right - x, height: 1 / lines, colour });
    }
    return spots;
  }

  return explore(picture, `Tiles of ${label}`, {
    count: Math.min(lines * across, slot.capacity),
    at: (x, y) => clamp(Math.floor(y * lines), 0, lines - 1) * across + clamp(Math.floor(x * across), 0, across - 1),
    read(tile) {
      const index = slot.groups.findIndex(({ first, count }) => first <= tile && tile < first + count);
      const group = index < 0 ? null : slot.groups[index];
      const wash = (/** @type {number} */ from, /** @type {number} */ to) =>
        spotsOver("wash", from, to, groupHue(index));
      const others = group ? [...wash(group.first, tile), ...wash(tile + 1, group.first + group.count)] : [];
      return {
        title: group?.name ?? (tile < drawn ? "Padding" : "Free"),
        facts: [
          ["Game", slot.game],
          ["Tile", commas(tile)],
          ["Group", group && `${plural(group.count, "tile")} from ${commas(group.first)}`],
          ["Pixels", group && tile >= group.first + group.tiles.length && "not recorded"],
        ],
        x: ((tile % across) + 0.5) / across,
        y: Math.floor(tile / across) / lines,
        spots: [...others, ...spotsOver("outline", tile, tile + 1)],
      };
    },
  });
}

/**
 * A bar of the whole slot, with each group in its place.
 * @param {Slot} slot
 */
function slotMeter({ groups, capacity }) {
  const parts = groups.map(({ first, count }, index) => {
    const part = tinted(fill("used", count / capacity), groupHue(index));
    part.style.left = `${(100 * first) / capacity}%`;
    return part;
  });
  return el("div", "meter", ...parts);
}

/**
 * @param {Region} device
 * @param {Slot} slot
 * @param {number} index
 */
function slotPanel(device, slot, index) {
  const used = tilesInUse(slot);
  const owner = el(
    "span",
    "",
    el("small", "", `Slot ${index}`),
    " ",
    el("b", "", slot.game ? wrapping(slot.game) : el("em", "", "free")),
  );
  const figures = `${commas(used)} of ${plural(slot.capacity, "tile")} · ${plural(slot.erasures, "erasure")}`;
  const names = slot.groups.map(({ name, count }, group) =>
    el("li", "", swatch(groupHue(group)), code(name), el("span", "", commas(count))),
  );
  return el(
    "div",
    "slot",
    el("div", "caption", owner, el("small", "", figures)),
    slotMeter(slot),
    used > 0 && tileSheet(slot, `slot ${index} of ${device.name}`),
    el("ul", "legend owners", ...names),
  );
}

/**
 * @param {Region} device
 * @param {Slot[]} slots
 */
function devicePanel(device, slots) {
  const groups = sum(slots, (slot) => slot.groups.length);
  const figures = `${rounded(device.used)} in ${plural(groups, "group")}`;
  const panels = slots.map((slot, index) => slotPanel(device, slot, index));
  const heading = el("div", "caption", regionName(scopeOf(device)), el("small", "", figures));
  return tinted(el("div", "card device", heading, el("div", "slots", ...panels)), scopeOf(device).colour);
}

export function slotsSection() {
  const devices = capture.regions.flatMap((region) => (region.slots ? [devicePanel(region, region.slots)] : []));
  const lead = "Each device's tiles at the end, as they lie in its physical slots; point at one to see its group.";
  return devices.length > 0 ? section("slots", "Slots", lead, ...devices) : null;
}
