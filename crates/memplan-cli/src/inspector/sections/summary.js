// How the run ended, and the few figures to read before any picture.

/** @import { Tile } from "../model/data.js" */
import { button } from "../base/controls.js";
import { absent, amount, el, noteList, sentence, wrapping } from "../base/dom.js";
import { rounded } from "../base/format.js";
import { keyed } from "../base/patch.js";
import { chosen } from "../base/state.js";
import { isChanging } from "../live.js";
import { capture, data } from "../model/data.js";
import { followLink } from "./names.js";

export function waitingSection() {
  const reason =
    chosen(".live") === "stopped"
      ? "The watcher has stopped. This page carries on when `memplan watch` serves this address again."
      : "The game has not written a capture yet. This page shows it as soon as it does.";
  return Object.assign(el("section", "", absent(sentence(reason))), { id: "run" });
}

export function runSection() {
  const { summary, summary_if_changing: ifChanging, went_wrong, verdicts } = data.run;
  const running = isChanging() && ifChanging;
  const outcome = el(
    "p",
    went_wrong && !running ? "outcome bad" : "outcome",
    el("b", "", wrapping(capture.program)),
    `: ${running || summary}`,
  );
  const lines = verdicts.map(({ text, tone }) => el("p", `verdict ${tone}`, sentence(text)));
  return Object.assign(el("section", "", outcome, ...lines), { id: "run" });
}

/** @param {Tile} tile */
function summaryTile({ label, value, detail, tone, link }) {
  const figure = typeof value === "string" ? wrapping(value) : link ? rounded(value) : amount(value);
  const parts = [el("span", "", label), el("b", "", figure), el("small", "", wrapping(detail))];
  const classes = `card tile ${tone}`;
  const box = link ? button(null, () => followLink(link), { classes }) : el("div", classes);
  box.append(...parts);
  return keyed(label, box);
}

export function summarySection() {
  const tiles = el("div", "tiles", ...data.tiles.map(summaryTile));
  return Object.assign(el("section", "", tiles, noteList(data.run.gaps)), { id: "summary", ariaLabel: "Summary" });
}
