/*
 * The call tree. Nodes are in preorder, so the subtree of node n is the nodes from n up to end[n],
 * and every question is one loop over flat arrays. Node 0 is the root, and is no function.
 *
 * Leaving frames out replaces the arrays, so they are good only together with the latest weights.
 */

/** @import { Columns } from "page/data.js" */

/** In the order of enum pp_page_kind. Each is also a colour of the style sheet. */
export const KINDS = ["native", "inlined", "jit", "stitched", "marker", "inferred"];

/**
 * Quantities for each node, alone and with its subtree. The first of each list is the weight.
 * @typedef {{self: Float64Array[], total: Float64Array[]}} Weights
 */

/**
 * Which frames to leave out. The arrays are by location, and `label` is that of "[left out]".
 * @typedef {{isLeftOut: ArrayLike<number>, isLabel: ArrayLike<number>, label: number}} Choice
 */

/** What has become of a recorded node: it is there, or counts for a caller, or for the label. */
const [KEPT, MOVED, BARE] = [0, 1, 2];

export class Tree {
  /** @type {{nodes: Uint32Array, fates: Uint8Array} | null} by recorded node, if any is left out */
  #mapping = null;
  #recorded;
  #columns;
  size = 0;
  /** @type {ArrayLike<number>} */
  location = [];
  /** @type {ArrayLike<number>} */
  parent = [];
  end = new Uint32Array();
  function = new Uint32Array();
  kind = new Uint8Array();

  /**
   * @param {string[]} strings
   * @param {Columns} columns
   */
  constructor(strings, columns) {
    const text = (/** @type {string} */ name) => Array.from(columns[name], (id) => strings[id]);
    this.names = text("function_name");
    this.modules = text("function_module");
    this.locations = {
      file: text("location_file"),
      line: columns.location_line,
      source: columns.location_source,
      instruction: columns.location_instruction,
    };
    this.#columns = columns;
    this.#recorded = {
      location: columns.node_location,
      parent: columns.node_parent_distance.map((distance, node) => node - distance),
    };
    /** Samples refer to the nodes as they were recorded, of which there are so many. */
    this.recordedSize = columns.node_location.length;
    this.#setNodes(this.#recorded);
  }

  /** @param {{location: ArrayLike<number>, parent: ArrayLike<number>}} nodes */
  #setNodes({ location, parent }) {
    const { location_function, location_kind } = this.#columns;
    const size = location.length;
    const [end, functions, kind] = [new Uint32Array(size), new Uint32Array(size), new Uint8Array(size)];
    for (let node = size - 1; node >= 0; node--) {
      end[node] ||= node + 1;
      end[parent[node]] ||= end[node];
      functions[node] = location_function[location[node]];
      kind[node] = location_kind[location[node]];
    }
    Object.assign(this, { size, location, parent, end, function: functions, kind });
  }

  /**
   * Make this the recorded tree less some frames, or with null, all of it. Siblings that become
   * alike are not merged, since no question needs that.
   * @param {Choice | null} choice
   */
  leaveOut(choice) {
    if (!choice) {
      if (this.#mapping) this.#setNodes(this.#recorded);
      this.#mapping = null;
      return;
    }
    const { recordedSize } = this;
    const old = this.#recorded;
    const [location, parent, nodes, callers] = Array.from({ length: 4 }, () => new Uint32Array(recordedSize));
    const [fates, hasCode] = [new Uint8Array(recordedSize), new Uint8Array(recordedSize)];
    let size = 1;
    for (let node = 1; node < recordedSize; node++) {
      const [place, above] = [old.location[node], old.parent[node]];
      const fate = !choice.isLeftOut[place] ? KEPT : hasCode[above] ? MOVED : BARE;
      fates[node] = fate;
      hasCode[node] = hasCode[above] | Number(fate === KEPT && !choice.isLabel[place]);
      nodes[node] = fate === MOVED ? callers[above] : size;
      callers[node] = fate === KEPT ? size : callers[above];
      if (fate === MOVED) continue;
      location[size] = fate === KEPT ? place : choice.label;
      parent[size++] = callers[above];
    }
    this.#mapping = { nodes, fates };
    this.#setNodes({ location: location.subarray(0, size), parent: parent.subarray(0, size) });
  }

  /**
   * The node for which a sample counts.
   * @param {number} recorded
   */
  nodeOf(recorded) {
    return this.#mapping?.nodes[recorded] ?? recorded;
  }

  /**
   * With how much weight has `moved` to callers because frames are left out, and how much is `bare` of any.
   * @param {Float64Array[]} recorded quantities by recorded node
   * @returns {Weights & {moved: number, bare: number}}
   */
  weigh(recorded) {
    const { parent } = this;
    const mapping = this.#mapping;
    const byFate = [0, 0, 0];
    const self = !mapping ? recorded : recorded.map((values) => {
      const sums = new Float64Array(this.size);
      for (let node = 0; node < values.length; node++) sums[mapping.nodes[node]] += values[node];
      return sums;
    });
    mapping?.fates.forEach((fate, node) => { byFate[fate] += recorded[0][node]; });
    const total = self.map((values) => {
      const sums = values.slice();
      for (let node = sums.length - 1; node > 0; node--) sums[parent[node]] += sums[node];
      return sums;
    });
    return { self, total, moved: byFate[MOVED], bare: byFate[BARE] };
  }

  /**
   * Self and total weight by key. A stack counts once for a key, however often it recurs there.
   * @param {Weights} weights
   * @param {number} keyCount
   * @param {(node: number) => number} keyOf negative for a node to leave out
   */
  sumBy(weights, keyCount, keyOf) {
    const { end, size } = this;
    const [nodeSelf, nodeTotal] = [weights.self[0], weights.total[0]];
    const self = new Float64Array(keyCount);
    const total = new Float64Array(keyCount);
    const countedUntil = new Uint32Array(keyCount);
    for (let node = 1; node < size; node = nodeTotal[node] > 0 ? node + 1 : end[node]) {
      const key = nodeTotal[node] > 0 ? keyOf(node) : -1;
      if (key < 0) continue;
      self[key] += nodeSelf[node];
      if (node < countedUntil[key]) continue;
      total[key] += nodeTotal[node];
      countedUntil[key] = end[node];
    }
    const keys = [...total.keys()].filter((key) => total[key] > 0);
    return keys.map((key) => ({ key, self: self[key], total: total[key] }));
  }

  /**
   * Who calls a function and what it calls, as `report --callers` has them. A recursive stack counts
   * once: for the caller of its outermost frame there, and for the callee of its innermost.
   * @param {Weights} weights
   * @param {number} id
   */
  relatives({ self: [self], total: [total] }, id) {
    const { parent, end, size, function: functions } = this;
    const [callers, callees] = [new Float64Array(this.names.length), new Float64Array(this.names.length)];
    const calleeOf = new Uint32Array(size);
    for (let top = functions.indexOf(id); top > 0; top = functions.indexOf(id, end[top])) {
      if (parent[top] > 0) callers[functions[parent[top]]] += total[top];
      for (let node = top + 1; node < end[top]; node++) {
        if (functions[node] === id) continue;
        calleeOf[node] = calleeOf[parent[node]] || functions[node];
        callees[calleeOf[node]] += self[node];
      }
    }
    return [callers, callees].map((sums) =>
      [...sums.keys()].filter((key) => sums[key] > 0).map((key) => ({ key, self: 0, total: sums[key] })));
  }

  /**
   * The nodes whose functions match, but for those under another that does.
   * @param {boolean[]} matches by function
   */
  matchingNodes(matches) {
    const nodes = [];
    for (let node = 1; node < this.size; ) {
      const found = matches[this.function[node]];
      if (found) nodes.push(node);
      node = found ? this.end[node] : node + 1;
    }
    return nodes;
  }

  /**
   * The weight of the stacks that have a matching function.
   * @param {Float64Array} total
   * @param {boolean[]} matches by function
   */
  matchedWeight(total, matches) {
    return this.matchingNodes(matches).reduce((sum, node) => sum + total[node], 0);
  }
}
