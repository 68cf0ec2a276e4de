// How many frames peaked at each size.

/** @import { Histogram, Region } from "../model/capture.js" */
import { chart, explore } from "../base/chart.js";
import { commas, exact, percent, rounded } from "../base/format.js";
import { sum } from "../base/numbers.js";
import { ink } from "../base/theme.js";
import { atLeast, ceiling } from "../model/capture.js";
import { scopeOf } from "../model/scopes.js";

const MOST_BARS = 40;

/**
 * The bins from zero to the budget, joined with their neighbours until each is wide enough to point at.
 * @param {Histogram} histogram
 * @param {number} top
 */
function barsOf({ bin_size, frames }, top) {
  const binSize = Math.max(bin_size, 1);
  const bins = Math.max(frames.length, Math.ceil(top / binSize));
  const joined = Math.ceil(bins / MOST_BARS);
  const counts = Array.from({ length: Math.ceil(bins / joined) }, (_, bar) =>
    sum(frames.slice(bar * joined, (bar + 1) * joined), (count) => count),
  );
  return { counts, barSize: binSize * joined };
}

/**
 * @param {Region} region
 * @param {Histogram} histogram
 */
export function histogramChart(region, histogram) {
  const { counts, barSize } = barsOf(histogram, ceiling(region));
  const total = sum(counts, (count) => count);
  const tallest = Math.max(...counts);

  const topLabel = rounded(region.budget ?? counts.length * barSize);

  const picture = chart("histogram", (pen, width, height) => {
    const step = width / counts.length;
    pen.fillStyle = ink(scopeOf(region).colour);
    counts.forEach((count, bar) => {
      // One frame in a million is the one that sets the budget, so no bar is too short to see.
      const rise = count && Math.max(2, (count / tallest) * (height - 16));
      pen.fillRect(bar * step, height - rise, step - 1, rise);
    });
    pen.fillStyle = ink("--muted");
    pen.fillText("0", 3, 11);
    pen.textAlign = "right";
    const budgetX = Math.min(((region.budget ?? Infinity) / barSize) * step, width - 1);
    pen.fillText(topLabel, Math.max(budgetX - 4, 90), 11);
    pen.fillStyle = ink("--limit");
    if (region.budget) for (let y = 0; y < height; y += 7) pen.fillRect(Math.floor(budgetX), y, 1, 4);
  });

  return explore(picture, `Per-frame peaks of ${region.name}`, {
    count: counts.length,
    at: (x) => Math.floor(x * counts.length),
    read: (bar) => ({
      title: region.name,
      facts: [
        ["Peak", `${atLeast(region)}${commas(bar * barSize)} to ${exact((bar + 1) * barSize - 1)}`],
        ["Frames", `${commas(counts[bar])} (${percent(counts[bar], total)})`],
      ],
      x: (bar + 0.5) / counts.length,
      y: 0,
      spots: [{ classes: "band", x: bar / counts.length, y: 0, width: 1 / counts.length, height: 1 }],
    }),
  });
}
