// The capture, as docs/capture-format.md defines it, and what follows from one of its regions.

/**
 * @typedef {object} Capture
 * @property {string} program
 * @property {boolean} checked
 * @property {string} ending
 * @property {{status?: number?, signal?: number?, canaries: boolean, needs?: number?}?} [process]
 * @property {MemoryMap?} [map]
 * @property {MemoryMap[]} [other_maps]
 * @property {number} frames
 * @property {number} frames_per_sample
 * @property {Region[]} regions
 * @property {{frame: number, name: string}[]} moments
 * @property {number} moments_omitted
 * @property {Fault[]} faults
 * @property {number} faults_omitted
 */

/**
 * @typedef {object} Region
 * @property {string} name
 * @property {string} kind
 * @property {number?} [budget]
 * @property {number} used
 * @property {number} peak
 * @property {number} failures
 * @property {number?} [soft_budget]
 * @property {number?} [peak_frame]
 * @property {boolean?} [peak_is_lower_bound]
 * @property {number?} [slot_size]
 * @property {number?} [high_water]
 * @property {{last: number, most: number}?} [frame_allocations]
 * @property {{map?: number, start: number, size: number, allowance: number, align: number, pinned: boolean}?} [placement]
 * @property {number[]?} [timeline]
 * @property {Histogram?} [histogram]
 * @property {Site[]?} [sites]
 * @property {Layout?} [layout]
 * @property {Slot[]?} [slots]
 */

/**
 * @typedef {object} Fault
 * @property {string} kind
 * @property {number} frame
 * @property {string} region
 * @property {boolean} fatal
 * @property {string} message
 * @property {string?} [site]
 * @property {number?} [requested]
 * @property {number?} [offset]
 * @property {Layout?} [layout]
 */

/** @typedef {{name: string, origin: number, total: number}} MemoryMap */
/** @typedef {{bin_size: number, frames: number[]}} Histogram */
/** @typedef {{site: string?, peak: number, allocations: number, bytes: number, blocks: number}} Site */
/** @typedef {{site?: string?, tag?: string?}} Owner */
/** @typedef {[offset: number, size: number, owner?: number | null, frame?: number | null]} Block */
/** @typedef {{blocks: Block[], owners?: Owner[] | null, omitted: number}} Layout */
/** @typedef {{capacity: number, game?: string?, erasures: number, groups: Group[]}} Slot */
/** @typedef {{name: string, first: number, count: number, tiles: string[]}} Group */

/**
 * Whether it matters what is left in a region. An arena or a stack lets go of everything at once.
 * @param {Region} region
 */
export function freesOneByOne(region) {
  return ["heap", "pool", "gpu-heap"].includes(region.kind);
}

/**
 * The most that a picture of a region must have room for.
 * @param {Region} region
 */
export function ceiling(region) {
  return Math.max(region.budget ?? 0, region.peak, 1);
}

/**
 * Whether a region needed more than its budget.
 * @param {Region} region
 */
export function isBlown(region) {
  return region.failures > 0 || region.peak > (region.budget ?? Infinity);
}

/**
 * What goes before a peak that may have been higher.
 * @param {Region | undefined} region
 */
export function atLeast(region) {
  return region?.peak_is_lower_bound ? "≥ " : "";
}
