// What the command gives the page. The Rust in `data` makes it, and says what each field means.

/** @import { Capture } from "./capture.js" */

/**
 * @typedef {object} Data
 * @property {Capture} capture
 * @property {Run} run
 * @property {Tile[]} tiles
 * @property {Holders?} holders
 * @property {Words} words
 * @property {Comparison?} [changes]
 */

/**
 * @typedef {object} Run
 * @property {string} summary
 * @property {string?} summary_if_changing
 * @property {boolean} went_wrong
 * @property {{text: string, tone: string}[]} verdicts
 * @property {string[]} gaps
 * @property {string?} no_owners
 * @property {string} held_title
 * @property {{heading: string, parts: [string, number][], conclusion: string}?} resident
 */

/**
 * @typedef {object} Holders
 * @property {boolean} has_backtraces
 * @property {Frame[]} frames
 * @property {(string | null)[]} names
 * @property {Tree} whole
 * @property {Tree} folded
 * @property {Owned[]} regions
 * @property {string[]} notes
 * @property {string} cost
 */

/**
 * A region that has owners.
 * @typedef {object} Owned
 * @property {string} name
 * @property {string} kind
 * @property {boolean} global
 * @property {boolean} estimated
 * @property {Record<"site" | "package" | "through" | "tag" | "stretch" | "cut" | "whole" | "folded", number[]>} owners
 * @property {Census[]} censuses
 * @property {{name: string, peak: Census}[]} tags
 * @property {{clock: string, samples: {at: number, total: number, held: number[]}[]}?} history
 * @property {Findings?} findings
 * @property {Grown[]?} [grown]
 */

/**
 * @typedef {object} Findings
 * @property {string?} no_growth
 * @property {{site: string, summary: string, whereabouts: string, span: string}[]} growing
 * @property {number} more_growing
 * @property {string} churn
 * @property {string?} each
 * @property {{site: string, through: string?, figures: string[]}[]} busy
 * @property {number} more_busy
 */

/**
 * @typedef {object} Words
 * @property {string} no_package
 * @property {string} no_tag
 * @property {string} no_site
 * @property {string} estimates
 * @property {string[][]} remainders
 * @property {string} made_after
 * @property {string} made_between
 */

/**
 * @typedef {object} Comparison
 * @property {string[]} sentences
 * @property {{title: string, headings: string[], rows: {cells: string[], link: Link?}[], more: number}[]} tables
 * @property {string[]} notes
 */

/** @typedef {{label: string, value: string | number, detail: string, tone: string, link: Link?}} Tile */
/** @typedef {{region: string, kind: string, at: string, site: string?}} Link */
/** @typedef {{full: string, location: string, function?: string, site?: string, package?: string, role: string?}} Frame */
/** @typedef {{steps: number[], frames: number[]}} Tree */
/** @typedef {{kind: string, name?: string, title: string, frame: number, total: number, held: number[]}} Census */
/** @typedef {[owner: number, oldPeak: number, newPeak: number, oldEnd: number, newEnd: number]} Grown */

/** @type {Data} */
export let data;

/** @type {Capture} */
export let capture;

/** @param {Data} fresh */
export function loadData(fresh) {
  data = fresh;
  capture = fresh.capture;
}

/**
 * Calls `visit` for each owner in a census.
 * @param {number[]} held
 * @param {(owner: number, bytes: number, blocks: number) => void} visit
 */
export function eachHeld(held, visit) {
  for (let at = 0, owner = 0; at < held.length; at += 3) {
    owner += held[at];
    visit(owner, held[at + 1], held[at + 2]);
  }
}

/**
 * The row for what the owners leave of a total.
 * @param {number} bytes
 * @param {boolean} isEstimated
 */
export function remainderLabel(bytes, isEstimated) {
  return data.words.remainders[Number(bytes < 0)][Number(isEstimated)];
}
