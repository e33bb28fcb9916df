/* The boxes of the flame graph that the search finds, and stepping through them. */
import { lineage } from "page/boxes.js";
import { byId, onKey } from "page/dom.js";
import { escapePattern } from "page/patterns.js";
import * as state from "page/state.js";
import { count, counted } from "page/units.js";

/** @import { Box, Boxes } from "page/boxes.js" */

/** As the zoom: the widest match, whichever that is. */
export const WIDEST_MATCH = "match";
const MAX_STACKS = 2000;

/**
 * Show the flame graph, zoomed to a function.
 * @param {string} name
 */
export function findInGraph(name) {
  state.set({ view: "", zoom: WIDEST_MATCH, search: `^${escapePattern(name)}$` });
}

/**
 * The nodes whose weights make up the matches. An inverted graph has those of the leaves below them.
 * @param {Boxes} boxes
 * @param {boolean[]} matches by function
 */
function weighedNodes({ tree, inverted, quantities: [weight] }, matches) {
  const nodes = [];
  for (const outermost of tree.matchingNodes(matches))
    for (let node = outermost; node < (inverted ? tree.end[outermost] : outermost + 1); node++)
      if (weight[node] > 0) nodes.push(node);
  return nodes.sort((a, b) => weight[b] - weight[a]);
}

/**
 * The box of a node, or in an inverted graph, that of the first match from the node outwards.
 * @param {Boxes} boxes
 * @param {boolean[]} matches by function
 * @param {number} last
 */
function boxOf(boxes, matches, last) {
  const { tree, inverted } = boxes;
  const path = [];
  for (let node = last; node > 0; node = tree.parent[node]) {
    path.push(tree.function[node]);
    if (inverted && matches[tree.function[node]]) break;
  }
  return boxes.find(inverted ? path : path.reverse());
}

export class Matches {
  /**
   * @param {Boxes} boxes
   * @param {boolean[]} byFunction
   */
  constructor(boxes, byFunction) {
    const nodes = weighedNodes(boxes, byFunction);
    const found = new Set(nodes.slice(0, MAX_STACKS).map((node) => boxOf(boxes, byFunction, node)));
    this.byFunction = byFunction;
    /** Those that have none above them, widest first. */
    this.boxes = [...found].sort((a, b) => b.sums[0] - a.sums[0]);
    this.isCut = nodes.length > MAX_STACKS;
    /** The matches, and the boxes above them. */
    this.holders = new Set(this.boxes.flatMap(lineage));
  }

  /**
   * Such as "3 of 12".
   * @param {Box} zoomed
   */
  describe(zoomed) {
    const [at, { length }] = [this.boxes.indexOf(zoomed), this.boxes];
    const more = this.isCut ? " or more" : "";
    return (at < 0 ? counted(length, "match", "matches") : `${count(at + 1)} of ${count(length)}`) + more;
  }

  /**
   * @param {Box} zoomed
   * @param {1 | -1} step
   */
  after(zoomed, step) {
    const at = this.boxes.indexOf(zoomed);
    return this.boxes.at(at < 0 ? Math.min(step, 0) : (at + step) % this.boxes.length);
  }
}

/** @param {(step: 1 | -1) => void} visit */
export function onStep(visit) {
  byId("next").onclick = () => visit(1);
  byId("previous").onclick = () => visit(-1);
  byId("search").addEventListener("keydown", (event) => onKey(event, { Enter: () => visit(event.shiftKey ? -1 : 1) }));
  byId("view-flame").addEventListener("keydown", (event) => onKey(event, { n: () => visit(1), N: () => visit(-1) }));
}
