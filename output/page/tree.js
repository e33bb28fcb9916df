/*
 * The call tree. Nodes are in preorder, so the subtree of node n is the nodes from n up to end[n],
 * and every question is one loop over flat arrays. Node 0 is the root, and is no function.
 */

/** @import { Columns } from "page/data.js" */

/** In the order of enum pp_page_kind. Each is also a colour of the style sheet. */
export const KINDS = ["native", "inlined", "jit", "stitched", "marker", "inferred"];

/**
 * Quantities for each node, alone and with its subtree. The first of each list is the weight.
 * @typedef {{self: Float64Array[], total: Float64Array[]}} Weights
 */

export class Tree {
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
    this.location = columns.node_location;
    this.size = this.location.length;
    this.parent = new Uint32Array(this.size);
    this.end = new Uint32Array(this.size);
    this.function = new Uint32Array(this.size);
    this.kind = new Uint8Array(this.size);

    const { parent, end, location, kind, function: functions } = this;
    const { node_parent_distance: distance, location_function, location_kind } = columns;
    for (let node = this.size - 1; node >= 0; node--) {
      parent[node] = node - distance[node];
      end[node] ||= node + 1;
      end[parent[node]] ||= end[node];
      functions[node] = location_function[location[node]];
      kind[node] = location_kind[location[node]];
    }
  }

  /**
   * @param {Float64Array[]} self
   * @returns {Weights}
   */
  weigh(self) {
    const { parent } = this;
    const total = self.map((values) => {
      const sums = values.slice();
      for (let node = sums.length - 1; node > 0; node--) sums[parent[node]] += sums[node];
      return sums;
    });
    return { self, total };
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
