// Each region's use over time, in lanes that share one axis.

/** @import { Range } from "../base/gestures.js" */
/** @import { Scope } from "../model/scopes.js" */
import { button, disclosure, zoomControls } from "../base/controls.js";
import { el, legend, section, wrapping } from "../base/dom.js";
import { commas, plural } from "../base/format.js";
import { scaled, zoomable } from "../base/gestures.js";
import { keyed } from "../base/patch.js";
import { choose, chosen } from "../base/state.js";
import { across, countsFrames, runLength, SHORTEST_RANGE, shownRange, showRange, timeName } from "../model/axis.js";
import { capture } from "../model/data.js";
import { chosenMark, markName, marksOf, timeOf } from "../model/marks.js";
import { chosenScope } from "../model/scopes.js";
import { lane } from "./lanes.js";
import { chooseMark, goToChoice } from "./names.js";
import { ruler } from "./ruler.js";
import { stackLane } from "./stack.js";

/** A run may have a thousand processes or tags, and every lane is painted again at each step of a drag. */
const LANES_AT_A_TIME = 32;

const GESTURES = "Drag across a lane, pinch, or hold Ctrl and scroll to zoom. Shift and a click compares two marks.";

/** @param {Scope} scope */
function momentList(scope) {
  const moments = marksOf(scope).filter((mark) => mark.kind === "moment");
  const omitted = capture.moments.length + capture.moments_omitted - moments.length;
  const more = omitted > 0 ? `, and ${commas(omitted)} that the recorder had no room for` : "";
  const items = () =>
    moments.map((mark) => {
      const time = mark.frame !== undefined && el("small", "", timeName(mark.frame));
      const name = el("span", "", time, wrapping(mark.key));
      const options = { classes: "link", pressed: mark === chosenMark("at") };
      return keyed(
        mark.key,
        el(
          "li",
          "",
          button(name, (event) => chooseMark(scope, mark, event), options),
        ),
      );
    });
  const title = [plural(moments.length, "moment") + more];
  return moments.length > 0 && disclosure(".moments", "moments", title, () => el("ol", "", ...items()));
}

/**
 * What is chosen, with the way to its holders, and the zoom.
 * @param {Scope | undefined} scope
 * @param {Range} range
 */
function timeToolbar(scope, range) {
  const mark = chosenMark("at");
  const share = across((mark && timeOf(mark)) ?? Number.NaN, range);
  const length = range.to - range.from;
  const name = scope && mark && `${scope.name}: ${markName(mark)}`;
  const choice =
    name && mark.census ? button(`${name} ↓`, goToChoice, { classes: "link", label: `Who held ${name}` }) : name;
  const controls = zoomControls({
    start: range.from,
    length,
    extent: runLength(),
    shortest: SHORTEST_RANGE,
    range: timeName(Math.floor(range.from), Math.ceil(range.to) - 1),
    whole: "Whole run",
    scale(factor) {
      const pivot = share >= 0 && share <= 1 ? share : 0.5;
      showRange(scaled(range, factor, pivot), pivot);
    },
    pan: (from) => showRange({ from, to: from + length }),
  });
  return el("div", "toolbar", el("span", "choice", choice), controls);
}

export function timelineSection() {
  const [scope, range] = [chosenScope(), shownRange()];
  const timed = capture.frames > 0 ? capture.regions.filter((region) => region.timeline?.length) : [];
  const stack =
    scope &&
    runLength() > 0 &&
    stackLane(
      scope,
      range,
      timed.some((it) => it === scope.row),
    );
  const moments = scope && momentList(scope);
  if (timed.length === 0 && !stack)
    return moments ? section("time", "Moments", "", el("div", "card footer", moments)) : null;

  const hasHistograms = timed.some((region) => region.histogram);
  const scale = el(
    "div",
    "lane header",
    el("span", "", countsFrames() ? "Frame" : "Milliseconds"),
    ruler(scope, range, hasHistograms),
    hasHistograms && el("span", "", "Frames by their peak"),
  );
  const kinds = new Set(scope && marksOf(scope).flatMap((mark) => (timeOf(mark) === undefined ? [] : mark.kind)));
  /** @type {[string, string, boolean][]} */
  const keys = [
    ["limit", "budget", timed.some((region) => region.budget)],
    ["summit", "peak", timed.length > 0],
    ["moment", "moment", kinds.has("moment")],
    ["fault", "fault", kinds.has("fault")],
    ["picked", "chosen", true],
  ];
  const key = legend(
    ...keys.flatMap(([classes, text, isUsed]) => (isUsed ? [/** @type {[string, string]} */ ([classes, text])] : [])),
  );
  const mostLanes = Number(chosen(".lanes")) || LANES_AT_A_TIME;
  const moreLanes = () => choose({ ".lanes": mostLanes + LANES_AT_A_TIME });
  const card = el(
    "div",
    hasHistograms ? "card with-histograms" : "card",
    el("div", "sticky", timeToolbar(scope, range), scale),
    ...timed.filter((region, index) => index < mostLanes || region === scope?.row).map((region) => lane(region, range)),
    timed.length > LANES_AT_A_TIME &&
      el(
        "div",
        "tally",
        `${Math.min(mostLanes, timed.length)} of ${plural(timed.length, "lane")}`,
        button("Show more", moreLanes, { idle: timed.length <= mostLanes }),
      ),
    stack || null,
    el("div", "footer", el("div", "caption", key, el("small", "", GESTURES)), moments),
  );
  zoomable(card, { tracks: ".track", ruler: ".ruler" }, range, showRange);

  const [perSample, unit] = [capture.frames_per_sample, countsFrames() ? "frame" : "millisecond"];
  const each = perSample > 1 ? `every ${plural(perSample, unit)}` : `each ${unit}`;
  return section("time", "Over time", timed.length > 0 ? `The highest use in ${each}.` : "", card);
}
