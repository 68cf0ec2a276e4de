// A made-up capture with backtraces, whose figures can be checked by hand.

import { game } from "./captures.js";

/** Each is a function, a file, a line, a package and a role. */
const FRAMES = {
  start: ["std::rt::start", "rt.rs", 1, "std", "system"],
  main: ["game::main", "src/main.rs", 12, "game", "user"],
  chase: ["game::chase", "src/ai.rs", 8, "game", "user"],
  flee: ["game::flee", "src/ai.rs", 30, "game", "user"],
  search: ["game::search", "src/path.rs", 41, "game", "user"],
  insert: ["indexmap::insert", "map.rs", 5, "indexmap", "dependency"],
  grow: ["indexmap::grow", "core.rs", 6, "indexmap", "dependency"],
  spawn: ["game::spawn", "src/npc.rs", 17, "game", "user"],
  load: ["game::load", "src/quest.rs", 9, "game", "user"],
};

/** The moment "entered crypt" is in frame 40, the peak in frame 50, and the moment "boss" in frame 80. */
const OWNERS = [
  { path: "start main chase search insert grow", stretch: 1, bytes: (at = 0) => (at === 50 ? 9000 : 0) },
  { path: "start main flee search insert", stretch: 1, bytes: (at = 0) => (at === 50 ? 3000 : 0) },
  { path: "start main load", stretch: 0, bytes: (at = 0) => (at < 80 ? 3000 : 2000) },
  ...[0, 40, 80].map((from, stretch) => ({
    path: "start main spawn",
    tag: "ai",
    stretch,
    bytes: (at = 0) => 100 * Math.max(0, Math.min(at, stretch < 2 ? from + 40 : Infinity) - from),
  })),
];

/**
 * The heap `scripts` of `game()`, with a spike in `search`, and a leak of 100 B a frame in `spawn`.
 * @param {object} [options]
 * @param {number} [options.frames]
 * @param {boolean} [options.isReversed] gives every name, place, path and owner another index
 * @param {(name: string) => string} [options.rename]
 */
export function traced({ frames = 100, isReversed = false, rename = (name) => name } = {}) {
  /** @type {<T>(list: T[]) => T[]} */
  const ordered = (list) => (isReversed ? list.toReversed() : list);
  const [places, owners] = [ordered(Object.entries(FRAMES)), ordered(OWNERS)];
  const names = [...new Set([...places.flatMap(([, [name, file, , pack]]) => [name, file, pack]), "ai"])];
  const census = (/** @type {number} */ frame) => {
    const held = [];
    let [total, before] = [16, 0];
    for (const [index, { bytes }] of owners.entries()) {
      if (bytes(frame) === 0) continue;
      held.push(index - before, bytes(frame), 1);
      [total, before] = [total + bytes(frame), index];
    }
    return { frame, total, held };
  };
  const moments = [
    { frame: 40, name: rename("entered crypt") },
    { frame: 80, name: rename("boss") },
  ];
  const samples = Array.from({ length: 25 }, (_, index) => Math.floor(((index + 1) * frames) / 25))
    .filter((at) => at !== 50)
    .map((at) => ({ ...census(at), at, frame: undefined }));

  const capture = game();
  const timeline = Array.from({ length: frames }, (_, frame) => census(frame).total);
  Object.assign(capture.regions[1], { timeline, peak: census(50).total, peak_frame: 50, used: census(frames).total });
  const region = {
    ...{ name: "scripts", kind: "heap", global: true, estimated: false },
    owners: owners.flatMap((owner, index) => [
      Math.sign(index),
      "tag" in owner ? names.indexOf("ai") + 1 : 0,
      owner.stretch,
      5,
      1,
    ]),
    ...{ peak: census(50), end: census(frames), moments: moments.map(({ frame }) => census(frame)), faults: [] },
    history: { clock: "frames", samples },
  };
  const holders = {
    ...{ backtraces: "all", own_memory: 1, own_memory_limit: 2, modules: [], moments, moments_omitted: 0 },
    names: names.map((name) => rename(String(name))),
    places: places.map(([, [name, file, line, pack, role]]) => ({
      frames: [[names.indexOf(name), names.indexOf(file), line, names.indexOf(pack), role]],
    })),
    paths: owners.map(({ path }) => [0, ...path.split(" ").map((key) => places.findIndex(([it]) => it === key))]),
    regions: [region],
  };
  return { ...capture, frames, moments, holders };
}
