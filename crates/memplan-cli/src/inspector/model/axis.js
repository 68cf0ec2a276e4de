// The run's time: frames, or milliseconds under `memplan run` and for a program that marks no frames.

/** @import { Range } from "../base/gestures.js" */
/** @import { Data, Owned } from "./data.js" */
import { commas } from "../base/format.js";
import { clamp } from "../base/numbers.js";
import { cached, choose, chosen } from "../base/state.js";
import { capture, data } from "./data.js";

/** The fewest frames that fill the timeline. */
export const SHORTEST_RANGE = 8;

const lengthOf = cached((/** @type {Data} */ { capture, holders }) => {
  const { frames, frames_per_sample: perSample, regions } = capture;
  if (frames === 0) return Math.max(0, ...(holders?.regions ?? []).map((it) => Math.ceil(sampleTimes(it).at(-1) ?? 0)));
  // A timeline's last sample may be of a frame that never ended.
  return regions.some((region) => ((region.timeline?.length ?? 0) - 1) * perSample >= frames) ? frames + 1 : frames;
});

export function runLength() {
  return lengthOf(data);
}

export function countsFrames() {
  return capture.frames > 0 && !capture.process;
}

/**
 * When each sample of a region's history was taken. There are none if its clock is not that of the axis.
 * @param {Owned} owned
 */
export function sampleTimes({ history }) {
  if (history?.clock !== (countsFrames() ? "frames" : "microseconds")) return [];
  return history.samples.map(({ at }) => (countsFrames() ? at : at / 1000));
}

/**
 * `frame 50`, `frames 48 to 51` or `50 ms`.
 * @param {number} first
 * @param {number} [last]
 */
export function timeName(first, last = first) {
  const numbers = last > first ? `${commas(first)} to ${commas(last)}` : commas(first);
  return countsFrames() ? `frame${last > first ? "s" : ""} ${numbers}` : `${numbers} ms`;
}

/**
 * `in frame 50` or `at 50 ms`.
 * @param {number} first
 * @param {number} [last]
 */
export function when(first, last = first) {
  return `${countsFrames() ? "in" : "at"} ${timeName(first, last)}`;
}

/**
 * The first and last frame of the sample of a timeline that has this one.
 * @param {number} frame
 * @returns {[number, number]}
 */
export function sampleAround(frame) {
  const first = frame - (frame % capture.frames_per_sample);
  return [first, Math.max(first, Math.min(first + capture.frames_per_sample, capture.frames) - 1)];
}

/**
 * The nearest range that lies in the run, and is not too short.
 * @param {Range} range
 * @param {number} share the place in it that stays still
 */
function fitted({ from, to }, share) {
  const whole = runLength();
  if (!(to - from < whole)) return { from: 0, to: whole };
  const length = Math.min(Math.max(to - from, SHORTEST_RANGE), whole);
  const start = clamp(from + share * (to - from - length), 0, whole - length);
  return { from: start, to: start + length };
}

/** The part of the run that the timeline shows. */
export function shownRange() {
  return fitted({ from: Number(chosen("from")), to: Number(chosen("to") || Infinity) }, 0);
}

/**
 * @param {Range} range
 * @param {number} [share] the place in it that stays still
 */
export function showRange(range, share = 0.5) {
  const { from, to } = fitted(range, share);
  const isPart = to - from < runLength();
  choose({ from: isPart && Number(from.toFixed(2)), to: isPart && Number(to.toFixed(2)) });
}

/**
 * Pans, if it must, so that this time is shown.
 * @param {number} time
 */
export function showTime(time) {
  const { from, to } = shownRange();
  if (time < from || time > to) showRange({ from: time - (to - from) / 2, to: time + (to - from) / 2 });
}

/**
 * How far across the timeline a time is. It is outside 0 to 1 if that is not shown.
 * @param {number} time
 * @param {Range} range
 */
export function across(time, { from, to }) {
  return (time - from) / (to - from);
}
