// Captures for the tests, small enough that every figure in them can be checked by hand.

/** @import { Block, Capture, Fault, Layout, Region } from "../../src/inspector/model/capture.js" */

const KIB = 1024;
const MIB = 1024 * KIB;

/**
 * @template T
 * @param {number} length
 * @param {(index: number) => T} make
 */
function series(length, make) {
  return Array.from({ length }, (_, index) => make(index));
}

/**
 * A region at `start` whose peak and histogram agree with its timeline.
 * @param {string} name
 * @param {string} kind
 * @param {number} start
 * @param {number} size
 * @param {number[]} timeline
 * @param {Partial<Region>} [rest]
 * @returns {Region}
 */
function mapped(name, kind, start, size, timeline, rest) {
  const peak = Math.max(...timeline);
  const binSize = size / 64;
  const bins = timeline.map((use) => Math.floor(use / binSize));
  const frames = series(Math.max(...bins) + 1, (bin) => bins.filter((other) => other === bin).length);
  const placement = { start, size, allowance: 0, align: 16, pinned: false };
  const histogram = { bin_size: binSize, frames };
  return { name, kind, budget: size, used: 0, peak, failures: 0, placement, timeline, histogram, ...rest };
}

/**
 * Three blocks in a heap of 64 KiB. They are out of order, and one owner is listed twice.
 * @returns {Layout}
 */
function scriptBlocks() {
  return {
    owners: [{ site: "src/npc.rs:17", tag: "ai" }, { site: "src/quest.rs:9" }, { site: "src/npc.rs:17", tag: "ai" }],
    blocks: [
      [16 * KIB, 8 * KIB, 1, null],
      [0, 8 * KIB, 0, 12],
      [32 * KIB, 4 * KIB, 2, 70],
    ],
    omitted: 0,
  };
}

/**
 * A checked run of 100 frames, with a tiny region beside a huge one, and a leak.
 * @returns {Capture}
 */
export function game() {
  const frame = series(100, (index) => (index === 50 ? 96 * KIB : 32 * KIB));
  const frameSites = [{ site: "src/path.rs:41", peak: 96 * KIB, allocations: 100, bytes: 64, blocks: 1 }];
  const scriptSites = [
    { site: "src/npc.rs:17", peak: 12 * KIB, allocations: 2, bytes: 12 * KIB, blocks: 2 },
    { site: "src/quest.rs:9", peak: 8 * KIB, allocations: 9, bytes: 8 * KIB, blocks: 1 },
    { site: null, peak: 900, allocations: 3000, bytes: 0, blocks: 0 },
  ];
  const scripts = { used: 20 * KIB, sites: scriptSites, layout: scriptBlocks() };
  const tag = { kind: "tag", used: 0, failures: 0, frame_allocations: { last: 0, most: 4 } };
  return {
    program: "game",
    checked: true,
    ending: "finished",
    map: { name: "Memory", origin: 0, total: 2 * MIB },
    frames: 100,
    frames_per_sample: 1,
    regions: [
      mapped("frame", "arena", 0, 128 * KIB, frame, { used: 64, sites: frameSites }),
      mapped("scripts", "heap", 128 * KIB, 64 * KIB, Array(100).fill(24 * KIB), scripts),
      mapped("tiny", "stack", 192 * KIB, 64, Array(100).fill(16)),
      mapped("music", "reserved", MIB, MIB, Array(100).fill(MIB), { used: MIB }),
      { ...tag, name: "ai", peak: 12 * KIB },
      { ...tag, name: "sound", peak: 40 * KIB },
      { name: "textures", kind: "hologram", used: 5, peak: 10, failures: 0 },
    ],
    moments: [{ frame: 40, name: "entered crypt" }],
    moments_omitted: 0,
    faults: [],
    faults_omitted: 0,
  };
}

/**
 * The same run, with a refused request and then a fatal corruption.
 * @returns {Capture}
 */
export function crash() {
  /** @type {Fault[]} */
  const faults = [
    { kind: "full", frame: 50, region: "frame", fatal: false, message: "region `frame` is full", requested: MIB },
    {
      kind: "corruption",
      frame: 99,
      region: "scripts",
      fatal: true,
      message: "region `scripts`: overrun at offset 8,192\n  found at src/main.rs:30",
      site: "src/npc.rs:17",
      offset: 8 * KIB,
      layout: scriptBlocks(),
    },
  ];
  return { ...game(), ending: "fault", faults };
}

/**
 * A release build with one heap that stands alone, and no frames.
 * @returns {Capture}
 */
export function bare() {
  /** @type {Layout} */
  const layout = { blocks: [[0, 512]], omitted: 0 };
  const regions = [{ name: "scripts", kind: "heap", budget: KIB, used: 512, peak: 512, failures: 0, layout }];
  return { ...game(), checked: false, map: null, frames: 0, moments: [], regions };
}

/**
 * A crash in which every name, path and message is `text`.
 * @param {string} text
 * @returns {Capture}
 */
export function allNamed(text) {
  const fields = ["program", "name", "site", "tag", "message", "region"];
  let names = 0;
  return JSON.parse(JSON.stringify(crash()), (field, value) => {
    if (!fields.includes(field)) return value;
    return field === "name" ? `${text}${names++}` : text;
  });
}

/**
 * 32 regions of 2,048 samples, 256 moments, and in the first region 2,000 call sites and 100,000 blocks.
 * @returns {Capture}
 */
export function large() {
  const size = 8 * MIB;
  const regions = series(32, (index) => {
    const timeline = series(2048, (sample) => 4 * MIB + ((sample * 7919 * (index + 1)) % (3 * MIB)));
    return mapped(`region${index}`, "heap", index * size, size, timeline);
  });
  const owners = series(2000, (line) => ({ site: `src/big.rs:${line}` }));
  const blocks = series(100_000, (index) => /** @type {Block} */ ([index * 80, 48, Math.floor(index / 50), index]));
  const sites = owners.map(({ site }, line) => ({ site, peak: 2400 + line, allocations: 50, bytes: 2400, blocks: 50 }));
  Object.assign(regions[0], { used: 4_800_000, sites, layout: { owners, blocks, omitted: 0 } });
  return {
    ...game(),
    map: { name: "Memory", origin: 0, total: 32 * size },
    frames: 2048 * 512,
    frames_per_sample: 512,
    regions,
    moments: series(256, (index) => ({ frame: index * 4096, name: `room ${index}` })),
  };
}

/**
 * A device with two games and a free slot. The first slot has a red tile, a tile whose top half is green and whose
 * bottom half is blue, padding, and then a group of 16 tiles whose pixels were not recorded.
 * @param {string} [name] of the first game and of its first group
 * @returns {Capture}
 */
export function handheld(name) {
  const tile = (/** @type {number[]} */ bytes) => Buffer.from(bytes).toString("base64").replaceAll("=", "");
  const red = tile([1, 255, 0, 0, 255]);
  const halves = tile([2, 0, 255, 0, 255, 0, 0, 255, 255, 0, 0, 0, 0, 255, 255, 255, 255]);
  const groups = [
    { name: name ?? "ball", first: 0, count: 2, tiles: [red, halves] },
    { name: "court", first: 16, count: 16, tiles: [] },
  ];
  const board = { name: "board", first: 0, count: 4096, tiles: Array(4096).fill(halves) };
  const slots = [
    { capacity: 4096, game: name ?? "pong", erasures: 3, groups },
    { capacity: 4096, game: "chess", erasures: 1, groups: [board] },
    { capacity: 4096, erasures: 0, groups: [] },
  ];
  const device = { name: "cube", kind: "slots", budget: 1536 * KIB, used: 516 * KIB, peak: 1536 * KIB, failures: 0 };
  return { ...game(), regions: [...game().regions, { ...device, slots }] };
}
