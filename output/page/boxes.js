/*
 * The boxes of a flame graph. A box merges the tree's nodes that have one path of functions, and
 * its children are worked out only when it is wide enough to be seen. So the cost of a graph, even
 * an inverted one, follows what is on the screen.
 */
import { KINDS } from "page/tree.js";

/** @import { Tree, Weights } from "page/tree.js" */

/**
 * @typedef {object} Box
 * @property {number} function which tells siblings apart
 * @property {number} kind that which has most of its weight, as a function may be both inlined and called
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number[]} sums one for each quantity of the weights
 * @property {number[]} members pairs: a node of the tree that is merged into this box, and the node
 *   whose weight counts for it. They differ only in an inverted graph, where the second is the leaf
 * @property {Box[] | null} children
 */

/**
 * A place in a row, in pixels. One without a box stands for those that are too `narrow` to draw.
 * @typedef {{box: Box | null, x: number, width: number, narrow?: Box[]}} Cell
 */

const NARROWEST_PX = 1.5;

export class Boxes {
  /**
   * @param {Tree} tree
   * @param {Weights} weights
   * @param {boolean} inverted
   */
  constructor(tree, weights, inverted) {
    this.tree = tree;
    this.inverted = inverted;
    this.quantities = inverted ? weights.self : weights.total;
    /** @type {Box} */
    this.root = {
      function: 0, kind: KINDS.indexOf("marker"), parent: null, depth: 0,
      sums: weights.total.map((total) => total[0]), members: [0, 0], children: null,
    };
  }

  /**
   * Call `visit` with each member of the row under `box`.
   * @param {Pick<Box, "members" | "depth">} box
   * @param {(node: number, weighed: number) => void} visit
   */
  #eachBelow({ members, depth }, visit) {
    const { parent, end, size } = this.tree;
    const weight = this.quantities[0];
    if (this.inverted && depth === 0) {
      for (let node = 1; node < size; node++) if (weight[node] > 0) visit(node, node);
      return;
    }
    for (let i = 0; i < members.length; i += 2) {
      const node = members[i];
      if (this.inverted) {
        if (parent[node] > 0) visit(parent[node], members[i + 1]);
        continue;
      }
      for (let child = node + 1; child < end[node]; child = end[child])
        if (weight[child] > 0) visit(child, child);
    }
  }

  /** @param {Box} box */
  #mainKind({ members, kind }) {
    if (members.length === 2) return kind;
    const weights = KINDS.map(() => 0);
    for (let i = 0; i < members.length; i += 2) weights[this.tree.kind[members[i]]] += this.quantities[0][members[i + 1]];
    return weights.indexOf(Math.max(...weights));
  }

  /**
   * By name, so that a function keeps its place as the selection changes; inverted, widest first.
   * @param {Box} box
   */
  childrenOf(box) {
    if (box.children) return box.children;
    const { tree, quantities } = this;
    /** @type {Map<number, Box>} */
    const byFunction = new Map();
    this.#eachBelow(box, (node, weighed) => {
      let child = byFunction.get(tree.function[node]);
      if (!child) {
        child = {
          function: tree.function[node], kind: tree.kind[node], parent: box,
          depth: box.depth + 1, sums: quantities.map(() => 0), members: [], children: null,
        };
        byFunction.set(child.function, child);
      }
      child.members.push(node, weighed);
      for (let i = 0; i < quantities.length; i++) child.sums[i] += quantities[i][weighed];
    });
    for (const child of byFunction.values()) child.kind = this.#mainKind(child);
    box.members = [];
    box.children = [...byFunction.values()].sort(this.inverted
      ? (a, b) => b.sums[0] - a.sums[0]
      : (a, b) => (tree.names[a.function] < tree.names[b.function] ? -1 : 1));
    return box.children;
  }

  /**
   * The nodes that a box merges, each with its weight. They are found again, since boxes do not keep them.
   * @param {Box} box
   * @returns {[node: number, weight: number][]}
   */
  nodesOf(box) {
    let members = [0, 0];
    for (const { function: id, depth } of lineage(box).slice(1)) {
      const above = { members, depth: depth - 1 };
      members = [];
      this.#eachBelow(above, (node, weighed) => this.tree.function[node] === id && members.push(node, weighed));
    }
    return Array.from({ length: members.length / 2 }, (_, i) => [members[2 * i], this.quantities[0][members[2 * i + 1]]]);
  }

  /**
   * The box at the end of `path`, or as far along it as there is one.
   * @param {number[]} path of functions
   */
  find(path) {
    let box = this.root;
    for (const id of path) {
      const child = this.childrenOf(box).find((candidate) => candidate.function === id);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * The rows of the graph when `zoomed` is `width` pixels wide.
   * @param {Box} zoomed
   * @param {number} width
   */
  layOut(zoomed, width) {
    /** @type {Cell[][]} */
    const rows = lineage(zoomed).map((box) => [{ box, x: 0, width }]);
    const scale = width / zoomed.sums[0];
    for (;;) {
      /** @type {Cell[]} */
      const row = [];
      for (const { box, x } of rows[rows.length - 1])
        if (box) place(this.childrenOf(box), x, scale, row);
      if (row.length === 0) return rows;
      rows.push(row);
    }
  }
}

/**
 * Add siblings to a row, from `x` on. The narrow ones go last as one cell, since a gap in their
 * place would read as the parent's own time.
 * @param {Box[]} siblings
 * @param {number} x
 * @param {number} scale
 * @param {Cell[]} row
 */
function place(siblings, x, scale, row) {
  const narrow = [];
  for (const box of siblings) {
    const width = box.sums[0] * scale;
    if (width < NARROWEST_PX) {
      narrow.push(box);
      continue;
    }
    row.push({ box, x, width });
    x += width;
  }
  if (narrow.length > 0) row.push({ box: null, x, width: narrow.reduce((sum, box) => sum + box.sums[0], 0) * scale, narrow });
}

/**
 * The boxes from the root to `box`.
 * @param {Box} box
 */
export function lineage(box) {
  const boxes = [box];
  for (let above = box.parent; above; above = above.parent) boxes.push(above);
  return boxes.reverse();
}
