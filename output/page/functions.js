/* The table of functions, and beside it the source, callers, callees and instructions of the chosen one. */
import { byId, fill, make } from "page/dom.js";
import { Instructions } from "page/instructions.js";
import { revealHeaviest } from "page/listing.js";
import { findInGraph } from "page/matches.js";
import { searchMatches } from "page/shell.js";
import { sourceSection } from "page/source.js";
import * as state from "page/state.js";
import { shareColumn, Table } from "page/table.js";
import { percent, UNITS } from "page/units.js";

/** @import { Model } from "page/model.js" */
/** @import { Column } from "page/table.js" */
/** @import { Weights } from "page/tree.js" */
/** @typedef {{key: number, self: number, total: number}} Cost */

export class Functions {
  #whole = 0;

  /** @param {Model} model */
  constructor(model) {
    const { names, modules } = model.tree;
    this.model = model;
    this.instructions = new Instructions(model);
    /** @type {Column<Cost>} */
    this.nameColumn = { title: "Function", type: "name", value: ({ key }) => names[key] };
    this.table = new Table([
      shareColumn("Self", (/** @type {Cost} */ row) => row.self, () => this.#whole, model.format),
      shareColumn("Total", (row) => row.total, () => this.#whole, model.format),
      this.nameColumn,
      { title: "Module", type: "word", value: ({ key }) => modules[key] },
    ], {
      sort: "Self",
      onSort: (sort) => state.set({ sort }, "sort"),
      onChoose: ({ key }) => state.set({ function: String(key) }, "choose"),
      arrowsChoose: true,
    });
    fill(byId("functions"), this.table.element);
  }

  #costs = state.memoize((/** @type {Weights} */ weights) => {
    const { tree } = this.model;
    const costs = tree.sumBy(weights, tree.names.length, (node) => tree.function[node]);
    return costs.sort((a, b) => b.self - a.self || b.total - a.total);
  });

  #list = state.memoize(
    (/** @type {Cost[]} */ costs, /** @type {boolean[] | null} */ matches, /** @type {string} */ sort) => {
      const rows = costs.filter(({ key }) => !matches || matches[key]);
      this.table.show(rows, sort);
      return rows;
    });

  /**
   * Show a function in the table and the panel. A search that would leave it out is dropped.
   * @param {number} id
   */
  choose(id) {
    const isListed = searchMatches(this.model.tree.names)?.[id];
    state.set({ view: "functions", function: String(id), search: isListed ? state.get("search") : "" });
  }

  /**
   * @param {Weights} weights
   * @param {boolean[] | null} matches
   */
  render(weights, matches) {
    this.#whole = weights.total[0][0];
    const costs = this.#costs(weights);
    const listed = this.#list(costs, matches, state.get("sort"));
    const [wanted] = state.getNumbers("function");
    const chosen = listed.find(({ key }) => key === wanted) ?? this.table.top();
    this.table.mark((row) => row === chosen);
    this.#detail(weights, chosen);
  }

  #detail = state.memoize((/** @type {Weights} */ weights, /** @type {Cost | undefined} */ chosen) => {
    const panel = byId("detail");
    const hadFocus = panel.contains(document.activeElement);
    fill(panel);
    if (!chosen) return;
    const { tree } = this.model;
    const { key: id, self, total } = chosen;
    const [callers, callees] = tree.relatives(weights, id);
    const share = (/** @type {number} */ weight) => `${this.model.format(weight)} (${percent(weight, this.#whole)})`;
    const scale = { format: this.model.format, chosen: total, whole: this.#whole };
    fill(panel,
      make("h2", { className: "name" }, tree.names[id]),
      make("p", { className: "faint" },
        [tree.modules[id], `self ${share(self)}`, `total ${share(total)}`].filter(Boolean).join("  ·  ")),
      make("button", { id: "find", className: "control", onclick: () => findInGraph(tree.names[id]) }, "Find in the flame graph"),
      sourceSection(this.model, weights, id, scale),
      this.#neighbours("callers", "Called by", callers, total),
      this.#neighbours("callees", "Calls", callees, total),
      this.instructions.section(weights, id, scale));
    revealHeaviest(panel);
    if (hadFocus) panel.focus();
  });

  /**
   * @param {string} id
   * @param {string} title
   * @param {Cost[]} costs
   * @param {number} whole
   */
  #neighbours(id, title, costs, whole) {
    const sort = UNITS[this.model.measure().kind.unit].title;
    const shares = shareColumn(sort, (/** @type {Cost} */ row) => row.total, () => whole, this.model.format);
    const table = new Table([shares, { ...this.nameColumn, title }],
      { sort, onChoose: ({ key }) => this.choose(key) });
    return make("section", { id }, table.show(costs).element);
  }
}
