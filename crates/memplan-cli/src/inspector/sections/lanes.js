// One region's use over time.

/** @import { Painter } from "../base/chart.js" */
/** @import { Range } from "../base/gestures.js" */
/** @import { Fact } from "../base/readout.js" */
/** @import { Region } from "../model/capture.js" */
/** @import { Mark } from "../model/marks.js" */
/** @import { Scope } from "../model/scopes.js" */
import { chart, explore } from "../base/chart.js";
import { button } from "../base/controls.js";
import { el } from "../base/dom.js";
import { exact, ofBudget, rounded } from "../base/format.js";
import { best } from "../base/numbers.js";
import { keyed } from "../base/patch.js";
import { ink } from "../base/theme.js";
import { across, sampleAround, showTime, timeName, when } from "../model/axis.js";
import { atLeast, ceiling } from "../model/capture.js";
import { capture } from "../model/data.js";
import { chosenMark, markName, marksOf, timeOf } from "../model/marks.js";
import { chosenScope, scopeOf } from "../model/scopes.js";
import { histogramChart } from "./histogram.js";
import { chooseMark, regionName } from "./names.js";

export const ZOOM_KEYS = "Plus and minus zoom, the square brackets pan, and 0 shows the whole run.";

/**
 * The marks that a scope's lane shows: its own peak and faults, every moment, and the end.
 * @param {Scope} scope
 */
function laneMarks(scope) {
  const isOwn = (/** @type {Mark} */ { kind, fault, census }) =>
    kind === "fault" ? census || fault?.region === scope.name : ["peak", "moment", "end"].includes(kind);
  return marksOf(scope).flatMap((mark) => {
    const time = timeOf(mark);
    return time !== undefined && isOwn(mark) ? [{ mark, time }] : [];
  });
}

/**
 * Paints the marks and the selection behind a lane.
 * @param {Scope} scope
 * @param {Range} range
 * @returns {Painter}
 */
export function marksPainter(scope, range) {
  const marks = laneMarks(scope);
  const [at, since] = [chosenMark("at"), chosenMark("since")].map((mark) => mark && timeOf(mark));
  return (pen, width, height) => {
    const rule = (/** @type {number} */ time, thickness = 1) =>
      pen.fillRect(Math.floor(across(time, range) * (width - thickness)), 0, thickness, height);
    pen.fillStyle = ink("--accent");
    pen.globalAlpha = marks.length > 40 ? 0.1 : 0.25;
    for (const { mark, time } of marks) if (mark.kind === "moment") rule(time);
    pen.globalAlpha = 0.1;
    if (at !== undefined && since !== undefined) {
      pen.fillRect(across(since, range) * width, 0, (across(at, range) - across(since, range)) * width, height);
    }
    pen.globalAlpha = 1;
    for (const time of [at, since]) if (time !== undefined) rule(time, 2);
    pen.fillStyle = ink("--bad");
    for (const { mark, time } of marks) if (mark.kind === "fault") rule(time, 2);
  };
}

/**
 * The sample under one pixel. Of several it is the highest, so that no peak is lost.
 * @param {number[]} timeline
 * @param {Range} range
 * @param {number} pixel
 * @param {number} width
 */
function highestUnder(timeline, { from, to }, pixel, width) {
  const sampleAt = (/** @type {number} */ x) =>
    Math.floor((from + (x * (to - from)) / width) / capture.frames_per_sample);
  const end = pixel + 1 < width ? sampleAt(pixel + 1) : Math.ceil(to / capture.frames_per_sample);
  let highest = sampleAt(pixel);
  for (let sample = highest + 1; sample < end; sample++) if (timeline[sample] > timeline[highest]) highest = sample;
  return highest;
}

/**
 * @param {Region} region
 * @param {number[]} timeline
 * @param {Range} range
 * @returns {Painter}
 */
function lanePainter(region, timeline, range) {
  const scope = scopeOf(region);
  const [paintMarks, peakTime] = [marksPainter(scope, range), timeOf(marksOf(scope)[0])];
  return (pen, width, height) => {
    const level = (/** @type {number} */ bytes) => height - 1 - (bytes / ceiling(region)) * (height - 7);
    const pixels = Math.floor(width);
    const levelAt = (/** @type {number} */ x) => level(timeline[highestUnder(timeline, range, x, pixels)] ?? 0);

    paintMarks(pen, width, height);
    pen.fillStyle = ink(scope.colour);
    let before = levelAt(0);
    for (let x = 0, right = 1; x < pixels; x = right++) {
      const y = levelAt(x);
      while (right < pixels && levelAt(right) === y) right++;
      pen.globalAlpha = 0.25;
      pen.fillRect(x, y, right - x, height - y);
      pen.globalAlpha = 1;
      pen.fillRect(x, Math.min(y, before) - 0.5, 1, Math.abs(y - before) + 1.5);
      if (right > x + 1) pen.fillRect(x, y - 0.5, right - x, 1.5);
      before = y;
    }

    pen.fillStyle = ink("--limit");
    if (region.budget) for (let x = 0; x < width; x += 7) pen.fillRect(x, Math.round(level(region.budget)), 4, 1);
    if (peakTime === undefined || region.peak === 0) return;
    Object.assign(pen, { fillStyle: ink("--card"), strokeStyle: ink(scope.colour), lineWidth: 2 });
    pen.arc(across(peakTime, range) * width, level(region.peak), 3.5, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  };
}

/**
 * @param {Region} region
 * @param {number[]} timeline
 * @param {Range} range
 */
function laneChart(region, timeline, range) {
  const [scope, perSample] = [scopeOf(region), capture.frames_per_sample];
  const marks = laneMarks(scope);
  const timeAt = (/** @type {number} */ sample) => (sample + 0.5) * perSample;
  const nearest = (/** @type {number} */ sample) => best(marks, ({ time }) => -Math.abs(time - timeAt(sample)))?.mark;
  return explore(chart("timeline track", lanePainter(region, timeline, range)), `Use of ${region.name} over time`, {
    count: timeline.length,
    first: Math.floor(range.from / perSample),
    help: `Enter chooses the nearest mark. ${ZOOM_KEYS}`,
    at: (x, _, { clientWidth }) => highestUnder(timeline, range, Math.floor(x * clientWidth), clientWidth),
    reveal: (sample) => showTime(timeAt(sample)),
    read(sample) {
      const [first, last] = sampleAround(sample * perSample);
      const moment = capture.moments.findLast(({ frame }) => frame <= last);
      const fault = capture.faults.find((it) => it.region === region.name && it.frame >= first && it.frame <= last);
      const [x, mark] = [Math.min(across(timeAt(sample), range), 1), nearest(sample)];
      /** @type {Fact[]} */
      const facts = [
        ["Peak", atLeast(region) + exact(timeline[sample])],
        ["Of budget", region.budget ? atLeast(region) + ofBudget(timeline[sample], region.budget) : null],
        ["Since", moment && `${moment.name} (${timeName(moment.frame)})`],
        ["Fault", fault?.kind],
        ["Chooses", mark && markName(mark)],
      ];
      const spots = [{ classes: "cursor", x, y: 0, width: 0, height: 1 }];
      return { title: `${region.name}, ${timeName(first, last)}`, facts, x, y: 0, spots, twins: ".track:not(.ruler)" };
    },
    pick(sample, event) {
      const mark = nearest(sample);
      if (mark) chooseMark(scope, mark, event);
    },
  });
}

/**
 * Says how high a peak was and when, and chooses it.
 * @param {Scope} scope
 */
export function peakButton(scope) {
  const [{ row, peak }, [mark]] = [scope, marksOf(scope)];
  const budget = typeof row?.budget === "number" ? ` of ${rounded(row.budget)}` : "";
  const text = el(
    "small",
    "",
    el("span", "", `peak ${atLeast(row)}${rounded(row?.peak ?? peak?.total ?? 0)}${budget}`),
    " ",
    mark.frame !== undefined && el("span", "", when(mark.frame, mark.lastFrame)),
  );
  return button(text, (event) => chooseMark(scope, mark, event), {
    classes: "link",
    pressed: chosenMark("at") === mark,
  });
}

/**
 * @param {Region} region
 * @param {Range} range
 */
export function lane(region, range) {
  const scope = scopeOf(region);
  const parts = [
    el("div", "who", regionName(scope), peakButton(scope)),
    laneChart(region, region.timeline ?? [], range),
    region.histogram && histogramChart(region, region.histogram),
  ];
  return keyed(`${region.kind} ${region.name}`, el("div", scope === chosenScope() ? "lane lit" : "lane", ...parts));
}
