/* A function's instructions with their weights, as far as output/html/page_code.c has put them in. */
import { make, span } from "page/dom.js";
import { listing } from "page/listing.js";

/** @import { Amounts, Scale } from "page/listing.js" */
/** @import { Model } from "page/model.js" */
/** @import { Weights } from "page/tree.js" */

/**
 * A block has a number for the instructions that have no row, and after that one for each row.
 * @typedef {[address: string, text: string, comment: string, line: number, isJumpedTo: boolean,
 *   followsGap: boolean]} Row
 * @typedef {{title: string, problem: string, rows: Row[]}} Block
 */

export class Instructions {
  /** @param {Model} model */
  constructor(model) {
    this.tree = model.tree;
    this.blocks = model.data.code;
    /** The block of each number. The number 0 is for code that is in none. */
    this.blockOf = [-1, ...this.blocks.flatMap(({ rows }, index) => Array(rows.length + 1).fill(index))];
  }

  /**
   * Null for a function that has none on the page.
   * @param {Weights} weights
   * @param {number} id the function
   * @param {Scale} scale
   */
  section(weights, id, scale) {
    const { tree, blockOf } = this;
    const numberOf = (/** @type {number} */ node) =>
      (tree.function[node] === id ? tree.locations.instruction[tree.location[node]] : 0);
    const blocks = tree.sumBy(weights, this.blocks.length, (node) => blockOf[numberOf(node)]);
    if (blocks.length === 0) return null;
    const rows = tree.sumBy(weights, blockOf.length, (node) => numberOf(node) || -1);
    const costs = new Map(rows.map((cost) => [cost.key, cost]));
    return make("section", { id: "instructions" }, ...blocks.sort((a, b) => b.total - a.total).flatMap(({ key, total }) => [
      make("h3", {}, `Instructions ${this.blocks[key].title}: ${scale.format(total)}`),
      ...this.#block(key, costs, scale)]));
  }

  /**
   * @param {number} index
   * @param {Map<number, Amounts>} costs by number
   * @param {Scale} scale
   */
  #block(index, costs, scale) {
    const { problem, rows } = this.blocks[index];
    if (problem) return [make("p", { className: "faint" }, `They are not shown: ${problem}.`)];
    const first = this.blockOf.indexOf(index);
    const rest = costs.get(first);
    const table = listing(["Line", "Address", ""], rows.map(([address, text, comment, line, isJumpedTo, followsGap], row) => ({
      cost: costs.get(first + 1 + row),
      cells: [line ? String(line) : "", `${isJumpedTo ? "› " : ""}${address}`],
      text: comment ? [`${text} `, span("faint", `; ${comment}`)] : [text],
      followsGap,
    })), scale);
    const note = rest ? `${scale.format(rest.total)} is at other instructions, which preprof annotate --all shows.` : "";
    return [table, note !== "" && make("p", { className: "faint" }, note)];
  }
}
