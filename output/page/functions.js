/* The table of functions, and beside it the source, callers, callees and instructions of the chosen one. */
import { byId, fill, make } from "page/dom.js";
import { Instructions } from "page/instructions.js";
import { brief } from "page/labels.js";
import { revealHeaviest } from "page/listing.js";
import { findInGraph } from "page/matches.js";
import { heaviestPlace } from "page/places.js";
import { searchMatches } from "page/shell.js";
import { sourceSection } from "page/source.js";
import * as state from "page/state.js";
import { shareColumn, Table } from "page/table.js";
import { percent, UNITS } from "page/units.js";

/** @import { Model } from "page/model.js" */
/** @import { Column } from "page/table.js" */
/** @import { Weights } from "page/tree.js" */
/** @typedef {{key: number, self: number, total: number}} Cost */

const HEADING_LETTERS = 110;

/**
 * A long name is shortened, and can be unfolded.
 * @param {string} name
 */
function heading(name) {
  const short = brief(name, HEADING_LETTERS);
  return [make("h2", { className: "name" }, short),
    short !== name && make("details", {}, make("summary", { className: "faint" }, "The whole name"), name)];
}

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
    // Of a label such as `[truncated]` the panel has little to say.
    const chosen = listed.find(({ key }) => key === wanted) ?? this.table.first(({ key }) => !this.model.choice.isLabel(key))
      ?? listed[0];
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
      ...heading(tree.names[id]),
      make("p", { className: "faint" },
        [tree.modules[id], `self ${share(self)}`, `total ${share(total)}`].filter(Boolean).join("  ·  ")),
      make("button", { id: "find", className: "control", onclick: () => findInGraph(tree.names[id]) }, "Find in the flame graph"),
      this.model.choice.isLabel(id) ? make("p", { id: "lines", className: "faint" }, this.model.choice.explain(id))
        : sourceSection(this.model, weights, id, scale),
      this.#neighbours("callers", "Called by", callers, total, [this.#callSites(weights, id)]),
      this.#neighbours("callees", "Calls", callees, total, []),
      this.instructions.section(weights, id, scale));
    revealHeaviest(panel);
    if (hadFocus) panel.focus();
  });

  /**
   * A column with the line from which each caller mostly calls a function.
   * @param {Weights} weights
   * @param {number} id
   * @returns {Column<Cost>}
   */
  #callSites({ total: [total] }, id) {
    const { tree } = this.model;
    /** @type {Map<number, [node: number, weight: number][]>} */
    const byCaller = new Map();
    // As for the callers' weights, a recursive stack counts for its outermost call.
    for (let node = tree.function.indexOf(id); node > 0; node = tree.function.indexOf(id, tree.end[node])) {
      const above = tree.parent[node];
      const calls = byCaller.get(tree.function[above]) ?? [];
      byCaller.set(tree.function[above], calls);
      calls.push([above, total[node]]);
    }
    return { title: "Mostly at", type: "word", value: ({ key }) => heaviestPlace(this.model, byCaller.get(key) ?? [])?.label ?? "" };
  }

  /**
   * @param {string} id
   * @param {string} title
   * @param {Cost[]} costs
   * @param {number} whole
   * @param {Column<Cost>[]} more
   */
  #neighbours(id, title, costs, whole, more) {
    const sort = UNITS[this.model.measure().kind.unit].title;
    const shares = shareColumn(sort, (/** @type {Cost} */ row) => row.total, () => whole, this.model.format);
    const table = new Table([shares, { ...this.nameColumn, title }, ...more],
      { sort, onChoose: ({ key }) => this.choose(key) });
    return make("section", { id }, table.show(costs).element);
  }
}
