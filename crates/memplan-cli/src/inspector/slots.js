// Each device's tiles as they lie in its physical slots: left to right, then down a line.

/** @import { Group, Region, Slot } from "./capture.js" */
import { capture } from "./capture.js";
import { clamp, explore } from "./chart.js";
import { el, fill, HUES, hueOf, regionName, section, tinted } from "./dom.js";
import { commas, plural, rounded, sum } from "./format.js";
import { decodeTile, TILE } from "./tiles.js";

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
 * @param {Group[]} groups
 * @param {number} across
 * @param {number} lines
 */
function paintTiles(groups, across, lines) {
  const canvas = Object.assign(el("canvas"), { width: across * TILE, height: lines * TILE });
  const pen = canvas.getContext("2d");
  if (!pen) return canvas;
  const backdrop = new Path2D();
  for (const { first, tiles } of groups) {
    for (const [index, tile] of tiles.entries()) {
      const [x, y] = [((first + index) % across) * TILE, Math.floor((first + index) / across) * TILE];
      pen.putImageData(decodeTile(tile), x, y);
      backdrop.rect(x, y, TILE, TILE);
    }
  }
  Object.assign(pen, { globalCompositeOperation: "destination-over", fillStyle: BACKDROP }).fill(backdrop);
  return canvas;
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
  const frame = el("div", "chart sheet", paintTiles(slot.groups, across, lines));
  frame.style.aspectRatio = `${across} / ${lines}`;
  const marks = frame.appendChild(el("div"));

  /** @type {(classes: string, from: number, to: number) => void} */
  function mark(classes, from, to) {
    for (let line = Math.floor(from / across); line * across < Math.min(to, drawn); line++) {
      const [left, right] = [from, to].map((tile) => clamp(tile / across - line, 0, 1));
      Object.assign(marks.appendChild(el("i", classes)).style, {
        top: `${(100 * line) / lines}%`,
        height: `${100 / lines}%`,
        left: `${100 * left}%`,
        width: `${100 * (right - left)}%`,
      });
    }
  }

  explore(frame, `Tiles of ${label}`, {
    count: Math.min(lines * across, slot.capacity),
    at: (x, y) => clamp(Math.floor(y * lines), 0, lines - 1) * across + clamp(Math.floor(x * across), 0, across - 1),
    select(tile) {
      const index = slot.groups.findIndex(({ first, count }) => first <= tile && tile < first + count);
      const group = index < 0 ? null : slot.groups[index];
      if (group) {
        tinted(marks, groupHue(index));
        mark("wash", group.first, tile);
        mark("wash", tile + 1, group.first + group.count);
      }
      mark("spot", tile, tile + 1);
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
      };
    },
    deselect: () => marks.replaceChildren(),
  });
  return frame;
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
  const owner = el("span", "", el("small", "", `Slot ${index}`), " ", el("b", "", slot.game ?? el("em", "", "free")));
  const figures = `${commas(used)} of ${plural(slot.capacity, "tile")} · ${plural(slot.erasures, "erasure")}`;
  const names = slot.groups.map(({ name, count }, group) =>
    el("li", "", tinted(el("i", "swatch"), groupHue(group)), el("code", "", name), el("span", "", commas(count))),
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
  const heading = el("div", "caption", regionName(device), el("small", "", figures));
  return tinted(el("div", "card device", heading, el("div", "slots", ...panels)), hueOf(device));
}

export function slotsSection() {
  const devices = capture.regions.flatMap((region) => (region.slots ? [devicePanel(region, region.slots)] : []));
  const lead = "Each device's tiles at the end, as they lie in its physical slots; point at one to see its group.";
  return devices.length > 0 ? section("slots", "Slots", lead, ...devices) : null;
}
