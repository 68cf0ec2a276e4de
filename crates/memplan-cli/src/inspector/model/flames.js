// A selection's backtraces as a tree of boxes, from the outermost caller in or from the innermost callee out.
// A box's children are worked out only when they are asked for, so what is too narrow to draw costs little.

/** @import { Frame, Tree } from "./data.js" */
/** @import { Group } from "./owners.js" */
/** @import { Selection } from "./selection.js" */
import { cached, remembered } from "../base/state.js";
import { holders } from "./owners.js";

/** @typedef {"whole" | "folded"} Depth */

/**
 * The root has no frame, and -1 in its place. `start` is where the search for its children begins.
 * @typedef {{frame: number, bytes: number, blocks: number, start: number, children: Box[]?}} Box
 */

/** @typedef {{root: Box, childrenOf: (box: Box) => Box[]}} Flame */

/**
 * The distinct backtraces that hold anything, or in a comparison have grown, by the nodes at which they end.
 * @param {Selection} selection
 * @param {Depth} depth
 * @param {Group} [group] takes only these owners
 */
export function weighed({ owned, bytes, blocks, before }, depth, group) {
  const [ends, ids] = [owned.owners[depth], group && owned.owners[group.by]];
  const size = holders()[depth].steps.length;
  const [bytesAt, blocksAt] = [new Float64Array(size), new Float64Array(size)];
  for (let owner = 0; owner < ends.length; owner++) {
    if (ids && ids[owner] !== group?.id) continue;
    bytesAt[ends[owner]] += before ? bytes[owner] - before.bytes[owner] : bytes[owner];
    if (blocks && !before) blocksAt[ends[owner]] += blocks[owner];
  }
  const nodes = [];
  for (let node = 1; node < size; node++) if (bytesAt[node] > 0 || blocksAt[node] > 0) nodes.push(node);
  return { nodes, bytesAt, blocksAt };
}

/** @typedef {ReturnType<typeof weighed>} Weights */

const weightsOf = remembered((/** @type {Selection} */ selection, /** @type {Depth} */ depth) =>
  weighed(selection, depth),
);

const childLinks = cached((/** @type {Tree} */ { steps }) => {
  const [firstChild, nextSibling] = [new Int32Array(steps.length), new Int32Array(steps.length)];
  for (let node = 1; node < steps.length; node++) {
    nextSibling[node] = firstChild[node - steps[node]];
    firstChild[node - steps[node]] = node;
  }
  return { firstChild, nextSibling };
});

/** @type {(tree: Tree, weights: Weights) => Flame} */
function callersFirst(tree, { nodes, bytesAt, blocksAt }) {
  const { steps, frames } = tree;
  const { firstChild, nextSibling } = childLinks(tree);
  const [bytes, blocks] = [new Float64Array(steps.length), new Float64Array(steps.length)];
  for (const node of nodes) {
    bytes[node] = bytesAt[node];
    blocks[node] = blocksAt[node];
  }
  for (let node = steps.length - 1; node > 0; node--) {
    bytes[node - steps[node]] += bytes[node];
    blocks[node - steps[node]] += blocks[node];
  }
  /** @type {(node: number) => Box} */
  const boxOf = (node) => ({
    frame: node ? frames[node] : -1,
    bytes: bytes[node],
    blocks: blocks[node],
    start: node,
    children: null,
  });

  /** @param {number} node */
  function split(node) {
    const children = [];
    for (let child = firstChild[node]; child; child = nextSibling[child]) if (bytes[child]) children.push(boxOf(child));
    return children;
  }
  return { root: boxOf(0), childrenOf: (box) => (box.children ??= split(box.start)) };
}

/** @type {(tree: Tree, weights: Weights) => Flame} */
function calleesFirst({ steps, frames }, { nodes, bytesAt, blocksAt }) {
  // A box has a linked list of backtraces, each with the node that it has got to. Making its children moves each on to
  // its caller and into a child's list, which is safe because that is done only once.
  const reached = Int32Array.from(nodes);
  const next = new Int32Array(nodes.length);
  const [bytes, blocks] = [new Float64Array(nodes.length), new Float64Array(nodes.length)];
  /** @type {Box} */
  const root = { frame: -1, bytes: 0, blocks: 0, start: nodes.length - 1, children: null };
  for (let index = 0; index < nodes.length; index++) {
    next[index] = index - 1;
    bytes[index] = bytesAt[nodes[index]];
    blocks[index] = blocksAt[nodes[index]];
    root.bytes += bytes[index];
    root.blocks += blocks[index];
  }
  /** By frame, while one box is being split. @type {(Box | null)[]} */
  const boxes = Array(holders().frames.length).fill(null);

  /** @param {number} start */
  function split(start) {
    const children = [];
    for (let index = start, after = 0; index >= 0; index = after) {
      const node = reached[index];
      after = next[index];
      if (node === 0) continue;
      let box = boxes[frames[node]];
      if (!box) {
        box = boxes[frames[node]] = { frame: frames[node], bytes: 0, blocks: 0, start: -1, children: null };
        children.push(box);
      }
      reached[index] = node - steps[node];
      next[index] = box.start;
      box.start = index;
      box.bytes += bytes[index];
      box.blocks += blocks[index];
    }
    for (const { frame } of children) boxes[frame] = null;
    return children;
  }
  return { root, childrenOf: (box) => (box.children ??= split(box.start)) };
}

export const flameOf = remembered(
  (/** @type {Selection} */ selection, /** @type {Depth} */ depth, /** @type {boolean} */ isCalleesFirst) =>
    (isCalleesFirst ? calleesFirst : callersFirst)(holders()[depth], weightsOf(selection, depth)),
);

/**
 * The bytes whose backtraces have any of some frames. A backtrace with two of them counts once.
 * @param {Selection} selection
 * @param {Depth} depth
 * @param {boolean[]} isWanted by frame
 */
export function bytesThrough(selection, depth, isWanted) {
  const { steps, frames } = holders()[depth];
  const { nodes, bytesAt } = weightsOf(selection, depth);
  const passes = new Uint8Array(steps.length);
  for (let node = 1; node < steps.length; node++)
    passes[node] = isWanted[frames[node]] ? 1 : passes[node - steps[node]];
  return nodes.reduce((total, node) => total + passes[node] * bytesAt[node], 0);
}

/**
 * The frames of the backtrace that ends at a node, from the innermost out.
 * @param {Depth} depth
 * @param {number} end
 */
export function framesFrom(depth, end) {
  const { steps, frames } = holders()[depth];
  const found = [];
  for (let node = end; node > 0; node -= steps[node]) found.push(frames[node]);
  return found;
}

/**
 * A short name for a frame that is the same in every capture, so that a long path of them fits in the address.
 * @param {Frame} frame
 */
export function frameToken({ full }) {
  let hash = 0;
  for (let at = 0; at < full.length; at++) hash = (Math.imul(hash, 31) + full.charCodeAt(at)) >>> 0;
  return hash.toString(36);
}
