// Each region's use over time, in lanes that share one axis of frames.

/** @import { Region } from "./capture.js" */
/** @import { Painter } from "./chart.js" */
import { capture, ceiling } from "./capture.js";
import { chart, explore, lastUpTo } from "./chart.js";
import { absent, el, hueOf, legend, regionName, section } from "./dom.js";
import { commas, exact, percent, plural, rounded } from "./format.js";
import { histogramChart } from "./histogram.js";
import { ink } from "./theme.js";

const timed = capture.regions.filter((region) => region.timeline?.length);
const samples = timed.reduce((most, region) => Math.max(most, region.timeline?.length ?? 0), 1);
const perSample = capture.frames_per_sample;

/** @param {number} frame */
function shareOfRun(frame) {
  return Math.min((frame + 0.5) / (samples * perSample), 1);
}

/**
 * The first of 1, 2, 5, 10, 20 and so on that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
}

/**
 * Frame numbers, and above them the names of as many moments as have room.
 * @type {Painter}
 */
function paintRuler(pen, width, height) {
  const frames = samples * perSample;
  const step = roundStep((frames * 80) / width);
  pen.fillStyle = ink("--muted");
  for (let frame = 0; frame < frames; frame += step) {
    const x = Math.floor((frame / frames) * width);
    pen.fillRect(x, height - 5, 1, 5);
    if (x + pen.measureText(commas(frame)).width + 3 < width) pen.fillText(commas(frame), x + 3, height - 3);
  }

  const freeFrom = [0, 0];
  for (const { frame, name } of capture.moments) {
    const x = Math.floor(shareOfRun(frame) * (width - 1));
    const label = name.length > 24 ? `${name.slice(0, 23)}…` : name;
    const length = pen.measureText(label).width + 5;
    const left = x + length > width ? x - length : x;
    const line = freeFrom.findIndex((free) => free <= left);
    if (line < 0) continue;
    freeFrom[line] = left + length + 8;
    pen.fillStyle = ink("--accent");
    pen.fillRect(x, 2 + 15 * line, 1.5, 12);
    pen.fillStyle = ink("--text");
    pen.fillText(label, left < x ? left : left + 5, 12 + 15 * line);
  }
}

/**
 * The samples under one pixel of a lane, which draws the highest of them so that no peak is lost.
 * @param {number[]} timeline
 * @param {number} pixel
 * @param {number} width
 * @returns {number} the index of the highest
 */
function highestUnder(timeline, pixel, width) {
  let highest = Math.floor((pixel * samples) / width);
  for (let sample = highest; sample < Math.floor(((pixel + 1) * samples) / width); sample++) {
    if (timeline[sample] > timeline[highest]) highest = sample;
  }
  return highest;
}

/**
 * @param {Region} region
 * @param {number[]} timeline
 * @returns {Painter}
 */
function lanePainter(region, timeline) {
  return (pen, width, height) => {
    const level = (/** @type {number} */ bytes) => height - 1 - (bytes / ceiling(region)) * (height - 7);
    const rule = (/** @type {number} */ frame, thickness = 1) =>
      pen.fillRect(Math.floor(shareOfRun(frame) * (width - thickness)), 0, thickness, height);

    pen.fillStyle = ink("--accent");
    pen.globalAlpha = capture.moments.length > 40 ? 0.1 : 0.25;
    for (const moment of capture.moments) rule(moment.frame);

    pen.fillStyle = ink(hueOf(region));
    const pixels = Math.floor(width);
    let before = level(timeline[0]);
    for (let x = 0; x < pixels; x++) {
      const y = level(timeline[highestUnder(timeline, x, pixels)] ?? 0);
      pen.globalAlpha = 0.25;
      pen.fillRect(x, y, 1, height - y);
      pen.globalAlpha = 1;
      pen.fillRect(x, Math.min(y, before) - 0.5, 1, Math.abs(y - before) + 1.5);
      before = y;
    }

    pen.fillStyle = ink("--limit");
    if (region.budget) for (let x = 0; x < width; x += 7) pen.fillRect(x, Math.round(level(region.budget)), 4, 1);
    pen.fillStyle = ink("--bad");
    for (const fault of capture.faults) if (fault.region === region.name) rule(fault.frame, 2);
  };
}

/**
 * @param {Region} region
 * @param {number} sample
 * @returns {import("./chart.js").Fact[]}
 */
function sampleFacts({ name, timeline, budget }, sample) {
  const first = sample * perSample;
  const last = Math.max(first, Math.min(first + perSample, capture.frames) - 1);
  const use = timeline?.[sample] ?? 0;
  const latest = lastUpTo(capture.moments, (moment) => moment.frame, last);
  const moment = latest >= 0 && capture.moments[latest];
  const fault = capture.faults.find(({ region, frame }) => region === name && Math.floor(frame / perSample) === sample);
  return [
    last > first ? ["Frames", `${commas(first)} to ${commas(last)}`] : ["Frame", commas(first)],
    ["Peak", exact(use)],
    ["Of budget", budget ? percent(use, budget) : null],
    ["Since", moment && `${moment.name} (frame ${commas(moment.frame)})`],
    ["Fault", fault?.kind],
  ];
}

/**
 * @param {Region} region
 * @param {(share: number | null) => void} moveCursors
 */
function lane(region, moveCursors) {
  const timeline = region.timeline ?? [];
  const { frame } = chart("timeline", lanePainter(region, timeline));
  frame.append(Object.assign(el("i", "cursor"), { hidden: true }));
  explore(frame, `Use of ${region.name} over time`, {
    count: timeline.length,
    at: (x) => highestUnder(timeline, Math.floor(x * frame.clientWidth), frame.clientWidth),
    select(sample) {
      const x = (sample + 0.5) / samples;
      moveCursors(x);
      return { title: region.name, facts: sampleFacts(region, sample), x, y: 0 };
    },
    deselect: () => moveCursors(null),
  });
  const budget = typeof region.budget === "number" ? ` of ${rounded(region.budget)}` : "";
  const who = el("div", "who", regionName(region), el("small", "", `peak ${rounded(region.peak)}${budget}`));
  return el("div", "lane", who, frame, region.histogram && histogramChart(region, region.histogram));
}

function lanes() {
  const heading = el(
    "div",
    "lane header",
    el("span", "", "Frame"),
    chart("ruler", paintRuler).frame,
    el("span", "", "Frames by their peak"),
  );
  const card = el("div", "card", heading, ...timed.map((region) => lane(region, moveCursors)));
  const cursors = [...card.querySelectorAll("i.cursor")].filter((cursor) => cursor instanceof HTMLElement);

  /** @param {number | null} share */
  function moveCursors(share) {
    for (const cursor of cursors) {
      cursor.hidden = share === null;
      if (share !== null) cursor.style.translate = `${100 * share}cqw`;
    }
  }

  card.append(el("div", "footer", legend(["limit", "budget"], ["moment", "moment"], ["fault", "fault"]), momentList()));
  return card;
}

function momentList() {
  const { moments, moments_omitted: omitted } = capture;
  const title =
    plural(moments.length, "moment") + (omitted ? `, and ${commas(omitted)} that the recorder had no room for` : "");
  const items = moments.map(({ frame, name }) => el("li", "", el("small", "", commas(frame)), name));
  return moments.length > 0 && el("details", "moments", el("summary", "", title), el("ol", "", ...items));
}

export function timelineSection() {
  if (capture.frames === 0 || timed.length === 0) {
    const reason = "No frames were recorded. Mark the end of each frame to see use over time.";
    return section("time", "Over time", "", absent(reason), momentList());
  }
  const lead = `The highest use in ${perSample > 1 ? `every ${commas(perSample)} frames` : "each frame"}, against the budget.`;
  return section("time", "Over time", lead, lanes());
}
