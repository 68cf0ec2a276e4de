// The largest owners of the chosen region, stacked over time. A leak is a wedge.

/** @import { Range } from "../base/gestures.js" */
/** @import { Layer } from "../model/history.js" */
/** @import { Scope } from "../model/scopes.js" */
import { chart, explore } from "../base/chart.js";
import { button } from "../base/controls.js";
import { code, el, swatch } from "../base/dom.js";
import { exact, percent, plural, rounded } from "../base/format.js";
import { best, clamp, lastUpTo } from "../base/numbers.js";
import { keyed } from "../base/patch.js";
import { ink } from "../base/theme.js";
import { across, showTime, when } from "../model/axis.js";
import { data } from "../model/data.js";
import { historyOf } from "../model/history.js";
import { chosenGrouping, chosenOwner, groupKey, groupName, shortName } from "../model/owners.js";
import { marksPainter, peakButton, ZOOM_KEYS } from "./lanes.js";
import { regionName, showOwner } from "./names.js";

/** The share of the picture's height that the highest sample fills. */
const STACK_HEIGHT = 0.88;

const layerName = (/** @type {Layer} */ { group }) => (group ? groupName(group) : "all the rest");

/**
 * @param {Scope} scope
 * @param {Range} range
 * @param {boolean} hasLane whether the scope has a lane of its own too
 */
export function stackLane(scope, range, hasLane) {
  const history = historyOf(scope, chosenGrouping(scope));
  if (!history) return null;
  const { times, totals, layers } = history;
  /** The bottom of each layer in each sample, and then the top of the last. */
  const edges = [times.map(() => 0)];
  for (const { bytes } of layers) edges.push(bytes.map((size, sample) => size + edges[edges.length - 1][sample]));
  const highest = Math.max(...edges[layers.length]);
  const down = (/** @type {number} */ bytes) => 1 - (STACK_HEIGHT * bytes) / highest;

  const owner = chosenOwner()?.group;
  const lit = layers.find(({ group }) => group && group.by === owner?.by && group.id === owner.id);
  const [paintMarks, topLabel] = [marksPainter(scope, range), rounded(highest)];
  const picture = chart("stack track", (pen, width, height) => {
    layers.forEach((layer, index) => {
      const corner = (/** @type {number} */ edge, /** @type {number} */ sample) =>
        pen.lineTo(across(times[sample], range) * width, down(edges[edge][sample]) * height);
      pen.beginPath();
      for (let sample = 0; sample < times.length; sample++) corner(index, sample);
      for (let sample = times.length - 1; sample >= 0; sample--) corner(index + 1, sample);
      Object.assign(pen, { fillStyle: ink(layer.colour), globalAlpha: lit && lit !== layer ? 0.25 : 0.8 }).fill();
    });
    Object.assign(pen, { fillStyle: ink("--muted"), globalAlpha: 1 }).fillText(topLabel, 5, down(highest) * height - 4);
    pen.fillStyle = ink("--line");
    pen.fillRect(0, down(highest) * height - 1, width, 1);
    paintMarks(pen, width, height);
  });

  /** @param {Layer} layer */
  const pick = ({ group, bytes }) =>
    group && showOwner(scope, group, bytes[bytes.length - 1] > bytes[0] ? "end" : undefined);
  const split = (/** @type {number} */ item) => [Math.floor(item / times.length), item % times.length];
  explore(picture, `The largest owners of ${scope.name} over time`, {
    count: layers.length * times.length,
    first: Math.max(
      lastUpTo(times, (time) => time, range.from),
      0,
    ),
    help: `Up and down change the owner, and Enter shows it. ${ZOOM_KEYS}`,
    at(x, y) {
      const time = range.from + x * (range.to - range.from);
      const left = clamp(
        lastUpTo(times, (it) => it, time),
        0,
        times.length - 2,
      );
      const share = clamp((time - times[left]) / (times[left + 1] - times[left] || 1), 0, 1);
      const edgeAt = (/** @type {number} */ edge) =>
        down((1 - share) * edges[edge][left] + share * edges[edge][left + 1]);
      // Outside every layer it is the nearest that has an owner, so that a thin one need not be hit exactly.
      const layer = best([...layers.keys()], (it) => {
        const distance = Math.max(y - edgeAt(it), edgeAt(it + 1) - y, 0);
        return edgeAt(it) === edgeAt(it + 1) || (distance > 0 && !layers[it].group) ? -2 : -distance;
      });
      return (layer ?? 0) * times.length + left + Math.round(share);
    },
    step(key, item) {
      const [layer, sample] = split(item);
      const next = { ArrowUp: layer + 1, ArrowDown: layer - 1, Home: layer, End: layer }[key];
      const edge = { Home: 0, End: times.length - 1 }[key] ?? sample;
      return next === undefined ? undefined : clamp(next, 0, layers.length - 1) * times.length + edge;
    },
    reveal: (item) => showTime(times[split(item)[1]]),
    read(item) {
      const [layer, sample] = split(item);
      const [x, y] = [clamp(across(times[sample], range), 0, 1), down(edges[layer + 1][sample])];
      const bytes = layers[layer].bytes[sample];
      return {
        title: layerName(layers[layer]),
        facts: [
          [`Held ${when(Math.round(times[sample]))}`, (scope.owned?.estimated ? "about " : "") + exact(bytes)],
          [`Of ${exact(totals[sample])}`, percent(bytes, totals[sample])],
        ],
        x,
        y,
        spots: [
          { classes: "cursor", x, y: 0, width: 0, height: 1 },
          { classes: "outline", x, y, width: 0, height: down(edges[layer][sample]) - y },
        ],
      };
    },
    pick: (item) => pick(layers[split(item)[0]]),
  });

  const entries = layers.toReversed().map((layer) => {
    const name = el(
      "span",
      "entry",
      swatch(layer.colour),
      layer.group ? code(shortName(layer.group)) : layerName(layer),
    );
    const entry = layer.group ? button(name, () => pick(layer), { classes: "link", pressed: layer === lit }) : name;
    return keyed(layer.group ? groupKey(layer.group) : "", el("li", "", entry));
  });
  const caveat = scope.owned?.estimated ? data.words.estimates : "";
  const who = el(
    "div",
    "who",
    regionName(scope),
    !hasLane && peakButton(scope),
    el("small", "", `Its largest owners${caveat} in ${plural(times.length, "sample")}, which may miss the peak.`),
  );
  return keyed("stack", el("div", "lane stacked", who, picture, el("ul", "legend layers", ...entries)));
}
